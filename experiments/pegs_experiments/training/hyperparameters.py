"""The hyperparameters of a Stable-Baselines3 model, as values that JSON can hold."""

import inspect
import numbers
from collections.abc import Mapping
from enum import Enum
from functools import partial
from typing import Any

from jumping_pegs.errors import PegsError
from pegs_agents.user_envs.layout import layout_of

_INCIDENTAL = {"policy", "env", "seed", "device", "verbose", "tensorboard_log"}
_SCHEDULES = {"learning_rate", "clip_range", "clip_range_vf"}
_PROGRESS_REMAINING = (1.0, 0.9, 0.75, 0.5, 0.25, 0.0)


def hyperparameters(model: Any) -> dict[str, Any]:
    """Each argument of the model's class, or of a base class, that it keeps; and its env's."""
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
    return found | _env_settings(model.env)


def _env_settings(env: Any) -> dict[str, Any]:
    """What an env does to its rewards and observations, beyond the options of its task."""
    try:
        layout = layout_of(env)
    except PegsError:  # The model trains in a foreign env, and is scored in another.
        return {}
    return {"reward_scale": _plain(layout.reward_scale), "wrappers": sorted(layout.wrappers)}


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
    if isinstance(value, partial):
        return _plain([value.func, *value.args, *value.keywords.items()])
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return getattr(value, "__name__", type(value).__name__)
