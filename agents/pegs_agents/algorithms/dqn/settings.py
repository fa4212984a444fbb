"""The settings of `dqn`, with their defaults and limits."""

from typing import Self

from pydantic import Field, model_validator

from pegs_agents.algorithms.shared.settings import NetworkSettings, require_defaults
from pegs_agents.settings import (
    BatchSize,
    Buffer,
    Envs,
    Epsilon,
    Gamma,
    GradNorm,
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
    train_freq: Rollout = 2
    gradient_steps: int = Field(1, ge=1, le=1024, description="Gradient steps in each update.")
    batch_size: BatchSize = 256
    learning_rate: Rate = 1e-3
    gamma: Gamma = 0.98
    exploration_initial_eps: float = Field(
        1.0, ge=0, le=1, description="The share of random actions when learning starts."
    )
    exploration_final_eps: Epsilon = Field(0.05, description="The final share of random actions.")
    exploration_steps: int = Field(100_000, ge=1, description="Steps for exploration to fall.")
    exploration_fraction: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The share of the budget for exploration to fall.",
    )
    learning_starts: int = Field(2048, ge=0, description="Random steps before the first update.")
    buffer_size: Buffer = 50_000
    target_update_interval: int = Field(2048, ge=1, description="Steps between target updates.")
    tau: float = Field(1.0, gt=0, le=1, description="How far each update moves the target network.")
    max_grad_norm: GradNorm = 10.0
    lookahead: int = Field(1, ge=1, le=64, description="Rewards summed in each target.")
    reward_scale: Scale = 0.05
    width: Width = 128
    layers: Layers = 2

    @model_validator(mode="after")
    def _one_exploration_schedule(self) -> Self:
        if self.exploration_fraction is not None:
            require_defaults(self, ["exploration_steps"], "a run without exploration_fraction")
        return self
