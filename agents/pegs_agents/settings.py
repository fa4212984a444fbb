"""The base classes of an algorithm's settings, and the field types that algorithms share."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

from jumping_pegs.env.observations import DEFAULT_RADIUS, MAX_RADIUS, Encoder
from jumping_pegs.env.starts import MAX_SCRAMBLE
from jumping_pegs.puzzle import Puzzle

Observation = Annotated[
    Literal["board", "window", "planes"] | None,
    Field(description="What the agent sees: board, window or planes."),
]
Envs = Annotated[int, Field(ge=1, le=2**14, description="The number of parallel envs.")]
Rate = Annotated[float, Field(gt=0, le=1, description="The learning rate.")]
Gamma = Annotated[float, Field(gt=0, le=1, description="The discount factor.")]
Width = Annotated[
    int, Field(ge=1, le=4096, description="Units in each layer of the built-in network.")
]
Layers = Annotated[int, Field(ge=1, le=16, description="Hidden layers of the built-in network.")]
BatchSize = Annotated[int, Field(ge=2, le=2**16, description="Samples in each gradient step.")]
Rollout = Annotated[int, Field(ge=1, le=1024, description="Steps of each env between updates.")]
Epochs = Annotated[int, Field(ge=1, le=100, description="Gradient passes for each new sample.")]
Scale = Annotated[float, Field(gt=0, le=100, description="Rewards are multiplied by this.")]
Epsilon = Annotated[float, Field(ge=0, le=1, description="The share of random actions.")]
GradNorm = Annotated[float, Field(gt=0, description="Gradients are clipped to this norm.")]
Buffer = Annotated[int, Field(ge=1, le=10**7, description="Samples kept for replay.")]
Scramble = Annotated[
    int,
    Field(
        ge=0,
        le=MAX_SCRAMBLE,
        description="Start at the end of a random walk of up to this many moves from the goal.",
    ),
]

_EVAL_STARTS = 256


class Settings(BaseModel):
    """The settings that every algorithm takes. Subclass it to add an algorithm's own.

    It is a frozen, strict pydantic model: an unknown key, a value of the wrong type, infinity and
    NaN are all refused. Each field becomes a flag of `pegs train` and a config key, and its
    `description` is the flag's help.

    Attributes:
        seed: Seeds training, from 0 to 2**32 - 1. The same seed gives the same weights.
        device: The torch device, such as "cpu", "cuda" or "auto".
        resumable: A class variable. It names the settings that a resumed run may change, because
            they change no result.

    Example:
        >>> from pydantic import Field
        >>> class MySettings(Settings):
        ...     step_size: float = Field(0.1, gt=0, description="The size of each update.")
        >>> MySettings(seed=3)
        MySettings(seed=3, device='cpu', step_size=0.1)
    """

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    resumable: ClassVar[tuple[str, ...]] = ()
    _built_in_code: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The settings that may name a user's code, each with the names that mean our own."""
    _code: dict[str, Any] = PrivateAttr(default_factory=dict)
    """By setting, the user's code. It is here only if the user has named it in this process."""

    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same weights.")
    device: str = Field("cpu", description="The torch device, such as cpu, cuda or auto.")

    def env_options(self) -> dict[str, Any]:
        """The arguments, apart from `puzzle`, of the environment that the agent is made for.

        Returns:
            Keyword arguments of `JumpingPegs-v0`. There are none unless a subclass gives some.
        """
        return {}

    def encoder(self, puzzles: Sequence[Puzzle]) -> Encoder:
        """The encoder that turns boards into the observations of that environment.

        Args:
            puzzles: The training puzzles.

        Returns:
            An encoder with the `observation` and `radius` of `env_options()`. By default it shows
            the whole board.
        """
        options = self.env_options()
        kind = options.get("observation", "board")
        radius = options.get("radius", DEFAULT_RADIUS)
        return Encoder(puzzles, kind, radius)

    def automatic(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        """Defaults that depend on the puzzles or on other settings.

        They are filled in when a run is set up. A value given by the user always wins.

        Args:
            puzzles: The training puzzles.

        Returns:
            Values by key. A key may be one of these settings or one of the run's, such as `steps`.
        """
        return {}


class EnvSettings(Settings):
    """The settings of an algorithm that trains in the environment: `Settings` and the env's own.

    Attributes:
        observation: What the agent sees: "board", "window" or "planes". None leaves the choice to
            `automatic`.
        radius: How many cells the window reaches from a hole.
        scramble: If above 0, episodes start at the end of a random walk from the goal, of up to
            this many moves.
        starts: Where episodes begin: "standard", "shuffled" or a list of boards. `train` also
            takes a file of boards. Give either this or `scramble`.
        reward: "cost" gives -1 for each step, and "sparse" gives 1 at the goal.
        max_steps: An episode's step limit. None keeps the environment's default.
        slip: The chance that a legal action is replaced by a random legal one.

    Example:
        >>> from jumping_pegs import Puzzle
        >>> puzzles = [Puzzle("2-2")]
        >>> EnvSettings().automatic(puzzles)
        {'observation': 'window', 'eval_starts': 0}
        >>> settings = EnvSettings(observation="window", radius=2)
        >>> settings.env_options()["radius"]
        2
        >>> settings.encoder(puzzles)
        Encoder('window', shape=(12,))
    """

    observation: Observation = None
    radius: int = Field(
        DEFAULT_RADIUS,
        ge=1,
        le=MAX_RADIUS,
        description="Cells in the window on each side of the hole.",
    )
    scramble: Scramble = 0
    starts: str | list[str] = Field(
        "standard", description="Where episodes begin: standard, shuffled, or a file of boards."
    )
    reward: Literal["cost", "sparse"] = Field(
        "cost", description="cost: -1 for each step. sparse: 1 at the goal."
    )
    max_steps: int | None = Field(
        None, ge=1, le=10**12, description="An episode's step limit, in place of the env's own."
    )
    slip: float = Field(
        0.0, ge=0, le=1, description="The chance that a legal action is replaced by a random one."
    )

    def env_options(self) -> dict[str, Any]:
        """The arguments, apart from `puzzle`, of the environment that the agent is made for.

        Returns:
            The fields that this class adds to `Settings`, and none of a subclass's.
        """
        env_fields = set(EnvSettings.model_fields) - set(Settings.model_fields)
        return self.model_dump(include=env_fields)

    def automatic(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        """Defaults that depend on the puzzles or on other settings.

        Args:
            puzzles: The training puzzles.

        Returns:
            Values for these keys:

            - `observation`: the one that is set, else "window" if every puzzle is a straight m-n
              row, else "board".
            - `eval_starts`: 0 if every episode begins at the standard start, else 256.
            - `reward_scale`: 1, only if the reward is sparse and a subclass has that field.
        """
        all_straight_rows = all(puzzle.size and not puzzle.ring for puzzle in puzzles)
        default_observation = "window" if all_straight_rows else "board"
        starts_vary = self.scramble > 0 or self.starts != "standard"

        values: dict[str, Any] = {
            "observation": self.observation or default_observation,
            "eval_starts": _EVAL_STARTS if starts_vary else 0,
        }
        if self.reward == "sparse" and "reward_scale" in type(self).model_fields:
            values["reward_scale"] = 1.0  # A sparse return is at most 1 already.
        return values
