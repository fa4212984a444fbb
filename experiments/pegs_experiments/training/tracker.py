"""Give anybody's training loop a run folder."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzles
from jumping_pegs.utils.files import user_path
from pegs_agents.user_envs.sources import EnvSource, GivenEnv, MadeEnv
from pegs_agents.user_envs.untouched import undisturbed_randomness
from pegs_experiments.evaluation.results import Results
from pegs_experiments.evaluation.scorecard import STARTS
from pegs_experiments.runs.config import Config, ForeignConfig, checked, take_puzzles
from pegs_experiments.runs.folder import TRACKED, Progress, Run, locked, require_unused
from pegs_experiments.runs.layout import SCORES
from pegs_experiments.training.curves import CurvePoint, TrainingEvaluator
from pegs_experiments.training.tracked_policy import TrackedPolicy


class Tracker:
    """A run folder for a loop of your own. Use it in a `with` block, and call `log`.

    When the block ends, the last policy logged is scored on the training puzzles and on held-out
    ones. The scores are saved, so that `pegs report` needs none of your code.

    Args:
        out: a new or empty folder.
        puzzles: the training puzzles.
        name: what reports call this run. Runs that differ only in `seed` form one experiment.
        env: the training env, in place of `puzzles` and `options`; or a function
            `puzzle -> env`, beside the puzzles. The policy is scored in a private copy.
        settings: your own hyperparameters, to be kept with the run.
        held_out: the further puzzles to score at the end; by default those of `pegs evaluate`.
        eval_starts: scrambled boards of each training puzzle to score at each `log`.
        final_starts: scrambled boards of each puzzle that can be searched, to score at the end.
        batched: the policy is a function of a batch, as for `evaluate`.
        options: the environment's other arguments, such as `up_to` and `observation`.
    """

    def __init__(
        self,
        out: str | Path,
        puzzles: PuzzleLike | Sequence[PuzzleLike] | None = None,
        *,
        name: str | None = None,
        seed: int = 0,
        env: Any = None,
        settings: Mapping[str, Any] | None = None,
        held_out: PuzzleLike | Sequence[PuzzleLike] | None = None,
        eval_starts: int = 0,
        final_starts: int = STARTS,
        batched: bool = False,
        **options: Any,
    ) -> None:
        puzzles = options.pop("puzzle", puzzles)
        source, own, family = _training_setup(env, puzzles, options)
        named = None if held_out is None else load_puzzles(held_out)
        env_options = options if env is None else None
        self._policy = TrackedPolicy(source, own, family, named, batched, env_options)
        self._keys = {
            "algo": TRACKED,
            "name": name,
            "seed": seed,
            "eval_starts": eval_starts,
            "settings": dict(settings or {}),
        }
        self._config = self._current_config()
        self._final_starts = whole_number("final_starts", final_starts, 0, 10**6)
        self._scorer = TrainingEvaluator(self._config)
        self._progress = Progress()
        self._run: Run | None = None
        self._open: ExitStack | None = None
        self.folder = user_path(out)
        self.results = Results()
        """The final scores, once the block has ended."""

    def __repr__(self) -> str:
        return f"Tracker({str(self.folder)!r}, step={self._progress.steps})"

    def __enter__(self) -> Self:
        """Begin the run or, if this tracker has been used before, go on with it."""
        from pegs_experiments.training.recorder import Recorder, recording_failure

        first_step = self._progress.steps + 1 if self._run else 0
        if not self._run:
            require_unused(self.folder)
        with ExitStack() as stack:
            stack.enter_context(locked(self.folder))
            self._run = self._run or Run.create(self.folder, self._config)
            stack.enter_context(recording_failure(self._run))
            stack.push(self._finish)
            self._run.reconfigure(self._config)
            self._recorder = Recorder(self._run, self._progress, first_step, self._config)
            self._began = time.monotonic() - self._progress.seconds
            self._open = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        if stack := self._open:
            self._open = None
            stack.__exit__(*failure)

    def log(self, step: int, policy: Any = None, **scalars: float) -> dict[str, float]:
        """Score the policy, if one is given, and write that and the scalars. Returns the row.

        A policy is anything that `evaluate` takes. Scalars go under `train/` unless their names
        have a `/`. `step` counts environment steps, and may not fall.
        """
        from pegs_experiments.training.recorder import tagged

        if self._open is None:
            raise PegsError("a tracker logs only inside its with block")
        step = whole_number("step", step, self._progress.steps, 10**15)
        row, score, seconds = tagged(scalars), None, time.monotonic() - self._began
        if policy is not None:
            with undisturbed_randomness():  # Making the agent may already call the user's code.
                score = self._score(policy)
        self._progress.steps, self._progress.seconds = step, seconds
        return self._recorder.log(row, score)

    def _score(self, policy: Any) -> CurvePoint:
        assert self._run
        agent = self._policy.take(policy)
        config = self._current_config()
        if config.model_dump() != self._config.model_dump():  # The policy has met other puzzles.
            self._config = config
            self._scorer = TrainingEvaluator(config)
            self._run.reconfigure(config)
        return self._scorer.score(agent)

    def _current_config(self) -> Config:
        policy = self._policy
        latest = policy.puzzles[-1]
        task = policy.source.task or policy.source.layout(latest).task_for(latest)
        training = {
            "puzzles": [puzzle.to_dict() for puzzle in policy.puzzles],
            "trained_before": [puzzle.to_dict() for puzzle in policy.other_puzzles],
            "family": policy.family,
        }
        return checked(ForeignConfig, task.options() | self._keys | training)

    def _finish(
        self, kind: type[BaseException] | None, _error: object, _trace: TracebackType | None
    ) -> None:
        assert self._run
        self._progress.stopped = "interrupted"
        try:
            if self._policy.latest is not None and kind in (None, KeyboardInterrupt):
                self._save_scores()
            if kind is None:
                self._progress.stopped = "finished"
        finally:
            self._recorder.draw()
            self._recorder.sync()
            self._run.save_last({}, self._progress, {})

    def _save_scores(self) -> None:
        with undisturbed_randomness():
            card = self._policy.final_scores(self._final_starts)
        card.save(self.folder / SCORES)
        self.results = Results(card.results.values())


def _training_setup(
    env: Any, puzzles: Any, options: dict[str, Any]
) -> tuple[EnvSource, list[Puzzle], str | None]:
    """From a tracker's arguments: where the policy plays, its training puzzles, their family."""
    if callable(env):
        if puzzles is None and "up_to" not in options:
            raise PegsError("with a function as env, give a tracker its puzzles or up_to too")
        keys = options | {"puzzles": puzzles}
        own = take_puzzles(keys)
        family = keys.pop("family", None)
        if keys:
            raise PegsError(f"the function given as env decides {min(keys)}; leave that out")
        return MadeEnv(env), own, family
    if env is not None and (puzzles is not None or options):
        raise PegsError("give a tracker either an env or its puzzles and arguments")
    source = GivenEnv(Task(puzzles, **options) if env is None else env)
    return source, source.puzzles, source.task.family
