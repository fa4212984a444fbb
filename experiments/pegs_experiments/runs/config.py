"""A training run's settings. One typed class gives its defaults, flags, TOML keys and record.

"Keys" are settings as they were written, in a dict that has not been checked yet.
"""

import json
import logging
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeGuard

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_jsonable_python

from jumping_pegs.env.starts import KINDS
from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, quoted, suggestion
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.board_lists import names_file, read_boards, read_starts
from jumping_pegs.puzzle.definition import RULE_KEYS
from jumping_pegs.puzzle.family import Family
from jumping_pegs.puzzle.loading import gather_puzzles, is_puzzle_file, load_puzzles, split_family
from jumping_pegs.utils.files import read_toml, user_path
from pegs_agents.algorithm import Algorithm
from pegs_agents.algorithms import BUILT_IN, NAMES, find_algorithm
from pegs_agents.settings import Settings
from pegs_agents.user_code import OtherCodeError, name_of
from pegs_experiments.formatting import command_line
from pegs_experiments.runs.migrations import RENAMED_SETTINGS, with_new_names
from pegs_experiments.runs.own_code import TO_TRAIN, VALUES, code_hashes, loaded, with_names

PUZZLE_KEYS = ("puzzles", "up_to", "family")
BUDGET_KEYS = ("steps", "minutes", "early_stop")
DEFAULT_UP_TO = 5
EXACT_STATES = 20_000
RETIRED_KEYS = ("warm_up", "target_every")
"""The old names that no built-in algorithm has any longer."""
_N_STEPS = "train_freq counts the steps between updates, and lookahead is SB3's n_steps"
_COMMAND_KEYS = ("config", "callback", "out", "resume", "json", "help", "rules", "settings", "run")
"""Arguments of `pegs train`, `train` and `resume`, whose names a setting therefore cannot have."""

EvalEvery = Annotated[int, Field(ge=1, description="Environment steps between evaluations.")]
Patience = Annotated[
    int, Field(ge=1, description="Optimal evaluations in a row that end training early.")
]
EvalStarts = Annotated[
    Annotated[int, Field(ge=0, le=10**5)] | Literal["all"] | list[str] | None,
    Field(
        description="Also evaluate each puzzle from N shuffled boards, all, or a file of boards."
    ),
]


class Config(Settings):
    """The settings of the run itself. `config_class` adds those of an algorithm."""

    algorithm: ClassVar[Algorithm]
    default_steps: ClassVar[int]

    algo: str = Field(
        "ppo",
        description=f"The learner: {', '.join(NAMES)}, or an SB3 class or your own algorithm as "
        "MODULE:NAME. Without it, one is picked to suit the puzzle.",
    )
    name: str | None = Field(None, description="What reports call this run.")
    puzzles: list[dict[str, Any]]
    family: str | None = Field(None, description="The family for --up-to: n-n, W{n}__B{n}, square.")
    init: str | None = Field(None, description="Begin from this run's best weights and settings.")
    trained_before: list[dict[str, Any]] = Field(default_factory=list)
    """The puzzles on which those weights were trained. They are never called held out."""
    code_hashes: dict[str, str] = Field(default_factory=dict)
    """The hashes of the user's bonus, network or SB3 class. Runs before format 4 have none."""
    steps: int | None = Field(
        None,
        ge=0,
        le=10**15,
        description="The budget in environment steps. Giving it turns early stopping off.",
    )
    minutes: float | None = Field(None, gt=0, description="The budget in minutes of training.")
    early_stop: bool = Field(True, description="Stop once the training puzzles are optimal.")
    patience: Patience = 3
    eval_every: EvalEvery = 8192
    eval_starts: EvalStarts = None
    exact_states: int = Field(
        EXACT_STATES,
        ge=0,
        le=10**8,
        description="Log exact values and regret, on puzzles of up to this many boards in all.",
    )
    checkpoint_seconds: float = Field(5.0, ge=0, description="Seconds between checkpoints.")
    threads: int = Field(1, ge=1, le=256, description="Threads for torch.")

    @cached_property
    def training_puzzles(self) -> list[Puzzle]:
        return load_puzzles(self.puzzles)

    @property
    def largest_puzzle(self) -> Puzzle:
        return max(self.training_puzzles, key=lambda puzzle: puzzle.cells)

    @property
    def budget(self) -> dict[str, Any]:
        """The settings that say when training stops."""
        return {key: getattr(self, key) for key in BUDGET_KEYS}

    def training_options(self) -> dict[str, Any]:
        """The arguments of the env that the run trained in.

        A `ForeignConfig` cannot tell them from its other unknown settings, so it gives all those.
        """
        return self.model_extra or self.env_options()

    def require_recorded_hashes(self, *keys: str) -> None:
        """Refuse the loaded code, if one of these `code_hashes` is no longer what was recorded."""
        for key, found in code_hashes(self).items():
            if key in keys and self.code_hashes.get(key, found) != found:
                setting = key.removesuffix(VALUES)
                what = "code" if key == setting else "values"
                raise OtherCodeError(
                    f"the {setting} {getattr(self, setting)} has other {what} than the run was set "
                    "up with; undo the change, or begin a new run"
                )

    @property
    def has_slips(self) -> bool:
        return bool(self.training_options().get("slip"))


class ForeignConfig(Config):
    """The config of a run whose code is not loaded. Unknown settings are kept, unchecked."""

    model_config = ConfigDict(extra="allow")


@cache
def config_class(algorithm: Algorithm) -> type[Config]:
    """The run's settings and the algorithm's, as one flat class."""
    reserved = {*dir(Config), *Config.model_fields, *PUZZLE_KEYS, *RULE_KEYS, *_COMMAND_KEYS}
    for key in algorithm.settings.model_fields:
        if key in reserved and key not in Settings.model_fields:
            raise PegsError(f"{algorithm.name} has a setting called {key}, which every run has")

    name = algorithm.settings.__name__.removesuffix("Settings") + "Config"
    bases = (Config,) if algorithm.settings is Settings else (algorithm.settings, Config)
    kind: Any = create_model(name, __base__=bases, eval_every=(EvalEvery, algorithm.eval_every))
    kind.algorithm = algorithm
    kind.default_steps = algorithm.steps
    return kind


def without_none(keys: dict[str, Any]) -> dict[str, Any]:
    """The keys that were given. None stands for a flag or an argument that was left out."""
    return {key: value for key, value in keys.items() if value is not None}


def as_flags(keys: Mapping[str, Any]) -> str:
    """Settings as they are typed in a shell, such as `--algo ppo --up-to 5`."""
    words = []
    for key, value in keys.items():
        words.append("--" + key.replace("_", "-"))
        if value is not True:
            words.append(str(value))
    return command_line(*words)


def make_config(**keys: Any) -> Config:
    """Check a run's keys, and fill in the defaults that depend on them. None means not given."""
    keys = without_none(keys)

    # Puzzles and start boards are written out, so that the run needs none of the files named.
    puzzles = take_puzzles(keys)
    keys["puzzles"] = [puzzle.to_dict() for puzzle in puzzles]
    starts = keys.get("starts")
    if _is_boards_file(starts):
        keys["starts"] = read_boards(Path(starts))
    elif _is_count(starts, puzzles):
        raise PegsError(
            "to train, --starts is standard, shuffled or a file of boards; to evaluate on "
            f"{starts} boards along the way, give --eval-starts {starts}"
        )
    eval_starts = keys.get("eval_starts")
    if isinstance(eval_starts, str | Path):
        keys["eval_starts"] = read_starts(
            str(eval_starts), ["all"], takes_count=True, flag="--eval-starts"
        )

    as_given = loaded(validate(keys), keys)
    defaults = {"eval_starts": 0, "steps": as_given.default_steps} | as_given.automatic(puzzles)
    if "steps" in keys:
        defaults["early_stop"] = False
    if "minutes" in keys:
        del defaults["steps"]
    config = validate(defaults | keys | {"code_hashes": code_hashes(as_given)})
    config._code = as_given._code

    Task(puzzles, **config.env_options())  # Refuses what the environment would refuse.
    return config


def validate(keys: dict[str, Any]) -> Config:
    """Make the config that has exactly these keys. It imports the algorithm that they name."""
    algo = keys.get("algo", "ppo")
    algorithm = find_algorithm(algo)
    if isinstance(algo, type):
        algo = name_of(algo)
    elif not isinstance(algo, str) or algorithm.name in NAMES:
        algo = algorithm.name

    kind = config_class(algorithm)
    for key in keys:
        if key not in kind.model_fields:
            raise PegsError(_why_unknown(key, kind, algo))
    return checked(kind, with_names(kind, keys) | {"algo": algo})


def saved_config(keys: dict[str, Any]) -> Config:
    """A config from a run's or a sweep's record. It imports nothing, whatever the record names."""
    if keys["algo"] in BUILT_IN:
        return validate(with_new_names(keys, keys["algo"]))
    return checked(ForeignConfig, keys)


def checked(kind: type[Config], keys: dict[str, Any]) -> Config:
    """Make a config of this class, or refuse it in one line."""
    # Through JSON, so that a list gives a tuple and text an enum, as when a run is read back.
    values = {key: _int_if_whole(value) for key, value in keys.items()}
    text = json.dumps(values, default=_jsonable)
    try:
        return kind.model_validate_json(text, strict=True)
    except ValidationError as error:
        raise PegsError(_first_reason(error)) from None


def read_config(path: Path) -> dict[str, Any]:
    """The keys in a TOML file. Files that it names are found beside it."""
    keys = read_toml(path)
    if not keys:
        raise PegsError(f"{path} has no settings")
    return _with_paths_from(user_path(path).parent, keys)


def migrated_file_keys(keys: dict[str, Any], algo: object) -> dict[str, Any]:
    """The keys of a config or sweep file under today's names, for a run of this algorithm."""
    name = find_algorithm(algo).name
    if name == "dqn" and "n_steps" in keys:
        _warn_of_n_steps()
    return with_new_names(keys, name)


@cache
def _warn_of_n_steps() -> None:
    logging.getLogger(__name__).warning(f"The file's n_steps is read as train_freq: {_N_STEPS}.")


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with the changes that are not None.

    A change of `puzzles` replaces all of base's puzzles, its family too. A change of `family` or
    `up_to` replaces base's `puzzles` and keeps the other of the two, since each needs the other.
    """
    changes = without_none(changes)
    replaced: tuple[str, ...] = ()
    if "puzzles" in changes:
        replaced = PUZZLE_KEYS
    elif "family" in changes or "up_to" in changes:
        replaced = ("puzzles",)

    kept = {key: value for key, value in base.items() if key not in replaced}
    return kept | changes


def take_puzzles(keys: dict[str, Any]) -> list[Puzzle]:
    """Remove the keys that name puzzles and rules, and return the puzzles.

    If there is a family, `keys["family"]` is left holding its template.
    """
    rules = {key: keys.pop(key) for key in RULE_KEYS if key in keys}
    named, family = split_family(keys.pop("puzzles", None), keys.pop("family", None))
    default_up_to = DEFAULT_UP_TO if named is None and family is None else None
    up_to = keys.pop("up_to", default_up_to)

    if family is not None:
        keys["family"] = str(Family(family).with_goal(rules.get("goal")))
    if named is not None and up_to is None:
        # A saved config lists its family's members by name, so none are to be added here. It
        # keeps the family only to tell which larger puzzles are held out.
        family = None

    puzzles = gather_puzzles(named, family, up_to, **rules)
    return list(dict.fromkeys(puzzles))


def _why_unknown(key: str, kind: type[Config], algo: str) -> str:
    """The message for a key that `algo` does not take."""
    if (algo, key) == ("dqn", "n_steps"):
        return f"dqn has no n_steps: {_N_STEPS}"
    if new_name := RENAMED_SETTINGS.get(algo, {}).get(key):
        return f"in {algo}, {key} is now called {new_name}"
    if key == "total_timesteps":
        return "total_timesteps is called steps here"
    if key == "policy_kwargs" and algo in RENAMED_SETTINGS:
        return f"{algo} takes width, layers or network in place of policy_kwargs"
    for owner, new_names in RENAMED_SETTINGS.items():
        if key in new_names and key in RETIRED_KEYS:
            return f"{key} is now called {new_names[key]}, and is a setting of {owner}"

    owners = [name for name, other in BUILT_IN.items() if key in other.settings.model_fields]
    if owners:
        return f"{key} is a setting of {', '.join(owners)}, not of {algo}; give --algo {owners[0]}"
    known = [*kind.model_fields, *PUZZLE_KEYS, *RULE_KEYS]
    return f"unknown key {quoted(key)}; {suggestion(key, known)}"


def _first_reason(error: ValidationError) -> str:
    """Pydantic's first complaint, in one line: `seed must be a valid integer, not 'x'`."""
    first = error.errors()[0]
    location = first["loc"]
    if first["type"] == "missing":
        return f"{location[0]} must be given"

    reason = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if not location:  # It is about the config as a whole.
        return reason
    return f"{location[0]} {reason}, not {quoted(first['input'])}"


def _is_boards_file(starts: Any) -> TypeGuard[str | Path]:
    """Whether `starts` is a file, and neither a kind of start nor a board."""
    if not isinstance(starts, str):
        return isinstance(starts, Path)
    return starts not in KINDS and names_file(starts)


def _is_count(starts: Any, puzzles: list[Puzzle]) -> bool:
    """Whether `starts` is a number, and not a board whose pegs are digits."""
    has_digits_as_pegs = any(colour.isdigit() for puzzle in puzzles for colour in puzzle.colours)
    return str(starts).isdigit() and not has_digits_as_pegs


def _int_if_whole(value: Any) -> Any:
    """`steps = 1e6` is a float to TOML, and plainly means a whole number."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _jsonable(value: Any) -> Any:
    """Convert what `json` cannot write by itself, such as a NumPy number or a path."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, type):  # Such as an activation function in `policy_kwargs`.
        return f"{value.__module__}.{value.__name__}"
    return to_jsonable_python(value, fallback=repr)


def _with_paths_from(folder: Path, value: Any, key: str = "") -> Any:
    """A config file's value, with each file that it names taken as relative to `folder`.

    Tables and lists are searched to any depth. `key` is the key under which `value` stands.
    """
    if isinstance(value, dict):
        return {name: _with_paths_from(folder, item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_paths_from(folder, item, key) for item in value]
    if not isinstance(value, str):
        return value

    if key == "puzzles" and is_puzzle_file(value):
        return folder / user_path(value.strip())
    if key in ("starts", "eval_starts") and _is_boards_file(str(folder / value)):
        return folder / user_path(value.strip())
    if key == "init" and (folder / user_path(value)).is_dir():
        return str(folder / user_path(value))
    if key in TO_TRAIN and ".py:" in value:
        return str(folder / user_path(value))
    return value
