"""Do the runs of a plan that are not yet done, and keep the sweep's record."""

import json
from collections.abc import Callable
from pathlib import Path

from jumping_pegs.errors import PegsError
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import usable_cores
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.folder import Run, locked, require_unused
from pegs_experiments.runs.layout import RECORD, SWEEP_RECORD
from pegs_experiments.sweep.backends import run_locally, run_on_cluster
from pegs_experiments.sweep.record import Entry, note_ending, write_entries
from pegs_experiments.training.interrupts import stop_requests


def run_sweep(
    plan: dict[str, Config],
    out: Path,
    workers: int | None,
    scheduler: str | None,
    announce: Callable[[Entry], None],
) -> list[Entry]:
    """Finished runs are kept, unfinished ones resumed and failed ones tried again."""
    if not (out / SWEEP_RECORD).exists():
        require_unused(out)
    with stop_requests() as stop, locked(out):
        entries = {
            name: {
                "name": name,
                "status": "done" if _finished(out / name, config) else "pending",
                "error": None,
                "config": config.model_dump(mode="json"),
            }
            for name, config in plan.items()
        }
        write_entries(out, list(entries.values()))
        jobs = {n: json.dumps(e["config"]) for n, e in entries.items() if e["status"] != "done"}
        if jobs:
            activity.report(f"Training {len(jobs):,} runs" + " on the cluster" * bool(scheduler), 0)
        if scheduler and jobs:
            endings = run_on_cluster(jobs, out, scheduler, stop)
        else:
            endings = run_locally(jobs, out, workers or usable_cores(), stop)
        for number, (name, error) in enumerate(endings, 1):
            activity.report(
                f"Training: {number:,} of {len(jobs):,} runs have ended", number / len(jobs)
            )
            if error and stop.is_set():
                continue
            entries[name].update(status="failed" if error else "done", error=error)
            note_ending(out, entries[name])
            announce(entries[name])
        write_entries(out, list(entries.values()))
    return list(entries.values())


def _finished(folder: Path, config: Config) -> bool:
    if not (folder / RECORD).exists():
        return False
    try:
        run = Run(folder)
        finished = run.progress().finished
    except PegsError:
        return False  # Its job will fail with the same message, and that is recorded.
    wanted, saved = config.model_dump(mode="json"), run.config.model_dump(mode="json")
    if changed := [
        key for key in wanted if wanted[key] != saved.get(key) and key not in config.resumable
    ]:
        raise PegsError(f"{folder} was trained with another {changed[0]}; choose another --out")
    return finished
