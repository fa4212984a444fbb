"""What this process may use, so that what cannot fit is refused before it is allocated."""

from decimal import Decimal
from pathlib import Path

import psutil

from jumping_pegs.errors import TooLargeError

GIB = 2**30
_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def available_memory() -> int:
    """Bytes free for this process, heeding a container's limit."""
    free: int = psutil.virtual_memory().available
    try:
        return min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return free


def require_memory(what: str, needed: int, free: int | None = None) -> None:
    if needed > (free := available_memory() if free is None else free):
        raise TooLargeError(
            f"{what} would need {size_text(needed)} of memory, and {size_text(free)} is free"
        )


def size_text(size: int) -> str:
    """Bytes as people write them: 1.4 TiB."""
    power = min(max(0, (max(size, 1) * 1024 // 1000).bit_length() - 1) // 10, len(_UNITS) - 1)
    amount = Decimal(size) / 1024**power
    if amount >= 1000:
        return f"10^{Decimal(size).adjusted()} bytes"
    figure = f"{amount:.1f}".removesuffix(".0") if amount < 10 else f"{amount:.0f}"
    return f"{figure} {_UNITS[power]}"


def usable_cores() -> int:
    """The cores that this process may run on."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
