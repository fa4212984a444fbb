"""The names of the files in a run and in a sweep."""

from pathlib import Path

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path

RUN_JSON = "run.json"
BEST = "best.npz"
LAST = "last.npz"
LOCK = ".lock"
METRICS = "metrics.csv"
EVENTS = "tensorboard"
SCORES = "scores.json"
RUN_FILES = (RUN_JSON, BEST, LAST, LOCK, METRICS, EVENTS, SCORES)

SWEEP_JSON = "sweep.json"
SWEEP_JOURNAL = "sweep-journal.jsonl"
_SWEEP_FILES = (SWEEP_JSON, SWEEP_JOURNAL, LOCK)


def require_not_a_run_file(path: Path) -> None:
    """Refuse to write over a file of a run or a sweep, even through a link or in another case."""
    real = user_path(path).resolve()
    for entry in (real, real.parent):  # The parent may be a run's TensorBoard folder.
        name = entry.name.lower()
        folder = entry.parent
        if _is_run_file(folder, name) or _is_sweep_file(folder, name):
            raise PegsError(f"{path} belongs to the run or sweep in {folder}; choose another name")


def is_run(folder: Path) -> bool:
    return (folder / RUN_JSON).exists() or (folder / LAST).exists()


def _is_run_file(folder: Path, name: str) -> bool:
    return name in RUN_FILES and is_run(folder)


def _is_sweep_file(folder: Path, name: str) -> bool:
    return name in _SWEEP_FILES and (folder / SWEEP_JSON).exists()
