"""The batched and the single environment."""

import ctypes
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from benchmarks.timing import Row, Work, compare, seconds

ID = "jumping_pegs:JumpingPegs-v0"
ENVS = 4096
BATCHED_STEPS = 250  # Past the step limit of 17 cells, so every env resets.
SINGLE_STEPS = 100_000


def legal_actions(size: int, **options: Any) -> list[np.ndarray]:
    """Random legal play, drawn beforehand so that only the env is timed."""
    rng, actions = np.random.default_rng(0), []
    env = gymnasium.make_vec(ID, size, **options)
    _, info = env.reset()
    for _ in range(BATCHED_STEPS):
        actions.append((rng.random(info["action_mask"].shape) * info["action_mask"]).argmax(1))
        info = env.step(actions[-1])[4]
    return actions


def batched_play(puzzle: str, size: int, mode: str = "vector_entry_point", **options: Any) -> Work:
    actions = legal_actions(size, puzzle=puzzle, **options)
    env = gymnasium.make_vec(ID, size, vectorization_mode=mode, puzzle=puzzle, **options)

    def work() -> None:
        env.reset()
        for batch in actions:
            env.step(batch)

    return work


def c_play(compiler: str, folder: str) -> Work:
    """The same play in `limit.c`, once its observations are seen to be ours."""
    source, built = Path(__file__).with_name("limit.c"), Path(folder, "limit.so")
    subprocess.run(
        [compiler, "-O3", "-march=native", "-shared", "-fPIC", source, "-o", built], check=True
    )
    library, actions = ctypes.CDLL(str(built)), legal_actions(ENVS, puzzle="8-8")
    games, observations = np.zeros((ENVS, 32), np.uint8), np.zeros((ENVS, 18), np.float32)
    outputs: list[np.ndarray] = [
        observations,
        np.zeros((ENVS, 4), np.uint8),
        np.zeros(ENVS),
        np.zeros(ENVS, np.uint8),
    ]
    calls = [
        [array.ctypes.data_as(ctypes.c_void_p) for array in (games, batch, *outputs)]
        for batch in actions
    ]

    def work(steps: int = BATCHED_STEPS) -> None:
        library.reset(ENVS, games.ctypes)
        for pointers in calls[:steps]:
            library.step(ENVS, *pointers)

    work(50)
    env = gymnasium.make_vec(ID, ENVS, puzzle="8-8", observation="window")
    env.reset()
    assert np.array_equal([env.step(batch)[0] for batch in actions[:50]][-1], observations)
    return work


def single_play(name: str, **options: Any) -> Work:
    """Random legal play, with a reset whenever an episode ends."""
    env = gymnasium.make(name, **options).unwrapped
    _, info = env.reset(seed=0)
    env.action_space.seed(0)
    actions = []
    for _ in range(SINGLE_STEPS):
        actions.append(int(env.action_space.sample(info.get("action_mask"))))
        _, _, terminated, truncated, info = env.step(actions[-1])
        info = env.reset()[1] if terminated or truncated else info

    def work() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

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
            name, batched_play(puzzle, ENVS), batched_play(puzzle, ENVS, "sync"), target, repeats=1
        ) | {"compile s": compiling}
        compiling = 0.0
    ours, sync = (
        batched_play("8-8", ENVS, mode, observation="window")
        for mode in ("vector_entry_point", "sync")
    )
    yield compare("4,096 envs, 8-8 window / SyncVectorEnv", ours, sync, 400, repeats=1)
    if compiler := shutil.which("cc"):
        with tempfile.TemporaryDirectory() as folder:
            yield compare("4,096 envs, 8-8 window / C loop", ours, c_play(compiler, folder), 1 / 3)
    lake = single_play("FrozenLake-v1")
    window = single_play(ID, puzzle="8-8", observation="window")
    yield compare("step, 8-8 board / FrozenLake", single_play(ID, puzzle="8-8"), lake, 1)
    yield compare("step, 8-8 window / FrozenLake", window, lake, 1)
    large = single_play(ID, puzzle="1000-1000", observation="window")
    yield compare("step, 1000-1000 window / 8-8 window", large, window, 0.5)
