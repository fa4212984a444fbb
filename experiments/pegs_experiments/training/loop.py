"""The training loop that every learner shares: advance, score, log, save."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from jumping_pegs.drawing import solution_sheet
from jumping_pegs.puzzle.rules import Move
from pegs_agents.algorithms import make_learner
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.events import EventFile
from pegs_experiments.runs.folder import EVENTS, LAST, METRICS, Progress, Run, fitting
from pegs_experiments.runs.metrics import MetricsFile, Row
from pegs_experiments.training.curves import Scorer

_PICTURE_MOVES = 150
_PICTURE_CELLS = 8000
_PICTURE_SECONDS = 2.0


class TrainingLoop:
    """Trains one config. Making it checks everything that can be checked without a folder."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._scorer = Scorer(config)
        with _torch_threads(config.threads):
            self._learner = make_learner(config, config.training_puzzles)
        self._curves: Row = {}
        self._pictured: list[Move] | None = None
        self._pictured_at = float("-inf")

    def run(
        self, run: Run, stop: threading.Event, watcher: Callable[[Progress, Row], None] | None
    ) -> Progress:
        """Train into a locked run, from its last checkpoint if it has one."""
        config, learner = self._config, self._learner
        self._open(run)
        progress = self._progress
        began, saved_at = time.monotonic() - progress.seconds, progress.seconds
        losses: Row = {}
        with _torch_threads(config.threads):
            if not (run.folder / LAST).exists():
                self._score(losses)
                self._save()
            while not (reason := self._reason_to_stop(stop)):
                losses = learner.advance(progress.schedule)
                due = learner.steps // config.eval_every > progress.steps // config.eval_every
                progress.steps, progress.seconds = learner.steps, time.monotonic() - began
                progress.schedule = max(progress.schedule, self._budget_spent())
                if due:
                    progress.streak = progress.streak + 1 if self._score(losses) else 0
                if progress.seconds - saved_at >= config.checkpoint_seconds:
                    self._save()
                    saved_at = time.monotonic() - began
                if watcher:
                    watcher(progress, self._curves)
            progress.stopped = reason
            if self._metrics.last_step != progress.steps:
                self._score(losses)
            self._draw()
            self._save()
        return progress

    def _open(self, run: Run) -> None:
        """Restore the checkpoint, then drop what was logged after it."""
        self._run, self._progress, self._best = run, run.progress(), run.best_score()
        progress, first_step = self._progress, 0
        if (run.folder / LAST).exists():
            with fitting(run.folder / LAST):
                self._learner.restore(run.learner_state())
            first_step, progress.stopped = progress.steps + 1, None
        run.reconfigure(self._config)
        self._metrics = MetricsFile(run.folder / METRICS, first_step)
        self._events = EventFile(run.folder / EVENTS, first_step, progress.event_files)
        if not first_step:
            puzzles = list(map(str, self._config.training_puzzles))
            self._events.settings(self._config.model_dump() | {"puzzles": puzzles})
        self._last_scored = (progress.steps, progress.seconds)
        self._showcase: list[Move] | None = None

    def _budget_spent(self) -> float:
        steps, minutes, progress = self._config.steps, self._config.minutes, self._progress
        by_steps = progress.steps / steps if steps else 0
        return min(1.0, max(by_steps, progress.seconds / 60 / minutes if minutes else 0))

    def _reason_to_stop(self, stop: threading.Event) -> str | None:
        config, progress = self._config, self._progress
        if config.early_stop and progress.streak >= config.patience:
            return "optimal"
        if config.steps is not None and progress.steps >= config.steps:
            return "steps"
        if config.minutes is not None and progress.seconds >= 60 * config.minutes:
            return "minutes"
        return "interrupted" if stop.is_set() else None

    def _score(self, losses: Row) -> bool:
        """Log the current weights, keep them if they are the best, and say if they are optimal."""
        progress, score = self._progress, self._scorer.score(self._learner.agent())
        steps, seconds = self._last_scored
        self._last_scored = (progress.steps, progress.seconds)
        speed = (progress.steps - steps) / max(progress.seconds - seconds, 1e-9)
        self._curves = {
            "step": progress.steps,
            "seconds": progress.seconds,
            **score.curves,
            **{f"train/{name}": value for name, value in losses.items()},
            "time/steps_per_second": speed,
        }
        self._metrics.append(self._curves)
        self._events.scalars(self._curves)
        # A tie goes to the later weights where that matters. Saving every tie would write a
        # large table that solves nothing at each scoring.
        later_wins = score.optimal or self._budget_spent() == 1
        if (
            self._best is None
            or score.rank > self._best
            or (score.rank == self._best and later_wins)
        ):
            self._best = score.rank
            self._run.save_best(self._learner.weights(), progress.steps, score.rank)
        shown = min(_PICTURE_MOVES, _PICTURE_CELLS // self._scorer.showcase.cells)
        self._showcase = score.showcase.moves[:shown]
        if progress.seconds - self._pictured_at >= _PICTURE_SECONDS:
            self._draw()
        return score.optimal

    def _draw(self) -> None:
        if self._showcase is not None and self._showcase != self._pictured:
            self._pictured, self._pictured_at = self._showcase, self._progress.seconds
            picture = solution_sheet(self._scorer.showcase, self._showcase, cell=16)
            self._events.picture("solution", picture, self._progress.steps)

    def _save(self) -> None:
        self._metrics.sync()
        self._progress.event_files = self._events.sync()
        self._run.save_last(self._learner.weights(), self._progress, self._learner.state())


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)
