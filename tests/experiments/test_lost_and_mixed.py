"""Runs stay apart, and no work is lost."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import nullcontext
from functools import partial

import filelock
import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from jumping_pegs import JumpingPegsEnv, PegsError, Puzzle, dataset
from jumping_pegs.utils import memory
from jumping_pegs.utils.writing import write_bytes
from pegs_agents.algorithms.q_table.learner import QTableLearner
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, evaluate, resume, train
from pegs_experiments.report import collect
from pegs_experiments.runs import metrics
from pegs_experiments.runs.folder import Run
from pegs_experiments.sb3 import TrackerCallback
from pegs_experiments.training.hyperparameters import Hyperparameters
from support import DATA, ENV_ID, PEGS, ROOT

TABLE = {"algo": "q-table", "puzzles": "1-1"}
QUICK = {"held_out": [], "final_starts": 0}


def seeds_by_experiment(pegs):
    summary = pegs("report", "runs", "--on", "1-1", "--json").json["summary"]
    return {row["experiment"]: row["seeds"] for row in summary}


@pytest.mark.slow
def test_a_models_hyperparameters_tell_its_runs_apart(pegs):
    rates = [0.1, 0.1, 0.2, lambda remaining: 0.1 * remaining]
    for seed, rate in enumerate(rates):
        model = A2C("MlpPolicy", PegsVecEnv(1, puzzle="1-1"), learning_rate=rate, seed=seed)
        model.learn(5, callback=TrackerCallback(f"runs/{seed}", **QUICK))
    found = seeds_by_experiment(pegs)
    assert (found["A2C learning_rate=0.1"], len(found)) == (2, 3)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (None, {"steps=2048": 1, "steps=4096": 1, "steps=8192": 2}),
        ("mine", {"steps=2048/4096": 2, "steps=8192": 1, "steps=8192 (2)": 1}),
    ],
)
def test_budgets_divide_runs_and_a_name_keeps_those_that_were_begun_alike(name, expected, pegs):
    for seed, steps in enumerate([2048, 2048, 8192, 6144]):
        train(out=f"runs/{seed}", seed=seed, steps=steps, name=name, **TABLE)
    resume("runs/1", steps=4096)
    resume("runs/3", steps=8192)
    prefix = name or "q-table on 1-1"
    assert seeds_by_experiment(pegs) == {f"{prefix} {key}": n for key, n in expected.items()}


def test_a_released_run_that_was_never_resumed_keeps_its_budget(pegs, tmp_path):
    for seed in range(2):
        record = shutil.copytree(DATA / "format-1/q-table", tmp_path / f"runs/{seed}") / "run.json"
        fields = json.loads(record.read_text())
        fields["config"] |= {"seed": seed, "steps": fields["config"]["steps"] + seed}
        record.write_text(json.dumps(fields))
    assert list(seeds_by_experiment(pegs).values()) == [1, 1]


@pytest.mark.parametrize("ending", ["sigterm", "exit"])
def test_a_tracker_that_is_ended_keeps_its_scores(ending, tmp_path):
    before = signal.getsignal(signal.SIGTERM)

    def track():
        with Tracker(tmp_path, "1-1", **QUICK) as tracker:
            tracker.log(0, lambda observation, mask: mask.argmax())
            if ending == "sigterm":
                assert signal.getsignal(signal.SIGTERM) != before
                signal.raise_signal(signal.SIGTERM)
            sys.exit(0)

    with pytest.raises(SystemExit) as ended:
        track()
    assert ended.value.code == (143 if ending == "sigterm" else 0)
    assert (tmp_path / "scores.json").exists()
    assert (Run(tmp_path).error, signal.getsignal(signal.SIGTERM)) == (None, before)


@pytest.mark.slow
def test_a_table_that_is_terminated_writes_its_rows(tmp_path):
    command = [*PEGS, "table", "W{n}__B{n}", "--up-to", "40", "--csv", "t.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        assert process.stdout.readline()
        assert process.stdout.readline()
        process.terminate()
        process.communicate()
    assert (tmp_path / "t.csv").read_text().startswith("n,moves")


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    ["report exact --on 1-1 --out", "table W{n}_B --up-to 3 --csv", "evaluate exact 1-1 --csv"],
)
def test_files_are_written_though_nobody_reads_the_output(arguments, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*PEGS, *arguments.split(), "file"]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    done = subprocess.run(command, stdout=writing, stderr=-1, cwd=tmp_path, env=environment)
    os.close(writing)
    assert (done.returncode, (tmp_path / "file").exists()) == (0, True), done.stderr


def test_a_failed_save_keeps_the_old_dataset(tmp_path, monkeypatch):
    labelled = dataset("1-1")
    labelled.save(tmp_path / "data")
    old = (tmp_path / "data.npz").read_bytes()

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        labelled.save(tmp_path / "data", force=True)
    assert (tmp_path / "data.npz").read_bytes() == old


@pytest.mark.slow
def test_a_kernel_follows_a_change_to_the_rules_that_it_inlines(tmp_path):
    shutil.copytree(ROOT / "envs", tmp_path / "envs", ignore=shutil.ignore_patterns("__pycache__"))
    folder = tmp_path / "envs/jumping_pegs"
    jit = "from jumping_pegs.utils.jit import compiled, inlined\n"
    kernel = "from jumping_pegs.rule import rule\n@compiled\ndef kernel():\n    return rule()\n"
    (folder / "kernel.py").write_text(jit + kernel)
    code = "from jumping_pegs.kernel import kernel as k; print(k(), len(k.stats.cache_hits))"

    outputs = []
    for value in (1, 1, 22):
        (folder / "rule.py").write_text(f"{jit}@inlined\ndef rule():\n    return {value}\n")
        command = [sys.executable, "-c", code]
        outputs.append(subprocess.check_output(command, cwd=tmp_path / "envs", text=True).strip())
    assert outputs == ["1 0", "1 1", "22 0"]


def test_running_out_of_memory_is_not_called_damage(tmp_path, monkeypatch):
    def restore(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")

    run = train(out=tmp_path, steps=2048, **TABLE).run
    monkeypatch.setattr(QTableLearner, "restore", restore)
    with pytest.raises(PegsError, match=r"cannot load .*CUDA out of memory"):
        resume(run, steps=4096)


def test_a_refused_lock_is_named(tmp_path):
    run = train(out=tmp_path, steps=0, **TABLE).run
    with filelock.FileLock(run / ".lock"), pytest.raises(PegsError, match=r"delete .*\.lock"):
        resume(run)


@pytest.mark.slow
def test_a_table_learns_from_the_sparse_reward(tmp_path):
    for seed in range(3):
        options = {"reward": "sparse", "steps": 40_000, "seed": seed}
        run = train(algo="q-table", puzzles="2-2", out=tmp_path / str(seed), **options).run
        assert evaluate(run, "2-2")[0].moves == 8


def test_sb3_evaluates_in_the_envs_units_and_may_reset_one_episode():
    envs = PegsVecEnv(2, puzzle="2-2", reward_scale=0.05)
    model = DQN("MlpPolicy", envs, buffer_size=1, seed=0)
    assert evaluate_policy(model, envs, 2) == (-22, 0)

    envs.reset()
    ((observation, info),) = envs.env_method("reset", options={"board": "W_WBB"}, indices=[1])
    assert envs.get_attr("board") == ["WW_BB", "W_WBB"]
    single, single_info = gymnasium.make(ENV_ID, puzzle="2-2").reset(options={"board": "W_WBB"})
    assert observation.tolist() == single.tolist()
    assert info["action_mask"].tolist() == single_info["action_mask"].tolist()


def test_an_array_sets_an_option_for_each_episode():
    envs = gymnasium.make_vec(ENV_ID, 3)
    envs.set_attr("scramble", np.array([1, 2, 3]))
    assert list(envs.get_attr("scramble")) == [1, 2, 3]
    with pytest.raises(PegsError, match="scramble"):
        PegsVecEnv(3).set_attr("scramble", np.array([1, 1, 1]))


def test_a_model_may_log_any_name(tmp_path):
    class Logging(A2C):
        def train(self):
            for name in ("policy", "self", "step"):
                self.logger.record(name, 2)

    Logging("MlpPolicy", PegsVecEnv(1)).learn(5, callback=TrackerCallback(tmp_path, **QUICK))
    last = metrics.read_metrics(tmp_path / "metrics.csv")[-1]
    assert (last["train/policy"], last["train/self"], last["step"]) == (2, 2, 5)


def test_a_new_metric_does_not_parse_the_earlier_rows_again(tmp_path, monkeypatch):
    with Tracker(tmp_path, "1-1", **QUICK) as tracker, monkeypatch.context() as patch:
        patch.setattr(metrics, "read_metrics", None)
        for step in range(6):
            tracker.log(step, **{f"name, {step % 3}": step})
    rows = metrics.read_metrics(tmp_path / "metrics.csv")
    assert [row[f"train/name, {step % 3}"] for step, row in enumerate(rows)] == [0, 1, 2, 3, 4, 5]
    lines = (tmp_path / "metrics.csv").read_text().splitlines()
    assert len({line.count(",") for line in lines[1:]}) == 1


def test_escape_codes_do_not_reach_the_terminal(pegs):
    run = Run(train(out="run", name="a\x1b[2Jb\x9b", steps=0, **TABLE).run)
    run.reconfigure(run.config, "oh\x1b]0;title\x07")
    for command in ("report run", "benchmark run --track standard --quick", "evaluate no\x1b[2J"):
        done = pegs(*command.split())
        assert (done.out + done.err).replace("\n", "").isprintable()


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


@pytest.mark.parametrize("text", ["W_B\n123", "W _ B\n0 1 2", "012\nW_B"])
def test_a_board_with_its_cell_numbers_is_ambiguous(text):
    with pytest.raises(PegsError, match="numbers of its cells"):
        Puzzle(text)
    assert Puzzle("W_B/123").cells == Puzzle("123\n45_").cells == 6


@pytest.mark.slow
def test_budgets_group_alike_in_any_order(pegs):
    for seed, steps in enumerate([2048, 2048, 8192, 8192]):
        train(out=f"runs/{seed}", seed=seed, steps=steps, **TABLE)
    resume("runs/1", steps=8192)
    resume("runs/3", steps=16384)

    def seeds(*folders):
        summary = pegs("report", *folders, "--on", "1-1", "--json").json["summary"]
        return {row["experiment"].split()[-1]: row["seeds"] for row in summary}

    for folders in itertools.permutations(["runs/0", "runs/1", "runs/2"]):
        assert seeds(*folders) == {"steps=2048": 1, "steps=8192": 2}
    assert seeds("runs/1", "runs/3") == {"steps=8192": 1, "steps=16384": 1}


@pytest.mark.slow
def test_all_that_a_model_trained_with_tells_its_runs_apart(pegs):
    seeds = itertools.count()

    def track(budgets=(5,), scale=1.0, wrap=lambda env: env, **policy):
        seed = next(seeds)
        env = wrap(PegsVecEnv(1, puzzle="1-1", reward_scale=scale))
        model = A2C("MlpPolicy", env, seed=seed, policy_kwargs={"net_arch": [4, 4]} | policy)
        callback = TrackerCallback(f"runs/{seed}", **QUICK)
        for steps in budgets:
            model.learn(steps, callback=callback)

    track()
    track(budgets=[5, 5])
    track(budgets=[10])
    track(scale=0.1)
    track(wrap=VecNormalize)
    track(net_arch=[4, 8])
    track(activation_fn=partial(torch.nn.LeakyReLU, 0.1))
    track(activation_fn=partial(torch.nn.LeakyReLU, 0.9))
    found = seeds_by_experiment(pegs)
    assert list(found.values()) == [1, 2, 1, 1, 1, 1, 1]
    assert "net_arch=[4, 8]" in list(found)[4]
    assert not any(label.endswith("(2)") for label in found)


@pytest.mark.slow
def test_scores_are_kept_when_the_signal_ends_the_workers_too(tmp_path):
    options = {"env_kwargs": {"puzzle": "1-1"}, "vec_env_kwargs": {"start_method": "fork"}}
    workers = make_vec_env(ENV_ID, 1, vec_env_cls=SubprocVecEnv, **options)
    model = A2C("MlpPolicy", VecNormalize(workers), seed=0)

    def track():
        with Tracker(tmp_path, env=model.env, **QUICK) as tracker:
            tracker.log(0, model)
            workers.processes[0].kill()
            workers.processes[0].join()
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit):
        track()
    assert (Run(tmp_path).error, (tmp_path / "scores.json").exists()) == (None, True)


def test_a_second_sigterm_waits_for_the_scores(tmp_path):
    ending = []

    def policy(observation, mask):
        if ending:
            signal.raise_signal(signal.SIGTERM)
        return mask.argmax()

    def track():
        with Tracker(tmp_path, "1-1", **QUICK) as tracker:
            tracker.log(0, policy)
            ending.append(True)
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit):
        track()
    assert (tmp_path / "scores.json").exists()


def test_a_helper_scores_the_folder_and_not_the_baseline_of_its_name(pegs, monkeypatch):
    class Eager:
        def __init__(self, jobs, processes):
            self.jobs = jobs

        def claim(self, number):
            return self.jobs[number]() if number in self.jobs else None

    monkeypatch.setattr(collect, "worker_pool", lambda *given: nullcontext(Eager(*given)))
    train(out="exact", steps=0, algo="q-table", puzzles="3-3")
    _, untrained = pegs("report", "pretrained", "./exact", "--on", "3-3", "--json").json["boards"]
    assert untrained["failure"]


def test_a_subclass_of_the_env_counts_as_a_wrapper():
    class Mirrored(JumpingPegsEnv):
        pass

    def wrappers(env):
        return Hyperparameters(A2C("MlpPolicy", env)).values["wrappers"]

    assert wrappers(JumpingPegsEnv("1-1")) == []
    assert wrappers(Mirrored("1-1")) == ["Mirrored"]
