"""The hyperparameters of a Stable-Baselines3 model, as values that JSON can hold."""

import inspect
import numbers
from collections.abc import Mapping
from enum import Enum
from functools import partial
from typing import Any

from jumping_pegs.errors import PegsError
from pegs_agents.user_envs.description import describe

_INCIDENTAL = {"policy", "env", "seed", "device", "verbose", "tensorboard_log"}
_SCHEDULES = {"learning_rate", "clip_range", "clip_range_vf"}
_VEC_NORMALIZE_OPTIONS = ("norm_obs", "norm_reward", "clip_obs", "clip_reward", "gamma", "epsilon")
_PROGRESS_REMAINING = (1.0, 0.9, 0.75, 0.5, 0.25, 0.0)


class Hyperparameters:
    """Each argument of a model's class, or of a base class, that it keeps; and its env's.

    Attributes:
        values: those, by name.
        is_complete: whether two models with equal values train alike. An object, a function or a
            wrapper is recorded by its name alone, so they then need not. Nor is any earlier
            training recorded, beyond the model's first `tracked_updates`.
    """

    def __init__(self, model: Any, tracked_updates: int = 0) -> None:
        names: list[str] = []
        for kind in type(model).__mro__:
            if constructor := vars(kind).get("__init__"):
                names += inspect.signature(constructor).parameters

        self.is_complete = model._n_updates == tracked_updates
        self.values = {"policy": type(model.policy).__name__, "n_envs": model.n_envs}
        for name in dict.fromkeys(names):
            if name in _INCIDENTAL or name not in vars(model):
                continue
            value = getattr(model, name)
            if name in _SCHEDULES and callable(value):
                samples = [float(value(remaining)) for remaining in _PROGRESS_REMAINING]
                value = samples[0] if len(set(samples)) == 1 else samples
            self.values[name] = self._plain(value)
        self._add_env(model)

    def _add_env(self, model: Any) -> None:
        """What the env does to its rewards and observations, beyond the options of its task."""
        try:
            description = describe(model.env)
        except PegsError:  # The model trains in a foreign env, and is scored in another.
            self.is_complete = False
            return

        self.values["reward_scale"] = self._plain(description.reward_scale)
        self.values["wrappers"] = sorted(description.wrappers)
        if normalize := model.get_vec_normalize_env():
            options = {name: getattr(normalize, name) for name in _VEC_NORMALIZE_OPTIONS}
            self.values["VecNormalize"] = self._plain(options)

        tasks = {repr(task.options()) for task in description.tasks}
        if (
            description.reward_scale is None
            or description.wrappers - {"VecNormalize"}
            or len(tasks) > 1
        ):
            self.is_complete = False

    def _plain(self, value: Any) -> Any:
        """An object stands for its class, since its `repr` may differ from one seed to the next."""
        if value is None or isinstance(value, bool | str):
            return value
        if isinstance(value, numbers.Integral):
            return int(value)
        if isinstance(value, numbers.Real):
            return float(value)
        if isinstance(value, Enum):
            return value.name
        if isinstance(value, partial):
            return self._plain([value.func, *value.args, *value.keywords.items()])
        if isinstance(value, Mapping):
            return {str(key): self._plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(item) for item in value]
        if not inspect.isclass(value):
            self.is_complete = False
        return getattr(value, "__name__", type(value).__name__)
