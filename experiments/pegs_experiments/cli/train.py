"""`pegs train`. Its flags are made from the config classes, so the two cannot drift apart."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo
from typer import Option

from jumping_pegs.errors import PegsError, counted
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import user_path
from pegs_agents.algorithms import BUILT_IN, find_algorithm
from pegs_experiments.cli.options import Command, Json, Puzzles, Rules, UpTo, with_flags, with_rules
from pegs_experiments.cli.output import print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.cli.sweep import announce, finish_sweep, rate_phrases
from pegs_experiments.cli.trained import outcome_json, print_outcome
from pegs_experiments.runs.config import (
    RETIRED_KEYS,
    Config,
    as_flags,
    config_class,
    overlay,
    read_config,
)
from pegs_experiments.runs.folder import Progress, fresh_folder
from pegs_experiments.runs.metrics import Row
from pegs_experiments.sweep.plan import MAX_RUNS, seeds_plan
from pegs_experiments.sweep.runner import run_sweep
from pegs_experiments.training import launch

_KEYS_WITHOUT_FLAGS = ("puzzles", "trained_before", "code_hashes")


def for_arguments(arguments: Sequence[str]) -> Command:
    """The command, with a flag for each setting of the built-in algorithms.

    If `--algo` or the `--config` file names another algorithm, its settings get flags too.
    """
    algorithms = list(BUILT_IN.values())
    name = _named_algorithm(arguments)
    if name is not None:
        named = find_algorithm(name)
        if named not in algorithms:
            algorithms.insert(0, named)

    configs = {algorithm.name: config_class(algorithm) for algorithm in algorithms}
    # These are refused with the name to use, which is more help than "no such option".
    hidden = dict.fromkeys((*RETIRED_KEYS, "total_timesteps", "policy_kwargs"), (str, None))
    with_settings = with_flags("settings", {**hidden, **_setting_flags(configs)}, _help_panel)
    return with_settings(with_rules(_train))


def _named_algorithm(arguments: Sequence[str]) -> str | None:
    name = _value_of("--algo", arguments)
    config = _value_of("--config", arguments)
    if name is None and config is not None:
        return read_config(Path(config)).get("algo")
    return name


def _value_of(flag: str, arguments: Sequence[str]) -> str | None:
    """The value of `--flag VALUE` or `--flag=VALUE`, read before Typer parses the arguments."""
    prefix = f"{flag}="
    values = [value for word, value in pairwise(arguments) if word == flag]
    values += [word.removeprefix(prefix) for word in arguments if word.startswith(prefix)]
    return values[-1] if values else None


def _help_panel(key: str) -> str:
    return "Run" if key in Config.model_fields else "Learner"


def _setting_flags(configs: dict[str, type[Config]]) -> dict[str, tuple[Any, str]]:
    """Each config key's type, and its description followed by each algorithm's default."""
    # For each key, its field in each algorithm that has it.
    fields_by_key: dict[str, dict[str, FieldInfo]] = {}
    for algorithm, config in configs.items():
        for key, field in config.model_fields.items():
            if key not in _KEYS_WITHOUT_FLAGS:
                fields_by_key.setdefault(key, {})[algorithm] = field

    flags = {}
    for key, fields in fields_by_key.items():
        first_field = next(iter(fields.values()))
        descriptions = [field.description for field in fields.values() if field.description]
        description = descriptions[0] if descriptions else ""
        defaults = _defaults_text(fields, in_every_algorithm=len(fields) == len(configs))
        if key == "algo":
            defaults = ""
        flags[key] = (_flag_type(first_field.annotation), description + defaults)
    return flags


def _defaults_text(fields: dict[str, FieldInfo], in_every_algorithm: bool) -> str:
    """The end of a flag's help: the one default that all algorithms share, or else each one's."""
    defaults = {}
    for algorithm, field in fields.items():
        defaults[algorithm] = "required" if field.is_required() else field.default

    first, *others = defaults.values()
    if in_every_algorithm and all(other == first for other in others):
        return "" if first is None else f" Default: {first}."

    parts = []
    for algorithm, default in defaults.items():
        shown = "auto" if default is None else default
        parts.append(f"{algorithm} {shown}")
    return f" Default: {', '.join(parts)}."


def _flag_type(annotation: Any) -> type:
    """The widest of a setting's types that Typer can parse. Any other is taken as text."""
    allowed = _plain_types(annotation)
    for kind in (str, float, int, bool):
        if kind in allowed:
            return kind
    return str


def _plain_types(annotation: Any) -> set[Any]:
    """The types that a setting may have, without None, and with `list` for any container."""
    origin = get_origin(annotation)
    if origin is Literal:
        return set(map(type, get_args(annotation)))
    if origin is Annotated:
        return _plain_types(get_args(annotation)[0])
    if origin in (Union, UnionType):
        kinds = set()
        for member in get_args(annotation):
            kinds |= _plain_types(member)
        return kinds
    if origin is not None:
        return {list}
    if annotation is NoneType:
        return set()
    return {annotation}


def _read_lists(settings: dict[str, Any]) -> dict[str, Any]:
    """Parse the values that are TOML lists or tables, as in `--sizes "[64, 64]"`."""
    parsed = dict(settings)
    for key, value in settings.items():
        looks_like_toml = isinstance(value, str) and value.startswith(("[", "{"))
        if looks_like_toml and key != "name":
            with suppress(tomllib.TOMLDecodeError):
                parsed[key] = tomllib.loads(f"value = {value}")["value"]
    return parsed


def _train(
    puzzles: Puzzles = None,
    up_to: UpTo = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings. Flags win.")] = None,
    out: Annotated[Path | None, Option(help="A new folder. By default one under runs/.")] = None,
    resume: Annotated[Path | None, Option(metavar="DIR", help="Go on with this run.")] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", min=1, max=MAX_RUNS, help="Train N seeds, as a sweep.")
    ] = None,
    json: Json = False,
    *,
    rules: Rules,
    settings: dict[str, Any],
) -> None:
    """Train an agent on a puzzle, by default on every row up to 5-5, and compare it with BFS."""
    settings = _read_lists(settings) | rules | {"puzzles": puzzles or None, "up_to": up_to}
    if resume and (config or out):
        raise PegsError("--resume goes on in the run's own folder, without --config or --out")
    if resume and seeds:
        raise PegsError("to go on with --seeds, run the same command again, with its --out")
    if seeds:
        _train_seeds(config, settings, seeds, out, json)
        return

    with showing_progress(delay=2 if json else 1):
        if resume:
            trained = launch.resume_run(resume, settings, _report_progress)
        else:
            trained = launch.begin(config, settings, out, _report_progress)

    given = overlay(read_config(config) if config else {}, settings)
    if json:
        print_json(outcome_json(trained, given))
    else:
        print_outcome(trained, given)


def _train_seeds(
    config: Path | None, settings: dict[str, Any], seeds: int, out: Path | None, json: bool
) -> None:
    with showing_progress():
        keys, picked = launch.resolve_keys(config, settings)
        plan = seeds_plan(keys, seeds)
        out = user_path(out) if out else fresh_folder(next(iter(plan.values())), seeds)
        runs = run_sweep(plan, out, workers=None, scheduler=None, announce=announce)
    if picked and not json:
        print(f"The method was picked for you: {as_flags(picked)}")
    finish_sweep(runs, out, json)


def _report_progress(progress: Progress, curves: Row) -> None:
    note = f"Training: {progress.steps:,} steps"
    improvable = (curves | progress.unlogged).get("train/improvable_boards")
    if improvable is not None:
        note += f", policy iteration with {counted(int(improvable), 'improvable board')}"
    note = ", ".join([note, *rate_phrases(curves)])
    activity.report(note, progress.spent, headline=True)
