"""`pegs train`. Its flags are made from the config classes, so the two cannot drift apart."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typer import Context, Option

from jumping_pegs.errors import PegsError, counted
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import user_path
from pegs_agents.algorithms import BUILT_IN, find_algorithm
from pegs_experiments.cli.options import Command, Json, Puzzles, Rules, UpTo, with_flags, with_rules
from pegs_experiments.cli.output import print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.cli.sweep import announce, finish_sweep, rate_phrases
from pegs_experiments.cli.train_help import heading_of, print_help
from pegs_experiments.cli.trained import outcome_json, print_outcome
from pegs_experiments.runs.config import (
    RETIRED_KEYS,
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
    """The command, with a flag for each setting of the built-in algorithms and of the named one.

    A flag that does not apply is then refused with a reason, and not as "no such option".
    """
    algorithms = list(BUILT_IN.values())
    name = _named_algorithm(arguments)
    if name is not None:
        algorithms.insert(0, find_algorithm(name))

    flags: dict[str, tuple[Any, str | None]] = {}
    for algorithm in algorithms:
        for key, field in config_class(algorithm).model_fields.items():
            if key not in _KEYS_WITHOUT_FLAGS:
                flags.setdefault(key, (_flag_type(field.annotation), field.description or ""))
    for key in (*RETIRED_KEYS, "total_timesteps", "policy_kwargs"):
        flags.setdefault(key, (str, None))

    with_settings = with_flags("settings", flags, heading_of)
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
    _context: Context,
    puzzles: Puzzles = None,
    up_to: UpTo = None,
    config: Annotated[
        Path | None, Option(help="A TOML file of settings, which flags override.")
    ] = None,
    out: Annotated[Path | None, Option(help="A new folder. By default one under runs/.")] = None,
    resume: Annotated[
        Path | None, Option(metavar="DIR", help="Continue this run from its checkpoint.")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", min=1, max=MAX_RUNS, help="Train N seeds in parallel.")
    ] = None,
    json: Json = False,
    help: Annotated[bool, Option("--help", "-h", help="Show this message and exit.")] = False,
    *,
    rules: Rules,
    settings: dict[str, Any],
) -> None:
    """Train an agent on a puzzle, by default on every row up to 5-5, and compare it with BFS."""
    settings = _read_lists(settings) | rules | {"puzzles": puzzles or None, "up_to": up_to}
    given = overlay(read_config(config) if config else {}, settings)
    if help:
        print_help(_context, config, settings, resume, given)
        return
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
        print(f"The learner was picked for you: {as_flags(picked)}")
    finish_sweep(runs, out, json)


def _report_progress(progress: Progress, curves: Row) -> None:
    note = f"Training: {progress.steps:,} steps"
    improvable = (curves | progress.unlogged).get("train/improvable_boards")
    if improvable is not None:
        note += f", policy iteration with {counted(int(improvable), 'improvable board')}"
    note = ", ".join([note, *rate_phrases(curves)])
    activity.report(note, progress.spent, headline=True)
