"""The curves of the episodes that are played in training."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

from jumping_pegs import MDP, Puzzle
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, diagnose, resume, state_map, train
from pegs_experiments.diagnosis.exact_values import ExactValues
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.sb3 import TrackerCallback
from pegs_experiments.training.episode_statistics import EpisodeStatistics
from support import ENV_ID, untimed, weights_of

TABLE = {"algo": "q-table", "puzzles": "2-2", "eval_every": 2048}

QUICK = {"held_out": [], "final_starts": 0}


def test_the_value_learner_has_values_and_no_episodes(value_run):
    assert diagnose(value_run, "3-3").value_error < 1
    assert {tag.split("/")[0] for tag in untimed(value_run)[-1]} >= {"exact"}
    assert "episodes/regret" not in untimed(value_run)[-1]


@pytest.mark.parametrize("reward", ["cost", "sparse"])
def test_the_statistics_equal_plain_bookkeeping(reward):
    puzzles = [Puzzle("1-1"), Puzzle("2-2")]
    options = {"reward": reward, "slip": 0.2, "max_steps": 9}
    exact_values = {puzzle: ExactValues.of(puzzle, options) for puzzle in puzzles}
    envs = PegsVecEnv(3, puzzle=puzzles, starts="shuffled", **options)
    envs.seed(0)
    envs.reset()
    statistics = EpisodeStatistics(exact_values)
    statistics.attach(envs)

    starts = envs.get_attr("board")
    met, returns, regret, successes = set(), [], 0, []
    for step, actions in enumerate(np.random.default_rng(0).integers(4, size=(30, 3)), 1):
        met.update(envs.get_attr("board"))
        _, _, dones, infos = envs.step(actions)
        for episode in np.flatnonzero(dones):
            mdp = exact_values[puzzles[infos[episode]["puzzle_index"]]].mdp
            _, last_board = envs.batch.task.encoder.decode(infos[episode]["terminal_observation"])
            met.add(mdp.puzzle.decode(last_board))
            returns.append(infos[episode]["episode"]["r"])
            successes += [3 * step] * infos[episode]["is_success"]
            regret += (
                mdp.solve(horizon=9, masked=True).v[mdp.index(starts[episode])[0]] - returns[-1]
            )
            starts[episode] = envs.get_attr("board")[episode]

    assert statistics.take_curves() == pytest.approx(
        {
            "episodes/return": np.mean(returns),
            "episodes/regret": regret,
            "episodes/visited": len(met) / 36,
            "episodes/first_success": successes[0],
        }
    )


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["q-table", "ppo", "dqn"])
def test_logging_changes_no_weight_and_survives_a_resume(algo, tmp_path):
    options = {"algo": algo, "puzzles": ["2-2", "2-1"], "slip": 0.1, "eval_every": 4096}
    whole = train(out=tmp_path / "whole", steps=12_288, **options).run
    plain = train(out=tmp_path / "plain", steps=12_288, exact_states=0, **options).run
    cut = train(out=tmp_path / "cut", steps=4096, **options).run
    resume(cut, steps=12_288)

    assert weights_of(whole) == weights_of(plain) == weights_of(cut)
    assert untimed(cut) == untimed(whole)
    assert untimed(whole)[-1]["episodes/regret"] > 0
    assert state_map(cut).page == state_map(whole).page
    assert not {"exact/value_bias", "eval/optimal_moves"} & untimed(plain)[-1].keys()


def test_a_run_without_statistics_gets_no_regret_when_resumed(tmp_path):
    run = train(out=tmp_path, steps=2048, **TABLE).run
    saved = Run(run)
    saved.save_last({}, saved.progress(), saved.learner_state())
    scores = resume(run, steps=4096).scores
    assert "episodes/return" in scores
    assert "episodes/regret" not in scores


@pytest.mark.parametrize("reward", ["cost", "sparse"])
@pytest.mark.parametrize("outer_limit", [None, 6])
def test_a_tracker_sees_the_episodes_of_a_single_env(reward, outer_limit, tmp_path):
    options = {"puzzle": "2-1", "starts": "shuffled", "reward": reward}
    env = gymnasium.make(ENV_ID, max_episode_steps=outer_limit, **options)
    mdp = MDP("2-1", reward=reward)
    best = mdp.solve(horizon=outer_limit or Puzzle("2-1").step_limit, masked=True).v
    rng = np.random.default_rng(0)

    returns, successes, met, regret, steps = [], [], set(), 0, 0
    with Tracker(tmp_path, env=env, **QUICK) as tracker:
        for episode in range(10):
            _, info = env.reset(seed=episode)
            start = env.unwrapped.board
            met.add(start)
            returns.append(0)
            done = False
            while not done:
                _, gain, terminated, truncated, info = env.step(rng.integers(4))
                steps += 1
                returns[-1] += gain
                met.add(env.unwrapped.board)
                done = terminated or truncated
            successes += [steps] * info["is_success"]
            regret += best[mdp.index(start)[0]] - returns[-1]
        row = tracker.log(steps, lambda observation, mask: mask.argmax())

    assert row["episodes/return"] == pytest.approx(np.mean(returns))
    assert row["episodes/regret"] == pytest.approx(regret)
    assert row["episodes/visited"] == len(met) / len(mdp)
    assert row["episodes/first_success"] == successes[0]
    assert env.unwrapped.episode_hook is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: PegsVecEnv(2, puzzle="1-1"),
        lambda: make_vec_env(ENV_ID, 2, env_kwargs={"puzzle": "1-1"}),
    ],
)
def test_a_callback_sees_the_episodes_that_the_model_counts(make, tmp_path):
    model = MaskablePPO("MlpPolicy", make(), n_steps=64, seed=0)
    model.learn(128, callback=TrackerCallback(tmp_path, **QUICK))
    last = read_metrics(tmp_path / "metrics.csv")[-1]
    assert last["episodes/return"] == pytest.approx(np.mean([e["r"] for e in model.ep_info_buffer]))
    assert 3 <= last["episodes/first_success"] <= 128
