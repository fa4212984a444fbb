"""`pegs train`. Its flags are made from the config classes, so the two cannot drift apart."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option

from jumping_pegs.errors import PegsError
from pegs_experiments.cli.evaluate import print_results
from pegs_experiments.cli.options import Json, Puzzles, Rules, UpTo, with_flags, with_rules
from pegs_experiments.cli.output import print_json, progress_bar
from pegs_experiments.evaluation.harness import evaluate
from pegs_experiments.runs.config import CONFIGS, Config
from pegs_experiments.runs.folder import Progress, Run
from pegs_experiments.runs.metrics import Row
from pegs_experiments.training import launch

_ENDINGS = {
    "optimal": "Optimal on every training puzzle",
    "steps": "Reached the step budget",
    "minutes": "Reached the time budget",
    "interrupted": "Interrupted and saved",
}


def _setting_flags() -> dict[str, tuple[type, str]]:
    """Each config key's type, and its description followed by each learner's default."""
    flags: dict[str, tuple[type, str]] = {}
    for key in dict.fromkeys(key for kind in CONFIGS.values() for key in kind.model_fields):
        if key == "puzzles":
            continue
        fields = {
            a: kind.model_fields[key] for a, kind in CONFIGS.items() if key in kind.model_fields
        }
        field, defaults = next(iter(fields.values())), [f.default for f in fields.values()]
        if len(fields) == len(CONFIGS) and len(set(defaults)) == 1:
            shown = "" if defaults[0] is None else f" Default: {defaults[0]}."
        else:
            each = (f"{a} {'auto' if f.default is None else f.default}" for a, f in fields.items())
            shown = f" Default: {', '.join(each)}."
        options = (field.annotation, *get_args(field.annotation))
        kind = next((kind for kind in (bool, int, float) if kind in options), str)
        flags[key] = (kind, f"{field.description}{shown}")
    return flags


@with_flags(
    "settings", _setting_flags(), lambda k: "Run" if k in Config.model_fields else "Learner"
)
@with_rules
def train(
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
    settings |= rules | {"puzzles": puzzles or None, "up_to": up_to}
    if resume and (config or out):
        raise PegsError("--resume goes on in the run's own folder, without --config or --out")
    with progress_bar("Training", delay=5 if json else 0) as show:

        def watcher(progress: Progress, curves: Row) -> None:
            rates = {name: curves.get(f"eval/{name}_rate") for name in ("solve", "optimal")}
            known = "".join(f", {k} rate {v:.0%}" for k, v in rates.items() if v is not None)
            show(progress.schedule, f"{progress.steps:,} steps{known}")

        if resume:
            trained = launch.go_on(resume, settings, watcher)
        else:
            trained = launch.start(launch.gather_config(config, settings), out, watcher)
    if json:
        print_json(vars(trained) | {"run": str(trained.run)})
        return
    folder = shlex.quote(str(trained.run))
    print(f"{_ENDINGS[trained.stopped]} after {trained.steps:,} steps and {trained.seconds:.1f} s.")
    if trained.stopped == "interrupted":
        print(f"Go on with:\n  {_program('pegs')} train --resume {folder}")
        return
    print(f"Saved in {folder}\n", flush=True)
    print_results(evaluate(Run(trained.run).agent()))
    print(f"\nNext:\n  {_program('tensorboard')} --logdir {folder}")
    for command in ("evaluate {} --starts 1000", "watch {}", "report {} --out report.html"):
        print(f"  {_program('pegs')} {command.format(folder)}")


def _program(name: str) -> str:
    """How to call one of this environment's programs, even if it has not been activated."""
    scripts = Path(sys.executable).parent
    if str(scripts) in os.get_exec_path() or not (scripts / name).exists():
        return name
    path = scripts / name
    return shlex.quote(str(path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path))
