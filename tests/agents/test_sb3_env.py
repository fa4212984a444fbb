import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv

from pegs_agents.sb3_env import PegsVecEnv
from support import ENV_ID, KINDS


@pytest.mark.parametrize("puzzle", [["1-1", "2-1"], KINDS["strict"], KINDS["holes"]], ids=str)
def test_it_equals_dummy_vec_env(puzzle):
    options = {"puzzle": puzzle, "scramble": 4, "max_steps": 6}
    ours, theirs = (
        PegsVecEnv(4, **options),
        DummyVecEnv([lambda: gymnasium.make(ENV_ID, **options)] * 4),
    )
    theirs._seeds = list(ours.seed(3))
    assert is_masking_supported(ours)
    assert (ours.reset() == theirs.reset()).all()
    assert ours._seeds == [None] * 4
    rng, history = np.random.default_rng(0), []
    for _ in range(60):
        masks = get_action_masks(ours)
        assert (masks == get_action_masks(theirs)).all()
        actions = (rng.random(masks.shape) + 0.7 * masks).argmax(axis=1)
        history.append((ours.step(actions), theirs.step(actions)))
    for mine, other in history:
        for a, b in zip(mine[:3], other[:3], strict=True):
            np.testing.assert_array_equal(a, b, strict=True)
        for row in np.flatnonzero(mine[2]):
            for key in ("terminal_observation", "TimeLimit.truncated", "is_success"):
                np.testing.assert_array_equal(mine[3][row][key], other[3][row][key])


def test_neighbouring_seeds_share_no_game():
    env = PegsVecEnv(64)
    assert not set(env.seed(0)) & set(env.seed(1))


def test_sb3_can_draw_both_kinds_of_vector_env():
    for env in (make_vec_env(ENV_ID, 1), PegsVecEnv(1, render_mode="rgb_array")):
        env.reset()
        assert env.render().shape == (40, 280, 3)
