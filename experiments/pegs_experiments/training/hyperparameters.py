"""The hyperparameters of a Stable-Baselines3 model, as values that JSON can hold."""

import inspect
import numbers
from collections.abc import Mapping
from enum import Enum
from typing import Any

_INCIDENTAL = {"policy", "env", "seed", "device", "verbose", "tensorboard_log"}
_SCHEDULES = {"learning_rate", "clip_range", "clip_range_vf"}
_PROGRESS_REMAINING = (1.0, 0.5, 0.0)


def hyperparameters(model: Any) -> dict[str, Any]:
    """Each argument of the model's class, or of a base class, that the model keeps."""
    names: list[str] = []
    for kind in type(model).__mro__:
        if constructor := vars(kind).get("__init__"):
            names += inspect.signature(constructor).parameters

    found = {"policy": type(model.policy).__name__, "n_envs": model.n_envs}
    for name in dict.fromkeys(names):
        if name in _INCIDENTAL or name not in vars(model):
            continue
        value = getattr(model, name)
        if name in _SCHEDULES and callable(value):
            samples = [float(value(remaining)) for remaining in _PROGRESS_REMAINING]
            value = samples[0] if len(set(samples)) == 1 else samples
        found[name] = _plain(value)
    return found


def _plain(value: Any) -> Any:
    """An object stands for its class, since its `repr` may differ from one seed to the next."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return getattr(value, "__name__", type(value).__name__)
