"""`pegs train`. Its flags are made from the config classes, so the two cannot drift apart."""

import os
import shlex
import sys
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typer import Option

from jumping_pegs.errors import PegsError
from jumping_pegs.utils import activity
from pegs_agents.algorithms import BUILT_IN, find_algorithm
from pegs_experiments.cli.evaluate import print_results
from pegs_experiments.cli.options import Command, Json, Puzzles, Rules, UpTo, with_flags, with_rules
from pegs_experiments.cli.output import print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.evaluation.harness import evaluate
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.scorecard import Scorecard
from pegs_experiments.runs.config import Config, config_class, read_config
from pegs_experiments.runs.folder import Progress, Run
from pegs_experiments.runs.layout import SCORES
from pegs_experiments.runs.metrics import Row
from pegs_experiments.training import launch

_ENDINGS = {
    "optimal": "Optimal on every training puzzle",
    "steps": "Reached the step budget",
    "minutes": "Reached the time budget",
    "interrupted": "Interrupted and saved",
}


def for_arguments(arguments: Sequence[str]) -> Command:
    """The command, with the flags of the algorithm that these arguments name as well."""
    algorithms = list(BUILT_IN.values())
    algo, config = (_value_of(flag, arguments) for flag in ("--algo", "--config"))
    if algo is None and config is not None:
        algo = read_config(Path(config)).get("algo")
    if algo is not None and (named := find_algorithm(algo)) not in algorithms:
        algorithms.insert(0, named)
    flags = _setting_flags({each.name: config_class(each) for each in algorithms})
    return with_flags(
        "settings", flags, lambda k: "Run" if k in Config.model_fields else "Learner"
    )(with_rules(_train))


def _value_of(flag: str, arguments: Sequence[str]) -> str | None:
    values = [value for word, value in pairwise(arguments) if word == flag]
    values += [word.partition("=")[2] for word in arguments if word.startswith(f"{flag}=")]
    return values[-1] if values else None


def _setting_flags(configs: dict[str, type[Config]]) -> dict[str, tuple[Any, str]]:
    """Each config key's type, and its description followed by each algorithm's default."""
    flags = {}
    for key in dict.fromkeys(key for kind in configs.values() for key in kind.model_fields):
        if key in ("puzzles", "trained_before"):
            continue
        fields = {a: k.model_fields[key] for a, k in configs.items() if key in k.model_fields}
        defaults = {a: "required" if f.is_required() else f.default for a, f in fields.items()}
        first, *others = defaults.values()
        if len(fields) == len(configs) and all(other == first for other in others):
            shown = "" if first is None else f" Default: {first}."
        else:
            each = (f"{a} {'auto' if value is None else value}" for a, value in defaults.items())
            shown = f" Default: {', '.join(each)}."
        text = next((field.description for field in fields.values() if field.description), "")
        kinds = _plain_types(next(iter(fields.values())).annotation)
        flags[key] = (next((k for k in (str, float, int, bool) if k in kinds), str), text + shown)
    return flags


def _plain_types(annotation: Any) -> set[Any]:
    """The types that a setting may have, without None, and with `list` for any container."""
    origin = get_origin(annotation)
    if origin is Literal:
        return set(map(type, get_args(annotation)))
    if origin is Annotated:
        return _plain_types(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return {kind for each in get_args(annotation) for kind in _plain_types(each)}
    return {list if origin else annotation} - {type(None)}


def _read_lists(settings: dict[str, Any]) -> dict[str, Any]:
    """A flag gives a list or a table as a config file would: `--sizes "[64, 64]"`."""
    read = {}
    for key, value in settings.items():
        if key != "name" and isinstance(value, str) and value.startswith(("[", "{")):
            with suppress(tomllib.TOMLDecodeError):
                read[key] = tomllib.loads(f"value = {value}")["value"]
    return settings | read


def _train(
    puzzles: Puzzles = None,
    up_to: UpTo = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings. Flags win.")] = None,
    out: Annotated[Path | None, Option(help="A new folder. By default one under runs/.")] = None,
    resume: Annotated[Path | None, Option(metavar="DIR", help="Go on with this run.")] = None,
    json: Json = False,
    *,
    rules: Rules,
    settings: dict[str, Any],
) -> None:
    """Train an agent, by default masked PPO on every board up to 5-5, and compare it with BFS."""
    settings = _read_lists(settings) | rules | {"puzzles": puzzles or None, "up_to": up_to}
    if resume and (config or out):
        raise PegsError("--resume goes on in the run's own folder, without --config or --out")
    with showing_progress(delay=2 if json else 1):

        def watcher(progress: Progress, curves: Row) -> None:
            rates = {name: curves.get(f"eval/{name}_rate") for name in ("solve", "optimal")}
            known = "".join(f", {k} rate {v:.0%}" for k, v in rates.items() if v is not None)
            activity.report(
                f"Training: {progress.steps:,} steps{known}", progress.spent, headline=True
            )

        if resume:
            trained = launch.go_on(resume, settings, watcher)
        else:
            trained = launch.start(launch.gather_config(config, settings), out, watcher)
    if json:
        print_json(vars(trained) | {"run": str(trained.run)})
        return
    run, folder = Run(trained.run), shlex.quote(str(trained.run))
    named = folder if run.playable else f"{folder} --algo {shlex.quote(run.config.algo)}"
    print(f"{_ENDINGS[trained.stopped]} after {trained.steps:,} steps and {trained.seconds:.1f} s.")
    if trained.stopped == "interrupted":
        print(f"Go on with:\n  {_program('pegs')} train --resume {named}")
        return
    print(f"Saved in {folder}\n", flush=True)
    with showing_progress():
        if run.config.algo in BUILT_IN:
            results: Iterable[Result] = evaluate(run.agent(device=run.config.device))
        else:
            results = Scorecard.load(run.folder / SCORES).results.values()
    print_results([replace(result, scrambled=None) for result in results])
    print(f"\nNext:\n  {_program('tensorboard')} --logdir {folder}")
    for command in (
        f"evaluate {named} --starts 1000",
        f"watch {named}",
        f"report {folder} --out report.html",
    ):
        print(f"  {_program('pegs')} {command}")


def _program(name: str) -> str:
    """How to call one of this environment's programs, even if it has not been activated."""
    scripts = Path(sys.executable).parent
    if str(scripts) in os.get_exec_path() or not (scripts / name).exists():
        return name
    path = scripts / name
    return shlex.quote(str(path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path))
