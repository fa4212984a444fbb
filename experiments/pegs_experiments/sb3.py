"""`Tracker` as a Stable-Baselines3 callback. Importing this loads torch."""

import numbers
from pathlib import Path
from typing import Any, Self

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter

from jumping_pegs.errors import PegsError, whole_number
from pegs_agents.wrapping import puzzles_of_model
from pegs_experiments.runs.config import PUZZLE_KEYS
from pegs_experiments.runs.metrics import COLUMNS
from pegs_experiments.training.tracker import Tracker

__all__ = ["TrackerCallback"]


class _Latest(KVWriter):
    """Keeps what the model's logger writes, because the logger then forgets it."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        self.values |= key_values

    def close(self) -> None:
        """There is nothing to release."""


class TrackerCallback(BaseCallback):
    """Makes a run folder for `model.learn(callback=...)`, with all that the model logs.

    The model is scored on the puzzles of its env, in a private copy of that env. SB3 tells no
    callback of an error or Ctrl-C: to have those recorded too, call `learn` inside
    `with TrackerCallback(...)`.

    Args:
        out: a new or empty folder.
        every: environment steps between scorings.
        options: arguments of `Tracker`, such as `env` and `held_out`. `name` and `seed` are by
            default the model's.
    """

    def __init__(self, out: str | Path, every: int = 8192, **options: Any) -> None:
        super().__init__()
        self._out, self._options, self._latest = out, options, _Latest()
        self._every, self._logged = whole_number("every", every, 1, 10**15), -1
        self._earlier_steps = 0
        """Those of earlier calls of `learn`, which by default counts from 0 again."""
        self.tracker: Tracker | None = None

    def __repr__(self) -> str:
        return f"TrackerCallback({str(self._out)!r}, every={self._every})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        if self.tracker:
            self.tracker.__exit__(*failure)

    def _on_training_start(self) -> None:
        if self.tracker is None:
            self.tracker = Tracker(self._out, **self._tracker_options())
            self._tracked_model = self.model
        if self.model is not self._tracked_model:
            raise PegsError("this callback already tracks another model; make one for each")
        if self._steps < self._logged:
            self._earlier_steps = self._logged - self.model.num_timesteps
        self.tracker.__exit__(KeyboardInterrupt, None, None)  # If an earlier `learn` was cut off.
        self.tracker.__enter__()
        self.logger.output_formats.append(self._latest)
        self._log()

    def _on_rollout_start(self) -> None:
        if self._steps // self._every > self._logged // self._every:
            self._log()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._log()
        self.logger.output_formats.remove(self._latest)
        self.__exit__(None, None, None)

    @property
    def _steps(self) -> int:
        return self._earlier_steps + self.model.num_timesteps

    def _tracker_options(self) -> dict[str, Any]:
        options = {"name": type(self.model).__name__, "seed": self.model.seed or 0} | self._options
        if any(key in options for key in PUZZLE_KEYS):
            return options
        if options.get("env") is None:
            options["env"] = self.training_env
        elif callable(options["env"]):
            options["puzzles"] = puzzles_of_model(self.model) or None
        return options

    def _log(self) -> None:
        assert self.tracker
        if self._steps != self._logged:
            logged, self._latest.values = self._latest.values | self.logger.name_to_value, {}
            scalars = {
                name: float(value)
                for name, value in logged.items()
                if isinstance(value, numbers.Real) and (name not in COLUMNS or "train/" in name)
            }
            self.tracker.log(self._steps, self.model, **scalars)
            self._logged = self._steps
