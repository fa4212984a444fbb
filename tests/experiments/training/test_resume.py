import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from pegs_experiments import evaluate, resume, train
from pegs_experiments.runs.config import make_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.training import launch
from pegs_experiments.training.curves import TrainingEvaluator
from pegs_experiments.training.interrupts import stop_requests
from support import PEGS, untimed, wait_until, weights_of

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


@pytest.mark.slow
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


@pytest.mark.slow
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
    train(out=tmp_path, algo="q-table", puzzles="1-1", steps=0)
    (tmp_path / "last.npz").unlink()
    assert resume(tmp_path, steps=8192).steps == 8192
    assert logged_steps(tmp_path) == [0, 8192]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_no_command_harms_a_run(tmp_path, pegs):
    run = train(out=tmp_path / "d", algo="q-table", puzzles="1-1", steps=8192).run
    (tmp_path / "link.csv").symlink_to("d/metrics.csv")
    before = contents(run)
    for command in (
        "report d --csv d/metrics.csv",
        "report d --out d/../d/run.json",
        "report d --plot d/tensorboard/a.png",
        "evaluate d --csv d/best.npz",
        "evaluate d --csv link.csv",
        "dataset 1-1 --out d/last.npz",
        "table square --up-to 1 --csv d/run.json",
        "train --out d/tensorboard/inner",
    ):
        assert pegs(*command.split()).refused("belongs to the run")
    assert pegs("report", "d", "--out", "x.csv", "--csv", "x.csv").refused("twice")
    del before[run / "last.npz"]
    (run / "last.npz").unlink()
    assert pegs("train", "--resume", "d").refused("last.npz is missing")
    assert contents(run) == before


def test_files_that_we_did_not_write_are_left_alone(tmp_path):
    train(out=tmp_path, algo="q-table", puzzles="1-1", steps=2048)
    events = "tensorboard/events.out.tfevents"
    theirs = [f"{events}.9999999999 (1).pegs", f"{events}.1.pegs", "scores.json"]
    for name in theirs:
        (tmp_path / name).write_text("mine")
    resume(tmp_path, steps=4096)
    assert [(tmp_path / name).read_text() for name in theirs] == ["mine"] * 3


@pytest.mark.parametrize("during", ["training", "scoring"])
def test_an_interrupted_run_equals_an_unbroken_one_in_every_row(during, tmp_path, monkeypatch):
    config, score, scorings = make_config(seed=4, steps=24_576), TrainingEvaluator.score, []

    def watcher(progress, _):
        if during == "training" and progress.steps == 20_480:
            signal.raise_signal(signal.SIGINT)

    def interrupted(self, agent):
        scorings.append(1)
        if during == "scoring" and len(scorings) in (1, 4):
            signal.raise_signal(signal.SIGINT)
        return score(self, agent)

    monkeypatch.setattr(TrainingEvaluator, "score", interrupted)
    stops = [launch.start(config, tmp_path / "cut", watcher).steps]
    while (trained := launch.resume_run(tmp_path / "cut", {})).stopped == "interrupted":
        stops.append(trained.steps)
    assert stops == {"training": [20_480], "scoring": [0, 16_384]}[during]
    straight = launch.start(config, tmp_path / "straight").run
    assert untimed(trained.run) == untimed(straight)
    assert logged_steps(trained.run) == [0, 8192, 16_384, 24_576]
    assert weights_of(trained.run, "best.npz") == weights_of(straight, "best.npz")


def test_a_second_ctrl_c_does_not_wait():
    presses_heard = []
    with pytest.raises(KeyboardInterrupt), stop_requests() as stop:
        for _ in range(2):
            signal.raise_signal(signal.SIGINT)
            presses_heard.append(stop.is_set())
    assert presses_heard == [True]


def test_a_table_that_outgrew_its_rows_goes_on_with_more(pegs, tmp_path):
    pegs("train", "4-4", "--algo", "q-table", "--max-rows", 50, "--out", "run")
    assert "outgrown" in Run(tmp_path / "run").error
    assert (
        pegs("train", "--resume", "run", "--max-rows", 5000, "--json").json["stopped"] == "optimal"
    )
    assert Run(tmp_path / "run").error is None


def test_a_larger_budget_shows_its_true_share(tmp_path):
    train(out=tmp_path, algo="q-table", puzzles="1-1", steps=2048)
    shares = []
    launch.resume_run(tmp_path, {"steps": 8192}, lambda progress, _: shares.append(progress.spent))
    assert shares == [0.5, 0.75, 1]
