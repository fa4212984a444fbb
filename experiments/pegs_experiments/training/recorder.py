"""Write a run's curves, for our training loop and for anybody else's."""

import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from jumping_pegs.drawing import solution_sheet
from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils.run_layout import EVENTS, METRICS
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.events import EventFile
from pegs_experiments.runs.folder import Progress, Run
from pegs_experiments.runs.metrics import COLUMNS, MetricsFile, Row
from pegs_experiments.training.curves import CurvePoint

_MAX_PICTURE_MOVES = 150
_MAX_PICTURE_CELLS = 8000
"""Over all the boards in one picture."""
_PICTURE_CELL_PIXELS = 16
_SECONDS_BETWEEN_PICTURES = 2.0
_MIN_ELAPSED_SECONDS = 1e-9
"""Keeps the speed finite if the clock has not moved between two rows."""
_MAX_ERROR_LENGTH = 500


class Recorder:
    """Appends to a locked run's CSV and TensorBoard files, from `first_step` on.

    It reads the step and the time from `progress`, which its owner keeps up to date.
    """

    def __init__(self, run: Run, progress: Progress, first_step: int, config: Config) -> None:
        self._progress = progress
        self._example = config.largest_puzzle
        self._metrics = MetricsFile(run.folder / METRICS, first_step)
        self._events = EventFile(run.folder / EVENTS, first_step, progress.event_files)
        self._events.settings(_settings_to_show(config), first_step)

        self._previous_steps = progress.steps
        self._previous_seconds = progress.seconds
        self._latest_moves: list[Move] | None = None
        self._drawn_moves: list[Move] | None = None
        self._drawn_at = float("-inf")

    @property
    def last_step(self) -> int:
        """The step of the last row, or -1 if there is none."""
        return self._metrics.last_step

    @property
    def last_earlier_row(self) -> Row:
        """The last row from before `first_step`, which is empty if there is none."""
        return self._metrics.last_kept

    def log(self, scalars: Row, score: CurvePoint | None) -> Row:
        """Write one row at the present progress, and return it."""
        progress = self._progress
        row = {"step": progress.steps, "seconds": progress.seconds}
        if score:
            row |= score.curves
        row |= scalars

        if progress.steps != self.last_step:
            new_steps = progress.steps - self._previous_steps
            elapsed = max(progress.seconds - self._previous_seconds, _MIN_ELAPSED_SECONDS)
            row["time/steps_per_second"] = new_steps / elapsed
            self._previous_steps = progress.steps
            self._previous_seconds = progress.seconds

        self._metrics.append(row)
        self._events.scalars(row)

        if score:
            self._keep_episode(score)
            if progress.seconds - self._drawn_at >= _SECONDS_BETWEEN_PICTURES:
                self.draw()
        return row

    def draw(self) -> None:
        """Add a picture of the latest episode, unless it is there already."""
        moves = self._latest_moves
        if moves is None or moves == self._drawn_moves:
            return

        self._drawn_moves = moves
        self._drawn_at = self._progress.seconds
        picture = solution_sheet(self._example, moves, cell=_PICTURE_CELL_PIXELS)
        self._events.picture("solution", picture, self._progress.steps)

    def sync(self) -> None:
        """Put the curves on disk, and note in the progress how far they reach."""
        self._metrics.sync()
        self._progress.event_files = self._events.sync()

    def _keep_episode(self, score: CurvePoint) -> None:
        """Keep as much of this evaluation's episode as fits in a picture."""
        self._example = score.example_puzzle or self._example
        max_moves = min(_MAX_PICTURE_MOVES, _MAX_PICTURE_CELLS // self._example.cells)
        self._latest_moves = score.example[:max_moves]


def _settings_to_show(config: Config) -> dict[str, Any]:
    """The config for TensorBoard: puzzles by name, and a tracker's `settings` beside the rest."""
    puzzle_names = [str(puzzle) for puzzle in config.training_puzzles]
    settings = config.model_dump(mode="json", exclude={"trained_before", "code_hashes"})
    users_settings = settings.pop("settings", {})
    return settings | users_settings | {"puzzles": puzzle_names}


def tagged(metrics: Mapping[str, Any]) -> Row:
    """Somebody's metrics as curves. A name without a group goes under `train/`."""
    row = {}
    for name, value in metrics.items():
        tag = name if "/" in name else f"train/{name}"
        is_reserved = tag in COLUMNS and not tag.startswith("train/")
        if is_reserved or not tag.isprintable():
            raise PegsError(f"a metric cannot be called {quoted(name)}")

        is_scalar_array = getattr(value, "ndim", None) == 0  # Of NumPy or torch.
        number = value.item() if is_scalar_array else value
        if not isinstance(number, numbers.Real):
            raise PegsError(f"the metric {name} must be one number, not {quoted(value)}")
        row[tag] = float(number)
    return row


@contextmanager
def recording_failure(run: Run) -> Iterator[None]:
    """Keep an error in the run's record, so that a report can show it."""
    try:
        yield
    except Exception as error:
        with suppress(OSError):
            run.reconfigure(run.config, _error_text(error))
        raise


def _error_text(error: Exception) -> str:
    """The message on one line, after the error's type unless it is one of our refusals."""
    one_line = " ".join(str(error).split())
    message = one_line[:_MAX_ERROR_LENGTH]
    if isinstance(error, PegsError):
        return message
    return f"{type(error).__name__}: {message}"
