"""Find out what somebody's environment, wrappers and all, shows to a policy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError

Transform = Callable[[np.ndarray], np.ndarray]
_ACTION_WRAPPERS = (gymnasium.ActionWrapper, gymnasium.vector.VectorActionWrapper)


class EnvView:
    """The task inside a single, vector or Stable-Baselines3 env, and its observation wrappers."""

    def __init__(self, env: Any) -> None:
        self._transforms: list[Transform] = []
        space = getattr(env, "single_observation_space", getattr(env, "observation_space", None))
        while not isinstance(env, Task):
            self._transforms[:0] = _transforms_of(env)
            env = _inside(env)
        self.task = task = env
        first = task.puzzles[0]
        shown = self.show(task.encoder.encode(first, first.batch(first.start)))
        if space is not None and shown.shape[1:] != space.shape:
            raise PegsError(
                "a wrapper of that env changes the observations in a way that cannot be repeated "
                "here; give a function that makes the same change"
            )

    def show(self, observations: np.ndarray) -> np.ndarray:
        """A batch of the task's observations, as the wrappers pass them on."""
        for transform in self._transforms:
            observations = transform(observations)
        return observations


def _inside(env: Any) -> Any:
    own = getattr(env, "__dict__", {})
    if isinstance(own.get("task"), Task):
        return env.task
    if inner := own.get("env") or own.get("venv") or next(iter(own.get("envs", ())), None):
        return inner
    if "processes" in own:
        return env.get_attr("task")[0]
    raise PegsError(f"env must be a jumping-pegs environment, not a {type(env).__name__}")


def _transforms_of(env: Any) -> list[Transform]:
    if isinstance(env, _ACTION_WRAPPERS):
        raise PegsError(f"{type(env).__name__} changes the actions; give a function that does too")
    if isinstance(env, gymnasium.ObservationWrapper):
        return [partial(_frozen, env, lambda batch: np.array(list(map(env.observation, batch))))]
    if isinstance(env, gymnasium.vector.VectorObservationWrapper):
        return [partial(_frozen, env, env.observations)]
    return [env.normalize_obs] if hasattr(type(env), "normalize_obs") else []


def _frozen(wrapper: Any, transform: Transform, observations: np.ndarray) -> np.ndarray:
    """Scoring must not move the running statistics of a wrapper that normalises."""
    if not getattr(wrapper, "update_running_mean", False):
        return transform(observations)
    wrapper.update_running_mean = False
    try:
        return transform(observations)
    finally:
        wrapper.update_running_mean = True
