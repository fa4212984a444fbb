"""How much memory there is, so that what cannot fit is refused before it is allocated."""

from pathlib import Path

import psutil

from jumping_pegs.errors import TooLargeError

GIB = 2**30


def available_memory() -> int:
    """Bytes free for this process, heeding a container's limit."""
    free: int = psutil.virtual_memory().available
    try:
        return min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return free


def require_memory(what: str, needed: int) -> None:
    if needed > (free := available_memory()):
        raise TooLargeError(
            f"{what} would need {needed / GIB:.3g} GiB of memory, and {free / GIB:.3g} GiB is free"
        )
