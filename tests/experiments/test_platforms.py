"""Odd surroundings, and work that must not leave a command deaf."""

import functools
import os
import pathlib
import signal
import subprocess

import psutil
import pytest

from jumping_pegs import Puzzle, solve
from jumping_pegs.puzzle.rules import Game
from jumping_pegs.utils import memory
from jumping_pegs.utils.writing import write_bytes
from support import PEGS, python

GIB = 2**30
HEED = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)


def shell(arguments, **environment):
    command = f"{' '.join(PEGS)} {arguments}"
    done = subprocess.run(command, shell=True, capture_output=True, env=os.environ | environment)
    assert b"Traceback" not in done.stderr
    return done


@pytest.mark.slow
def test_closed_streams_narrow_encodings_and_no_compiler():
    assert shell("check 3-3 <&-").returncode == 2
    assert shell("solve 1-1 >&- 2>&-").returncode == 0
    assert b"3 moves" in shell("solve 白_黒", PYTHONIOENCODING="latin-1").stdout
    assert b"63 moves" in shell("solve 7-7", NUMBA_DISABLE_JIT="1").stdout
    assert b"NUMBA_DISABLE_JIT" in shell("solve 10-10", NUMBA_DISABLE_JIT="1").stderr


def test_a_tilde_that_names_no_user_is_part_of_the_name(pegs, tmp_path):
    assert pegs("train", "1-1", "--algo", "q-table", "--out", "~nouser/run").status == 0
    assert pegs("report", "~nouser", "--csv", "~runs.csv").status == 0
    assert (tmp_path / "~runs.csv").exists()
    for command in ("evaluate ~runs", "solve ~runs.toml", "sweep ~runs --out ~x", "check 3 ~runs"):
        assert pegs(*command.split()).refused("~runs")


def test_huge_numbers_and_files_are_refused(pegs, tmp_path):
    (tmp_path / "p.toml").write_text(f'start = "2-2"\nmax_jump = 0x{"f" * 5000}')
    assert pegs("solve", "p.toml").refused("too large")
    assert pegs("check", "1-1", typed="0 1\n" * 2**21).refused("limit of 1,100,000")
    assert pegs("check", "1-1", typed="0 1\n" * 2**23).refused("limit of 16 MiB")
    assert pegs(
        "train",
        "--algo",
        "value",
        "4000-1",
        "--width",
        4096,
        "--batch-size",
        65536,
        "--network",
        "conv",
    ).refused("memory")


def test_the_entry_point_imports_nothing_slow_before_it_can_hear_ctrl_c():
    code = "import sys, pegs_experiments.cli; print({'numpy', 'typer'} & set(sys.modules))"
    assert python(code).strip() == "set()"


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    ["train --up-to 100 --out run", "evaluate random square-7 --forward-only --starts 1000000"],
)
def test_long_work_shows_progress_and_stops_on_ctrl_c(arguments, tmp_path):
    command = [*PEGS, *arguments.split()]
    with subprocess.Popen(command, stderr=-1, text=True, cwd=tmp_path, preexec_fn=HEED) as process:
        assert process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())


def test_few_pegs_among_many_holes_cost_what_the_pegs_do(monkeypatch):
    asked, obstacle = [], Game._obstacle
    monkeypatch.setattr(Game, "_obstacle", lambda *given: asked.append(1) or obstacle(*given))
    assert solve(Puzzle("W" + "_" * 199, max_jump=16)).moves == 199
    assert len(asked) < 200 * 40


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


def test_a_file_that_a_reader_holds_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    replace, refusals = pathlib.Path.replace, [PermissionError()] * 2

    def as_on_windows(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(pathlib.Path, "replace", as_on_windows)
    write_bytes(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
