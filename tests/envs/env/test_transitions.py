"""The `index` observation and `P`, with which code for FrozenLake runs."""

from collections import Counter
from itertools import permutations

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import A2C

from jumping_pegs import MDP, JumpingPegsEnv, PegsError, Puzzle, TooLargeError
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import Tracker, diagnose, evaluate
from support import ENV_ID, KINDS


def make(puzzle="2-2", **options):
    return gymnasium.make(ENV_ID, puzzle=puzzle, observation="index", **options)


def value_iteration(env, gamma=1.0, sweeps=200):
    transitions = env.unwrapped.P
    q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(sweeps):
        v = q.max(axis=1)
        for state, by_action in transitions.items():
            for action, results in by_action.items():
                q[state, action] = sum(p * (r + gamma * v[s] * (not d)) for p, s, r, d in results)
    return q


def test_the_index_is_the_rank_among_the_arrangements():
    env = make()
    check_env(env.unwrapped)
    boards = sorted(set(permutations("WW_BB")), key=lambda board: [*map("_WB".index, board)])
    indices = [env.reset(options={"board": "".join(board)})[0] for board in boards]
    assert indices == list(range(env.observation_space.n)) == list(env.unwrapped.P)
    assert type(indices[0]) is int


@pytest.mark.parametrize("reward", ["cost", "sparse"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_step_of_each_env_is_in_p(kind, reward):
    options = {"puzzle": KINDS[kind], "observation": "index", "reward": reward, "scramble": 6}
    env = JumpingPegsEnv(**options)
    envs = gymnasium.make_vec(ENV_ID, 1, autoreset_mode="Disabled", **options)
    for_sb3 = PegsVecEnv(1, **options)
    for_sb3.set_options({"board": KINDS[kind].start})
    assert for_sb3.reset().tolist() == [env.reset(options={"board": KINDS[kind].start})[0]]

    rng = np.random.default_rng(0)
    for seed in range(10):
        state, _ = env.reset(seed=seed)
        assert envs.reset(seed=seed)[0].tolist() == [state]
        done = False
        while not done:
            action = rng.integers(env.action_space.n)
            next_state, earned, terminated, truncated, _ = env.step(action)
            assert env.P[state][action] == [(1.0, next_state, earned, terminated)]
            assert envs.unwrapped.P[state] == for_sb3.P[state] == env.P[state]
            assert envs.step([action])[0].tolist() == [next_state]
            state = next_state
            done = terminated or truncated


def test_with_slips_p_has_the_envs_chances_and_the_mdps_values():
    env = make(slip=0.3)
    state, _ = env.reset(seed=0)
    seen = Counter((env.reset(), env.step(1)[0])[1] for _ in range(2000))
    for chance, next_state, _, _ in env.unwrapped.P[state][1]:
        assert seen[next_state] / 2000 == pytest.approx(chance, abs=0.03)

    mdp = MDP("2-2", slip=0.3)
    assert value_iteration(env)[state].max() == pytest.approx(mdp.solve().v[mdp.start])


def test_a_table_is_evaluated_diagnosed_and_tracked(tmp_path):
    env = make()
    q = value_iteration(env, sweeps=20)

    def policy(state, mask):
        return q[state].argmax()

    for options in ({"env": env}, {"observation": "index", "trained_on": "2-2"}):
        (result,) = evaluate(policy, starts="all", **options)
        assert result.optimal
        with pytest.raises(PegsError, match="numbers only the boards of 2-2"):
            evaluate(policy, "2-1", **options)
    assert evaluate(policy, Puzzle("BW_WB", "BB_WW"), env=env)[0].optimal
    assert diagnose(policy, "2-2", env=env).expected_return == -8

    with Tracker(tmp_path / "run", env=env) as tracker:
        assert tracker.log(0, policy)["eval/optimal_rate"] == 1
    assert [result.puzzle for result in tracker.results] == ["2-2"]
    with pytest.raises(PegsError, match="numbers only the boards of 2-2"):
        Tracker(tmp_path / "other", env=env, held_out="3-3")


def test_a_table_is_not_played_on_puzzles_that_nobody_named():
    with pytest.raises(PegsError, match="name that puzzle"):
        evaluate(lambda state, mask: 0, observation="index")


def test_an_sb3_model_takes_the_index():
    model = A2C("MlpPolicy", PegsVecEnv(4, puzzle="1-1", observation="index", max_steps=3), seed=0)
    assert [result.puzzle for result in evaluate(model.learn(80))] == ["1-1"]


def test_p_is_lazy_and_what_has_no_index_is_refused():
    env = make("10-10")
    state, _ = env.reset()
    assert len(env.unwrapped.P[state]) == 4
    assert len(env.unwrapped.P._built) < 1000 < len(env.unwrapped.P)
    assert len(env.unwrapped.P) not in env.unwrapped.P

    with pytest.raises(TooLargeError, match="up to 5,000,000 boards"):
        make("1000-1000")
    with pytest.raises(PegsError, match="one puzzle"):
        make(["1-1", "2-2"])
    with pytest.raises(AttributeError, match='observation="index"'):
        _ = JumpingPegsEnv().P
