"""The memory and cores available, so that work too large is refused before it is allocated."""

import math
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import psutil

from jumping_pegs.errors import TooLargeError

_ROOT = Path("/")
_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


class _ControlGroupLayout(NamedTuple):
    """Where one version of Linux's control groups keeps its memory figures."""

    limit_file: str
    usage_file: str
    idle_cache_key: str
    """The entry of `memory.stat` for cached files that are not in use."""


_CGROUP_V1 = _ControlGroupLayout(
    limit_file="memory.limit_in_bytes",
    usage_file="memory.usage_in_bytes",
    idle_cache_key="total_inactive_file",
)
_CGROUP_V2 = _ControlGroupLayout(
    limit_file="memory.max",
    usage_file="memory.current",
    idle_cache_key="inactive_file",
)


def available_memory() -> int:
    """Bytes free for this process, under its control groups and its address-space limit."""
    free_under_each_limit = [psutil.virtual_memory().available, *_control_group_rooms()]

    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        soft_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if soft_limit != psutil.RLIM_INFINITY:
            free_under_each_limit.append(soft_limit - process.memory_info().vms)

    return max(0, min(free_under_each_limit))


def _control_group_rooms() -> Iterator[int]:
    """The bytes free under the limit of this process's control group, and of each group above."""
    for version, folder in _control_groups("memory"):
        layout = _CGROUP_V2 if version == 2 else _CGROUP_V1
        with suppress(OSError, ValueError):  # The group is not visible, or has no limit.
            yield _free_in_group(folder, layout)


def _control_groups(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and the folder of this process's control group, and of each group above."""
    try:
        lines = (_ROOT / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return

    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers:
            version = 2
            mount = _ROOT / "sys/fs/cgroup"
        elif controller in controllers.split(","):
            version = 1
            mount = _ROOT / "sys/fs/cgroup" / controller
        else:
            continue

        own_group = Path(path)
        for group in (own_group, *own_group.parents):
            yield version, mount / group.relative_to("/")


def _free_in_group(folder: Path, layout: _ControlGroupLayout) -> int:
    """The group's limit less its usage. Idle cached files count as free: Linux can drop them."""
    free = int((folder / layout.limit_file).read_text())
    with suppress(OSError):
        free -= int((folder / layout.usage_file).read_text())
        lines = (folder / "memory.stat").read_text().splitlines()
        statistics = dict(line.split() for line in lines)
        free += int(statistics.get(layout.idle_cache_key, 0))
    return free


def require_memory(what: str, needed: int, free: int | None = None) -> None:
    """Raise `TooLargeError` if `needed` bytes are more than `free`, by default all that is free."""
    if free is None:
        free = available_memory()
    if needed > free:
        raise TooLargeError(
            f"{what} would need {size_text(needed)} of memory, and {size_text(free)} is free"
        )


def size_text(size: int) -> str:
    """Bytes as people write them: 1.4 TiB."""
    # Change unit at 1000 and not at 1024, so that a figure does not need four digits.
    inflated_size = max(size, 1) * 1024 // 1000
    power_of_two = inflated_size.bit_length() - 1
    power_of_1024 = min(power_of_two // 10, len(_UNITS) - 1)

    amount = Decimal(size) / 1024**power_of_1024  # A float would overflow on the largest sizes.
    if amount >= 1000:
        power_of_ten = Decimal(size).adjusted()
        return f"10^{power_of_ten} bytes"

    decimals = 1 if amount < 10 else 0
    figure = f"{amount:.{decimals}f}".removesuffix(".0")
    return f"{figure} {_UNITS[power_of_1024]}"


def usable_cores() -> int:
    """The number of cores that this process may run on, and that its CPU quota can keep busy."""
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    for version, folder in _control_groups("cpu"):
        files = ["cpu.max"] if version == 2 else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        with suppress(OSError, ValueError):  # The group is not visible, or its quota is `max`.
            text = " ".join((folder / name).read_text() for name in files)
            quota, period = map(int, text.split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
