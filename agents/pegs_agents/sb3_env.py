"""The batched environment behind Stable-Baselines3's `VecEnv` interface."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from jumping_pegs.drawing import render
from jumping_pegs.env.batch import Batch
from jumping_pegs.env.single import checked_render_mode
from jumping_pegs.env.task import Task


class PegsVecEnv(VecEnv):
    """`num_envs` games in one compiled loop. It takes the arguments of `JumpingPegsEnv`.

    A finished game restarts in the same step. Its info then holds `terminal_observation`,
    `terminal_action_mask`, `TimeLimit.truncated`, `is_success` and `dead_end`. The info of an
    illegal action holds `illegal`. Rewards are multiplied by `reward_scale`.
    """

    def __init__(
        self,
        num_envs: int,
        *,
        reward_scale: float = 1.0,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.task = task = Task(**options)
        self.batch = Batch(task, num_envs)
        self.reward_scale, self.render_mode = reward_scale, checked_render_mode(render_mode)
        super().__init__(num_envs, task.encoder.space(), gymnasium.spaces.Discrete(task.actions))

    def action_masks(self) -> np.ndarray:
        """`[env, action]`: whether the action is legal."""
        return self.batch.masks()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Unlike SB3's `seed + index`, two seeds share no game."""
        self._seeds = np.random.SeedSequence(seed).generate_state(self.num_envs).tolist()
        return self._seeds

    def reset(self) -> np.ndarray:
        for game, (seed, options) in enumerate(zip(self._seeds, self._options, strict=True)):
            if seed is not None:
                self.batch.seed(game, np.random.default_rng(seed))
            self.batch.reset(np.array([game]), self.batch.task.chosen_start(options))
        self._reset_seeds()
        self._reset_options()
        return self.batch.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        batch = self.batch
        outcome = batch.step(self._actions)
        done = outcome.terminated | outcome.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in outcome.illegal.nonzero()[0]:
            infos[row]["illegal"] = True
        if len(rows := done.nonzero()[0]):
            masks = batch.masks()
            for row, observation in zip(rows.tolist(), batch.observe(rows), strict=True):
                infos[row] |= {
                    "terminal_observation": observation,
                    "terminal_action_mask": masks[row],
                    "TimeLimit.truncated": bool(outcome.truncated[row]),
                    "is_success": bool(outcome.solved[row]),
                    "dead_end": bool(outcome.dead_end[row]),
                }
            batch.reset(rows)
        rewards = (outcome.reward * self.reward_scale).astype(np.float32)
        return batch.observe(), rewards, done, infos

    def get_images(self) -> Sequence[np.ndarray]:
        puzzles = self.batch.task.puzzles
        positions = map(self.batch.position, range(self.num_envs))
        return [render("rgb_array", puzzles[index], codes, puzzles) for index, codes in positions]

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise AttributeError("the games of a batch share their attributes")
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"the games of a batch have no method {method_name}")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
