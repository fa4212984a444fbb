"""The training loop that every algorithm shares: advance, score, log, save."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from jumping_pegs.errors import PegsError
from pegs_agents.algorithms import BUILT_IN
from pegs_agents.user_envs.untouched import undisturbed_randomness
from pegs_experiments.evaluation.scorecard import boards_to_keep, score_agent
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.folder import Progress, Run, fitting
from pegs_experiments.runs.layout import LAST, SCORES
from pegs_experiments.runs.metrics import Row
from pegs_experiments.training.curves import CurvePoint, TrainingEvaluator
from pegs_experiments.training.interrupts import cutting_short
from pegs_experiments.training.recorder import Recorder, recording_failure, tagged
from pegs_experiments.training.warm_start import load_initial_weights, require_same_observation


class TrainingLoop:
    """Trains one config. Making it checks everything that can be checked without a folder."""

    def __init__(self, config: Config, fresh: bool = True) -> None:
        self._config = config
        with _torch_threads(config.threads):
            self._learner = config.algorithm.learner(config, config.training_puzzles)
        if fresh and config.init:
            require_same_observation(config, config.init)
            load_initial_weights(self._learner, config.init)
        self._scorer = TrainingEvaluator(config)
        self._curves: Row = {}

    def run(
        self, run: Run, stop: threading.Event, watcher: Callable[[Progress, Row], None] | None
    ) -> Progress:
        """Train into a locked run, from its last checkpoint if it has one."""
        config, self._stop = self._config, stop
        self._open(run)
        progress = self._progress
        began, saved_at = time.monotonic() - progress.seconds, progress.seconds
        with _torch_threads(config.threads), recording_failure(run):
            if progress.unscored:
                self._score_when_due()
                self._save()
            while not (reason := self._reason_to_stop()):
                self._advance(began)
                if progress.seconds - saved_at >= config.checkpoint_seconds:
                    self._save()
                    saved_at = time.monotonic() - began
                if watcher:
                    watcher(progress, self._curves)
            # An unbroken run would not have been scored where this one was interrupted.
            progress.stopped = (
                reason if reason != "interrupted" and self._finish() else "interrupted"
            )
            self._save()
        return progress

    def _open(self, run: Run) -> None:
        """Restore the checkpoint, then drop what was logged after it."""
        self._run, self._progress, self._best = run, run.progress(), run.best_score()
        progress = self._progress
        if (run.folder / LAST).exists():
            with fitting(run.folder / LAST):
                self._learner.restore(run.learner_state())
            self._learner.steps, progress.stopped = progress.steps, None
        else:
            progress.unscored = True
        self._recorder = Recorder(
            run, progress, progress.steps + (not progress.unscored), self._config
        )
        run.reconfigure(self._config)

    def _advance(self, began: float) -> None:
        learner, progress, every = self._learner, self._progress, self._config.eval_every
        progress.unlogged |= tagged(learner.advance(progress.schedule) or {})
        if not math.isfinite(progress.unlogged.get("train/loss", 0)):
            raise PegsError(
                f"the loss diverged at step {learner.steps:,}; try a lower learning_rate"
            )
        if learner.steps <= progress.steps:
            raise PegsError(f"a round of {self._config.algo} did not add to its learner's steps")
        progress.unscored = learner.steps // every > progress.steps // every
        progress.steps, progress.seconds = int(learner.steps), time.monotonic() - began
        progress.spent = self._budget_spent()
        progress.schedule = max(progress.schedule, progress.spent)
        if progress.unscored and not self._stop.is_set():
            self._score_when_due()

    def _score_when_due(self) -> None:
        progress = self._progress
        if score := self._score():
            progress.unscored = False
            progress.streak = progress.streak + 1 if score.optimal and progress.steps else 0

    def _finish(self) -> bool:
        """The last scores. False if they were cut short."""
        config, card = self._config, None
        if self._recorder.last_step != self._progress.steps and not self._score():
            return False
        self._recorder.draw()
        if config.algo in BUILT_IN:
            return True
        self._save()  # Its scores are kept, so that it can be reported where its code is absent.
        with cutting_short(self._stop), undisturbed_randomness():
            agent = self._run.agent(algo=config.algorithm)
            boards = boards_to_keep(agent, config.training_puzzles)
            card = score_agent(agent, boards, scrambled_on=boards)
        if card:
            card.save(self._run.folder / SCORES)
        return card is not None

    def _budget_spent(self) -> float:
        steps, minutes, progress = self._config.steps, self._config.minutes, self._progress
        by_steps = progress.steps / steps if steps else 0
        return min(1.0, max(by_steps, progress.seconds / 60 / minutes if minutes else 0))

    def _reason_to_stop(self) -> str | None:
        config, progress = self._config, self._progress
        if progress.unscored:
            return "interrupted"
        if config.early_stop and progress.streak >= config.patience:
            return "optimal"
        if config.steps is not None and progress.steps >= config.steps:
            return "steps"
        if config.minutes is not None and progress.seconds >= 60 * config.minutes:
            return "minutes"
        return "interrupted" if self._stop.is_set() else None

    def _score(self) -> CurvePoint | None:
        """Log the current weights, and keep them if they are the best. None if cut short."""
        config, learner, progress = self._config, self._learner, self._progress
        score = None
        with undisturbed_randomness(), cutting_short(self._stop):
            agent = learner.agent() or config.algorithm.agent(
                config, config.training_puzzles, learner.weights()
            )
            score = self._scorer.score(agent)
        if score is None:
            return None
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
        return score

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
