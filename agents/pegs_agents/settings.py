"""What an algorithm's settings are made of. Each field becomes a flag and a config key."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from jumping_pegs.env.observations import DEFAULT_RADIUS, MAX_RADIUS, Encoder
from jumping_pegs.env.starts import MAX_SCRAMBLE
from jumping_pegs.puzzle import Puzzle

Observation = Annotated[
    Literal["board", "window", "planes"] | None,
    Field(
        description="What the agent sees: board, window or planes. auto: window on classic rows."
    ),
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

    resumable: ClassVar[tuple[str, ...]] = ()
    """The settings that a resumed run may change, because they change no result."""

    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same weights.")
    device: str = Field("cpu", description="The torch device, such as cpu, cuda or auto.")

    def env_options(self) -> dict[str, Any]:
        """The arguments, apart from `puzzle`, of the environment that the agent is made for."""
        return {}

    def encoder(self, puzzles: Sequence[Puzzle]) -> Encoder:
        """What that environment shows."""
        options = self.env_options()
        kind, radius = options.get("observation", "board"), options.get("radius", DEFAULT_RADIUS)
        return Encoder(puzzles, kind, radius)

    def automatic(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        """Values for the settings that depend on the puzzles. Those given by the user win."""
        return {}


class EnvSettings(Settings):
    """What the learners that play the environment take."""

    observation: Observation = None
    radius: int = Field(
        DEFAULT_RADIUS, ge=1, le=MAX_RADIUS, description="How far the window reaches."
    )
    scramble: Scramble = 0
    starts: str | list[str] = Field(
        "standard", description="Where episodes begin: standard, shuffled, or a file of boards."
    )
    reward: Literal["cost", "sparse"] = Field(
        "cost", description="cost: -1 for each step. sparse: 1 at the goal."
    )
    max_steps: int | None = Field(None, ge=1, le=10**12, description="An episode's step limit.")

    def env_options(self) -> dict[str, Any]:
        return self.model_dump(include=set(EnvSettings.model_fields.keys() - Settings.model_fields))

    def automatic(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        rows = all(puzzle.size and not puzzle.ring for puzzle in puzzles)
        observation = self.observation or ("window" if rows else "board")
        scrambled = self.scramble or self.starts != "standard"
        values: dict[str, Any] = {
            "observation": observation,
            "eval_starts": 256 if scrambled else 0,
        }
        if self.reward == "sparse" and "reward_scale" in type(self).model_fields:
            values["reward_scale"] = 1.0  # A sparse return is at most 1 already.
        return values
