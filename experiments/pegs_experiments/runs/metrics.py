"""A run's curves as CSV: a row for each scoring, and a column for each TensorBoard tag."""

import csv
import io
import os
from pathlib import Path

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import MIB, read_text
from pegs_experiments.runs.storage import write_bytes

COLUMNS = (
    "step",
    "seconds",
    "eval/solve_rate",
    "eval/optimal_rate",
    "eval/learned_moves",
    "eval/optimal_moves",
    "eval/excess_moves",
    "starts/solved_rate",
    "starts/optimal_rate",
    "starts/mean_excess",
    "starts/optimal_actions",
    "train/loss",
    "train/value_loss",
    "train/policy_loss",
    "train/entropy",
    "train/exploration",
    "train/learning_rate",
    "time/steps_per_second",
)
"""Every file has these. Other metrics add columns after them."""

Row = dict[str, float]


def read_metrics(path: Path) -> list[Row]:
    """The rows without their empty cells. A last line cut short by a crash is left out."""
    lines = read_text(path, 1024 * MIB).split("\n")[:-1]
    try:
        rows = [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(lines)]
    except (ValueError, TypeError, csv.Error) as error:
        raise PegsError(f"{path} is damaged: {error}") from None
    if not all("step" in row and "seconds" in row for row in rows):
        raise PegsError(f"{path} is damaged: a row has no step or no seconds")
    merged: dict[float, Row] = {}
    for row in rows:  # A tracker may be told about one step in several calls.
        merged.setdefault(row["step"], {}).update(row)
    return list(merged.values())


class MetricsFile:
    """Appends rows, after dropping those from `first_step` on, which no checkpoint covers."""

    def __init__(self, path: Path, first_step: int) -> None:
        self._path = path
        earlier = read_metrics(path) if first_step and path.exists() else []
        self._rewrite([row for row in earlier if row["step"] < first_step])

    def append(self, row: Row) -> None:
        if not row.keys() <= self._columns.keys():
            self._rewrite([*read_metrics(self._path), row])
            return
        with self._path.open("ab") as stream:
            stream.write(self._lines([row]))
        self.last_step = int(row["step"])

    def sync(self) -> None:
        with self._path.open("ab") as stream:
            os.fsync(stream.fileno())

    def _rewrite(self, rows: list[Row]) -> None:
        self._columns = dict.fromkeys([*COLUMNS, *(tag for row in rows for tag in row)])
        self.last_step = int(rows[-1]["step"]) if rows else -1
        write_bytes(self._path, self._lines(rows, header=True))

    def _lines(self, rows: list[Row], header: bool = False) -> bytes:
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns, lineterminator="\n")
        if header:
            writer.writeheader()
        writer.writerows(
            {key: f"{value:.6g}" for key, value in row.items()} | {"step": int(row["step"])}
            for row in rows
        )
        return text.getvalue().encode()
