"""The second way in: a run folder for somebody's own loop."""

import json
import random

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import DummyVecEnv
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from jumping_pegs import PegsError
from pegs_agents import Agent
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, evaluate, load_agent
from pegs_experiments.runs import metrics
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.sb3 import TrackerCallback
from support import ENV_ID

SHIPPED = load_agent("pretrained")

QUICK = {"held_out": [], "final_starts": 0}


def good(observation, mask):
    return SHIPPED.predict(observation, action_masks=mask)[0]


@pytest.mark.slow
def test_a_tracked_run_has_curves_and_is_reported_without_its_code(pegs, tmp_path):
    with Tracker("run", ["2-2", "3-3"], name="mine", seed=4, observation="window") as run:
        run.log(0, lambda _, mask: mask.argmax(), loss=2)
        run.log(50, loss=torch.tensor(1.5))
        run.log(100, **{"debug/norm": np.float32(3)})
        assert run.log(100, good)["eval/optimal_rate"] == 1
    rows = read_metrics(tmp_path / "run/metrics.csv")
    assert [row.get("eval/optimal_rate") for row in rows] == [0, None, 1]
    assert (rows[1]["train/loss"], rows[2]["debug/norm"]) == (1.5, 3)
    events = EventAccumulator("run/tensorboard").Reload()
    assert [(e.step, e.value) for e in events.Scalars("eval/optimal_moves")] == [
        (0, 11.5),
        (100, 11.5),
    ]
    assert [e.value for e in events.Scalars("train/loss")] == [2, 1.5]

    tables = pegs("report", "run", "--json", "--out", "r.html").json
    boards = {row["puzzle"]: (row["moves"], row["trained_on"]) for row in tables["boards"]}
    assert (boards["3-3"], boards["100-100"]) == ((15, True), (10_200, False))
    assert (tables["summary"][0]["experiment"], tables["runs"][0]["seed"]) == ("mine", 4)
    assert 0 < tables["summary"][0]["scrambled_optimal"] < 1
    assert pegs("evaluate", "run").refused("tracked run")
    assert pegs("train", "--resume", "run").refused("tracked run")


def test_scoring_draws_nothing_from_the_loops_generators(tmp_path):
    def noisy(observation, mask):
        random.random(), torch.rand(1)
        return np.random.choice(np.flatnonzero(mask))

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    np.random.seed(0)
    before = states()
    with Tracker(tmp_path, "2-2", held_out=[]) as run:
        run.log(0, noisy)
    assert states() == before


def test_an_error_is_kept_and_bad_calls_are_refused(tmp_path):
    with pytest.raises(ZeroDivisionError), Tracker(tmp_path, "1-1") as run:
        run.log(10, loss=1)
        for step, scalars, cause in (
            (9, {}, "step must be from 10"),
            (10, {"loss": "low"}, "one number"),
            (10, {"eval/optimal_rate": 1}, "cannot be called"),
        ):
            with pytest.raises(PegsError, match=cause):
                run.log(step, **scalars)
        run.log(11, loss=1 / 0)
    assert Run(tmp_path).error == "ZeroDivisionError: division by zero"
    with pytest.raises(PegsError, match="with block"):
        run.log(12)
    with pytest.raises(PegsError, match="already holds a run"):
        Tracker(tmp_path, "1-1").__enter__()


def test_the_callback_changes_no_weight_and_survives_a_second_learn(tmp_path):
    def learned(callback):
        env = PegsVecEnv(16, up_to=2, reward_scale=0.1)
        model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=2, seed=3)
        for _ in range(2):
            model.learn(1024, callback, reset_num_timesteps=False)
        return model.policy.state_dict()

    torch.testing.assert_close(learned(TrackerCallback(tmp_path, every=512)), learned(None))
    rows, run = read_metrics(tmp_path / "metrics.csv"), Run(tmp_path)
    assert [row["step"] for row in rows] == [0, 512, 1024, 1536, 2048]
    assert {"eval/excess_moves", "train/approx_kl", "time/fps"} <= rows[-1].keys()
    assert (run.config.name, run.config.seed) == ("MaskablePPO", 3)
    assert run.progress().finished
    assert len(json.loads((tmp_path / "scores.json").read_text())["boards"]) == 4


def test_a_model_may_log_any_name(tmp_path):
    class Logging(A2C):
        def train(self):
            for name in ("policy", "self", "step"):
                self.logger.record(name, 2)

    Logging("MlpPolicy", PegsVecEnv(1)).learn(5, callback=TrackerCallback(tmp_path, **QUICK))
    last = metrics.read_metrics(tmp_path / "metrics.csv")[-1]
    assert (last["train/policy"], last["train/self"], last["step"]) == (2, 2, 5)


def labels(results):
    return {result.puzzle: result.trained_on for result in results}


class Borrowed(Agent):
    def scores(self, puzzle, boards, legal):
        return SHIPPED.scores(puzzle, boards, legal)


def test_one_agent_in_two_trackers_is_left_unchanged(tmp_path):
    agent = Borrowed()
    with Tracker(tmp_path / "a", "2-2", final_starts=0) as run:
        run.log(0, agent)
    assert labels(run.results) == {"2-2": True}
    with Tracker(tmp_path / "b", "3-3", held_out=["2-2", "4-4"], final_starts=0) as run:
        run.log(0, agent)
    assert labels(run.results) == {"3-3": True, "2-2": True, "4-4": False}
    assert (agent.trained_on, agent.family) == ((), None)

    agent.trained_on = ["2-2"]
    assert labels(evaluate(agent)) == {"2-2": True}
    assert agent.trained_on == ["2-2"]


def test_a_named_held_out_puzzle_is_scored_or_refused_at_the_first_log(tmp_path):
    conv = load_agent("pretrained-value")
    options = {"up_to": 2, "observation": "planes", "held_out": ["6-6"], "final_starts": 0}
    with Tracker(tmp_path / "any size", **options) as run:
        run.log(0, lambda o, mask: conv.predict(o, action_masks=mask)[0])
    assert (run.results[-1].puzzle, run.results[-1].moves) == ("6-6", 48)

    weights = np.ones((7 * 5, 4))
    tracker = Tracker(tmp_path / "one size", **options)
    with pytest.raises(PegsError, match="leave it out of held_out"), tracker:
        tracker.log(0, lambda o, mask: (o.ravel() @ weights).argmax())


def test_every_sub_env_and_every_later_env_is_trained_on(pegs):
    def env_of(*sizes):
        options = {"observation": "window"}
        return DummyVecEnv([lambda s=s: gymnasium.make(ENV_ID, puzzle=s, **options) for s in sizes])

    model = MaskablePPO("MlpPolicy", env_of("1-1", "2-2"), n_steps=32, n_epochs=1)
    callback = TrackerCallback("run", held_out=["3-3", "4-4"], final_starts=0)
    model.learn(64, callback)
    model.set_env(env_of("3-3", "3-3"))
    model.learn(64, callback)
    expected = {"1-1": True, "2-2": True, "3-3": True, "4-4": False}
    assert labels(callback.tracker.results) == labels(evaluate(model, list(expected))) == expected
    boards = pegs("report", "run", "--json").json["boards"]
    assert {row["puzzle"]: row["trained_on"] for row in boards} == expected
    assert [row["step"] for row in read_metrics(callback.tracker.folder / "metrics.csv")] == [
        0,
        64,
        128,
    ]
    assert len(Run(callback.tracker.folder).config.puzzles) == 3


def test_behind_wrappers_the_default_held_out_rows_get_few_shuffled_boards(tmp_path):
    env = gymnasium.make(ENV_ID, family="n-n", up_to=3, observation="window")
    stacked = gymnasium.wrappers.FrameStackObservation(env, 1)
    agent = load_agent("pretrained")

    def policy(frames, masks):
        return agent.predict(frames[:, -1], action_masks=masks)[0]

    with Tracker(tmp_path, env=stacked, batched=True, final_starts=120) as run:
        run.log(0, policy)
    starts = {result.puzzle: result.scrambled.starts for result in run.results if result.scrambled}
    assert (starts["3-3"], starts["4-4"]) == (120, 100)
