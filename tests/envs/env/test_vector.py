import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st

from jumping_pegs import (
    PegsError,
)
from jumping_pegs.env.task import Task
from support import ENV_ID, STARTS, puzzles, start_options


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for mine, other in zip(ours, theirs, strict=True):
            assert_same(mine, other)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


@settings(max_examples=120)
@given(
    puzzle=puzzles() | st.just(["1-1", "3-1", "2-2"]),
    observation=st.sampled_from(["board", "window", "planes"]),
    reward=st.sampled_from(["cost", "sparse"]),
    mode=st.sampled_from(AutoresetMode),
    starts=st.lists(st.sampled_from(STARTS), min_size=4, max_size=4),
    time_limit=st.sampled_from([None, 4]),
    seed=st.integers(0, 99),
)
def test_the_batched_env_equals_the_single_one(
    puzzle, observation, reward, mode, starts, time_limit, seed
):
    options = {"puzzle": puzzle, "observation": observation, "reward": reward, "radius": 2}
    first, *later = (start_options(kind, puzzle) for kind in starts)
    options |= first
    options |= {"max_episode_steps": time_limit, "max_steps": 9, "render_mode": "ansi"}
    ours = gymnasium.make_vec(ENV_ID, 3, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(ENV_ID, 3, "sync", {"autoreset_mode": mode}, **options)
    assert ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    rng = np.random.default_rng(seed)
    history = [(ours.reset(seed=seed), theirs.reset(seed=seed))]
    for step in range(30):
        if step % 10 == 9:  # Every episode gets new starts, and each its own step limit.
            ((name, value),) = later.pop().items()
            for envs in (ours, theirs):
                envs.set_attr(name, [value] * 3)
                envs.set_attr("max_steps", [2, 3, None])
        actions = (rng.random(ours.action_masks().shape) + 0.5 * ours.action_masks()).argmax(axis=1)
        history.append((ours.step(actions), theirs.step(actions)))
        ended = history[-1][1][2] | history[-1][1][3]
        if mode is AutoresetMode.DISABLED and ended.any():
            history.append(tuple(e.reset(options={"reset_mask": ended}) for e in (ours, theirs)))
    assert ours.get_attr("starts") == theirs.get_attr("starts")
    assert ours.render() == theirs.render()
    for pair in history:  # Compared only now, so that a reused buffer would show.
        assert_same(*pair)


@given(puzzles(), st.sampled_from(["board", "window", "planes"]))
def test_agents_observe_what_the_env_shows(puzzle, observation):
    shown, _ = gymnasium.make(ENV_ID, puzzle=puzzle, observation=observation).reset()
    encoder = Task(puzzle, observation).encoder
    assert_same(encoder.encode(puzzle, puzzle.batch(puzzle.start))[0], shown)


def test_a_start_board_and_bad_actions():
    envs = gymnasium.make_vec(ENV_ID, 2, puzzle="1-1")
    envs.reset(options={"board": "BW_"})
    for actions in ([0, -1], [4, 0], [0.0, 1.0], [0]):
        with pytest.raises(PegsError, match="actions"):
            envs.step(np.array(actions))
    assert envs.step(np.array([1, 0]))[2].tolist() == [True, False]


def test_a_batched_env_says_that_it_has_no_state():
    envs = gymnasium.make_vec(ENV_ID, 2)
    for ask in (
        lambda: envs.get_state(),
        lambda: envs.set_state(0),
        lambda: envs.call("get_state"),
    ):
        with pytest.raises(PegsError, match="only a single env"):
            ask()
