"""A signal saves the work before it ends it."""

import signal
import subprocess
import sys

import optuna
import pytest
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from pegs_experiments import Tracker, train
from pegs_experiments.runs.folder import Run
from support import ENV_ID, PEGS

QUICK = {"held_out": [], "final_starts": 0}


@pytest.mark.parametrize(
    ("number", "error"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
@pytest.mark.parametrize("prunes", [False, True])
def test_in_python_a_signal_saves_and_raises(number, error, prunes, tmp_path):
    def interrupt(row):
        signal.raise_signal(number)
        if prunes:
            raise optuna.TrialPruned

    def objective(trial):
        return train(algo="q-table", puzzles="2-2", out=tmp_path, callback=interrupt).steps

    study = optuna.create_study()
    with pytest.raises(error):
        study.optimize(objective, n_trials=2)
    assert [trial.state.name for trial in study.trials] in (["FAIL"], ["RUNNING"])
    assert Run(tmp_path).progress().stopped == ("callback" if prunes else "interrupted")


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
