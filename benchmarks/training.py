"""Default training, beside the same settings on stock MaskablePPO and DummyVecEnv."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import TransformReward
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.envs import ID
from benchmarks.timing import Row, ratio_row, seconds
from pegs_agents.algorithms.ppo.learner import ppo_arguments
from pegs_agents.algorithms.ppo.settings import PPOSettings
from pegs_agents.algorithms.shared.tensors import layer_weights
from pegs_experiments import train
from pegs_experiments.runs.config import make_config
from pegs_experiments.training.curves import TrainingEvaluator

SEEDS = range(5)


def ours(seed: int) -> tuple[float, int]:
    """All of `train`, with its logs and checkpoints, up to the first optimal scoring."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        trained = train(out=Path(folder), seed=seed, patience=1)
        assert trained.stopped == "optimal", f"seed {seed} did not reach the optimum"
        return time.perf_counter() - began, trained.steps


def stock(seed: int) -> tuple[float, int]:
    """The same scoring at the same interval, with nothing logged or saved."""
    config = make_config(seed=seed)
    assert isinstance(config, PPOSettings)
    puzzles, scorer = config.training_puzzles, TrainingEvaluator(config)

    def make_env() -> gymnasium.Env:
        env = gymnasium.make(ID, puzzle=puzzles, **config.env_options())
        return TransformReward(env, lambda reward: config.reward_scale * float(reward))

    began = time.perf_counter()
    envs = DummyVecEnv([make_env] * config.n_envs)
    model = MaskablePPO("MlpPolicy", envs, **ppo_arguments(config))
    # The same games as ours, so that luck differs as little as it can.
    envs._seeds = np.random.SeedSequence(seed).generate_state(config.n_envs).tolist()
    while True:
        model.learn(config.eval_every, reset_num_timesteps=False)
        weights = layer_weights([*model.policy.mlp_extractor.policy_net, model.policy.action_net])
        if scorer.score(config.algorithm.agent(config, puzzles, weights)).optimal:
            return time.perf_counter() - began, model.num_timesteps
        assert model.num_timesteps < config.default_steps, f"stock seed {seed} failed"


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    first = seconds(lambda: ours(0))
    mine, theirs = zip(*[(ours(seed), stock(seed)) for seed in SEEDS], strict=True)
    row = ratio_row(
        "time to optimal / stock", median(t for t, _ in mine), median(t for t, _ in theirs), 3
    )
    yield row | {"compile s": max(0.0, first - mine[0][0])}
    per_step = (median(100_000 * t / steps for t, steps in runs) for runs in (mine, theirs))
    yield ratio_row("100,000 training steps / stock", next(per_step), next(per_step), 3)
