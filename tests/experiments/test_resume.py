import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from pegs_experiments import evaluate, resume, train
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from support import PEGS, wait_until, weights_of

ENDLESS = ["3-3", "--steps", 10**9, "--eval-every", 1, "--json"]


@contextmanager
def training(run, *arguments):
    command = [*PEGS, "train", "--out", *map(str, [run, *ENDLESS, *arguments])]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as process:
        try:
            wait_until(lambda: (run / "last.npz").exists() and Run(run).progress().steps)
            yield process
        finally:
            process.kill()


def logged_steps(run):
    """The steps in the CSV, once they are known to be those in the raw event files."""
    steps = [int(row["step"]) for row in read_metrics(run / "metrics.csv")]
    assert steps == [
        event.step
        for path in sorted((run / "tensorboard").iterdir())
        for event in LegacyEventFileLoader(str(path)).Load()
        if any(value.tag == "eval/solve_rate" for value in event.summary.value)
    ]
    return steps


@pytest.mark.parametrize(
    ("number", "algo"),
    [(signal.SIGINT, "ppo"), (signal.SIGTERM, "q-table"), (signal.SIGKILL, "dqn")],
)
def test_a_signalled_run_resumes_as_if_nothing_had_happened(number, algo, tmp_path):
    run = tmp_path / "run"
    with training(run, "--algo", algo, "--checkpoint-seconds", 0.5) as process:
        wait_until(
            lambda: read_metrics(run / "metrics.csv")[-1]["step"] > Run(run).progress().steps
        )
        process.send_signal(number)
        out, err = process.communicate()
    if number != signal.SIGKILL:
        assert (process.returncode, json.loads(out)["stopped"]) == (0, "interrupted")
        assert json.loads(out)["steps"] == Run(run).progress().steps
        assert "Traceback" not in err
    total = int(read_metrics(run / "metrics.csv")[-1]["step"]) + 8192
    assert resume(run, steps=total).steps == total
    straight = train(
        out=tmp_path / "straight", algo=algo, puzzles="3-3", steps=total, eval_every=1
    ).run
    assert logged_steps(run) == logged_steps(straight) == sorted(set(logged_steps(run)))
    assert weights_of(run, "last.npz") == weights_of(straight, "last.npz")
    assert weights_of(run, "best.npz") == weights_of(straight, "best.npz")


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_second_writer_is_refused_and_a_full_disk_loses_nothing(tmp_path, pegs):
    run = tmp_path / "run"
    options = ("--algo", "dqn", "--checkpoint-seconds", 0, "--buffer-size", 10**6)
    with training(run, *options) as process:
        assert pegs("train", "--resume", run).refused("another process")
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (200_000, 200_000))
        _, err = process.communicate()
    assert process.returncode == 2
    assert err.splitlines()[-1].endswith("last.npz: File too large")
    assert "Traceback" not in err
    assert evaluate(run, "3-3")[0].bfs == 15
    total = Run(run).progress().steps + 4096
    resume(run, steps=total)
    assert logged_steps(run) == list(range(0, total + 1, 2048))


def test_a_larger_budget_does_not_rewind_the_schedule(tmp_path):
    small = {"n_envs": 16, "batch_size": 64, "width": 8, "eval_every": 1024, "eval_starts": 0}
    train(out=tmp_path, algo="value", puzzles="1-1", steps=8192, **small)
    resume(tmp_path, steps=16384)
    rates = [row["train/learning_rate"] for row in read_metrics(tmp_path / "metrics.csv")[2:]]
    assert rates == sorted(rates, reverse=True)


def test_what_resuming_keeps_and_refuses(tmp_path, pegs):
    pegs("train", "1-1", "--algo", "q-table", "--steps", 8192, "--out", "run", "--json")
    assert pegs("train", "--resume", "run", "--json").json["steps"] == 8192
    assert logged_steps(tmp_path / "run") == [0, 8192]
    assert pegs("train", "--resume", "run", "--seed", 1).refused("keeps its seed")
    assert pegs("train", "--resume", "run", "--steps", 100).refused("already taken 8,192")


def test_a_run_killed_before_its_first_checkpoint_starts_again(tmp_path):
    train(out=tmp_path, algo="q-table", puzzles="1-1", steps=8192)
    (tmp_path / "last.npz").unlink()
    assert resume(tmp_path).steps == 8192
    assert logged_steps(tmp_path) == [0, 8192]
