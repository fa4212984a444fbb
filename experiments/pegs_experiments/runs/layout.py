"""The names of the files in a run and in a sweep."""

from pathlib import Path

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path

RECORD, BEST, LAST, LOCK = "run.json", "best.npz", "last.npz", ".lock"
METRICS, EVENTS, SCORES = "metrics.csv", "tensorboard", "scores.json"
SWEEP_RECORD, SWEEP_JOURNAL = "sweep.json", "sweep-journal.jsonl"
RUN_FILES = (RECORD, BEST, LAST, LOCK, METRICS, EVENTS, SCORES)


def require_not_a_runs(path: Path) -> None:
    """Refuse to write where a run or a sweep keeps one of its own files, by any route."""
    real = user_path(path).resolve()
    for own in (real, real.parent):
        name, folder = own.name.lower(), own.parent
        in_run = name in RUN_FILES and any((folder / mark).exists() for mark in (RECORD, LAST))
        if in_run or (
            name in (SWEEP_RECORD, SWEEP_JOURNAL, LOCK) and (folder / SWEEP_RECORD).exists()
        ):
            raise PegsError(f"{path} belongs to the run or sweep in {folder}; choose another name")
