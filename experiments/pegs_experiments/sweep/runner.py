"""Do the runs of a plan that are not yet done, and keep the sweep's record."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jumping_pegs._support.files import MIB, read_text
from jumping_pegs.errors import PegsError
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.folder import Run, locked, require_unused
from pegs_experiments.runs.layout import RECORD, SWEEP_RECORD
from pegs_experiments.runs.migrations import FORMAT
from pegs_experiments.runs.storage import write_json
from pegs_experiments.sweep.backends import run_locally, run_on_cluster
from pegs_experiments.training.interrupts import stop_requests

Entry = dict[str, Any]
"""One run: its folder's `name`, `status` (done, failed or pending), `error` and `config`."""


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
        record = {"format": FORMAT, "runs": list(entries.values())}
        write_json(out / SWEEP_RECORD, record)
        jobs = {n: json.dumps(e["config"]) for n, e in entries.items() if e["status"] != "done"}
        if scheduler and jobs:
            endings = run_on_cluster(jobs, out, scheduler, stop)
        else:
            endings = run_locally(jobs, out, workers or os.cpu_count() or 1, stop)
        for name, error in endings:
            if error and stop.is_set():
                continue
            entries[name].update(status="failed" if error else "done", error=error)
            write_json(out / SWEEP_RECORD, record)
            announce(entries[name])
    return list(entries.values())


def read_entries(folder: Path) -> list[Entry]:
    path = folder / SWEEP_RECORD
    try:
        runs = json.loads(read_text(path, 1024 * MIB))["runs"]
        return [{key: run[key] for key in ("name", "status", "error", "config")} for run in runs]
    except (ValueError, KeyError, TypeError) as error:
        raise PegsError(f"{path} is damaged: {error}") from None


def _finished(folder: Path, config: Config) -> bool:
    if not (folder / RECORD).exists():
        return False
    try:
        run = Run(folder)
        finished = run.progress().finished
    except PegsError:
        return False  # Its job will fail with the same message, and that is recorded.
    wanted, saved = config.model_dump(mode="json"), run.config.model_dump(mode="json")
    if changed := [key for key in wanted if wanted[key] != saved.get(key)]:
        raise PegsError(f"{folder} was trained with another {changed[0]}; choose another --out")
    return finished
