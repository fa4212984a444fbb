"""Default training, beside the same settings on stock MaskablePPO and DummyVecEnv."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import TransformReward
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.envs import ID
from benchmarks.timing import Row, Work, compare, ratio_row, seconds
from pegs_agents.algorithms.ppo.learner import ppo_arguments
from pegs_agents.algorithms.ppo.settings import PPOSettings
from pegs_agents.algorithms.shared.tensors import linear_layers, weights_of
from pegs_experiments import train
from pegs_experiments.runs.config import make_config
from pegs_experiments.training.curves import TrainingEvaluator

SEEDS = range(5)


class Cost(NamedTuple):
    """What one training run took to become optimal."""

    seconds: float
    steps: int


def ours(seed: int) -> Cost:
    """All of `train`, with its logs and checkpoints, up to the first optimal evaluation."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        trained = train(out=Path(folder), seed=seed, patience=1)
        assert trained.stopped == "optimal", f"seed {seed} did not reach the optimum"
        return Cost(time.perf_counter() - began, trained.steps)


def stock(seed: int) -> Cost:
    """The same evaluation at the same interval, with nothing logged or saved."""
    config = make_config(seed=seed)
    assert isinstance(config, PPOSettings)
    puzzles = config.training_puzzles
    evaluator = TrainingEvaluator(config)

    def make_env() -> gymnasium.Env:
        env = gymnasium.make(ID, puzzle=puzzles, **config.env_options())
        return TransformReward(env, lambda reward: config.reward_scale * float(reward))

    began = time.perf_counter()
    envs = DummyVecEnv([make_env] * config.n_envs)
    policy_kwargs = {"net_arch": [config.width] * config.layers}
    model = MaskablePPO("MlpPolicy", envs, policy_kwargs=policy_kwargs, **ppo_arguments(config))
    # The same episodes as ours, so that luck differs as little as it can.
    envs._seeds = np.random.SeedSequence(seed).generate_state(config.n_envs).tolist()

    while True:
        model.learn(config.eval_every, reset_num_timesteps=False)
        policy_layers = [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
        agent = config.algorithm.agent(config, puzzles, weights_of(linear_layers(policy_layers)))
        if evaluator.score(agent).optimal:
            return Cost(time.perf_counter() - began, model.num_timesteps)
        assert model.num_timesteps < config.default_steps, f"stock seed {seed} failed"


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    first_call = seconds(lambda: ours(0))

    our_costs = []
    stock_costs = []
    for seed in SEEDS:
        our_costs.append(ours(seed))
        stock_costs.append(stock(seed))

    our_time = median(cost.seconds for cost in our_costs)
    stock_time = median(cost.seconds for cost in stock_costs)
    row = ratio_row("time to optimal / stock", our_time, stock_time, target=3)
    row["compile s"] = max(0.0, first_call - our_costs[0].seconds)
    yield row

    our_time = _seconds_per_100k_steps(our_costs)
    stock_time = _seconds_per_100k_steps(stock_costs)
    yield ratio_row("100,000 training steps / stock", our_time, stock_time, target=3)

    for algo in ("ppo", "dqn", "q-table"):
        with_count = _ten_rounds(algo, bonus="count")
        without = _ten_rounds(algo, bonus="none")
        yield compare(f"{algo} with the count bonus / without", with_count, without, target=0.75)


def _ten_rounds(algo: str, bonus: str) -> Work:
    """Work that trains a learner on the whole 6-6 board, with no evaluation."""
    config = make_config(algo=algo, puzzles="6-6", observation="board", bonus=bonus)
    learner = config.algorithm.learner(config, config.training_puzzles)
    return lambda: [learner.advance(0) for _ in range(10)]


def _seconds_per_100k_steps(costs: list[Cost]) -> float:
    return median(100_000 * cost.seconds / cost.steps for cost in costs)
