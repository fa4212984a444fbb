import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from pegs_agents.sb3_env import PegsVecEnv
from support import ENV_ID, KINDS, STARTS, start_options


@pytest.mark.slow
@settings(max_examples=60)
@given(
    puzzle=st.sampled_from([["1-1", "2-1"], KINDS["strict"], KINDS["holes"], KINDS["gaps"]]),
    observation=st.sampled_from(["board", "window", "planes"]),
    reward=st.sampled_from(["cost", "sparse"]),
    starts=st.sampled_from(STARTS),
)
def test_it_equals_make_vec_env(puzzle, observation, reward, starts):
    options = {"puzzle": puzzle, "observation": observation, "reward": reward, "max_steps": 6}
    options |= start_options(starts, puzzle)
    ours, theirs = PegsVecEnv(4, **options), make_vec_env(ENV_ID, 4, env_kwargs=options)
    theirs._seeds = list(ours.seed(3))
    assert is_masking_supported(ours)
    assert (ours.reset() == theirs.reset()).all()
    assert ours._seeds == [None] * 4
    rng, history = np.random.default_rng(0), []
    for step in range(40):
        for envs in (ours, theirs) * (step == 20):
            envs.env_method("set_wrapper_attr", "scramble", 9, indices=[0, 2])
        masks = get_action_masks(ours)
        assert (masks == get_action_masks(theirs)).all()
        actions = (rng.random(masks.shape) + 0.7 * masks).argmax(axis=1)
        history.append((ours.step(actions), theirs.step(actions)))
    for mine, other in history:
        for a, b in zip(mine[:3], other[:3], strict=True):
            np.testing.assert_array_equal(a, b, strict=True)
        for info, expected in zip(mine[3], other[3], strict=True):
            assert info.keys() - {"terminal_action_mask"} == expected.keys()
            for each in (info, expected):
                each.get("episode", {}).pop("t", None)
            np.testing.assert_equal({key: info[key] for key in expected}, expected)


def test_sb3_logs_returns_and_monitors_infos():
    env = VecMonitor(PegsVecEnv(2, puzzle="1-1"), info_keywords=("illegal", "puzzle_index"))
    env.reset()
    infos = [env.step(np.array([action] * 2))[3] for action in (1, 3, 1)][-1]
    assert {"r": -3, "illegal": False, "puzzle_index": 0}.items() <= infos[0]["episode"].items()
    model = MaskablePPO("MlpPolicy", PegsVecEnv(4, puzzle="1-1"), n_steps=16).learn(1)
    assert all(episode["r"] == -episode["l"] for episode in model.ep_info_buffer)
    assert model.ep_info_buffer


@pytest.mark.parametrize("mode", ["ansi", "human"])
def test_it_renders_as_dummy_vec_env_does(mode, capsys):
    shown = []
    dummy = DummyVecEnv([lambda: gymnasium.make(ENV_ID, render_mode=mode)])
    for env in (PegsVecEnv(1, render_mode=mode), dummy):
        env.reset()
        env.step(np.array([1]))
        frames = (env.render(), env.env_method("render"), env.metadata["render_fps"])
        shown.append((frames, capsys.readouterr().out))
    assert shown[0] == shown[1]


def test_neighbouring_seeds_share_no_episode():
    env = PegsVecEnv(64)
    assert not set(env.seed(0)) & set(env.seed(1))


def test_sb3_can_draw_both_kinds_of_vector_env():
    for env in (make_vec_env(ENV_ID, 1), PegsVecEnv(1, render_mode="rgb_array")):
        env.reset()
        assert env.render().shape == (40, 280, 3)


def test_reset_infos_are_those_of_a_dummy_vec_env():
    options = {"puzzle": "2-1", "starts": "shuffled", "max_steps": 3}
    ours = PegsVecEnv(2, **options)
    theirs = make_vec_env(ENV_ID, 2, env_kwargs=options)
    theirs._seeds = list(ours.seed(0))
    for envs in (ours, theirs):
        envs.reset()
    for actions in np.random.default_rng(0).integers(4, size=(20, 2)):
        for envs in (ours, theirs):
            envs.step(actions)
        for info, expected in zip(ours.reset_infos, theirs.reset_infos, strict=True):
            np.testing.assert_equal({key: info[key] for key in expected}, expected)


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
