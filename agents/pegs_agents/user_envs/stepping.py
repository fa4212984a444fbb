"""Drive a single env, a Gymnasium vector env and a Stable-Baselines3 one alike.

A *lane* is one game of a vector env. A single env has only lane 0.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from pegs_agents.user_envs.classes import is_a, layers_of


class Stepper(ABC):
    """Resets and steps one kind of env, and holds what it returned last.

    Attributes:
        lanes: how many games the env plays at once.
        action_space: the action space of one lane.
        done: `[lane]`: whether the last step ended an episode.
    """

    lanes: int
    action_space: gymnasium.Space
    done: Any
    _observations: Any
    _infos: Any

    def __init__(self, env: Any) -> None:
        self._env = env
        self.lanes = getattr(env, "num_envs", 1)
        _, self.action_space = spaces_of(env)

    @abstractmethod
    def reset(self, seed: int) -> None:
        """Reset every lane."""

    @abstractmethod
    def step(self, actions: list[Any]) -> None:
        """Take one action in each lane."""

    @abstractmethod
    def method_masks(self) -> list[Any]:
        """`[way][lane]`: the masks that each way of calling `action_masks` gives.

        A vector env can be asked through its sub-envs or through a vector wrapper, and the answers
        may differ. The way that MaskablePPO asks comes first.
        """

    def observation(self, lane: int) -> Any:
        """One lane's last observation."""
        return _unstacked(self._observations, lane)

    def info_mask(self, lane: int) -> Any:
        """The `action_mask` in one lane's last info, or None."""
        # The infos are a list with a dict for each lane, or one dict of arrays.
        if not isinstance(self._infos, Mapping):
            return self._infos[lane].get("action_mask")
        masks = self._infos.get("action_mask")
        return None if masks is None else masks[lane]

    def _vector_masks(self) -> list[Any]:
        """`[masks]` from the outermost vector layer that has `action_masks`, or else `[]`."""
        for layer in layers_of(self._env):
            if is_a(layer, "VectorEnv", "VecEnv") and hasattr(type(layer), "action_masks"):
                return [layer.action_masks()]
        return []


class _SingleStepper(Stepper):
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


class _VectorStepper(Stepper):
    def reset(self, seed: int) -> None:
        self._observations, self._infos = self._env.reset(seed=seed)

    def step(self, actions: list[Any]) -> None:
        observations, _, terminated, truncated, infos = self._env.step(stacked(actions))
        self._observations = observations
        self._infos = infos
        self.done = terminated | truncated

    def method_masks(self) -> list[Any]:
        vector_masks = self._vector_masks()
        if vector_masks:
            return vector_masks
        return [self._env.unwrapped.call("action_masks")]


class _SB3Stepper(Stepper):
    def reset(self, seed: int) -> None:
        self._env.seed(seed)
        self._observations = self._env.reset()
        self._infos = self._env.unwrapped.reset_infos

    def step(self, actions: list[Any]) -> None:
        observations, _, done, infos = self._env.step(stacked(actions))
        self._observations = observations
        self._infos = infos
        self.done = done

    def method_masks(self) -> list[Any]:
        return [self._env.env_method("action_masks"), *self._vector_masks()]


def stepper_for(env: Any) -> Stepper:
    """The stepper that suits the interface of an env's outermost layer."""
    if is_a(env, "VecEnv"):
        return _SB3Stepper(env)
    if is_a(env, "VectorEnv"):
        return _VectorStepper(env)
    return _SingleStepper(env)


def spaces_of(env: Any) -> tuple[gymnasium.Space, gymnasium.Space]:
    """The observation space and the action space of one lane."""
    if is_a(env, "VectorEnv"):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def stacked(items: Sequence[Any]) -> Any:
    """Observations or actions as one batch. Dicts and tuples are stacked part by part."""
    first = items[0]
    if isinstance(first, str):
        return tuple(items)
    if isinstance(first, Mapping):
        batch = {}
        for key in first:
            batch[key] = stacked([item[key] for item in items])
        return batch
    if isinstance(first, tuple):
        parts = zip(*items, strict=True)
        return tuple(stacked(part) for part in parts)

    torch = sys.modules.get("torch")
    if torch and isinstance(first, torch.Tensor):
        return torch.stack(list(items))
    return np.array(items)


def _unstacked(batch: Any, lane: int) -> Any:
    """Undo `stacked` for one lane."""
    if isinstance(batch, Mapping):
        return {key: _unstacked(part, lane) for key, part in batch.items()}
    if isinstance(batch, tuple) and not isinstance(batch[0], str):
        return tuple(_unstacked(part, lane) for part in batch)
    return batch[lane]
