"""One typed config gives a training run's defaults, flags, TOML keys and saved record."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, ValidationError

from jumping_pegs._support.files import read_toml
from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, quoted, suggestion
from jumping_pegs.puzzle.definition import KEYS, Puzzle
from jumping_pegs.puzzle.loading import is_puzzle_file, load_puzzles, sizes_up_to
from pegs_agents.settings import (
    DQNSettings,
    EnvSettings,
    PPOSettings,
    QTableSettings,
    Settings,
    ValueSettings,
)

RULE_KEYS = tuple(key for key in KEYS if key != "start")
PUZZLE_KEYS = ("puzzles", "up_to")
DEFAULT_UP_TO = 5

EvalEvery = Annotated[int, Field(ge=1, description="Environment steps between scorings.")]
Patience = Annotated[
    int, Field(ge=1, description="Optimal scorings in a row that end training early.")
]
Starts = Annotated[
    int | None,
    Field(ge=0, le=10**5, description="Scrambled boards scored for each training puzzle."),
]


class Config(Settings):
    """The settings of the run itself. Each algorithm's subclass adds those of its learner."""

    default_steps: ClassVar[int]

    algo: str = Field("ppo", description="The learner: ppo, dqn, q-table or value.")
    name: str | None = Field(None, description="What reports call this run.")
    puzzles: list[dict[str, Any]]
    steps: int | None = Field(
        None, ge=0, le=10**15, description="The run's total steps. Turns early stopping off."
    )
    minutes: float | None = Field(None, gt=0, description="The run's total training time.")
    early_stop: bool = Field(True, description="Stop once the training puzzles are optimal.")
    patience: Patience = 3
    eval_every: EvalEvery = 8192
    eval_starts: Starts = None
    checkpoint_seconds: float = Field(5.0, ge=0, description="Seconds between checkpoints.")
    threads: int = Field(1, ge=1, le=256, description="Threads for torch.")

    @cached_property
    def training_puzzles(self) -> list[Puzzle]:
        return load_puzzles(self.puzzles)

    @property
    def largest_puzzle(self) -> Puzzle:
        return max(self.training_puzzles, key=lambda puzzle: puzzle.cells)


class PPOConfig(PPOSettings, Config):
    default_steps = 1_000_000


class DQNConfig(DQNSettings, Config):
    default_steps = 2_000_000


class QTableConfig(QTableSettings, Config):
    default_steps = 10_000_000


class ValueConfig(ValueSettings, Config):
    default_steps = 5_000_000
    eval_every: EvalEvery = 262_144
    eval_starts: Starts = 256


CONFIGS: dict[str, type[Config]] = {
    "ppo": PPOConfig,
    "dqn": DQNConfig,
    "q-table": QTableConfig,
    "value": ValueConfig,
}


def make_config(**keys: Any) -> Config:
    """Check a run's keys and fill in all that depends on other keys. None means not given."""
    keys = {key: value for key, value in keys.items() if value is not None}
    puzzles = _take_puzzles(keys)
    keys["puzzles"] = [puzzle.to_dict() for puzzle in puzzles]
    keys.setdefault("early_stop", "steps" not in keys)
    config = validate(keys)
    resolved = config.model_dump()
    if config.steps is None and config.minutes is None:
        resolved["steps"] = config.default_steps
    if isinstance(config, EnvSettings):
        classic = all(puzzle.size and not puzzle.ring for puzzle in puzzles)
        resolved["observation"] = config.observation or ("window" if classic else "board")
        if config.eval_starts is None:
            resolved["eval_starts"] = 256 if config.scramble else 0
    return validate(resolved)


def validate(keys: dict[str, Any]) -> Config:
    """Make the config that has exactly these keys, or refuse it in one line."""
    algo = keys.get("algo", "ppo")
    if isinstance(algo, str):
        algo = algo.strip().lower().replace("_", "-")
    if not isinstance(algo, str) or algo not in CONFIGS:
        raise PegsError(f"unknown algo {quoted(algo)}; {suggestion(str(algo), CONFIGS)}")
    kind = CONFIGS[algo]
    for key in keys:
        if key not in kind.model_fields:
            if owners := [name for name, other in CONFIGS.items() if key in other.model_fields]:
                raise PegsError(f"{key} is a setting of {', '.join(owners)}, not of {algo}")
            known = [*kind.model_fields, "up_to", *RULE_KEYS]
            raise PegsError(f"unknown key {quoted(key)}; {suggestion(key, known)}")
    try:
        return kind.model_validate(
            {key: _tidy(value) for key, value in keys.items()} | {"algo": algo}
        )
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
        if first["loc"]:
            reason = f"{first['loc'][0]} {reason}, not {quoted(first['input'])}"
        raise PegsError(reason) from None


def read_config(path: Path) -> dict[str, Any]:
    """The keys in a TOML file. Puzzle files that it names are found beside it."""
    if not (keys := read_toml(path)):
        raise PegsError(f"{path} has no settings")
    return _anchored(keys, path.expanduser().parent)


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with the changes that are not None. Naming any puzzles replaces all of base's."""
    changes = {key: value for key, value in changes.items() if value is not None}
    if any(key in changes for key in PUZZLE_KEYS):
        base = {key: value for key, value in base.items() if key not in PUZZLE_KEYS}
    return base | changes


def _take_puzzles(keys: dict[str, Any]) -> list[Puzzle]:
    rules = {key: keys.pop(key) for key in RULE_KEYS if key in keys}
    up_to = keys.pop("up_to", None if "puzzles" in keys else DEFAULT_UP_TO)
    puzzles = load_puzzles(keys.pop("puzzles", []), **rules)
    if up_to is not None:
        puzzles += load_puzzles(sizes_up_to(up_to), **rules)
    return Task(list(dict.fromkeys(puzzles))).puzzles


def _tidy(value: Any) -> Any:
    """`steps = 1e6` is a float to TOML, and plainly means a whole number."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _anchored(item, folder, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_anchored(item, folder, key) for item in value]
    if key == "puzzles" and is_puzzle_file(value):
        return folder / Path(value.strip()).expanduser()
    return value
