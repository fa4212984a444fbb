"""A plain env in worker processes is read from its options, and wrappers there are refused."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

from jumping_pegs import JumpingPegsEnv, PegsError
from pegs_experiments import evaluate
from pegs_experiments.sb3 import TrackerCallback
from window_policy import WINDOW, good, make
from wrappers import Flip


def test_wrappers_that_suit_any_puzzle_need_no_function_even_around_workers():
    stacked = wrappers.FrameStackObservation(JumpingPegsEnv("2-2", "window"), 3)
    assert evaluate(lambda o, mask: good(o[-1], mask), "9-9", env=stacked)[0].moves == 99

    workers = make_vec_env(make, 2, vec_env_cls=partial(SubprocVecEnv, start_method="fork"))
    env = VecFrameStack(workers, 3)
    assert evaluate(lambda o, mask: good(o[-18:], mask), "9-9", env=env)[0].moves == 99
    env.close()


def unflipping(observation, mask):
    return good(1 - observation, mask)


class FlippedEnv(JumpingPegsEnv):
    def reset(self, **options):
        observation, info = super().reset(**options)
        return 1 - observation, info

    def step(self, action):
        observation, *others = super().step(action)
        return 1 - observation, *others


class Changing(Flip):
    """It holds a set, and an attribute that cannot be pickled."""

    def __init__(self, env):
        super().__init__(env)
        self.seen = {"a", "b"}
        self.task = lambda: "a name that our env has too"


IN_WORKERS = {
    "SB3": lambda make_env: SubprocVecEnv([make, make_env], "fork"),
    "Gymnasium": lambda make_env: gymnasium.vector.AsyncVectorEnv([make, make_env], context="fork"),
}


@pytest.mark.parametrize("library", IN_WORKERS)
@pytest.mark.parametrize(
    ("name", "make_env"),
    [
        ("Changing", lambda: Changing(make())),
        ("Monitor", lambda: type("Monitor", (Flip,), {"__str__": None})(make())),
        ("a subclass of the env", lambda: FlippedEnv(**WINDOW)),
        (
            "TransformObservation",
            lambda: wrappers.TransformObservation(make(), lambda o: 1 - o, None),
        ),
    ],
)
def test_a_wrapper_in_a_worker_needs_an_evaluation_env_and_the_worker_lives(
    library, name, make_env
):
    env = IN_WORKERS[library](make_env)
    with pytest.raises(PegsError, match=f"{name} cannot be copied.*give env= an evaluation env"):
        evaluate(unflipping, "2-2", env=env)
    env.reset()
    env.close()
    with pytest.raises(PegsError, match="starts worker processes; give env= an evaluation env"):
        evaluate(unflipping, "2-2", env=lambda puzzle: IN_WORKERS[library](make_env))


@pytest.mark.parametrize("library", IN_WORKERS)
def test_workers_in_the_middle_of_a_step_are_left_alone(library):
    env = IN_WORKERS[library](make)
    env.reset()
    env.step_async(np.array([1, 1]))
    with pytest.raises(PegsError, match="in the middle of a step"):
        evaluate(good, "2-2", env=env)
    assert env.step_wait()[1].tolist() == [-1, -1]
    assert evaluate(good, "2-2", env=env)[0].moves == 8
    env.close()


class VecFlip(VecEnvWrapper):
    def reset(self):
        return 1 - self.venv.reset()

    def step_wait(self):
        observations, *others = self.venv.step_wait()
        return 1 - observations, *others


def test_a_plain_env_in_workers_may_have_any_reward_function():
    env = SubprocVecEnv([lambda: wrappers.TransformReward(make(), lambda r: r / 2)], "fork")
    assert evaluate(good, "9-9", env=env)[0].moves == 99
    with pytest.raises(PegsError, match="reads the original env"):
        evaluate(lambda o, _: good(o, env.env_method("action_masks")[0]), "2-2", env=env)
    with pytest.raises(PegsError, match="a reward wrapper cannot be copied"):
        evaluate(good, "2-2", env=VecFlip(env))  # That wrapper might show the reward.
    env.close()


def test_an_evaluation_env_needs_the_statistics_of_training_and_a_callback_gives_them(tmp_path):
    workers = VecNormalize(SubprocVecEnv([lambda: Flip(make())], "fork"))
    model = A2C("MlpPolicy", workers, seed=0).learn(10)
    eval_env = VecNormalize(DummyVecEnv([lambda: Flip(make())]))
    for env in (eval_env, wrappers.NormalizeObservation(make())):
        with pytest.raises(PegsError, match="has no statistics; set its obs_rms"):
            evaluate(model, "2-2", env=env)

    model.learn(10, TrackerCallback(tmp_path, env=eval_env, held_out=[], final_starts=0))
    assert eval_env.obs_rms.mean.tolist() == workers.obs_rms.mean.tolist()
    workers.close()


def test_a_wrapper_around_workers_finds_their_options():
    class FlipIfScrambled(VecFlip):
        def reset(self):
            assert self.get_attr("scramble") == [5]
            return super().reset()

    env = FlipIfScrambled(SubprocVecEnv([lambda: make(scramble=5)], "fork"))
    assert evaluate(unflipping, "2-2", env=env)[0].moves == 8
    env.close()
