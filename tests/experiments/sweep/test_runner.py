import functools
import json
import multiprocessing
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from threading import Event

import psutil
import pytest
from distributed import LocalCluster

from jumping_pegs import PegsError
from pegs_experiments import train
from pegs_experiments.runs.config import make_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.sweep import backends, record, remote
from pegs_experiments.sweep.job import run_job
from pegs_experiments.sweep.plan import read_plan
from support import DATA, PEGS, untimed, wait_until, weights_of

SWEEP = 'algo = "q-table"\npuzzles = "3-3"\nsteps = {steps}\ncheckpoint_seconds = 0.3\n'
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def assert_equals_an_unbroken_run(run):
    straight = train(out=run.parent.parent / "straight", **Run(run).config.model_dump()).run
    assert (untimed(run), weights_of(run)) == (untimed(straight), weights_of(straight))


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


@pytest.mark.slow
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
    assert (second.status, re.findall(r"\S+ done", second.err)) == (0, ["max_jump-2-seed0 done"])
    assert re.search(r"max_jump=2 +1 optimal +[\d,]+ +100% +100%", second.out)
    assert re.search(r"done: solve rate 100%, optimal rate 100% after [\d,]+ steps", second.err)
    assert checkpoint.stat().st_mtime_ns == written
    (tmp_path / "s.toml").write_text("gamma = 0.5\n" + text)
    assert pegs("sweep", "s.toml", "--out", "out").refused("another gamma")


def jobs_under(process):
    """The children of its fork server."""
    found = []
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.Error):
            if "forkserver" in " ".join(child.cmdline()):
                found += child.children()
    return found


@pytest.mark.slow
def test_a_local_job_that_is_killed_goes_on(pegs, tmp_path):
    (tmp_path / "s.toml").write_text(SWEEP.format(steps=400_000))
    with ThreadPoolExecutor() as background:
        killing = background.submit(
            lambda: (
                wait_until(lambda: list(tmp_path.glob("out/*/last.npz")))
                and jobs_under(psutil.Process())[0].kill()
            )
        )
        assert pegs("sweep", "s.toml", "--out", "out").status == 0
        killing.result()
    assert_equals_an_unbroken_run(tmp_path / "out/q-table-seed0")


@pytest.mark.slow
def test_a_cluster_run_outlasts_its_worker_and_its_caller(tmp_path):
    (tmp_path / "s.toml").write_text(SWEEP.format(steps=1_200_000))
    run = tmp_path / "out/q-table-seed0"

    def steps():
        return Run(run).progress().steps if (run / "last.npz").exists() else 0

    with ExitStack() as stack:

        def start(name, *command):
            (tmp_path / name).mkdir(exist_ok=True)
            environment = os.environ | {
                "TMPDIR": str(tmp_path / name),
                "MALLOC_TRIM_THRESHOLD_": "9",
            }
            heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
            process = subprocess.Popen(
                command, cwd=tmp_path / name, env=environment, preexec_fn=heed
            )
            stack.callback(stack.enter_context(process).kill)
            return process

        note, dask = tmp_path / "scheduler.json", (sys.executable, "-m", "dask")
        start("scheduler", *dask, "scheduler", "--port", "0", "--scheduler-file", note, *LOOPBACK)
        address = json.loads(wait_until(lambda: note.exists() and note.read_text()))["address"]
        worker = (*dask, "worker", address, "--nthreads", "1", "--no-nanny", *LOOPBACK)
        sweep = (*PEGS, "sweep", "s.toml", "--out", "out", "--scheduler", address)

        doomed, caller = start("a", *worker), start(".", *sweep)
        wait_until(steps)  # Checkpoints come back while the run goes on.
        (training,) = jobs_under(doomed)
        assert "MALLOC_TRIM_THRESHOLD_" not in training.environ()
        doomed.kill()
        training.kill()
        survivor, reached = start("b", *worker), steps()
        (taken_up,) = wait_until(lambda: list(tmp_path.glob("b/pegs-*/last.npz")))
        assert Run(taken_up.parent).progress().steps >= reached

        wait_until(lambda: len(list(taken_up.parent.glob("tensorboard/*.pegs"))) == 2)
        caller.send_signal(signal.SIGINT)
        assert caller.wait(60) == 1
        assert not jobs_under(survivor)
        assert Run(run).progress().stopped == "interrupted"
        assert start(".", *sweep).wait(120) == 0
    assert_equals_an_unbroken_run(run)


@pytest.mark.slow
def test_seeds_are_a_sweep_of_the_command_with_the_weights_of_lone_runs(pegs, tmp_path):
    command = ["train", "2-2", "--steps", 4096, "--seed", 5]
    outcome = pegs(*command, "--seeds", 2, "--out", "seeds")
    assert outcome.out.startswith("The learner was picked for you: --algo ppo --up-to 2\nmethod")
    assert "\n2 done\n" in outcome.out
    assert "ppo-seed6 done: solve rate" in outcome.err
    pegs(*command, "--out", "alone")
    first, second = (weights_of(tmp_path / f"seeds/ppo-seed{seed}") for seed in (5, 6))
    assert weights_of(tmp_path / "alone") == first != second

    again = pegs(*command, "--seeds", 2, "--out", "seeds", "--json")
    assert (again.err, [run["status"] for run in again.json["runs"]]) == ("", ["done"] * 2)
    assert [row["seeds"] for row in pegs("report", "seeds", "--json").json["summary"]] == [2]
    assert pegs("train", "--resume", "seeds", "--seeds", 2).refused("same command again")


def test_a_daemon_may_run_a_job_as_dasks_workers_do(tmp_path):
    config = make_config(algo="q-table", puzzles="1-1", steps=1).model_dump_json()
    this_process = multiprocessing.current_process()
    this_process.daemon = True
    try:
        assert run_job(config, tmp_path / "run") is None
        assert this_process.daemon
    finally:
        this_process.daemon = False


def test_each_ending_adds_one_line_to_the_record(tmp_path):
    entries = [{"name": str(n), "status": "pending", "error": None, "config": {}} for n in range(3)]
    record.write_entries(tmp_path, entries)
    written = (tmp_path / "sweep.json").read_bytes()
    record.note_ending(tmp_path, entries[1] | {"status": "done"})
    assert (tmp_path / "sweep.json").read_bytes() == written
    statuses = [entry["status"] for entry in record.read_entries(tmp_path)]
    assert statuses == ["pending", "done", "pending"]


def test_an_absent_scheduler_gets_one_line(pegs, tmp_path, monkeypatch):
    monkeypatch.setattr(backends, "_CONNECT_SECONDS", 0.5)
    (tmp_path / "s.toml").write_text(SWEEP.format(steps=1))
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert pegs("sweep", "s.toml", "--out", "out", "--scheduler", address).refused(
            "cannot reach"
        )


@pytest.mark.slow
def test_a_worker_that_lacks_the_users_code_says_that_it_needs_it(tmp_path):
    keys = make_config(algo="q-table", puzzles="1-1").model_dump(mode="json")
    jobs = {"run": json.dumps(keys | {"bonus": "only_on_the_caller:f"})}
    options = {"processes": False, "n_workers": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(protocol="tcp://", scheduler_port=0, **options) as cluster:
        endings = backends.run_on_cluster(jobs, tmp_path, cluster.scheduler_address, Event())
        ((_, error),) = endings
    assert error.endswith("each worker needs that code, under the same name")


def test_a_stored_run_keeps_a_folder_that_has_lost_part_of_its_name(tmp_path):
    config = make_config(algo="q-table", puzzles="1-1", name="ε-greedy").model_dump(mode="json")
    entry = {"name": "greedy-seed0", "status": "done", "error": None, "config": config}
    record.write_entries(tmp_path, [entry])
    text = 'algo = "q-table"\npuzzles = "1-1"\nname = "ε-greedy"\n[grid]\nseed = [0, 1]'
    (tmp_path / "s.toml").write_text(text, "utf-8")
    assert list(read_plan(tmp_path / "s.toml", tmp_path)) == ["greedy-seed0", "ε-greedy-seed1"]


def test_a_workers_files_stay_inside_their_run(tmp_path):
    with pytest.raises(PegsError, match="outside"):
        remote.unpack({"../escaped": b""}, tmp_path / "run")


def test_a_conv_sweep_from_before_modes_goes_on_without_them(pegs, tmp_path):
    old = json.loads((DATA / "format-2/conv/run.json").read_text())["config"]
    shutil.copytree(DATA / "format-2/conv", tmp_path / "out/value-seed0")
    entry = {"name": "value-seed0", "status": "done", "error": None, "config": old}
    (tmp_path / "out/sweep.json").write_text(json.dumps({"format": 2, "runs": [entry]}))

    keys = ("steps", "eval_every", "n_envs", "batch_size", "buffer_size", "width", "blocks")
    text = 'algo = "value"\nnetwork = "conv"\npuzzles = "2-1"\n'
    text += "".join(f"{key} = {old[key]}\n" for key in keys)
    (tmp_path / "s.toml").write_text(text)
    for _ in range(2):
        (run,) = pegs("sweep", "s.toml", "--out", "out", "--json").json["runs"]
        assert (run["status"], run["config"]["modes"]) == ("done", 0)
    assert read_plan(tmp_path / "s.toml")["value-seed0"].modes == 4

    (tmp_path / "s.toml").write_text(f"{text}modes = 4")
    assert pegs("sweep", "s.toml", "--out", "out").refused("another modes")


def test_a_value_sweep_from_before_policy_iteration_goes_on_without_it(tmp_path):
    old = json.loads((DATA / "format-1/value/run.json").read_text())["config"]
    entry = {"name": "value-seed0", "status": "done", "error": None, "config": old}
    (tmp_path / "sweep.json").write_text(json.dumps({"format": 2, "runs": [entry]}))
    (tmp_path / "s.toml").write_text('algo = "value"\npuzzles = "2-1"')

    (going_on,) = read_plan(tmp_path / "s.toml", tmp_path).values()
    assert (going_on.value_steps, going_on.width) == (None, 128)
    assert read_plan(tmp_path / "s.toml")["value-seed0"].value_steps

    (tmp_path / "s.toml").write_text('algo = "value"\npuzzles = "2-1"\n[grid]\nepsilon = [0.3]')
    (added,) = read_plan(tmp_path / "s.toml", tmp_path).values()
    assert (added.value_steps, added.width) == (None, 128)


def test_a_sweep_given_as_a_run_is_refused_with_what_to_give(pegs, tmp_path):
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds/sweep.json").write_text("{}")
    assert pegs("evaluate", "seeds").refused("name one of the runs in it")
