"""`pegs sweep`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import printable, user_path
from pegs_experiments.benchmarking.exploration import plan_track
from pegs_experiments.benchmarking.track import load_track
from pegs_experiments.cli.options import Json, Quick, Validation
from pegs_experiments.cli.output import print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.formatting import command_line
from pegs_experiments.runs.config import read_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.sweep.plan import read_plan
from pegs_experiments.sweep.runner import SweepRun, run_sweep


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
    """Train a grid of runs. Run it again to do what is missing. Exits with 1 if any is."""
    if workers and scheduler:
        raise PegsError("--workers counts local processes; a scheduler brings its own workers")
    if track is None and (validation or quick):
        raise PegsError("--validation and --quick need --track")

    out = user_path(out)
    with showing_progress():
        if track is None:
            plan = read_plan(config, out)
        else:
            plan = plan_track(read_config(config), load_track(track, validation, quick))
        entries = run_sweep(plan, out, workers, scheduler, _announce)
    counts = Counter(entry["status"] for entry in entries)
    unfinished = counts["done"] < len(entries)

    if json:
        runs = [{"run": str(out / entry["name"]), **entry} for entry in entries]
        print_json({"runs": runs})
    else:
        print(", ".join(f"{count} {status}" for status, count in counts.items()))
        if unfinished:
            print("Run the same command again to do the rest.")
        command = ["pegs", "report", str(out), "--out", "report.html"]
        if track:
            command = ["pegs", "benchmark", str(out), "--track", track]
            if validation:
                command.append("--validation")
            if quick:
                command.append("--quick")
            if not unfinished:
                for key, name in Run(out / entries[0]["name"]).code_to_name().items():
                    command += [f"--{key}", name]
        print(f"Next:\n  {command_line(*command)}")

    if unfinished:
        raise Exit(1)


def _announce(entry: SweepRun) -> None:
    why = f": {entry['error']}" if entry["error"] else ""
    print(printable(f"{entry['name']} {entry['status']}{why}"), file=sys.stderr, flush=True)
