"""The adapter for SB3's algorithms beside the same class alone, and a sweep beside one run."""

from collections.abc import Iterator
from typing import Any

import torch

from benchmarks.commands import python
from benchmarks.timing import Row, compare
from pegs_agents.algorithms.stock import NAMED
from pegs_agents.sb3_env import PegsVecEnv
from pegs_experiments.runs.config import make_config

_STEPS = 16_384


def _adapter_row(algo: str, **keys: Any) -> Row:
    """Neither side evaluates or saves."""
    config: Any = make_config(algo=algo, **keys)
    puzzles = config.training_puzzles
    options = {"puzzle": puzzles, "reward_scale": config.reward_scale, **config.env_options()}

    def ours() -> None:
        learner = config.algorithm.learner(config, puzzles)
        while learner.steps < _STEPS:
            learner.advance(0)

    def alone() -> None:
        env = PegsVecEnv(config.n_envs, **options)
        config.model_class(config.policy, env, seed=0, **config.model_arguments()).learn(_STEPS)

    name = f"{algo} on {config.largest_puzzle} / its class on PegsVecEnv"
    return compare(name, ours, alone, target=1 / 1.1, repeats=2)


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    for algo in NAMED:
        yield _adapter_row(algo, up_to=3)
    yield _adapter_row("a2c", puzzles="30-30", observation="board", n_envs=8)

    one = python("-m", "pegs_experiments", "train")
    sweep = ["sweep", "s.toml", "--out", "runs", "--workers", "1"]
    files = {"s.toml": f"[grid]\nseed = {list(range(8))}"}
    eight = python("-m", "pegs_experiments", *sweep, expected="8 done", files=files)
    yield compare("8 default runs on one worker / pegs train", eight, one, 1 / 4.5, repeats=1)
