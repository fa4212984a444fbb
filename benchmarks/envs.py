"""The batched and the single environment."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from benchmarks.timing import Row, Work, compare, seconds

ID = "jumping_pegs:JumpingPegs-v0"
ENVS = 4096
BATCHED_STEPS = 250  # Past the step limit of 17 cells, so every env resets.
SINGLE_STEPS = 100_000


def batched_play(puzzle: str, size: int, mode: str = "vector_entry_point") -> Work:
    """Random legal play. The actions are drawn beforehand, so only the env is timed."""
    rng, actions = np.random.default_rng(0), []
    env = gymnasium.make_vec(ID, size, puzzle=puzzle)
    _, info = env.reset()
    for _ in range(BATCHED_STEPS):
        actions.append((rng.random(info["action_mask"].shape) * info["action_mask"]).argmax(1))
        info = env.step(actions[-1])[4]
    env = gymnasium.make_vec(ID, size, vectorization_mode=mode, puzzle=puzzle)

    def work() -> None:
        env.reset()
        for batch in actions:
            env.step(batch)

    return work


def single_play(name: str, **options: Any) -> Work:
    env = gymnasium.make(name, **options).unwrapped
    _, info = env.reset(seed=0)
    env.action_space.seed(0)
    actions = []
    for _ in range(SINGLE_STEPS):
        actions.append(int(env.action_space.sample(info.get("action_mask"))))
        info = env.step(actions[-1])[4]

    def work() -> None:
        env.reset(seed=0)
        for action in actions:
            env.step(action)

    return work


def one_step(size: int) -> None:
    env = gymnasium.make_vec(ID, size, puzzle="8-8")
    env.reset()
    env.step(np.zeros(size, int))


def rows() -> Iterator[Row]:
    compiling = seconds(lambda: one_step(1))
    for puzzle, target in (("8-8", 200), ("fore-and-aft", 100)):
        name = f"4,096 envs, {puzzle} / SyncVectorEnv"
        yield compare(
            name, batched_play(puzzle, ENVS), batched_play(puzzle, ENVS, "sync"), target, repeats=3
        ) | {"compile s": compiling}
        compiling = 0.0
    lake = single_play("FrozenLake-v1")
    window = single_play(ID, puzzle="8-8", observation="window")
    yield compare("step, 8-8 board / FrozenLake", single_play(ID, puzzle="8-8"), lake, 1)
    yield compare("step, 8-8 window / FrozenLake", window, lake, 1)
    large = single_play(ID, puzzle="1000-1000", observation="window")
    yield compare("step, 1000-1000 window / 8-8 window", large, window, 0.5)
