"""The batched environment behind Stable-Baselines3's `VecEnv` interface."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from jumping_pegs.env import JumpingPegsEnv
from jumping_pegs.env.kernels import Outcome
from jumping_pegs.env.vector_base import VectorEnvBase

__all__ = ["PegsVecEnv"]

_INFO = ("action_mask", "illegal", "is_success", "dead_end", "puzzle_index", "TimeLimit.truncated")


class PegsVecEnv(VectorEnvBase, VecEnv):
    """`num_envs` games in one compiled loop. It takes the arguments of `JumpingPegsEnv`.

    It behaves as `make_vec_env` of the single environment does. A finished game restarts in the
    same step, and its info then also holds `terminal_observation`, `terminal_action_mask` and
    `episode`. Rewards are multiplied by `reward_scale`, but the return in `episode` is not.
    """

    inform_each_step = True
    """If false, only a finished game's info is filled, which is quicker."""

    def __init__(
        self,
        num_envs: int,
        *,
        reward_scale: float = 1.0,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._make_batch(num_envs, render_mode, options)
        self.reward_scale, self._made_at = reward_scale, time.monotonic()
        actions = gymnasium.spaces.Discrete(self.task.actions)
        super().__init__(num_envs, self.task.encoder.space(), actions)
        self.metadata = dict(JumpingPegsEnv.metadata)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Unlike SB3's `seed + index`, two seeds share no game."""
        self._seeds = np.random.SeedSequence(seed).generate_state(self.num_envs).tolist()
        return self._seeds

    def reset(self) -> np.ndarray:
        options = self._options
        self._reset_options()
        distinct = {id(each): each for each in options if each}
        chosen = {key: self._chosen_starts(each) for key, each in distinct.items()}
        starts = [chosen[id(each)][game] if each else None for game, each in enumerate(options)]
        for game, seed in enumerate(self._seeds):
            if seed is not None:
                self.batch.seed(game, np.random.default_rng(seed))
        self._reset_seeds()
        self._reset_games(np.arange(self.num_envs), starts)
        self.reset_infos = self._infos(self.batch.no_outcome(), slice(None))
        return self.batch.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        batch = self.batch
        outcome = batch.step(self._actions)
        self._render_for_people()
        done = outcome.terminated | outcome.truncated
        if self.inform_each_step:
            infos = self._infos(outcome, slice(None))
        else:
            infos = [{} for _ in range(self.num_envs)]
        if len(rows := done.nonzero()[0]):
            for row, info in zip(rows.tolist(), self._last_infos(outcome, rows), strict=True):
                infos[row] = info
            batch.reset(rows)
        rewards = (outcome.reward * self.reward_scale).astype(np.float32)
        return batch.observe(), rewards, done, infos

    def get_images(self) -> Sequence[np.ndarray]:
        return [game.render("rgb_array") for game in self._games()]

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(game, attr_name) for game in self._games(self._get_indices(indices))]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._set_each(attr_name, dict.fromkeys(self._get_indices(indices), value))

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        rows = list(self._get_indices(indices))
        if method_name == "action_masks":  # MaskablePPO asks at every step.
            return list(self.action_masks()[rows])
        if method_name == "set_wrapper_attr":
            self.set_attr(args[0], args[1], rows)
            return [True] * len(rows)
        return [game.call(method_name, *args, **kwargs) for game in self._games(rows)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _infos(self, outcome: Outcome, rows: np.ndarray | slice) -> list[dict[str, Any]]:
        games = self.batch.games
        flags = (outcome.illegal, outcome.solved, outcome.dead_end, games.puzzle, outcome.truncated)
        columns = [(games.sources[rows] >= 0).view(np.int8), *(f[rows].tolist() for f in flags)]
        return [dict(zip(_INFO, values, strict=False)) for values in zip(*columns, strict=True)]

    def _last_infos(self, outcome: Outcome, rows: np.ndarray) -> list[dict[str, Any]]:
        batch, infos = self.batch, self._infos(outcome, rows)
        steps, seconds = batch.games.steps[rows], round(time.monotonic() - self._made_at, 6)
        returns = outcome.reward[rows] + (steps - 1) * batch.reward.step
        for info, observation, total, length in zip(
            infos, batch.observe(rows), returns.tolist(), steps.tolist(), strict=True
        ):
            info["terminal_observation"] = observation
            info["terminal_action_mask"] = info["action_mask"].view(bool)
            info["episode"] = {"r": total, "l": length, "t": seconds}
        return infos
