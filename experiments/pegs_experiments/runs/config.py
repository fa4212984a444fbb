"""One typed config gives a training run's defaults, flags, TOML keys and saved record."""

import json
import os
import re
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeGuard

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_jsonable_python

from jumping_pegs.env.starts import KINDS
from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, quoted, suggestion
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.board_lists import read_boards
from jumping_pegs.puzzle.definition import RULE_KEYS
from jumping_pegs.puzzle.family import Family
from jumping_pegs.puzzle.loading import gather_puzzles, is_puzzle_file, load_puzzles, split_family
from jumping_pegs.utils.files import read_toml, user_path
from pegs_agents.algorithm import Algorithm
from pegs_agents.algorithms import BUILT_IN, find_algorithm
from pegs_agents.settings import Settings

PUZZLE_KEYS = ("puzzles", "up_to", "family")
DEFAULT_UP_TO = 5
_COMMAND_KEYS = ("config", "out", "resume", "json", "help", "rules", "settings", "run")

EvalEvery = Annotated[int, Field(ge=1, description="Environment steps between scorings.")]
Patience = Annotated[
    int, Field(ge=1, description="Optimal scorings in a row that end training early.")
]
EvalStarts = Annotated[
    int | None,
    Field(ge=0, le=10**5, description="Scrambled boards scored for each training puzzle."),
]


class Config(Settings):
    """The settings of the run itself. `config_class` adds those of an algorithm."""

    algorithm: ClassVar[Algorithm]
    default_steps: ClassVar[int]

    algo: str = Field(
        "ppo", description=f"{', '.join(BUILT_IN)}, an installed algorithm, or MODULE:NAME."
    )
    name: str | None = Field(None, description="What reports call this run.")
    puzzles: list[dict[str, Any]]
    family: str | None = Field(
        None, description="Let --up-to take this family: W{n}__B{n}, square."
    )
    init: str | None = Field(None, description="Begin from this run's best weights and settings.")
    trained_before: list[dict[str, Any]] = Field(default_factory=list)
    """The puzzles on which those weights were trained. They are never called held out."""
    steps: int | None = Field(
        None, ge=0, le=10**15, description="The run's total steps. Turns early stopping off."
    )
    minutes: float | None = Field(None, gt=0, description="The run's total training time.")
    early_stop: bool = Field(True, description="Stop once the training puzzles are optimal.")
    patience: Patience = 3
    eval_every: EvalEvery = 8192
    eval_starts: EvalStarts = None
    checkpoint_seconds: float = Field(5.0, ge=0, description="Seconds between checkpoints.")
    threads: int = Field(1, ge=1, le=256, description="Threads for torch.")

    @cached_property
    def training_puzzles(self) -> list[Puzzle]:
        return load_puzzles(self.puzzles)

    @property
    def largest_puzzle(self) -> Puzzle:
        return max(self.training_puzzles, key=lambda puzzle: puzzle.cells)


class ForeignConfig(Config):
    """The config of a run whose code is not at hand. Its own settings are kept as they come."""

    model_config = ConfigDict(extra="allow")


@cache
def config_class(algorithm: Algorithm) -> type[Config]:
    """The run's settings and the algorithm's, as one flat class."""
    taken = {*dir(Config), *Config.model_fields, *PUZZLE_KEYS, *RULE_KEYS, *_COMMAND_KEYS}
    for key in algorithm.settings.model_fields:
        if key in taken and key not in Settings.model_fields:
            raise PegsError(f"{algorithm.name} has a setting called {key}, which every run has")
    kind: Any = create_model(
        algorithm.settings.__name__.removesuffix("Settings") + "Config",
        __base__=(Config,) if algorithm.settings is Settings else (algorithm.settings, Config),
        eval_every=(EvalEvery, algorithm.eval_every),
    )
    kind.algorithm, kind.default_steps = algorithm, algorithm.steps
    return kind


def make_config(**keys: Any) -> Config:
    """Check a run's keys and fill in all that depends on other keys. None means not given."""
    keys = {key: value for key, value in keys.items() if value is not None}
    puzzles = take_puzzles(keys)
    keys["puzzles"] = [puzzle.to_dict() for puzzle in puzzles]
    if _names_boards(starts := keys.get("starts")):
        keys["starts"] = read_boards(Path(starts))
    config = validate(keys)
    automatic = {"eval_starts": 0, "steps": config.default_steps} | config.automatic(puzzles)
    if "steps" in keys:
        automatic["early_stop"] = False
    if "minutes" in keys:
        del automatic["steps"]
    config = checked(type(config), automatic | keys | {"algo": config.algo})
    Task(puzzles, **config.env_options())
    return config


def validate(keys: dict[str, Any]) -> Config:
    """Make the config that has exactly these keys. It imports the algorithm that they name."""
    algo = keys.get("algo", "ppo")
    algorithm = find_algorithm(algo)
    if not isinstance(algo, str) or algorithm.name in BUILT_IN:
        algo = algorithm.name
    kind = config_class(algorithm)
    for key in keys:
        if key not in kind.model_fields:
            if owners := [a for a, other in BUILT_IN.items() if key in other.settings.model_fields]:
                raise PegsError(f"{key} is a setting of {', '.join(owners)}, not of {algo}")
            known = [*kind.model_fields, *PUZZLE_KEYS, *RULE_KEYS]
            raise PegsError(f"unknown key {quoted(key)}; {suggestion(key, known)}")
    return checked(kind, keys | {"algo": algo})


def saved_config(keys: dict[str, Any]) -> Config:
    """A config from a run's or a sweep's record. It imports nothing, whatever the record names."""
    return validate(keys) if keys["algo"] in BUILT_IN else checked(ForeignConfig, keys)


def checked(kind: type[Config], keys: dict[str, Any]) -> Config:
    """Make a config of this class, or refuse it in one line."""
    try:
        # Through JSON, so that a list gives a tuple and text an enum, as when a run is read back.
        return kind.model_validate_json(
            json.dumps({k: _tidy(v) for k, v in keys.items()}, default=_plain), strict=True
        )
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
        if first["type"] == "missing":
            reason = f"{first['loc'][0]} must be given"
        elif first["loc"]:
            reason = f"{first['loc'][0]} {reason}, not {quoted(first['input'])}"
        raise PegsError(reason) from None


def read_config(path: Path) -> dict[str, Any]:
    """The keys in a TOML file. Files that it names are found beside it."""
    if not (keys := read_toml(path)):
        raise PegsError(f"{path} has no settings")
    return _anchored(keys, user_path(path).parent)


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with the changes that are not None. Naming any puzzles replaces all of base's."""
    changes = {key: value for key, value in changes.items() if value is not None}
    if any(key in changes for key in PUZZLE_KEYS):
        # A family and its size each need the other.
        kept = () if "puzzles" in changes else ("family", "up_to")
        base = {key: value for key, value in base.items() if key in kept or key not in PUZZLE_KEYS}
    return base | changes


def take_puzzles(keys: dict[str, Any]) -> list[Puzzle]:
    """Remove the keys that name puzzles and rules, and return the puzzles."""
    rules = {key: keys.pop(key) for key in RULE_KEYS if key in keys}
    named, family = split_family(keys.pop("puzzles", None), keys.pop("family", None))
    up_to = keys.pop("up_to", DEFAULT_UP_TO if named is None and family is None else None)
    if family is not None:
        keys["family"] = str(Family(family).with_goal(rules.get("goal")))
    if named is not None and up_to is None:
        family = None  # A saved config lists the members, and keeps the family for its larger ones.
    return list(dict.fromkeys(gather_puzzles(named, family, up_to, **rules)))


def _names_boards(starts: Any) -> TypeGuard[str | Path]:
    """Whether `starts` is a file, and neither a kind of start nor a board."""
    if not isinstance(starts, str):
        return isinstance(starts, Path)
    return starts not in KINDS and bool(re.search(r"\.\w{2,}$", starts) or os.path.isfile(starts))  # noqa: PTH113


def _tidy(value: Any) -> Any:
    """`steps = 1e6` is a float to TOML, and plainly means a whole number."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else to_jsonable_python(value, fallback=repr)


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _anchored(item, folder, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_anchored(item, folder, key) for item in value]
    beside = key == "starts" and isinstance(value, str) and _names_boards(str(folder / value))
    if (key == "puzzles" and is_puzzle_file(value)) or beside:
        return folder / user_path(value.strip())
    if key == "init" and isinstance(value, str) and (folder / user_path(value)).is_dir():
        return str(folder / user_path(value))
    if key == "algo" and isinstance(value, str) and ".py:" in value:
        return str(folder / user_path(value))
    return value
