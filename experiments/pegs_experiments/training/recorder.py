"""Write a run's curves, for our training loop and for anybody else's."""

import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from jumping_pegs.drawing import solution_sheet
from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.rules import Move
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.events import EventFile
from pegs_experiments.runs.folder import Progress, Run
from pegs_experiments.runs.layout import EVENTS, METRICS
from pegs_experiments.runs.metrics import COLUMNS, MetricsFile, Row
from pegs_experiments.training.curves import CurvePoint

_PICTURE_MOVES = 150
_PICTURE_CELLS = 8000
_PICTURE_SECONDS = 2.0


class Recorder:
    """Appends to a locked run's CSV and TensorBoard files, from `first_step` on."""

    def __init__(self, run: Run, progress: Progress, first_step: int, config: Config) -> None:
        self._progress, self._showcase = progress, config.largest_puzzle
        self._metrics = MetricsFile(run.folder / METRICS, first_step)
        self._events = EventFile(run.folder / EVENTS, first_step, progress.event_files)
        puzzles = list(map(str, config.training_puzzles))
        settings = config.model_dump(mode="json", exclude={"trained_before"})
        own = settings.pop("settings", {})  # A tracked run's.
        self._events.settings(settings | own | {"puzzles": puzzles}, first_step)
        self._last_logged = (progress.steps, progress.seconds)
        self._moves: list[Move] | None = None
        self._pictured: list[Move] | None = None
        self._pictured_at = float("-inf")

    @property
    def last_step(self) -> int:
        return self._metrics.last_step

    def log(self, scalars: Row, score: CurvePoint | None) -> Row:
        """Write one row at the present progress, and return it."""
        progress, (steps, seconds) = self._progress, self._last_logged
        row = {"step": progress.steps, "seconds": progress.seconds}
        row |= (score.curves if score else {}) | scalars
        if progress.steps != self.last_step:
            elapsed = max(progress.seconds - seconds, 1e-9)
            row["time/steps_per_second"] = (progress.steps - steps) / elapsed
            self._last_logged = (progress.steps, progress.seconds)
        self._metrics.append(row)
        self._events.scalars(row)
        if score:
            self._showcase = score.showcase_puzzle or self._showcase
            shown = min(_PICTURE_MOVES, _PICTURE_CELLS // self._showcase.cells)
            self._moves = score.showcase.moves[:shown]
            if progress.seconds - self._pictured_at >= _PICTURE_SECONDS:
                self.draw()
        return row

    def draw(self) -> None:
        """Add a picture of the latest game, unless it is there already."""
        if self._moves is not None and self._moves != self._pictured:
            self._pictured, self._pictured_at = self._moves, self._progress.seconds
            picture = solution_sheet(self._showcase, self._moves, cell=16)
            self._events.picture("solution", picture, self._progress.steps)

    def sync(self) -> None:
        """Put the curves on disk, and note in the progress how far they reach."""
        self._metrics.sync()
        self._progress.event_files = self._events.sync()


def tagged(metrics: Mapping[str, Any]) -> Row:
    """Somebody's metrics as curves. A name without a group goes under `train/`."""
    row = {}
    for name, value in metrics.items():
        tag = name if "/" in name else f"train/{name}"
        if (tag in COLUMNS and not tag.startswith("train/")) or not tag.isprintable():
            raise PegsError(f"a metric cannot be called {quoted(name)}")
        number = value.item() if getattr(value, "ndim", None) == 0 else value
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
        kind = "" if isinstance(error, PegsError) else f"{type(error).__name__}: "
        with suppress(OSError):
            run.reconfigure(run.config, kind + " ".join(str(error).split())[:500])
        raise
