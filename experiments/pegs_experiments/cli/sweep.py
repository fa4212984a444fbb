"""`pegs sweep`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import printable, user_path
from jumping_pegs.utils.run_layout import METRICS
from pegs_experiments.cli.options import Json, Quick, Validation
from pegs_experiments.cli.output import print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.formatting import command_line, percent, text_table
from pegs_experiments.runs.config import read_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import Row, read_metrics
from pegs_experiments.runs.slips import without_slips
from pegs_experiments.sweep.plan import read_plan
from pegs_experiments.sweep.runner import SweepRun, run_sweep

_RATE_TAGS = {
    "solve": ("training_starts/solved_rate", "starts/solved_rate", "eval/solve_rate"),
    "optimal": ("training_starts/optimal_rate", "starts/optimal_rate", "eval/optimal_rate"),
}
"""Each rate comes from the first of its tags that the run logs."""


def sweep(
    config: Annotated[Path, Argument(metavar="CONFIG", help="A TOML file with a grid.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the runs.")],
    workers: Annotated[
        int | None, Option(min=1, max=1024, help="Local processes. By default one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")
    ] = None,
    track: Annotated[
        str | None, Option(help="Train CONFIG's one method on this exploration track.")
    ] = None,
    validation: Validation = False,
    quick: Quick = False,
    json: Json = False,
) -> None:
    """Train a grid of runs. Repeat it to finish them. Exits with 1 if any is unfinished.

    Each run has its own process and folder. A failed run does not stop the others, and a killed one
    restarts from its checkpoint, for three tries in all. A sweep may have 10,000 runs, and all are
    checked before any starts.

    A sweep that has begun refuses changed settings and changed code. If the value learner's
    defaults have changed since it began, it keeps the old ones, also for runs that you add.
    """
    if workers and scheduler:
        raise PegsError("--workers counts local processes; a scheduler brings its own workers")
    if track is None and (validation or quick):
        raise PegsError("--validation and --quick need --track")

    from pegs_experiments.benchmarking.exploration import plan_track  # `pegs train` needs neither.
    from pegs_experiments.benchmarking.track import load_track

    out = user_path(out)
    with showing_progress():
        if track is None:
            plan = read_plan(config, out)
        else:
            plan = plan_track(read_config(config), load_track(track, validation, quick))
        runs = run_sweep(plan, out, workers, scheduler, announce)

    next_command = None
    if track:
        next_command = ["pegs", "benchmark", str(out), "--track", track]
        if validation:
            next_command.append("--validation")
        if quick:
            next_command.append("--quick")
        if runs[0]["status"] == "done":
            for key, name in Run(out / runs[0]["name"]).code_to_name().items():
                next_command += [f"--{key}", name]
    finish_sweep(runs, out, json, next_command)


def announce(run: SweepRun, folder: Path) -> None:
    """Print a line for a run that has ended: its error, or the score of its last evaluation."""
    if run["error"]:
        detail = run["error"]
    else:
        scores = read_metrics(folder / METRICS)[-1]
        detail = (
            f"{', '.join(rate_phrases(without_slips(scores)))} after {int(scores['step']):,} steps"
        )
    print(printable(f"{run['name']} {run['status']}: {detail}"), file=sys.stderr, flush=True)


def rate_phrases(curves: Row) -> list[str]:
    """Such as `solve rate 100%`."""
    return [f"{name} rate {percent(rate)}" for name, rate in _rates(curves).items()]


def _rates(curves: Row) -> dict[str, float]:
    """From the starts that a run trains from, if it logs those."""
    rates = {}
    for name, tags in _RATE_TAGS.items():
        logged = [curves[tag] for tag in tags if tag in curves]
        if logged:
            rates[name] = logged[0]
    return rates


def _closing_rows(out: Path) -> list[dict[str, Any]]:
    """For each method: the states of its seeds, and the last scores of those that finished."""
    from pegs_experiments.tables.runs import read_methods, runs_table  # Loads pandas.

    methods, _ = read_methods([out])
    runs = runs_table(methods)
    rows = []
    for method, of_method in runs.groupby("method", sort=False):
        states = Counter(of_method["state"])
        finished = of_method[of_method["finished"]]
        means: Any = finished.select_dtypes("number").mean().dropna().to_dict()
        rates = {
            f"{name} rate": percent(rate) for name, rate in _rates(without_slips(means)).items()
        }
        seeds = ", ".join(f"{count} {state}" for state, count in states.items())
        steps = round(means["step"]) if "step" in means else None
        rows.append({"method": method, "seeds": seeds, "mean steps trained": steps} | rates)
    return rows


def finish_sweep(
    runs: list[SweepRun], out: Path, json: bool, next_command: list[str] | None = None
) -> None:
    """Print how the runs ended, and exit with 1 unless all are done."""
    counts = Counter(run["status"] for run in runs)
    unfinished = counts["done"] < len(runs)
    if json:
        print_json({"runs": [{"run": str(out / run["name"]), **run} for run in runs]})
    else:
        print(text_table(_closing_rows(out)), end="\n\n")
        print(", ".join(f"{count} {status}" for status, count in counts.items()))
        if unfinished:
            print(f"Run the same command again to do the rest, with --out {command_line(out)}")
        report = ["pegs", "report", str(out), "--out", "report.html"]
        print(f"Next:\n  {command_line('tensorboard', '--logdir', out)}")
        print(f"  {command_line(*(next_command or report))}")
    if unfinished:
        raise Exit(1)
