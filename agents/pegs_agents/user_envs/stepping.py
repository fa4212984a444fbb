"""Drive a single env, a Gymnasium vector env and a Stable-Baselines3 one alike.

A *lane* is one game of a vector env. A single env has only lane 0.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from pegs_agents.user_envs.layers import is_a, layers_of


class Stepper(ABC):
    """Holds what the env returned last."""

    lanes: int
    action_space: gymnasium.Space
    """Of one lane."""
    done: Any
    """`[lane]`: whether the last step ended an episode."""
    _observations: Any
    _infos: Any

    def __init__(self, env: Any) -> None:
        self._env = env
        self.lanes = getattr(env, "num_envs", 1)
        _, self.action_space = spaces_of(env)

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, actions: list[Any]) -> None: ...

    @abstractmethod
    def method_masks(self) -> list[Any]:
        """`[way][lane]`: what each way of calling `action_masks` gives. MaskablePPO's is first."""

    def observation(self, lane: int) -> Any:
        return _row(self._observations, lane)

    def info_mask(self, lane: int) -> Any:
        """The `action_mask` of the last info, or None."""
        if not isinstance(self._infos, Mapping):
            return self._infos[lane].get("action_mask")
        masks = self._infos.get("action_mask")
        return None if masks is None else masks[lane]

    def _vector_masks(self) -> list[Any]:
        """The masks of the outermost vector layer that has the method, if one has."""
        for layer in layers_of(self._env):
            if is_a(layer, "VectorEnv", "VecEnv") and hasattr(type(layer), "action_masks"):
                return [layer.action_masks()]
        return []


class _Single(Stepper):
    def reset(self, seed: int) -> None:
        observation, info = self._env.reset(seed=seed)
        self._observations = [observation]
        self._infos = [info]

    def step(self, actions: list[Any]) -> None:
        observation, _, terminated, truncated, info = self._env.step(actions[0])
        self._observations = [observation]
        self._infos = [info]
        self.done = [terminated or truncated]

    def method_masks(self) -> list[Any]:
        mask = self._env.get_wrapper_attr("action_masks")()
        return [[mask]]


class _Vector(Stepper):
    def reset(self, seed: int) -> None:
        self._observations, self._infos = self._env.reset(seed=seed)

    def step(self, actions: list[Any]) -> None:
        self._observations, _, terminated, truncated, self._infos = self._env.step(stacked(actions))
        self.done = terminated | truncated

    def method_masks(self) -> list[Any]:
        return self._vector_masks() or [self._env.unwrapped.call("action_masks")]


class _SB3(Stepper):
    def reset(self, seed: int) -> None:
        self._env.seed(seed)
        self._observations = self._env.reset()
        self._infos = self._env.unwrapped.reset_infos

    def step(self, actions: list[Any]) -> None:
        self._observations, _, self.done, self._infos = self._env.step(stacked(actions))

    def method_masks(self) -> list[Any]:
        return [self._env.env_method("action_masks"), *self._vector_masks()]


def stepper_for(env: Any) -> Stepper:
    if is_a(env, "VecEnv"):
        return _SB3(env)
    if is_a(env, "VectorEnv"):
        return _Vector(env)
    return _Single(env)


def spaces_of(env: Any) -> tuple[gymnasium.Space, gymnasium.Space]:
    """The observation space and the action space of one lane."""
    if is_a(env, "VectorEnv"):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def stacked(items: Sequence[Any]) -> Any:
    """Observations or actions as one batch. Dicts and tuples are stacked part by part."""
    first = items[0]
    if isinstance(first, Mapping):
        return {key: stacked([item[key] for item in items]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(stacked, zip(*items, strict=True)))
    torch = sys.modules.get("torch")
    if torch and isinstance(first, torch.Tensor):
        return torch.stack(list(items))
    return np.array(items)


def _row(batch: Any, lane: int) -> Any:
    """Undo `stacked` for one lane."""
    if isinstance(batch, Mapping):
        return {key: _row(part, lane) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(_row(part, lane) for part in batch)
    return batch[lane]
