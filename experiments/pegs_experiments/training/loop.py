"""The training loop that every algorithm shares: advance, score, log, save."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from jumping_pegs.errors import PegsError
from pegs_agents.algorithms import BUILT_IN
from pegs_experiments.evaluation.scorecard import score_agent, usual_boards
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.folder import Progress, Run, fitting
from pegs_experiments.runs.layout import LAST, SCORES
from pegs_experiments.runs.metrics import Row
from pegs_experiments.training.curves import Scorer, undisturbed_randomness
from pegs_experiments.training.recorder import Recorder, recording_failure, tagged
from pegs_experiments.training.warm_start import load_initial_weights


class TrainingLoop:
    """Trains one config. Making it checks everything that can be checked without a folder."""

    def __init__(self, config: Config, fresh: bool = True) -> None:
        self._config = config
        with _torch_threads(config.threads):
            self._learner = config.algorithm.learner(config, config.training_puzzles)
        if fresh and config.init:
            load_initial_weights(self._learner, config.init)
        self._scorer = Scorer(config)
        self._curves: Row = {}

    def run(
        self, run: Run, stop: threading.Event, watcher: Callable[[Progress, Row], None] | None
    ) -> Progress:
        """Train into a locked run, from its last checkpoint if it has one."""
        config = self._config
        self._open(run)
        progress = self._progress
        began, saved_at = time.monotonic() - progress.seconds, progress.seconds
        with _torch_threads(config.threads), recording_failure(run):
            if not (run.folder / LAST).exists():
                self._score()
                self._save()
            while not (reason := self._reason_to_stop(stop)):
                self._advance(began)
                if progress.seconds - saved_at >= config.checkpoint_seconds:
                    self._save()
                    saved_at = time.monotonic() - began
                if watcher:
                    watcher(progress, self._curves)
            if reason != "interrupted":  # An unbroken run would not have been scored here.
                self._finish()
            progress.stopped = reason
            self._save()
        return progress

    def _open(self, run: Run) -> None:
        """Restore the checkpoint, then drop what was logged after it."""
        self._run, self._progress, self._best = run, run.progress(), run.best_score()
        progress, first_step = self._progress, 0
        if (run.folder / LAST).exists():
            with fitting(run.folder / LAST):
                self._learner.restore(run.learner_state())
            self._learner.steps = progress.steps
            first_step, progress.stopped = progress.steps + 1, None
        run.reconfigure(self._config)
        (run.folder / SCORES).unlink(missing_ok=True)
        self._recorder = Recorder(run, progress, first_step)

    def _advance(self, began: float) -> None:
        learner, progress, every = self._learner, self._progress, self._config.eval_every
        progress.unlogged |= tagged(learner.advance(progress.schedule) or {})
        if not math.isfinite(progress.unlogged.get("train/loss", 0)):
            raise PegsError(
                f"the loss diverged at step {learner.steps:,}; try a lower learning_rate"
            )
        if learner.steps <= progress.steps:
            raise PegsError(f"a round of {self._config.algo} did not add to its learner's steps")
        due = learner.steps // every > progress.steps // every
        progress.steps, progress.seconds = int(learner.steps), time.monotonic() - began
        progress.schedule = max(progress.schedule, self._budget_spent())
        if due:
            progress.streak = progress.streak + 1 if self._score() else 0

    def _finish(self) -> None:
        config = self._config
        if self._recorder.last_step != self._progress.steps:
            self._score()
        self._recorder.draw()
        if config.algo not in BUILT_IN:  # So that it can be reported where its code is absent.
            self._save()
            agent, own = self._run.agent(algo=config.algorithm), config.training_puzzles
            card = score_agent(agent, usual_boards(agent, own), [config.largest_puzzle])
            card.save(self._run.folder / SCORES)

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

    def _score(self) -> bool:
        """Log the current weights, keep them if they are the best, and say if they are optimal."""
        config, learner, progress = self._config, self._learner, self._progress
        with undisturbed_randomness():
            agent = learner.agent() or config.algorithm.agent(
                config, config.training_puzzles, learner.weights()
            )
            score = self._scorer.score(agent)
        self._curves, progress.unlogged = self._recorder.log(progress.unlogged, score), {}
        # A tie goes to the later weights where that matters. Saving every tie would write a
        # large table that solves nothing at each scoring.
        later_wins = score.optimal or self._budget_spent() == 1
        if (
            self._best is None
            or score.rank > self._best
            or (score.rank == self._best and later_wins)
        ):
            self._best = score.rank
            self._run.save_best(learner.weights(), progress.steps, score.rank)
        return score.optimal

    def _save(self) -> None:
        self._recorder.sync()
        self._run.save_last(self._learner.weights(), self._progress, self._learner.state())


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)
