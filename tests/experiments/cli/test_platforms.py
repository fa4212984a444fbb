"""Odd surroundings, and work that must not leave a command deaf."""

import functools
import os
import pathlib
import signal
import subprocess
import sys
import threading
import time
from importlib import metadata

import pytest

from jumping_pegs import Puzzle, solve
from jumping_pegs.puzzle.rules import Game
from pegs_agents.algorithms.value.conv import ConvNetwork
from pegs_agents.user_code import load_reference
from pegs_experiments import cli
from pegs_experiments.formatting import text_table
from pegs_experiments.runs.config import as_flags
from pegs_experiments.runs.own_code import is_same_code
from pegs_experiments.sweep import job
from pegs_experiments.sweep.backends import run_locally
from support import PEGS, ROOT, python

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


@pytest.mark.parametrize("width", [512, 4096])
def test_a_network_too_large_to_train_is_refused_before_it_runs(pegs, monkeypatch, width):
    monkeypatch.setattr(ConvNetwork, "forward", lambda *_: pytest.fail("the network ran"))
    command = f"train 4000-1 --algo value --network conv --width {width} --batch-size 65536"
    assert pegs(*command.split()).refused("memory")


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


def test_a_ctrl_c_inside_a_callback_from_c_is_not_lost(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import ctypes, signal, time\n"
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()\n"
        "for _ in range(1000): time.sleep(0.01)\n"
    )
    command = [*PEGS, "evaluate", "mine:policy"]
    ended = subprocess.run(command, stderr=-1, text=True, cwd=tmp_path, preexec_fn=HEED)
    assert (ended.returncode, "Traceback" in ended.stderr) == (130, False)


def test_a_ctrl_c_inside_exec_keeps_its_exit_status(tmp_path):
    (tmp_path / "mine.py").write_text("exec('raise KeyboardInterrupt')")
    assert subprocess.run([*PEGS, "evaluate", "mine:policy"], cwd=tmp_path).returncode == 130


def test_few_pegs_among_many_holes_cost_what_the_pegs_do(monkeypatch):
    asked, obstacle = [], Game._obstacle
    monkeypatch.setattr(Game, "_obstacle", lambda *given: asked.append(1) or obstacle(*given))
    assert solve(Puzzle("W" + "_" * 199, max_jump=16)).moves == 199
    assert len(asked) < 200 * 40


@pytest.mark.slow
def test_what_solve_writes_under_a_narrow_encoding_can_be_checked(tmp_path):
    file = tmp_path / "moves.txt"
    shell(f"solve 白白_黑黑 > {file}", PYTHONIOENCODING="cp950")
    assert shell(f"check 白白_黑黑 {file}", PYTHONIOENCODING="cp950").returncode == 0


@pytest.mark.slow
def test_a_sweep_keeps_cjk_in_its_folders_and_its_errors(pegs, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp950")
    (tmp_path / "mine.py").write_text('def f(*step): raise ValueError("壞了")', "utf-8")
    config = 'algo = "q-table"\npuzzles = "1-1"\nname = "表格"\nbonus = "mine.py:f"'
    (tmp_path / "s.toml").write_text(config, "utf-8")
    (run,) = pegs("sweep", "s.toml", "--out", "runs", "--json").json["runs"]
    assert run["name"] == "表格-seed0"
    assert run["error"].endswith("壞了")


def test_columns_are_aligned_beside_wide_characters():
    _, _, wide, narrow = text_table([{"name": "白黑", "n": 1}, {"name": "abcd", "n": 2}]).split(
        "\n"
    )
    assert len(wide) + 2 == len(narrow)
    assert "wcwidth" in " ".join(metadata.requires("tabulate"))
    assert "tabulate[widechars]" in (ROOT / "pyproject.toml").read_text()


def test_on_windows_commands_have_double_quotes_and_patterns_are_expanded(pegs, monkeypatch):
    for name in ("runs/a", "runs/b"):
        pathlib.Path(name).mkdir(parents=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        printed = as_flags({"network": r"my code\nets.py:wide", "algo": r"code\a.py:A"})
        words = cli._expanded(["report", "runs/*", "WW*BB"])
    assert printed == r'--network "my code\nets.py:wide" --algo code\a.py:A'
    assert words == ["report", "runs/a", "runs/b", "WW*BB"]


def test_code_that_was_named_on_windows_is_found(pegs, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/nets.py").write_text("def wide(shape, outputs): ...")
    assert is_same_code(r"code\nets.py:wide", "code/nets.py:wide")
    assert load_reference(r"code\nets.py:wide").__name__ == "wide"


def test_a_sweep_hears_ctrl_c_where_a_wait_cannot_be_interrupted(monkeypatch, tmp_path):
    """The child has heard it and ended, but the main thread hears it only once its wait is over."""
    stop = threading.Event()
    children = []
    real_wait = threading.Event.wait

    def deaf_wait(event, timeout=None):
        is_set = real_wait(event, timeout)
        if children and threading.current_thread() is threading.main_thread():
            stop.set()
        return is_set

    def interrupted_child(*_):
        time.sleep(0.05)
        children.append(1)
        return job.INTERRUPTED

    monkeypatch.setattr(job, "_run_child", interrupted_child)
    monkeypatch.setattr(job, "_SECONDS_BEFORE_RETRY", 60, raising=False)
    monkeypatch.setattr(threading.Event, "wait", deaf_wait)
    assert list(run_locally({"run": "{}"}, tmp_path, 1, stop)) == [("run", job.INTERRUPTED)]
    assert len(children) == 1
