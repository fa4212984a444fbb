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

_C_GAME_BYTES = 32  # sizeof(Game) in limit.c.
_C_OBSERVATION_SIZE = 18
_C_ACTIONS = 4
_C_CHECKED_STEPS = 50


def legal_actions(size: int, **options: Any) -> list[np.ndarray]:
    """Random legal play, drawn beforehand so that only the env is timed."""
    rng = np.random.default_rng(0)
    env = gymnasium.make_vec(ID, size, **options)
    _, info = env.reset()

    actions = []
    for _ in range(BATCHED_STEPS):
        mask = info["action_mask"]
        legal_noise = rng.random(mask.shape) * mask
        batch = legal_noise.argmax(axis=1)
        actions.append(batch)
        *_, info = env.step(batch)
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
    """The same play in `limit.c`, after checking that it gives our observations."""
    source = Path(__file__).with_name("limit.c")
    built = Path(folder, "limit.so")
    flags = ["-O3", "-march=native", "-shared", "-fPIC"]
    subprocess.run([compiler, *flags, source, "-o", built], check=True)
    library = ctypes.CDLL(str(built))

    actions = legal_actions(ENVS, puzzle="8-8")
    games = np.zeros((ENVS, _C_GAME_BYTES), np.uint8)
    observations = np.zeros((ENVS, _C_OBSERVATION_SIZE), np.float32)
    masks = np.zeros((ENVS, _C_ACTIONS), np.uint8)
    rewards = np.zeros(ENVS)
    ended = np.zeros(ENVS, np.uint8)

    # The arguments of each call are made beforehand, so that only the C code is timed.
    calls = []
    for batch in actions:
        arrays: list[np.ndarray] = [games, batch, observations, masks, rewards, ended]
        calls.append([array.ctypes.data_as(ctypes.c_void_p) for array in arrays])

    def work(steps: int = BATCHED_STEPS) -> None:
        library.reset(ENVS, games.ctypes)
        for pointers in calls[:steps]:
            library.step(ENVS, *pointers)

    work(_C_CHECKED_STEPS)
    assert np.array_equal(observations, _our_observations(actions[:_C_CHECKED_STEPS]))
    return work


def _our_observations(actions: list[np.ndarray]) -> np.ndarray:
    """The windows that our batched 8-8 env shows after these actions."""
    env = gymnasium.make_vec(ID, ENVS, puzzle="8-8", observation="window")
    observations, _ = env.reset()
    for batch in actions:
        observations, *_ = env.step(batch)
    return observations


def single_play(name: str, **options: Any) -> Work:
    """Random legal play, with a reset whenever an episode ends."""
    env = gymnasium.make(name, **options).unwrapped
    _, info = env.reset(seed=0)
    env.action_space.seed(0)

    actions = []
    for _ in range(SINGLE_STEPS):
        action = int(env.action_space.sample(info.get("action_mask")))
        actions.append(action)
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            _, info = env.reset()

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
    yield from _batched_rows()
    yield from _single_rows()


def _batched_rows() -> Iterator[Row]:
    # Drawing the actions would compile the env before `compare` could time that.
    compile_seconds = seconds(lambda: one_step(1))
    for puzzle, target in (("8-8", 200), ("fore-and-aft", 100)):
        ours = batched_play(puzzle, ENVS)
        sync = batched_play(puzzle, ENVS, "sync")
        row = compare(f"4,096 envs, {puzzle} / SyncVectorEnv", ours, sync, target, repeats=1)
        row["compile s"] = compile_seconds
        yield row
        compile_seconds = 0.0

    ours = batched_play("8-8", ENVS, observation="window")
    sync = batched_play("8-8", ENVS, "sync", observation="window")
    yield compare("4,096 envs, 8-8 window / SyncVectorEnv", ours, sync, target=400, repeats=1)

    compiler = shutil.which("cc")
    if compiler:
        with tempfile.TemporaryDirectory() as folder:
            c_loop = c_play(compiler, folder)
            yield compare("4,096 envs, 8-8 window / C loop", ours, c_loop, target=1 / 3)


def _single_rows() -> Iterator[Row]:
    lake = single_play("FrozenLake-v1")
    window = single_play(ID, puzzle="8-8", observation="window")
    board = single_play(ID, puzzle="8-8")
    yield compare("step, 8-8 board / FrozenLake", board, lake, target=1)
    yield compare("step, 8-8 window / FrozenLake", window, lake, target=1)

    large = single_play(ID, puzzle="1000-1000", observation="window")
    yield compare("step, 1000-1000 window / 8-8 window", large, window, target=0.5)
