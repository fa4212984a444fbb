"""On random stacks of wrappers, `evaluate` equals a plain loop in the env itself."""

import zlib

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common import vec_env

from jumping_pegs import Puzzle
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments import evaluate
from support import ENV_ID
from wrappers import AppendMask, Flip, Mirror

N_ENVS = 2


def without_last_choice(env):
    mask = env.get_wrapper_attr("action_masks")().copy()
    if mask.sum() > 2:
        mask[np.flatnonzero(mask)[-1]] = False
    return mask


def flat(env):
    return wrappers.FlattenObservation(env)


SINGLE = {
    "flip": Flip,
    "mirror": Mirror,
    "append mask": AppendMask,
    "masker": lambda env: ActionMasker(env, without_last_choice),
    "time": lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 1000)),
    "delay": lambda env: wrappers.DelayObservation(env, 1),
    "stack": lambda env: flat(wrappers.FrameStackObservation(env, 2)),
    "normalise": wrappers.NormalizeObservation,
    "sticky": lambda env: wrappers.StickyAction(env, 0.3),
    "reward": lambda env: wrappers.TransformReward(env, abs),
    "shift": lambda env: wrappers.TransformAction(env, lambda a: (a + 1) % 4, env.action_space),
}
VECTOR = {
    "double": lambda env: wrappers.vector.TransformObservation(env, lambda o: 2 * o),
    "normalise": wrappers.vector.NormalizeObservation,
    "shift": lambda env: wrappers.vector.TransformAction(env, lambda a: (a + 1) % 4),
    "statistics": wrappers.vector.NormalizeReward,
}
SB3 = {
    "stack": lambda env: vec_env.VecFrameStack(env, 2),
    "normalise": vec_env.VecNormalize,
    "check": lambda env: vec_env.VecCheckNan(env, check_inf=False),
}
CONTAINERS = {
    "single": ({}, lambda make, _: make()),
    "sync": (VECTOR, lambda make, _: gymnasium.vector.SyncVectorEnv([make] * N_ENVS)),
    "async": (
        VECTOR,
        lambda make, _: gymnasium.vector.AsyncVectorEnv([make] * N_ENVS, context="fork"),
    ),
    "ours": (VECTOR, lambda _, options: gymnasium.make_vec(ENV_ID, N_ENVS, **options)),
    "dummy": (SB3, lambda make, _: vec_env.DummyVecEnv([make] * N_ENVS)),
    "subprocess": (SB3, lambda make, _: vec_env.SubprocVecEnv([make] * N_ENVS, "fork")),
    "ours for SB3": (SB3, lambda _, options: PegsVecEnv(N_ENVS, **options)),
}


def build(container, inner, outer, options):
    def make():
        env = gymnasium.make(ENV_ID, **options)
        for name in inner:
            env = SINGLE[name](env)
        return env

    table, contain = CONTAINERS[container]
    env = contain(make, options)
    for name in outer:
        env = table[name](env)
    return env


class FirstSubEnv:
    """The first episode of any env, with a single env's interface."""

    def __init__(self, env):
        self.env = env
        self.is_sb3 = isinstance(env, vec_env.VecEnv)
        self.is_single = isinstance(env, gymnasium.Env)

    def call(self, name, *arguments):
        if self.is_single:
            return self.env.get_wrapper_attr(name)(*arguments)
        call = self.env.env_method if self.is_sb3 else self.env.unwrapped.call
        return call(name, *arguments)[0]

    def reset(self, board, seed):
        if self.is_sb3:
            self.env.seed(seed)
            self.env.set_options({"board": board})
            return self.env.reset()[0]
        observation, _ = self.env.reset(seed=seed, options={"board": board})
        return observation if self.is_single else observation[0]

    def step(self, action):
        """The observation, whether the episode is over, and whether it is solved."""
        if self.is_single:
            observation, _, terminated, truncated, info = self.env.step(action)
            return observation, terminated or truncated, info["is_success"]
        if self.is_sb3:
            observations, _, done, infos = self.env.step(np.full(N_ENVS, action))
            return observations[0], done[0], infos[0]["is_success"]
        observations, _, terminated, truncated, infos = self.env.step(np.full(N_ENVS, action))
        return observations[0], terminated[0] or truncated[0], infos["is_success"][0]


def hold_statistics_still(sub_env, inner):
    layer = sub_env.env
    while layer is not None:
        if isinstance(layer, vec_env.VecNormalize):
            layer.training = False
        if isinstance(layer, wrappers.vector.NormalizeObservation):
            layer.update_running_mean = False
        layer = vars(layer).get("venv") or vars(layer).get("env")
    if "normalise" in inner:
        sub_env.call("set_wrapper_attr", "update_running_mean", False)


class Sensitive:
    """Any change in what it is shown changes its play. It notes all that it sees."""

    def reset(self):
        self.seen = []

    def __call__(self, observation, mask):
        self.seen.append(np.asarray(observation, np.float32).tobytes() + bytes(mask))
        allowed = np.flatnonzero(mask)
        return allowed[zlib.crc32(b"".join(self.seen)) % len(allowed)]


def plain_loop(sub_env, policy, board, seed):
    policy.reset()
    observation = sub_env.reset(board, seed)
    steps = 0
    over = False
    while not over:
        action = policy(observation, sub_env.call("action_masks"))
        observation, over, solved = sub_env.step(action)
        steps += 1
    return steps if solved else None


@st.composite
def stacks(draw):
    container = draw(st.sampled_from(list(CONTAINERS)))
    inner = []
    if container in ("single", "sync", "dummy"):  # The others hold plain envs.
        inner = draw(st.lists(st.sampled_from(list(SINGLE)), max_size=3, unique=True))
    names = list(CONTAINERS[container][0])
    outer = draw(st.lists(st.sampled_from(names), max_size=2, unique=True)) if names else []
    return container, inner, outer


@pytest.mark.slow
@settings(max_examples=150)
@given(
    stacks(), st.sampled_from(["board", "window"]), st.sampled_from(["1-1", "2-1"]), st.randoms()
)
def test_evaluate_equals_a_plain_loop_in_the_same_env(stack, observation, size, rng):
    puzzle, seed = Puzzle(size), rng.randrange(100)
    boards = {"".join(rng.sample(puzzle.start, puzzle.cells)) for _ in range(3)}
    boards = sorted(boards - {puzzle.goal} | {puzzle.start})
    env = build(*stack, {"puzzle": size, "observation": observation})
    sub_env, policy = FirstSubEnv(env), Sensitive()
    plain_loop(sub_env, policy, puzzle.start, seed)  # As training would, this moves the statistics.

    (result,) = evaluate(policy, size, env=env, starts=boards, seed=seed)
    last_seen = policy.seen

    hold_statistics_still(sub_env, stack[1])
    assert result.steps == plain_loop(sub_env, policy, puzzle.start, seed)
    episodes = result.scrambled.outcomes
    for number, board in enumerate(boards):
        steps = episodes.steps[number] if episodes.solved[number] else None
        assert steps == plain_loop(sub_env, policy, board, seed + number)
    assert last_seen == policy.seen
    env.close()
