"""Each learner's settings, with their defaults and limits. Nothing here loads torch."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from jumping_pegs.env.observations import MAX_RADIUS
from jumping_pegs.env.task import MAX_SCRAMBLE

Observation = Annotated[
    Literal["board", "window"] | None,
    Field(description="What the agent sees: board or window. auto: window on classic rows."),
]
Envs = Annotated[int, Field(ge=1, le=2**14, description="Games played side by side.")]
Rate = Annotated[float, Field(gt=0, le=1, description="The optimiser's step size.")]
Gamma = Annotated[float, Field(gt=0, le=1, description="The discount.")]
Width = Annotated[int, Field(ge=1, le=4096, description="Units in each hidden layer.")]
Layers = Annotated[int, Field(ge=1, le=16, description="Hidden layers.")]
BatchSize = Annotated[int, Field(ge=2, le=2**16, description="Samples in each gradient step.")]
Rollout = Annotated[int, Field(ge=1, le=1024, description="Steps of each game between updates.")]
Epochs = Annotated[int, Field(ge=1, le=100, description="Gradient passes for each new sample.")]
Scale = Annotated[float, Field(gt=0, le=100, description="Rewards are multiplied by this.")]
Epsilon = Annotated[float, Field(ge=0, le=1, description="The final share of random actions.")]
Trace = Annotated[float, Field(ge=0, le=1, description="Lambda: how far targets look ahead.")]
Buffer = Annotated[int, Field(ge=1, le=10**7, description="Samples kept for replay.")]
Scramble = Annotated[
    int,
    Field(ge=0, le=MAX_SCRAMBLE, description="Start up to this many random moves from the goal."),
]


class Settings(BaseModel):
    """What every learner takes."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same weights.")
    device: str = Field("cpu", description="The torch device, such as cpu, cuda or auto.")


class EnvSettings(Settings):
    """What the learners that play the environment take."""

    observation: Observation = None
    radius: int = Field(3, ge=1, le=MAX_RADIUS, description="How far the window reaches.")
    scramble: Scramble = 0

    def env_options(self) -> dict[str, Any]:
        return self.model_dump(include={"observation", "radius", "scramble"})


class PPOSettings(EnvSettings):
    n_envs: Envs = 128
    n_steps: Rollout = 32
    batch_size: BatchSize = 1024
    epochs: Epochs = 4
    learning_rate: Rate = 3e-3
    gamma: Gamma = 0.98
    trace: Trace = 0.95
    ent_coef: float = Field(0.03, ge=0, le=10, description="The weight of the entropy bonus.")
    reward_scale: Scale = 0.05
    width: Width = 32
    layers: Layers = 2
    masks: bool = Field(True, description="Hide illegal actions during training.")

    @model_validator(mode="after")
    def _no_minibatch_of_one(self) -> Self:
        rollout = self.n_envs * self.n_steps
        if rollout % self.batch_size == 1:
            raise ValueError(
                f"batch_size {self.batch_size} leaves a last minibatch of one sample from the "
                f"{rollout} of n_envs * n_steps, whose advantage cannot be normalised"
            )
        return self


class DQNSettings(EnvSettings):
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


class QTableSettings(EnvSettings):
    observation: Observation = "board"
    n_envs: Envs = 32
    learning_rate: Rate = 1.0
    gamma: Gamma = 1.0
    epsilon: Epsilon = 0.1
    max_rows: int = Field(5 * 10**6, ge=1, le=10**8, description="The most rows in the table.")


class ValueSettings(Settings):
    n_envs: Envs = 512
    n_steps: Rollout = 16
    batch_size: BatchSize = 1024
    epochs: Epochs = 2
    learning_rate: Rate = 2e-3
    epsilon: Epsilon = 0.1
    trace: Trace = 0.9
    buffer_size: Buffer = 65_536
    width: Width = 192
    blocks: int = Field(3, ge=0, le=16, description="Residual blocks of two layers.")
    muon_rate: float = Field(0.01, gt=0, le=1, description="The hidden matrices' step size.")
    weight_decay: float = Field(0.01, ge=0, le=1, description="Decoupled weight decay.")
    walk_length: int = Field(12, ge=1, description="A walker's mean steps before it restarts.")
    shuffled: float = Field(0.6, ge=0, le=1, description="The share of restarts from a shuffle.")
    from_start: float = Field(0.05, ge=0, le=1, description="The share from the standard start.")
    detour_cost: float | None = Field(
        None, ge=0, le=1000, description="In training, the price of breaking an -only rule."
    )
    symmetry: bool = Field(True, description="Treat mirror images of a board as one.")
    bfloat16: bool = Field(True, description="Train in bfloat16 where the hardware is fast at it.")
