"""`pegs sweep`."""

import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import printable, user_path
from pegs_experiments.cli.options import Json
from pegs_experiments.cli.output import print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.sweep.plan import read_plan
from pegs_experiments.sweep.runner import Entry, run_sweep


def sweep(
    config: Annotated[Path, Argument(metavar="CONFIG", help="A TOML file with a grid.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the runs.")],
    workers: Annotated[
        int | None, Option(min=1, max=1024, help="Local processes. By default one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")
    ] = None,
    json: Json = False,
) -> None:
    """Train a grid of runs. Run it again to do what is missing. Exits with 1 if any is."""
    if workers and scheduler:
        raise PegsError("--workers counts local processes; a scheduler brings its own workers")

    out = user_path(out)
    with showing_progress():
        plan = read_plan(config, out)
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
        print(f"Next:\n  pegs report {shlex.quote(str(out))} --out report.html")

    if unfinished:
        raise Exit(1)


def _announce(entry: Entry) -> None:
    why = f": {entry['error']}" if entry["error"] else ""
    print(printable(f"{entry['name']} {entry['status']}{why}"), file=sys.stderr, flush=True)
