"""A run's curves as CSV: a row for each evaluation, and a column for each TensorBoard tag."""

import csv
import io
import os
from collections.abc import Callable
from pathlib import Path

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import MIB, read_bytes
from jumping_pegs.utils.writing import write_bytes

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
Callback = Callable[[Row], object]
"""Is given each row of a run as it is logged. It may return False to stop the run."""

_MAX_FILE_BYTES = 1024 * MIB


def read_metrics(path: Path) -> list[Row]:
    """One row for each step, without its empty cells. A line cut short by a crash is left out."""
    text = read_bytes(path, _MAX_FILE_BYTES).decode("utf-8-sig", errors="replace")
    whole_lines = text.split("\n")[:-1]
    try:
        rows = [_parse_row(cells) for cells in csv.DictReader(whole_lines)]
    except (ValueError, TypeError, csv.Error) as error:
        raise PegsError(f"{path} is damaged: {error}") from None
    if not all("step" in row and "seconds" in row for row in rows):
        raise PegsError(f"{path} is damaged: a row has no step or no seconds")

    by_step: dict[float, Row] = {}
    for row in rows:  # A tracker may be told about one step in several calls.
        by_step.setdefault(row["step"], {}).update(row)
    return list(by_step.values())


class MetricsFile:
    """Appends rows, after dropping those from `first_step` on, which no checkpoint covers.

    `last_step` is the step of the last row, or -1 if there is none.
    """

    def __init__(self, path: Path, first_step: int) -> None:
        self._path = path
        kept = []
        if first_step and path.exists():
            kept = [row for row in read_metrics(path) if row["step"] < first_step]
        self._rewrite(kept)
        self.last_kept: Row = kept[-1] if kept else {}

    def append(self, row: Row) -> None:
        new_tags = [tag for tag in row if tag not in self._columns]
        if new_tags:
            self._add_columns(new_tags)

        with self._path.open("ab") as stream:
            stream.write(self._as_csv([row]))
        self.last_step = int(row["step"])

    def sync(self) -> None:
        """Put the rows on disk."""
        with self._path.open("ab") as stream:
            os.fsync(stream.fileno())

    def _add_columns(self, tags: list[str]) -> None:
        """Give each earlier row an empty cell for each, without parsing it."""
        self._columns |= dict.fromkeys(tags)
        _, _, rows = self._path.read_bytes().partition(b"\n")
        wider_rows = rows.replace(b"\n", b"," * len(tags) + b"\n")
        write_bytes(self._path, self._as_csv([], header=True) + wider_rows)

    def _rewrite(self, rows: list[Row]) -> None:
        tags = list(COLUMNS)
        for row in rows:
            tags.extend(row)
        self._columns = dict.fromkeys(tags)
        self.last_step = int(rows[-1]["step"]) if rows else -1
        write_bytes(self._path, self._as_csv(rows, header=True))

    def _as_csv(self, rows: list[Row], header: bool = False) -> bytes:
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns, lineterminator="\n")
        if header:
            writer.writeheader()
        for row in rows:
            writer.writerow(_format_row(row))
        return text.getvalue().encode()


def _parse_row(cells: dict[str, str]) -> Row:
    return {tag: float(cell) for tag, cell in cells.items() if cell}


def _format_row(row: Row) -> dict[str, str]:
    """The step in full, and enough digits that one board in millions still shows in a rate."""
    cells = {tag: f"{value:.8g}" for tag, value in row.items()}
    cells["step"] = str(int(row["step"]))
    return cells
