"""`Tracker` as a Stable-Baselines3 callback. Importing this loads torch."""

import numbers
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter
from stable_baselines3.common.vec_env import VecEnv, sync_envs_normalization

from jumping_pegs.errors import PegsError, whole_number
from pegs_agents.adapters import puzzles_of_model
from pegs_agents.user_envs.classes import ForeignEnvError
from pegs_experiments.runs.config import PUZZLE_KEYS
from pegs_experiments.runs.metrics import COLUMNS
from pegs_experiments.training.hyperparameters import Hyperparameters
from pegs_experiments.training.tracker import Tracker

__all__ = ["TrackerCallback"]

_MAX_EVERY = 10**15


class _LatestValues(KVWriter):
    """Keeps the latest value of all that a model's logger writes, which the logger forgets."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        self.values |= key_values

    def close(self) -> None:
        """There is nothing to release."""


class TrackerCallback(BaseCallback):
    """Makes a run folder for `model.learn(callback=...)`, with all that the model logs.

    The model is evaluated on the puzzles of its env, in a copy of that env: when `learn`
    begins, along the way, and when it ends. A second `learn` continues the curves, and after
    `set_env` they cover the new puzzles too.

    SB3 tells no callback of an error or Ctrl-C: to have those recorded too, call `learn` inside
    `with TrackerCallback(...)`.

    The run records the model's hyperparameters, the steps asked of `learn`, the step limit and the
    options of `VecNormalize`. A schedule is sampled at six points. Give your seeds one `name` if
    the model has trained before, is evaluated in another `env`, or has a lambda, an object or
    another wrapper among its settings. The record cannot show that such runs are alike, so they are
    not averaged otherwise.

    Args:
        out: a new or empty folder.
        every: environment steps between evaluations. Each waits for the next rollout to begin.
        name: what reports call this run; by default the name of the model's class.
        seed: the seed to record; by default the model's, or 0 if it has none.
        env: the env to evaluate in, or a function `puzzle -> env`; by default the model's own.
            A `VecNormalize` around it is given the statistics of training, as by `EvalCallback`.
        settings: further hyperparameters, to be kept with the run beside the model's own.
        options: any argument of `Tracker`, such as `held_out` or `final_starts`. `puzzles` or
            `up_to` replace the puzzles of the model's env.

    Attributes:
        tracker: the `Tracker`, with the run's `folder` and `results`. None until `learn` begins.

    Raises:
        PegsError: if `every` is not a positive whole number; and from `learn`, for whatever
            `Tracker` refuses, or if the callback is given to a second model.

    Example:
        >>> from sb3_contrib import MaskablePPO
        >>> from pegs_agents.sb3_env import PegsVecEnv
        >>> model = MaskablePPO("MlpPolicy", PegsVecEnv(2, puzzle="1-1"), n_steps=32, seed=0)
        >>> with TrackerCallback("runs/ppo", every=64, held_out=[], final_starts=0) as callback:
        ...     model = model.learn(128, callback=callback)
        >>> callback.tracker.results[0].optimum
        3
    """

    def __init__(self, out: str | Path, every: int = 8192, **options: Any) -> None:
        super().__init__()
        self._out = out
        self._every = whole_number("every", every, 1, _MAX_EVERY)
        self._options = {"env": None, "settings": None} | options

        self._latest = _LatestValues()
        self._last_logged_step = -1
        self._earlier_steps = 0
        """The steps of earlier calls of `learn`, each of which by default counts from 0 again."""
        self._budget = 0
        """The steps that all calls of `learn` have asked for."""
        self._tracked_updates = 0
        self.tracker: Tracker | None = None

    def __repr__(self) -> str:
        return f"TrackerCallback({str(self._out)!r}, every={self._every})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        if self.tracker:
            self.tracker.__exit__(*failure)

    def _on_training_start(self) -> None:
        recorded = Hyperparameters(self.model, self._tracked_updates)
        if self.tracker is None:
            self.tracker = Tracker(self._out, **self._tracker_options(recorded.values))
            self.tracker._for_benchmark["trained_elsewhere"] = self.model._n_updates > 0
            self._tracked_model = self.model
            self._first_hyperparameters = recorded.values
        if self.model is not self._tracked_model:
            raise PegsError("this callback already tracks another model; make one for each")

        count_restarted = self._steps < self._last_logged_step
        if count_restarted:
            self._earlier_steps = self._last_logged_step - self.model.num_timesteps

        # An earlier `learn` that was cut off has left the run open. Close it as interrupted.
        self.tracker.__exit__(KeyboardInterrupt, None, None)
        self._record_budget(self.tracker)
        records_training_env = self._options["env"] is None
        is_recorded = recorded.is_complete and recorded.values == self._first_hyperparameters
        if not (is_recorded and records_training_env) and not self._options.get("name"):
            self.tracker._stand_alone()
        self.tracker.__enter__()
        self.logger.output_formats.append(self._latest)
        self._log()
        with suppress(ForeignEnvError):
            self.tracker._attach_statistics(self.training_env)

    def _on_rollout_start(self) -> None:
        period = self._steps // self._every
        last_logged_period = self._last_logged_step // self._every
        if period > last_logged_period:
            self._log()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._log()
        self._tracked_updates = self.model._n_updates
        self.logger.output_formats.remove(self._latest)
        self.__exit__(None, None, None)

    @property
    def _steps(self) -> int:
        """The model's environment steps over all calls of `learn`."""
        return self._earlier_steps + self.model.num_timesteps

    def _record_budget(self, tracker: Tracker) -> None:
        """Add this call's steps to the setting `total_timesteps`, unless the user gave that."""
        self._budget += int(self.locals["total_timesteps"]) - self.model.num_timesteps
        if "total_timesteps" not in (self._options["settings"] or {}):
            tracker._change_setting("total_timesteps", self._budget)

    def _tracker_options(self, hyperparameters: dict[str, Any]) -> dict[str, Any]:
        """The user's arguments for the tracker, with the model's where they are left out."""
        defaults = {"name": type(self.model).__name__, "seed": self.model.seed or 0}
        options: dict[str, Any] = defaults | self._options

        own_settings = dict(options["settings"] or {})
        options["settings"] = hyperparameters | own_settings
        if any(key in options for key in PUZZLE_KEYS):
            return options

        if options["env"] is None:
            options["env"] = self.training_env
        elif callable(options["env"]):
            options["puzzles"] = puzzles_of_model(self.model) or None
        return options

    def _log(self) -> None:
        """Evaluate the model and write a row, unless this step has one."""
        assert self.tracker
        if self._steps == self._last_logged_step:
            return
        self._sync_normalization()
        scalars = self._take_scalars()
        self.tracker.log(self._steps, self.model, **scalars)
        self._last_logged_step = self._steps

    def _sync_normalization(self) -> None:
        """Give an evaluation env the statistics of training, as SB3's `EvalCallback` does."""
        eval_env: Any = self._options["env"]
        is_other_vec_env = isinstance(eval_env, VecEnv) and eval_env is not self.training_env
        if not is_other_vec_env or not self.model.get_vec_normalize_env():
            return
        try:
            sync_envs_normalization(self.training_env, eval_env)
        except (AssertionError, AttributeError):
            raise PegsError(
                "env must have the vector wrappers of training, in their order"
            ) from None

    def _take_scalars(self) -> dict[str, float]:
        """The numbers that the model's logger has written since the last row, or still holds."""
        logged = self._latest.values | self.logger.name_to_value
        self._latest.values = {}

        scalars = {}
        for name, value in logged.items():
            tag = name if "/" in name else f"train/{name}"
            is_reserved = tag in COLUMNS and not tag.startswith("train/")  # The tracker's own.
            if isinstance(value, numbers.Real) and not is_reserved:
                scalars[tag] = float(value)
        return scalars
