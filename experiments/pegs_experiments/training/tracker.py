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
from jumping_pegs.utils.run_layout import SCORES
from pegs_agents.randomness import fork_rng
from pegs_agents.user_envs.description import describe
from pegs_agents.user_envs.factory import CopyFactory, EnvFactory, FunctionFactory
from pegs_experiments.diagnosis.state_map import Snapshots
from pegs_experiments.evaluation.final_scores import STARTS
from pegs_experiments.evaluation.result_list import Results
from pegs_experiments.runs.config import EXACT_STATES, Config, ForeignConfig, checked, take_puzzles
from pegs_experiments.runs.folder import TRACKED, Progress, Run, locked, require_unused
from pegs_experiments.training.curves import CurvePoint, TrainingEvaluator
from pegs_experiments.training.episode_statistics import EpisodeStatistics
from pegs_experiments.training.interrupts import exiting_on_sigterm
from pegs_experiments.training.tracked_policy import TrackedPolicy

_MAX_STEP = 10**15
_MAX_FINAL_STARTS = 10**6


class Tracker:
    """A run folder for a loop of your own. Use it in a `with` block, and call `log`.

    Each `log` writes the curves that `train` would, as CSV and for TensorBoard. When the block
    ends, the last policy logged is evaluated on the training puzzles and on held-out ones. The
    scores are saved, so that `pegs report` needs none of your code. No weights are saved. An error
    in the block is recorded in the run, and raised again. Ctrl-C, SIGTERM and `sys.exit` keep the
    scores.

    Describe the training environment either by `env`, or by `puzzles` and `options`, which are
    those of `JumpingPegs-v0` and have its defaults. A model's own env must agree with them.

    A policy that plays behind wrappers, or one episode at a time, is slow to evaluate. So it gets
    only 100 shuffled boards on each default held-out row. To get all `final_starts`, name the rows
    in `held_out`. If a puzzle in `held_out` has more cells than the env's observation, and the env
    has no wrappers, the policy is given a larger observation.

    Args:
        out: a new or empty folder. It is made when the block begins.
        puzzles: a training puzzle, or a list of them; 3-3 if nothing else names any.
        name: what reports call this run.
        seed: your loop's seed, for the record. Runs that differ only in it form one
            method, if they have a `name`: nothing else says that the loop was the same.
        env: the training env; or a function `puzzle -> env`, beside `puzzles` or `up_to`. The
            policy is evaluated in a copy. Without it, a model plays in its own env. The
            episodes of either get curves too, unless they are played in worker processes.
        settings: your own hyperparameters, to be kept with the run.
        held_out: the further puzzles to evaluate at the end; by default those of `evaluate`,
            up to 100-100.
        eval_starts: other starts to play at each `log`: a number for each training puzzle, `"all"`,
            or a list of boards.
        exact_states: log the exact return and the errors of its values too, if the training
            puzzles have at most this many boards. That needs an `Agent` or a model.
        final_starts: shuffled boards of each puzzle that can be searched, to play at the end.
            A longer classic row gets at most 20, and one past 50-50 gets none.
        batched: whether the policy is a function of a batch, as for `evaluate`.
        options: the environment's arguments, such as `up_to`, `observation` and `max_jump`.

    Attributes:
        folder: the run's folder.
        results: the final `Result` for each puzzle. It is empty until the block has ended.

    Raises:
        PegsError: if an argument is wrong, `env` comes with arguments that it decides itself, the
            env cannot be run, or a training puzzle is unsolvable; and when the block begins, if
            `out` is in use.

    Example:
        >>> def first_legal(observation, mask):
        ...     return mask.argmax()
        >>> with Tracker("runs/mine", "2-2", held_out="3-3", final_starts=0) as tracker:
        ...     row = tracker.log(1000, first_legal, loss=0.5)
        >>> row["train/loss"], row["eval/solve_rate"], row["eval/optimal_moves"]
        (0.5, 0.0, 8.0)
        >>> [result.trained_on for result in tracker.results]
        [True, False]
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
        eval_starts: int | str | list[str] = 0,
        exact_states: int = EXACT_STATES,
        final_starts: int = STARTS,
        batched: bool = False,
        **options: Any,
    ) -> None:
        puzzles = options.pop("puzzle", puzzles)  # The environment's name for that argument.

        env_factory, training_puzzles, training_family = _training_setup(env, puzzles, options)
        held_out_puzzles = None if held_out is None else load_puzzles(held_out)
        env_options = options if env is None else None
        self._policy = TrackedPolicy(
            env_factory, training_puzzles, training_family, held_out_puzzles, batched, env_options
        )

        self._fixed_keys: dict[str, Any] = {
            "algo": TRACKED,
            "name": name,
            "seed": seed,
            "eval_starts": eval_starts,
            "exact_states": exact_states,
            "settings": dict(settings or {}),
        }
        self._config = self._current_config()
        self._final_starts = whole_number("final_starts", final_starts, 0, _MAX_FINAL_STARTS)
        self._evaluator = TrainingEvaluator(self._config)

        self._progress = Progress()
        self._snapshots = Snapshots()
        self._statistics = EpisodeStatistics(self._evaluator.exact.exact_values)
        self._for_benchmark: dict[str, Any] = {"tasks": [], "trained_elsewhere": False}
        """What an exploration track asks. `tasks` has the options of each training env."""
        self._run: Run | None = None
        self._exit_stack: ExitStack | None = None
        """What the end of the `with` block must do. None outside the block."""
        self.folder = user_path(out)
        self.results = Results()

    def __repr__(self) -> str:
        return f"Tracker({str(self.folder)!r}, step={self._progress.steps})"

    def __enter__(self) -> Self:
        """Begin the run or, if this tracker has been used before, go on with it."""
        from pegs_experiments.training.recorder import Recorder, recording_failure

        if self._run:
            first_step = self._progress.steps + 1
        else:
            first_step = 0
            require_unused(self.folder)

        # The stack unwinds backwards: `_finish` runs, an error is recorded, the lock is freed.
        with ExitStack() as stack:
            stack.enter_context(exiting_on_sigterm())
            stack.enter_context(locked(self.folder))
            if not self._run:
                self._run = Run.create(self.folder, self._config)
            stack.enter_context(recording_failure(self._run))
            stack.push(self._finish)

            self._run.reconfigure(self._config)
            self._attach_to_own_env()
            self._recorder = Recorder(self._run, self._progress, first_step, self._config)
            self._clock_zero = time.monotonic() - self._progress.seconds
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        """Save the final scores and close the run. It does nothing if the run is not open."""
        stack = self._exit_stack
        if stack:
            self._exit_stack = None
            stack.__exit__(*failure)

    def log(self, step: int, policy: Any = None, **scalars: float) -> dict[str, float]:
        """Evaluate the policy on the training puzzles, and write that and the scalars as one row.

        The global random generators of Python, NumPy and torch are left as they were.

        Args:
            step: the environment steps taken so far. It may repeat, and may not fall.
            policy: a function `(observation, mask) -> action`, a Stable-Baselines3 model or an
                `Agent`. Leave it out to log the scalars alone.
            scalars: your own metrics. Each goes under `train/`, unless its name has a `/`.

        Returns:
            The row that was written, by tag, such as `step`, `eval/solve_rate` and `train/loss`.

        Raises:
            PegsError: outside the `with` block; if `step` falls; if a scalar is not one number, or
                has the name of a curve that the tracker writes; or if the policy cannot be played.
        """
        from pegs_experiments.training.recorder import tagged

        if self._exit_stack is None:
            raise PegsError("a tracker logs only inside its with block")
        step = whole_number("step", step, self._progress.steps, _MAX_STEP)
        row = tagged(scalars)
        seconds = time.monotonic() - self._clock_zero

        point = None
        if policy is not None:
            with fork_rng():  # Making the agent may already call the user's code.
                point = self._evaluate(policy)
            if self._statistics.totals.steps:
                row = self._statistics.take_curves() | row

        self._progress.steps = step
        self._progress.seconds = seconds
        if point and point.snapshot:
            self._snapshots.add(step, point.snapshot)
        return self._recorder.log(row, point)

    def _attach_to_own_env(self) -> None:
        env_factory = self._policy.env_factory
        if isinstance(env_factory, CopyFactory) and not isinstance(env_factory.env, Task):
            self._attach_statistics(env_factory.env)

    def _attach_statistics(self, env: Any) -> None:
        """Take this for the env in which training goes on."""
        scored_in = self._config.training_options()
        for task in describe(env).tasks:
            options = task.options() | {"puzzles": [puzzle.to_dict() for puzzle in task.puzzles]}
            if options not in self._for_benchmark["tasks"]:
                self._for_benchmark["tasks"].append(options)
            if _return_options(options) != _return_options(scored_in):
                self._statistics.totals.drop_exact_values()
        self._statistics.attach(env)

    def _stand_alone(self) -> None:
        """For `TrackerCallback`: the name is not the user's, and the settings do not say it all."""
        self._fixed_keys["alone"] = True
        self._config = self._current_config()

    def _change_setting(self, name: str, value: Any) -> None:
        """For `TrackerCallback`, between blocks. The next block records it."""
        self._fixed_keys["settings"][name] = value
        self._config = self._current_config()

    def _evaluate(self, policy: Any) -> CurvePoint:
        assert self._run
        env_factory = self._policy.env_factory
        agent = self._policy.take(policy)
        if self._policy.env_factory is not env_factory:  # It has followed a model into its env.
            self._attach_to_own_env()
        if set(agent._all_training_puzzles()) - set(self._policy.puzzles):
            self._for_benchmark["trained_elsewhere"] = True

        config = self._current_config()
        if config.model_dump() != self._config.model_dump():  # The policy has met other puzzles.
            self._config = config
            self._evaluator = TrainingEvaluator(config)
            self._snapshots = Snapshots()  # Another puzzle may make the map now.
            self._run.reconfigure(config)
        return self._evaluator.score(agent)

    def _current_config(self) -> Config:
        """The run's config, with the env and the puzzles that the policy is now known to have."""
        policy = self._policy
        last_puzzle = policy.puzzles[-1]
        task = policy.env_factory.task
        if task is None:  # A function makes the envs, each with a task of its own.
            task = policy.env_factory.description(last_puzzle).task_for(last_puzzle)

        training = {
            "puzzles": [puzzle.to_dict() for puzzle in policy.puzzles],
            "trained_before": [puzzle.to_dict() for puzzle in policy.other_puzzles],
            "family": policy.family,
        }
        env_options = task.options()
        if not task.slip:  # Earlier formats have no such key, and their runs must group with these.
            del env_options["slip"]
        return checked(ForeignConfig, env_options | self._fixed_keys | training)

    def _finish(
        self, error_type: type[BaseException] | None, _error: object, _trace: TracebackType | None
    ) -> None:
        """Save the final scores, unless the block failed, and the progress in any case."""
        assert self._run
        self._progress.stopped = "interrupted"  # Until the scores are saved.
        has_failed = error_type is not None and issubclass(error_type, Exception)
        try:
            if self._policy.latest is not None and not has_failed:
                self._save_scores()
            if error_type is None:
                self._progress.stopped = "finished"
        finally:
            self._recorder.draw()
            self._recorder.sync()
            self._statistics.detach()
            diagnostics = {
                "film": self._snapshots.state(),
                "episodes": self._statistics.state(),
                **self._for_benchmark,
            }
            self._run.save_last({}, self._progress, learner={}, diagnostics=diagnostics)

    def _save_scores(self) -> None:
        with fork_rng():
            evaluation = self._policy.final_scores(self._final_starts)
            evaluation.save(self.folder / SCORES, self._progress.steps)
            self.results = Results(evaluation.results.values())
            self._for_benchmark["repeats"] = self._policy.repeats_its_episode()


def _return_options(options: dict[str, Any]) -> tuple[Any, ...]:
    """The env's options on which the best return from a board depends."""
    return options["reward"], options.get("slip", 0), options.get("max_steps")


def _training_setup(
    env: Any, puzzles: Any, options: dict[str, Any]
) -> tuple[EnvFactory, list[Puzzle], str | None]:
    """From a tracker's arguments: where the policy plays, its training puzzles, their family."""
    if callable(env):
        if puzzles is None and "up_to" not in options:
            raise PegsError("with a function as env, give a tracker its puzzles or up_to too")
        keys = options | {"puzzles": puzzles}
        training_puzzles = take_puzzles(keys)
        family = keys.pop("family", None)
        if keys:  # What is left names no puzzle or rule.
            raise PegsError(f"the function given as env decides {min(keys)}; leave that out")
        return FunctionFactory(env), training_puzzles, family

    if env is None:
        env = Task(puzzles, **options)
    elif puzzles is not None or options:
        raise PegsError("give a tracker either an env or its puzzles and arguments")
    env_factory = CopyFactory(env)
    return env_factory, env_factory.puzzles, env_factory.task.family
