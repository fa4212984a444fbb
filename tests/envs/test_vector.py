import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st

from jumping_pegs import PegsError
from jumping_pegs.env.task import Task
from support import ENV_ID, puzzles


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
    observation=st.sampled_from(["board", "window"]),
    mode=st.sampled_from(AutoresetMode),
    scramble=st.sampled_from([0, 5]),
    time_limit=st.sampled_from([None, 4]),
    seed=st.integers(0, 99),
)
def test_the_batched_env_equals_the_single_one(
    puzzle, observation, mode, scramble, time_limit, seed
):
    options = {"puzzle": puzzle, "observation": observation, "scramble": scramble, "radius": 2}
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
    for _ in range(25):
        actions = (rng.random(ours.action_masks().shape) + 0.5 * ours.action_masks()).argmax(axis=1)
        history.append((ours.step(actions), theirs.step(actions)))
        ended = history[-1][1][2] | history[-1][1][3]
        if mode is AutoresetMode.DISABLED and ended.any():
            history.append(tuple(e.reset(options={"reset_mask": ended}) for e in (ours, theirs)))
    assert ours.render() == theirs.render()
    for pair in history:  # Compared only now, so that a reused buffer would show.
        assert_same(*pair)


@given(puzzles(), st.sampled_from(["board", "window"]))
def test_agents_observe_what_the_env_shows(puzzle, observation):
    shown, _ = gymnasium.make(ENV_ID, puzzle=puzzle, observation=observation).reset()
    observer = Task(puzzle, observation).observer
    assert_same(observer.observe(puzzle, puzzle.batch(puzzle.start))[0], shown)


def test_a_start_board_and_bad_actions():
    envs = gymnasium.make_vec(ENV_ID, 2, puzzle="1-1")
    envs.reset(options={"board": "BW_"})
    for actions in ([0, -1], [4, 0], [0.0, 1.0], [0]):
        with pytest.raises(PegsError, match="actions"):
            envs.step(np.array(actions))
    assert envs.step(np.array([1, 0]))[2].tolist() == [True, False]
