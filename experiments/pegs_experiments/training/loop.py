"""The training loop that every algorithm shares: advance, evaluate, log, save."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.run_layout import LAST, SCORES
from pegs_agents.agent import Agent
from pegs_agents.algorithm import with_training_settings
from pegs_agents.algorithms import NAMES
from pegs_agents.randomness import (
    RunRng,
    fork_rng,
    generator_states,
    restore_generators,
    seed_generators,
)
from pegs_agents.user_agents import ModelAgent
from pegs_experiments.diagnosis.state_map import Snapshots
from pegs_experiments.evaluation.final_scores import puzzles_to_keep, score_agent
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.folder import Progress, Run, fitting
from pegs_experiments.runs.metrics import Callback, Row
from pegs_experiments.runs.own_code import users_code
from pegs_experiments.training.curves import CurvePoint, TrainingEvaluator
from pegs_experiments.training.episode_statistics import EpisodeStatistics
from pegs_experiments.training.interrupts import interruptible
from pegs_experiments.training.recorder import Recorder, recording_failure, tagged
from pegs_experiments.training.warm_start import load_initial_weights, require_same_observation

_log = logging.getLogger(__name__)


class TrainingLoop:
    """Trains one config. Making it checks everything that can be checked without a folder.

    `fresh` says that there is no checkpoint to restore, so the weights of `init` are loaded.
    """

    def __init__(self, config: Config, fresh: bool = True) -> None:
        self._config = config
        self._randomness = RunRng()
        with self._turn():
            if users_code(config):
                seed_generators(config.seed)
            self._learner = config.algorithm.learner(config, config.training_puzzles)
            if fresh and config.init:
                require_same_observation(config, config.init)
                load_initial_weights(self._learner, config, config.init)

        self._evaluator = TrainingEvaluator(config)
        self._progress = Progress()
        self.latest_curves: Row = {}
        self._untold_row: Row | None = None
        self._longest_iteration = 0
        self._snapshots = Snapshots()
        self._statistics = None
        env = self._learner.training_env()
        if env is not None:
            self._statistics = EpisodeStatistics(self._evaluator.exact.exact_values)
            self._statistics.attach(env)

    def run(
        self,
        run: Run,
        stop: threading.Event,
        on_progress: Callable[[Progress, Row], None] | None,
        callback: Callback | None = None,
    ) -> Progress:
        """Train into a locked run, from its last checkpoint if it has one."""
        self._stop = stop
        self._callback = callback
        self._callback_said_stop = False
        self._callback_error: Exception | None = None
        with self._turn():
            self._open(run)
        progress = self._progress
        self._clock_zero = time.monotonic() - progress.seconds

        with recording_failure(run):
            if progress.unscored:
                with self._turn():
                    self._evaluate_on_schedule()
                    self._save_checkpoint()
                self._tell_callback()

            reason = self._train_until_stopped(on_progress)

            with self._turn():
                # An interrupted run gets no final evaluation: an unbroken one would have none here.
                if reason != "interrupted":
                    completed = self._finish()
                    if not completed:
                        reason = "interrupted"
                progress.stopped = reason
                self._save_checkpoint()
            self._tell_callback()

        self._note_long_rounds()
        if self._callback_error and not stop.is_set():  # A signal matters more.
            raise self._callback_error
        return progress

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Runs in several threads share the generators and torch's settings, and so take turns."""
        with self._randomness.turn(), _torch_threads(self._config.threads):
            yield

    @property
    def has_begun(self) -> bool:
        """Whether it has completed an iteration of training, or come to an end without one."""
        return self._progress.steps > 0 or self._progress.stopped is not None

    def _open(self, run: Run) -> None:
        """Restore the checkpoint, then drop what was logged after it."""
        progress = run.progress()
        self._run = run
        self._progress = progress
        self._best_rank = run.best_score()

        checkpoint = run.folder / LAST
        if checkpoint.exists():
            with fitting(checkpoint):
                self._learner.restore(run.learner_state())
                self._restore_diagnostics(run.diagnostics(), progress)
            self._learner.steps = progress.steps
            progress.stopped = None
        else:
            progress.unscored = True  # The untrained weights are evaluated at step 0.

        # The checkpoint's own step is logged again only if its evaluation is still due.
        first_step = progress.steps if progress.unscored else progress.steps + 1
        self._recorder = Recorder(run, progress, first_step, self._config)
        self.latest_curves = self._recorder.last_earlier_row
        run.reconfigure(self._config)

    def _restore_diagnostics(self, saved: dict[str, Any], progress: Progress) -> None:
        self._snapshots = Snapshots(saved.get("film"))
        if "generators" in saved:
            restore_generators(saved["generators"])
        if self._statistics and progress.steps > 0:
            self._statistics.restore(saved.get("episodes"))

    def _train_until_stopped(self, on_progress: Callable[[Progress, Row], None] | None) -> str:
        """Train, with checkpoints between iterations. Returns the reason to stop."""
        progress = self._progress
        saved_at = progress.seconds
        while True:
            reason = self._reason_to_stop()
            if reason:
                return reason

            with self._turn():
                self._train_one_round()
                if progress.seconds - saved_at >= self._config.checkpoint_seconds:
                    self._save_checkpoint()
                    saved_at = self._seconds_trained()
            self._tell_callback()
            if on_progress:
                on_progress(progress, self.latest_curves)

    def _train_one_round(self) -> None:
        """Advance the learner, and evaluate it if it has passed a multiple of `eval_every`."""
        learner = self._learner
        progress = self._progress

        metrics = learner.advance(progress.schedule) or {}
        progress.unlogged |= tagged(metrics)
        loss = progress.unlogged.get("train/loss", 0)
        if not math.isfinite(loss):
            raise PegsError(
                f"the loss diverged at step {learner.steps:,}; try a lower learning_rate"
            )
        if learner.steps <= progress.steps:
            raise PegsError(
                f"an iteration of {self._config.algo} did not add to its learner's steps"
            )

        eval_every = self._config.eval_every
        self._longest_iteration = max(self._longest_iteration, learner.steps - progress.steps)
        passed_multiple = learner.steps // eval_every > progress.steps // eval_every
        progress.unscored = passed_multiple or self._awaits_confirmation()
        has_doubled = int(learner.steps).bit_length() > progress.steps.bit_length()
        progress.steps = int(learner.steps)
        progress.seconds = self._seconds_trained()
        progress.spent = self._budget_spent()
        progress.schedule = max(progress.schedule, progress.spent)

        if progress.unscored and not self._stop.is_set():
            self._evaluate_on_schedule()
        elif has_doubled and progress.steps < eval_every:
            self._add_early_snapshot()

    def _awaits_confirmation(self) -> bool:
        """Whether the learner finds itself optimal everywhere, and BFS has yet to confirm that."""
        return bool(self._learner.has_converged()) and self._progress.confirmation is None

    def _note_long_rounds(self) -> None:
        eval_every = self._config.eval_every
        was_asked_for = eval_every != self._config.algorithm.eval_every
        if was_asked_for and self._longest_iteration > eval_every:
            _log.warning(
                f"eval_every is {eval_every:,}, but an iteration took up to "
                f"{self._longest_iteration:,} steps, and an evaluation waits for the end of one."
            )

    def _add_early_snapshot(self) -> None:
        """The map should show a small puzzle being learned before the first evaluation."""
        with fork_rng():
            snapshot = self._evaluator.exact.snapshot(self._current_agent)
        if snapshot:
            self._snapshots.add(self._progress.steps, snapshot)

    def _evaluate_on_schedule(self) -> None:
        """Do the evaluation that is due, and count it towards early stopping."""
        progress = self._progress
        point = self._evaluate()
        if point is None:
            return

        progress.unscored = False
        has_own_test = self._learner.has_converged() is not None
        is_optimal = progress.is_confirmed if has_own_test else point.optimal
        if is_optimal and progress.steps > 0:
            progress.streak += 1
        else:
            progress.streak = 0

    def _finish(self) -> bool:
        """Do the evaluations that end a run. Returns False if a signal cut them short."""
        if self._recorder.last_step != self._progress.steps:
            point = self._evaluate()
            if point is None:
                return False
        self._recorder.draw()

        if self._config.algo in NAMES and not self._run.code_to_name():
            return True
        self._save_checkpoint()
        return self._save_final_scores()

    def _save_final_scores(self) -> bool:
        """Keep the scores of an agent with the user's code, to report it where that is absent.

        Returns False if a signal cut that short.
        """
        config = self._config
        evaluation = None
        with interruptible(self._stop), fork_rng():
            agent = self._run.agent_of(config)
            puzzles = puzzles_to_keep(agent, config.training_puzzles)
            # A slow agent gets only the puzzle that a report would take.
            is_slow = agent._any_size or (isinstance(agent, ModelAgent) and agent.is_recurrent)
            scrambled_on = [config.largest_puzzle] if is_slow else puzzles
            evaluation = score_agent(agent, puzzles, scrambled_on)
        if evaluation:
            evaluation.save(self._run.folder / SCORES, self._progress.steps)
        return evaluation is not None

    def _seconds_trained(self) -> float:
        """The run's training time until now, that before a resume included."""
        return time.monotonic() - self._clock_zero

    def _budget_spent(self) -> float:
        """From 0 to 1: the share spent of the steps or of the minutes, whichever is larger."""
        config = self._config
        progress = self._progress
        share_of_steps = progress.steps / config.steps if config.steps else 0
        share_of_time = progress.seconds / 60 / config.minutes if config.minutes else 0
        return min(1.0, max(share_of_steps, share_of_time))

    def _reason_to_stop(self) -> str | None:
        config = self._config
        progress = self._progress
        if progress.unscored:  # Only a request to stop leaves an evaluation undone.
            return "interrupted"
        if self._callback_said_stop:
            return "callback"
        if config.early_stop and progress.streak >= config.patience:
            return "optimal"
        if config.steps is not None and progress.steps >= config.steps:
            return "steps"
        if config.minutes is not None and progress.seconds >= 60 * config.minutes:
            return "minutes"
        if self._stop.is_set():
            return "interrupted"
        return None

    def _evaluate(self) -> CurvePoint | None:
        """Evaluate the current weights, log that, and keep them if they are the best.

        Returns None if a signal cut the evaluation short.
        """
        progress = self._progress
        confirmation = progress.confirmation
        point = None
        with fork_rng(), interruptible(self._stop):
            agent = self._current_agent()
            if self._awaits_confirmation():
                optimal, boards = self._evaluator.count_optimal_boards(agent)
                confirmation = {"boards": boards, "optimal": optimal}
            point = self._evaluator.score(agent)
        if point is None:
            return None

        progress.confirmation = confirmation
        episode_curves = self._statistics.take_curves() if self._statistics else {}
        self.latest_curves = self._recorder.log(episode_curves | progress.unlogged, point)
        progress.unlogged = {}
        if point.snapshot:
            self._snapshots.add(progress.steps, point.snapshot)

        self._save_if_best(point)
        self._untold_row = dict(self.latest_curves)
        return point

    def _tell_callback(self) -> None:
        """An error, such as Optuna's `TrialPruned`, is raised again once the run is saved."""
        row, self._untold_row = self._untold_row, None
        if self._callback is None or row is None:
            return
        try:
            answer = self._callback(row)
        except Exception as error:
            self._callback_error = error
            answer = False
        if isinstance(answer, bool | np.bool_) and not answer:
            self._callback_said_stop = True

    def _current_agent(self) -> Agent:
        """The learner's own agent if it offers one, or else one made from its weights."""
        config = self._config
        agent = self._learner.agent()
        if not agent:
            weights = self._learner.weights()
            agent = config.algorithm.agent(config, config.training_puzzles, weights)
        return with_training_settings(agent, config)

    def _save_if_best(self, point: CurvePoint) -> None:
        best_rank = self._best_rank
        # A run that began in format 3 or earlier goes on with its own, shorter kind of rank.
        rank = point.rank[-len(best_rank) :] if best_rank else point.rank
        if rank == best_rank:
            # The later weights win a tie only if they are optimal or the budget's last. Saving at
            # every tie would write a large table that solves nothing at each evaluation.
            is_best = point.optimal or self._budget_spent() == 1
        else:
            is_best = best_rank is None or rank > best_rank

        if is_best:
            self._best_rank = rank
            self._run.save_best(self._learner.weights(), self._progress.steps, rank)

    def _save_checkpoint(self) -> None:
        self._recorder.sync()
        learner = self._learner
        diagnostics = {
            "film": self._snapshots.state(),
            "episodes": self._statistics.state() if self._statistics else None,
        }
        if users_code(self._config):  # It may draw from them.
            diagnostics["generators"] = generator_states()
        self._run.save_last(learner.weights(), self._progress, learner.state(), diagnostics)


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)
