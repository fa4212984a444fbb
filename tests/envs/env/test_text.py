"""Play in words."""

import warnings

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from jumping_pegs import JumpingPegsEnv, PegsError, TextPlay
from support import ENV_ID


@pytest.mark.slow
def test_text_comes_through_shared_memory():
    def make():
        return TextPlay(JumpingPegsEnv("1-1"))

    plain = gymnasium.vector.SyncVectorEnv([make] * 2)
    shared = gymnasium.vector.AsyncVectorEnv([make] * 2, context="fork")
    try:
        assert shared.reset(seed=0)[0] == plain.reset(seed=0)[0]
        actions = ("move = [0, 1]", "no move")
        assert shared.step(actions)[0] == plain.step(actions)[0]
    finally:
        shared.close()


@pytest.mark.parametrize("action", ["move = (1, 2)", "Legal: [[3, 2]].\n**move** = [1, 2]"])
def test_text_play_reads_a_formatted_move(action):
    env = TextPlay(JumpingPegsEnv("2-2"))
    env.reset()
    assert env.step(action)[0].startswith("Played [1, 2].")


def test_text_play_equals_the_env():
    options = {"puzzle": "3-3", "starts": "shuffled", "slip": 0.2}
    plain = gymnasium.make(ENV_ID, **options)
    worded = TextPlay(gymnasium.make(ENV_ID, **options))
    plain.reset(seed=3)
    prompt, _ = worded.reset(seed=3)
    assert f"Start: {plain.unwrapped.board}" in prompt

    for _ in range(12):
        action, move = max(plain.unwrapped.episode_state.legal_moves().items())
        observation, *outcome, _ = worded.step(
            f"<think>0 -> 1?</think>move = {list(move)}<|im_end|>"
        )
        assert outcome == list(plain.step(action)[1:4])
        assert f"Board: {plain.unwrapped.board}" in observation
        assert observation in worded.observation_space


@pytest.mark.parametrize(
    "action", ["", "no", "[[1, 2], [3, 1]]", "A: [3, 2]\nI choose [1, 2].", 3, "0 -> 4", "B 1 2"]
)
def test_an_unreadable_action_is_an_illegal_one(action):
    env = TextPlay(JumpingPegsEnv("2-2", max_steps=1))  # Every action of the start is legal.
    env.reset()
    observation, reward, terminated, truncated, info = env.step(action)
    assert (reward, terminated, truncated, info["illegal"]) == (-1, False, True, True)
    assert info["unreadable"] == (action not in ("0 -> 4", "B 1 2"))
    assert "Board: WW_BB" in observation


def test_text_play_is_a_proper_env():
    with warnings.catch_warnings(action="ignore"):
        check_env(TextPlay(gymnasium.make(ENV_ID, puzzle="square-3")), skip_render_check=True)
    with pytest.raises(PegsError, match="TimeLimit outside"):
        TextPlay(gymnasium.make(ENV_ID, max_episode_steps=5))
