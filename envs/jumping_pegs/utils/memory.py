"""What this process may use, so that what cannot fit is refused before it is allocated."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import psutil

from jumping_pegs.errors import TooLargeError

GIB = 2**30
_ROOT = Path("/")
_CGROUP_V1 = (
    "sys/fs/cgroup/memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    "total_inactive_file",
)
_CGROUP_V2 = ("sys/fs/cgroup", "memory.max", "memory.current", "inactive_file")
_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def available_memory() -> int:
    """Bytes free for this process, under its control groups and its address-space limit."""
    rooms = [psutil.virtual_memory().available, *_control_group_rooms()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            rooms.append(limit - process.memory_info().vms)
    return max(0, min(rooms))


def _control_group_rooms() -> Iterator[int]:
    """What each limit above this process leaves. The kernel can drop idle files from its cache."""
    try:
        lines = (_ROOT / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, usage, idle = _CGROUP_V1 if controllers else _CGROUP_V2
        for group in (Path(path), *Path(path).parents):
            folder = _ROOT / mount / group.relative_to("/")
            with suppress(OSError, ValueError):  # No such group is in sight, or it has no limit.
                room = int((folder / limit).read_text())
                with suppress(OSError):
                    room -= int((folder / usage).read_text())
                    stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    room += int(stats.get(idle, 0))
                yield room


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
