import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from jumping_pegs import PegsError
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.runs.storage import load_tree
from pegs_experiments.sweep import backends, job
from pegs_experiments.sweep.plan import read_plan
from support import wait_until

SWEEP = 'algo = "q-table"\npuzzles = "3-3"\nsteps = 400_000\n[grid]\nseed = [0, 1, 2]\n'
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def results(folder):
    return {
        run.parent.name: (
            load_tree(run, "weights")["weights"]["values"].tobytes(),
            [
                (row["step"], row["eval/learned_moves"])
                for row in read_metrics(run.parent / "metrics.csv")
            ],
        )
        for run in folder.glob("*/last.npz")
    }


def test_variants_are_crossed_with_the_grid(tmp_path):
    (tmp_path / "s.toml").write_text(
        'up_to = 4\n[grid]\nseed = [0, 1]\npuzzles = ["2-2", ["1-1", "2-1"]]\n'
        '[[variant]]\nalgo = "dqn"\n[[variant]]\nname = "No masks"\nmasks = false'
    )
    plan = read_plan(tmp_path / "s.toml")
    assert len(plan) == 8
    assert plan["dqn-2-2-seed1"].puzzles == [{"start": "WW_BB"}]
    config = plan["no-masks-1-1+2-1-seed0"]
    assert (config.name, config.masks, len(config.puzzles)) == ("No masks 1-1+2-1", False, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[grid]\nseeds = [1]", "did you mean seed"),
        ("[grid]\nseed = 1", "list of values"),
        ("[grid]\nseed = [1]\n[[variant]]\nseed = 2", "both"),
        (f"[grid]\nseed = {list(range(200))}\nwidth = {list(range(1, 200))}", "limit of 10,000"),
    ],
    ids=["misspelt", "no list", "twice", "too many"],
)
def test_a_bad_sweep_is_refused_before_it_starts(pegs, tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    assert pegs("sweep", "s.toml", "--out", "out").refused(cause)
    assert not (tmp_path / "out").exists()


def test_a_failure_is_recorded_and_a_second_go_does_only_what_is_missing(pegs, tmp_path):
    text = 'algo = "q-table"\npuzzles = "1-1"\n[grid]\nmax_jump = [0, 1]'
    (tmp_path / "s.toml").write_text(text)
    first = pegs("sweep", "s.toml", "--out", "out", "--json")
    failed, done = first.json["runs"]
    assert (first.status, failed["status"], done["status"]) == (1, "failed", "done")
    assert "unsolvable" in failed["error"]
    assert "unsolvable" in pegs("report", "out", "--out", "r.html").out
    checkpoint = tmp_path / done["run"] / "last.npz"
    written = checkpoint.stat().st_mtime_ns
    (tmp_path / "s.toml").write_text(text.replace("[0, 1]", "[1, 2]"))
    second = pegs("sweep", "s.toml", "--out", "out", "--workers", 1)
    assert (second.status, second.err) == (0, "max_jump-2-seed0 done\n")
    assert checkpoint.stat().st_mtime_ns == written
    (tmp_path / "s.toml").write_text("gamma = 0.5\n" + text)
    assert pegs("sweep", "s.toml", "--out", "out").refused("another gamma")


def test_a_cluster_that_loses_a_worker_matches_a_local_sweep_that_loses_a_process(pegs, tmp_path):
    (tmp_path / "s.toml").write_text(SWEEP)

    def kill_a_local_job():
        wait_until(lambda: list(tmp_path.glob("local/*/last.npz")))
        jobs = [p for p in psutil.Process().children() if job.__name__ in p.cmdline()]
        jobs[0].kill()

    with ExitStack() as stack:
        background = stack.enter_context(ThreadPoolExecutor())

        def dask(name, *arguments):
            (tmp_path / name).mkdir()
            options = {"cwd": tmp_path / name, "env": os.environ | {"TMPDIR": str(tmp_path / name)}}
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        note = tmp_path / "scheduler.json"
        dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", note)
        killing = background.submit(kill_a_local_job)
        assert pegs("sweep", "s.toml", "--out", "local").status == 0
        killing.result()

        address = json.loads(wait_until(lambda: note.exists() and note.read_text()))["address"]
        doomed, _ = (
            dask(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in "ab"
        )
        killing = background.submit(
            lambda: wait_until(lambda: list(tmp_path.glob("a/pegs-*/last.npz"))) and doomed.kill()
        )
        assert pegs("sweep", "s.toml", "--out", "cluster", "--scheduler", address).status == 0
        killing.result()
        assert doomed.wait() == -9
    assert len(results(tmp_path / "local")) == 3
    assert results(tmp_path / "cluster") == results(tmp_path / "local")


def test_an_absent_scheduler_gets_one_line(pegs, tmp_path, monkeypatch):
    monkeypatch.setattr(backends, "_CONNECT_SECONDS", 0.5)
    (tmp_path / "s.toml").write_text(SWEEP)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert pegs("sweep", "s.toml", "--out", "out", "--scheduler", address).refused(
            "cannot reach"
        )


def test_a_workers_files_stay_inside_their_run(tmp_path):
    with pytest.raises(PegsError, match="outside"):
        job.unpack({"../escaped": b""}, tmp_path / "run")
