"""Do the runs of a plan that are not yet done, and keep the sweep's record."""

import json
import threading
from collections.abc import Callable
from pathlib import Path

from jumping_pegs.errors import PegsError, counted
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import usable_cores
from jumping_pegs.utils.run_layout import RUN_JSON, SWEEP_JSON
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.folder import Run, locked, require_unused
from pegs_experiments.runs.own_code import VALUES
from pegs_experiments.sweep.backends import Endings, run_locally, run_on_cluster
from pegs_experiments.sweep.record import SweepRun, note_ending, write_entries
from pegs_experiments.training.interrupts import stop_requests


def run_sweep(
    plan: dict[str, Config],
    out: Path,
    workers: int | None,
    scheduler: str | None,
    announce: Callable[[SweepRun, Path], None],
) -> list[SweepRun]:
    """Train a plan's runs. Finished ones are kept, unfinished ones resumed, failed ones retried.

    Args:
        plan: each run's folder name and config.
        out: the sweep's folder.
        workers: how many local processes train at once; by default one for each core.
        scheduler: the address of a Dask scheduler, whose workers then do the training.
        announce: called with a run's entry and its folder when it finishes or fails.

    Returns:
        The entry of every run in the plan.
    """
    if not (out / SWEEP_JSON).exists():
        require_unused(out)

    with stop_requests() as stop, locked(out):
        entries = {name: _first_entry(out, name, config) for name, config in plan.items()}
        write_entries(out, list(entries.values()))

        jobs = {}
        for name, entry in entries.items():
            if entry["status"] != "done":
                jobs[name] = json.dumps(entry["config"])

        endings = _run_jobs(jobs, out, workers, scheduler, stop)
        for ended_count, (name, error) in enumerate(endings, 1):
            note = f"Training: {ended_count:,} of {len(jobs):,} runs have ended"
            activity.report(note, ended_count / len(jobs))
            if error and stop.is_set():
                continue  # An interrupted run has not failed: it stays pending.

            entry = entries[name]
            entry["status"] = "failed" if error else "done"
            entry["error"] = error
            note_ending(out, entry)
            announce(entry, out / name)

        write_entries(out, list(entries.values()))
    return list(entries.values())


def _first_entry(out: Path, name: str, config: Config) -> SweepRun:
    """A run's entry in the record, before this sweep trains anything."""
    return {
        "name": name,
        "status": "done" if _is_finished(out / name, config) else "pending",
        "error": None,
        "config": config.model_dump(mode="json"),
    }


def _run_jobs(
    jobs: dict[str, str],
    out: Path,
    workers: int | None,
    scheduler: str | None,
    stop: threading.Event,
) -> Endings:
    """Hand the jobs to a backend. With no jobs, the scheduler is not contacted."""
    if jobs and scheduler:
        activity.report(f"Training {counted(len(jobs), 'run')} on the cluster", 0)
        return run_on_cluster(jobs, out, scheduler, stop)
    if jobs:
        activity.report(f"Training {counted(len(jobs), 'run')}", 0)
    return run_locally(jobs, out, workers or usable_cores(), stop)


def _is_finished(folder: Path, config: Config) -> bool:
    """Whether the folder holds a finished run. One trained with other settings is refused."""
    if not (folder / RUN_JSON).exists():
        return False
    try:
        run = Run(folder)
        finished = run.progress().finished
    except PegsError:
        return False  # Its job will fail with the same message, and that is recorded.

    wanted = config.model_dump(mode="json")
    saved = run.config.model_dump(mode="json")
    for key, found in wanted.pop("code_hashes").items():
        if saved["code_hashes"].get(key, found) != found:
            setting = key.removesuffix(VALUES)
            raise PegsError(
                f"{folder} was trained with other code as its {setting}; choose another --out"
            )
    for key, value in wanted.items():
        if value != saved.get(key) and key not in config.resumable:
            raise PegsError(f"{folder} was trained with another {key}; choose another --out")
    return finished
