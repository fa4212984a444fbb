"""The settings of `ppo`, with their defaults and limits."""

from typing import Self

from pydantic import Field, model_validator

from pegs_agents.algorithms.shared.settings import NetworkSettings
from pegs_agents.settings import (
    BatchSize,
    Envs,
    Epochs,
    Gamma,
    GradNorm,
    Layers,
    Rate,
    Rollout,
    Scale,
    Width,
)


class PPOSettings(NetworkSettings):
    n_envs: Envs = 128
    n_steps: Rollout = 32
    batch_size: BatchSize = 1024
    n_epochs: Epochs = 4
    learning_rate: Rate = 3e-3
    gamma: Gamma = 0.98
    gae_lambda: float = Field(0.95, ge=0, le=1, description="The lambda of GAE.")
    clip_range: float = Field(0.2, gt=0, description="How far a probability ratio may leave 1.")
    clip_range_vf: float | None = Field(
        None, gt=0, description="The clip range of the value function."
    )
    normalize_advantage: bool = Field(
        True, description="Normalise the advantages of each minibatch."
    )
    ent_coef: float = Field(0.03, ge=0, le=10, description="The weight of the entropy bonus.")
    vf_coef: float = Field(0.5, ge=0, description="The weight of the critic's loss.")
    max_grad_norm: GradNorm = 0.5
    target_kl: float | None = Field(
        None, gt=0, description="End an update past this KL divergence."
    )
    reward_scale: Scale = 0.05
    width: Width = 32
    layers: Layers = 2
    masks: bool = Field(True, description="Hide illegal actions during training.")

    @model_validator(mode="after")
    def _no_minibatch_of_one(self) -> Self:
        rollout = self.n_envs * self.n_steps
        if self.normalize_advantage and rollout % self.batch_size == 1:
            raise ValueError(
                f"batch_size {self.batch_size} leaves a last minibatch of one sample from the "
                f"{rollout} of n_envs * n_steps, whose advantage cannot be normalised"
            )
        return self
