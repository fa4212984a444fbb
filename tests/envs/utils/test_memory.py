"""The memory and the cores that the process may use."""

import psutil
import pytest

from jumping_pegs.utils import memory
from jumping_pegs.utils.writing import write_bytes

GIB = 2**30


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "100000 100000", "job/step/cpu.max": "max 100000"}),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}),
    ],
)
def test_a_containers_cpu_quota_limits_the_workers(groups, files, tmp_path, monkeypatch):
    write_bytes(tmp_path / "proc/self/cgroup", groups.encode())
    for name, value in files.items():
        write_bytes(tmp_path / "sys/fs/cgroup" / name, value.encode())
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert memory.usable_cores() == 1


@pytest.mark.parametrize(
    ("groups", "files", "free"),
    [
        ("0::/job/step", {"job/memory.max": 4 * GIB, "job/step/memory.max": "max"}, 4 * GIB),
        (
            "0::/",
            {
                "memory.max": 4 * GIB,
                "memory.current": 4 * GIB - 5,
                "memory.stat": "inactive_file 7",
            },
            12,
        ),
        (
            "3:cpu:/\n2:memory:/slurm/job",
            {
                "memory/slurm/job/memory.limit_in_bytes": 3 * GIB,
                "memory/slurm/job/memory.usage_in_bytes": GIB,
            },
            2 * GIB,
        ),
        ("2:memory:/unseen", {"memory/memory.limit_in_bytes": GIB}, GIB),
    ],
)
def test_the_real_memory_limit_is_seen(groups, files, free, tmp_path, monkeypatch):
    write_bytes(tmp_path / "proc/self/cgroup", groups.encode())
    for name, value in files.items():
        write_bytes(tmp_path / "sys/fs/cgroup" / name, str(value).encode())
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert min(memory._control_group_rooms()) == free >= memory.available_memory()


def test_workers_are_counted_by_the_cores_that_may_be_used(monkeypatch):
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda _: [5], raising=False)
    assert memory.usable_cores() == 1
