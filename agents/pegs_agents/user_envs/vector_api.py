"""One interface to a single env, a Gymnasium vector env and a Stable-Baselines3 one."""

import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from pegs_agents.user_envs.classes import is_a, nested_envs


class VectorApi:
    """Resets and steps an env, and keeps what it returned last.

    Attributes:
        action_space: that of one sub-env.
        action_masks: `[way][env]`: what each way of calling `action_masks` gives. A vector env can
            be asked through its sub-envs or through a vector wrapper. MaskablePPO's way is first.
    """

    action_masks: list[Any]
    _observations: Any
    _infos: Any

    def __init__(self, env: Any) -> None:
        self._env = env
        self._is_sb3 = is_a(env, "VecEnv")
        self._is_single = not is_a(env, "VecEnv", "VectorEnv")
        self.num_envs: int = getattr(env, "num_envs", 1)
        _, self.action_space = spaces_of(env)

    def reset(self, seed: int) -> None:
        env = self._env
        if self._is_sb3:
            env.seed(seed)
            observations = env.reset()
            self._keep(observations, env.unwrapped.reset_infos)
        else:
            self._keep(*env.reset(seed=seed))

    def step(self, actions: list[Any]) -> Any:
        """Take an action in each sub-env. Return `[env]`: whether it ended an episode."""
        result = self._env.step(actions[0] if self._is_single else stacked(actions))
        if self._is_sb3:
            observations, _, dones, infos = result
        else:
            observations, _, terminated, truncated, infos = result
            dones = [terminated or truncated] if self._is_single else terminated | truncated
        self._keep(observations, infos)
        return dones

    def observation(self, index: int) -> Any:
        return _unstacked(self._observations, index)

    def info_mask(self, index: int) -> Any:
        """The `action_mask` in one sub-env's info, or None."""
        # The infos are a list with a dict for each sub-env, or one dict of arrays.
        if not isinstance(self._infos, Mapping):
            return self._infos[index].get("action_mask")
        masks = self._infos.get("action_mask")
        return None if masks is None else masks[index]

    def allowed_actions(self) -> list[Any] | None:
        """`[env]`: an action that its mask allows. None if the masks do not fit the actions."""
        space = self.action_space
        masks = np.asarray(self.action_masks[0])
        if isinstance(space, gymnasium.spaces.Discrete) and masks.shape[1:] == (space.n,):
            return list(space.start + masks.argmax(axis=1))
        return None

    def _keep(self, observations: Any, infos: Any) -> None:
        env = self._env
        if self._is_single:
            self._observations = [observations]
            self._infos = [infos]
            self.action_masks = [[env.get_wrapper_attr("action_masks")()]]
            return

        self._observations = observations
        self._infos = infos
        if self._is_sb3:
            self.action_masks = [env.env_method("action_masks"), *self._vector_masks()]
        else:
            self.action_masks = self._vector_masks() or [env.unwrapped.call("action_masks")]

    def _vector_masks(self) -> list[Any]:
        """`[masks]` from the outermost vector env that has `action_masks`, or else `[]`."""
        return [self._masking_env.action_masks()] if self._masking_env is not None else []

    @cached_property
    def _masking_env(self) -> Any:
        for each in nested_envs(self._env):
            if is_a(each, "VectorEnv", "VecEnv") and hasattr(type(each), "action_masks"):
                return each
        return None


def spaces_of(env: Any) -> tuple[gymnasium.Space, gymnasium.Space]:
    """The observation space and the action space of one sub-env."""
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


def _unstacked(batch: Any, index: int) -> Any:
    """Undo `stacked` for one sub-env."""
    if isinstance(batch, Mapping):
        return {key: _unstacked(part, index) for key, part in batch.items()}
    if isinstance(batch, tuple) and not isinstance(batch[0], str):
        return tuple(_unstacked(part, index) for part in batch)
    return batch[index]
