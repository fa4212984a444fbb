import runpy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import Autoreset, TransformReward
from stable_baselines3.common.monitor import Monitor

from jumping_pegs import (
    Distances,
    GoalConditioned,
    JumpingPegsEnv,
    PegsError,
    Puzzle,
    solve,
)
from pegs_experiments import evaluate
from support import ENV_ID, KINDS, ROOT


@pytest.mark.filterwarnings("ignore")
def test_gymnasiums_checker_passes():
    check_env(GoalConditioned(JumpingPegsEnv("2-2")), skip_render_check=True)


@pytest.mark.parametrize("reward", ["cost", "sparse"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_reward_is_that_of_compute_reward(kind, reward):
    env = GoalConditioned(JumpingPegsEnv(KINDS[kind], reward=reward, max_steps=20, slip=0.1))
    env.action_space.seed(0)
    env.reset(seed=0)
    steps = []
    for _ in range(300):
        observation, earned, terminated, truncated, info = env.step(env.action_space.sample())
        steps.append((observation["achieved_goal"], observation["desired_goal"], earned))

        reached = env.unwrapped.board == env.goal_board
        assert info["is_success"] == reached
        assert terminated == (reached or info["dead_end"])
        cost = 0 if reached else -1 - 20 * info["dead_end"]
        assert earned == (cost if reward == "cost" else reached)
        if terminated or truncated:
            env.reset()
            assert env.unwrapped.board != env.goal_board

    achieved, desired, rewards = map(np.array, zip(*steps, strict=True))
    assert env.compute_reward(achieved, desired, None).tolist() == rewards.tolist()


def test_the_puzzles_own_goal_does_not_end_an_episode_towards_another():
    env = GoalConditioned(JumpingPegsEnv("1-1"), goals=["_WB"])
    env.reset(options={"board": "BW_"})
    _, reward, terminated, _, _ = env.step(1)
    assert (env.unwrapped.board, reward, terminated) == ("B_W", -1, False)


@pytest.mark.parametrize(
    ("puzzle", "goal"), [("3-2", "WBW_BW"), ("3-2", "BWW_BW"), ("2-2", "WW_BB"), ("2-2", "_BWBW")]
)
def test_a_policy_is_scored_towards_any_goal_in_its_own_colours(puzzle, goal):
    def text(one_hot):
        return "".join("WB_"[channel] for channel in one_hot.reshape(-1, 3).argmax(axis=1))

    def policy(observation, mask):
        assert text(observation["desired_goal"]) == goal
        assert np.array_equal(observation["observation"], observation["achieved_goal"])
        board = text(observation["achieved_goal"])
        source, target = Distances(Puzzle(board, goal)).optimal_moves(board)[0]
        return [-2, -1, 1, 2].index(source - target)

    start = Puzzle(puzzle).goal
    for goals, trained_on in (("shuffled", True), ([goal], True)):
        env = GoalConditioned(gymnasium.make(ENV_ID, puzzle=puzzle), goals)
        (result,) = evaluate(policy, Puzzle(start, goal), env=env)
        assert (result.excess, result.trained_on) == (0, trained_on)


@pytest.mark.parametrize(
    ("options", "goals", "cause"),
    [
        ({"up_to": 2}, "shuffled", "one puzzle"),
        ({"observation": "planes"}, "shuffled", "planes"),
        ({}, "random", "goals"),
        ({}, [], "no boards"),
        ({}, ["W_B"], "W_B|board"),
    ],
)
def test_refusals(options, goals, cause):
    with pytest.raises(PegsError, match=cause):
        GoalConditioned(JumpingPegsEnv(**options), goals)


@pytest.mark.slow
def test_the_example_learns_with_hindsight(capsys):
    runpy.run_path(str(ROOT / "experiments/examples/hindsight.py"))
    shares = [int(line.split()[2].rstrip("%")) for line in capsys.readouterr().out.splitlines()]
    assert len(shares) == 3
    assert min(shares) >= 80


def test_a_scramble_is_refused_with_other_goals_than_the_one_that_it_starts_from():
    with pytest.raises(PegsError, match="scramble"):
        GoalConditioned(JumpingPegsEnv("2-2", scramble=1))
    GoalConditioned(JumpingPegsEnv("2-2", scramble=1), goals="standard")


@pytest.mark.parametrize("rules", [{"forward_only": True, "opposite_only": True}, {"max_jump": 0}])
def test_every_default_goal_can_be_reached(rules):
    env = GoalConditioned(JumpingPegsEnv("2-2", **rules))
    goals = set()
    for seed in range(60):
        env.reset(seed=seed)
        goals.add(env.goal_board)
    assert len(goals) > 3
    assert all(solve(Puzzle("WW_BB", goal, sides="W,B", **rules)).moves for goal in goals)


def test_goals_that_can_all_be_reached_are_still_shuffles():
    env = GoalConditioned(JumpingPegsEnv("fore-and-aft"))
    _, info = env.reset(seed=0)
    puzzle = env.unwrapped.puzzle
    shuffle = np.random.default_rng(0).permutation(puzzle.batch(puzzle.start)[0])
    assert env.goal_board == puzzle.decode(shuffle)
    assert info.keys() == env.step(0)[4].keys()


def test_goals_are_made_again_from_the_spec_and_say_when_episodes_end():
    env = gymnasium.make(GoalConditioned(gymnasium.make(ENV_ID, puzzle="1-1"), ["_WB"]).spec)
    env.reset(seed=0)
    for action in (1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2):
        observation, _, terminated, truncated, info = env.step(action)
        goals = observation["achieved_goal"], observation["desired_goal"], info
        assert env.compute_terminated(*goals) == terminated
        assert env.compute_truncated(*goals) == truncated
        if terminated:
            env.reset()


@pytest.mark.parametrize("wrap", [Monitor, Autoreset, lambda env: TransformReward(env, abs)])
def test_goals_refuse_an_inner_wrapper_that_they_would_ignore(wrap):
    with pytest.raises(PegsError, match="outside GoalConditioned"):
        GoalConditioned(wrap(JumpingPegsEnv("1-1")))


def test_a_state_holds_the_episodes_goal():
    env = GoalConditioned(JumpingPegsEnv("1-1"))
    env.reset(options={"goal": "_WB"})
    state = env.unwrapped.get_state()
    env.reset(options={"goal": "WB_"})
    env.unwrapped.set_state(state)
    assert (env.goal_board, *env.step(1)[1:3]) == ("_WB", 0, True)
    with pytest.raises(PegsError, match="needs a GoalConditioned env"):
        JumpingPegsEnv("1-1").set_state(state)
