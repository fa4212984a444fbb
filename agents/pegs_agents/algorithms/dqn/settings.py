"""The settings of `dqn`, with their defaults and limits."""

from pydantic import Field

from pegs_agents.algorithms.shared.settings import NetworkSettings
from pegs_agents.settings import (
    BatchSize,
    Buffer,
    Envs,
    Epsilon,
    Gamma,
    Layers,
    Observation,
    Rate,
    Rollout,
    Scale,
    Width,
)


class DQNSettings(NetworkSettings):
    observation: Observation = "board"
    n_envs: Envs = 64
    n_steps: Rollout = 2
    batch_size: BatchSize = 256
    learning_rate: Rate = 1e-3
    gamma: Gamma = 0.98
    epsilon: Epsilon = 0.05
    exploration_steps: int = Field(100_000, ge=1, description="Steps for exploration to fall.")
    warm_up: int = Field(2048, ge=0, description="Random steps before the first update.")
    buffer_size: Buffer = 50_000
    target_every: int = Field(2048, ge=1, description="Steps between target network copies.")
    lookahead: int = Field(1, ge=1, le=64, description="Rewards summed in each target.")
    reward_scale: Scale = 0.05
    width: Width = 128
    layers: Layers = 2
