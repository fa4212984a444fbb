"""The batched environment behind Stable-Baselines3's `VecEnv` interface."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from jumping_pegs.env.kernels import StepResult
from jumping_pegs.env.single import JumpingPegsEnv, checked_render_mode
from jumping_pegs.env.starts import Position
from jumping_pegs.env.task import Task
from jumping_pegs.env.vector_base import VectorEnvBase

__all__ = ["PegsVecEnv"]

_ALL_ENVS = slice(None)


class PegsVecEnv(VectorEnvBase, VecEnv):
    """`num_envs` sub-envs in one compiled loop, as a Stable-Baselines3 `VecEnv`.

    It behaves as `make_vec_env` of `JumpingPegsEnv` does. That class describes the actions,
    observations, rewards and info.

    A finished sub-env restarts in the same step. Its info then also holds `terminal_observation`,
    `terminal_action_mask` and `episode`, which has the return `r`, the length `l`, and `t`, the
    seconds since the env was made.

    It counts as wrapped in a `Monitor`, so `evaluate_policy` sums its rewards before
    `reward_scale`. `env_method("reset", options=..., indices=...)` restarts chosen sub-envs, and
    `boards` has the colour codes of each.

    Args:
        num_envs: the number of sub-envs, from 1 to 2**20.
        reward_scale: multiplies the rewards, but not the return in `episode`.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`, which prints to the terminal.
        **options: `puzzle`, `observation` and the other arguments of `JumpingPegsEnv`.

    Raises:
        PegsError: if an argument is unknown or has a bad value, or if the puzzles cannot share
            one environment.
        TooLargeError: if one step's arrays would take over 1 GiB.

    Example:
        >>> from pegs_agents.sb3_env import PegsVecEnv
        >>> envs = PegsVecEnv(2, puzzle="1-1", reward_scale=0.5)
        >>> envs.reset().shape
        (2, 9)
        >>> for actions in ([1, 0], [3, 0], [1, 0]):
        ...     observations, rewards, dones, infos = envs.step(actions)
        >>> rewards.tolist(), dones.tolist()
        ([-0.5, -0.5], [True, False])
        >>> infos[0]["is_success"], infos[0]["episode"]["r"]
        (True, -3.0)
    """

    inform_each_step = True
    """If false, a step fills only the infos of finished episodes, which is quicker."""

    def __init__(
        self,
        num_envs: int,
        *,
        reward_scale: float = 1.0,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        task = Task(**options)
        self._make_batch(task, num_envs)
        self.reward_scale = reward_scale
        self._made_at = time.monotonic()

        action_space = gymnasium.spaces.Discrete(task.actions)
        super().__init__(num_envs, task.encoder.space(), action_space)
        self.metadata = dict(JumpingPegsEnv.metadata)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset, and return each sub-env's seed.

        SB3 gives sub-env `i` the seed `seed + i`, so runs with the seeds 0 and 1 would share all
        but one of their sub-envs. Here each sub-env's seed is drawn from `seed`, so they share
        none.
        """
        self._seeds = np.random.SeedSequence(seed).generate_state(self.num_envs).tolist()
        return self._seeds

    def reset(self) -> np.ndarray:
        """Begin a new episode in every sub-env, with what `seed` and `set_options` were last given.

        The only option is `board`: one start board, or a list with a board or None for each
        sub-env.

        Returns:
            The observations. The infos are in `reset_infos`.

        Raises:
            PegsError: for any other option, or a board that fits none of the puzzles.
        """
        options_of_env = self._options
        self._reset_options()
        starts = self._starts_from(options_of_env)

        for index, seed in enumerate(self._seeds):
            if seed is not None:
                self.batch.seed(index, np.random.default_rng(seed))
        self._reset_seeds()

        self._reset_envs(np.arange(self.num_envs), starts)
        self.reset_infos = self._infos(self.batch.empty_result(), _ALL_ENVS)
        return self.batch.observe()

    def step_async(self, actions: np.ndarray) -> None:
        """Keep an action for each sub-env, which `step_wait` will take."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Take the actions, and reset the sub-envs that finish.

        Returns:
            The observations, the scaled rewards, whether each sub-env finished, and the infos.

        Raises:
            PegsError: unless there is one action from `action_space` for each sub-env.
        """
        batch = self.batch
        result, rewards = self._step_envs()
        self._render_if_human()

        if self.inform_each_step:
            infos = self._infos(result, _ALL_ENVS)
        else:
            infos = [{} for _ in range(self.num_envs)]

        done = result.terminated | result.truncated
        (finished,) = done.nonzero()
        if len(finished) > 0:
            final_infos = self._final_infos(result, finished)
            for index, info in zip(finished.tolist(), final_infos, strict=True):
                infos[index] = info
            batch.reset(finished)
            if self.inform_each_step:
                new_infos = self._infos(batch.empty_result(), finished)
                for index, info in zip(finished.tolist(), new_infos, strict=True):
                    self.reset_infos[index] = info

        scaled_rewards = (rewards * self.reward_scale).astype(np.float32)
        return batch.observe(), scaled_rewards, done, infos

    def get_images(self) -> Sequence[np.ndarray]:
        """An RGB picture of each sub-env, whatever the render mode."""
        return [env.render("rgb_array") for env in self._sub_envs()]

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute, such as `board`, `puzzle` or `scramble`, of some sub-envs or all."""
        envs = self._sub_envs(self._get_indices(indices))
        return [getattr(env, attr_name) for env in envs]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of some sub-envs or all. An option takes effect at their next reset.

        Only `starts`, `scramble` and `max_steps` can differ by sub-env.

        Raises:
            PegsError: for a bad value, an option that cannot change, or a misspelt option.
        """
        value_of_env = dict.fromkeys(self._get_indices(indices), value)
        self._set_each(attr_name, value_of_env)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of some sub-envs or all, and return each result.

        The sub-envs have `reset`, `action_masks`, `render`, `get_wrapper_attr` and
        `set_wrapper_attr`.
        """
        rows = list(self._get_indices(indices))
        if method_name == "action_masks":  # A fast path, since MaskablePPO asks at every step.
            return list(self.action_masks()[rows])
        if method_name == "reset":
            return [self._reset_one(index, *args, **kwargs) for index in rows]
        if method_name == "set_wrapper_attr":
            self.set_attr(attr_name=args[0], value=args[1], indices=rows)
            return [True] * len(rows)
        return [env.call(method_name, *args, **kwargs) for env in self._sub_envs(rows)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """True only for `Monitor`, whose `episode` info the sub-envs give themselves."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _step_envs(self) -> tuple[StepResult, np.ndarray]:
        """The result of the actions, and the rewards to hand out, before scaling."""
        result = self.batch.step(self._actions)
        return result, result.reward

    def _reset_one(
        self, index: int, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """What a single env's `reset` does and returns."""
        starts = [self.task.requested_start(options)] * self.num_envs
        if seed is not None:
            self.batch.seed(index, np.random.default_rng(seed))

        rows = np.array([index])
        self._reset_envs(rows, starts)
        (info,) = self._infos(self.batch.empty_result(), rows)
        return self.batch.observe(rows)[0], info

    def _starts_from(self, options_of_env: Sequence[Mapping[str, Any]]) -> list[Position | None]:
        """`[env]`: the position that its own reset options ask for, or None.

        `set_options` usually gives every sub-env the same dict, so each dict is read only once.
        """
        starts_by_id: dict[int, list[Position | None]] = {}
        starts: list[Position | None] = []
        for index, options in enumerate(options_of_env):
            if not options:
                starts.append(None)
                continue
            if id(options) not in starts_by_id:
                starts_by_id[id(options)] = self._requested_starts(options)
            starts.append(starts_by_id[id(options)][index])
        return starts

    def _infos(self, result: StepResult, rows: np.ndarray | slice) -> list[dict[str, Any]]:
        """An info for each sub-env in `rows`. `tolist` turns NumPy's scalars into Python's."""
        state = self.batch.state
        masks = state.sources[rows] >= 0
        values_by_env = zip(
            masks.view(np.int8),
            result.illegal[rows].tolist(),
            result.solved[rows].tolist(),
            result.dead_end[rows].tolist(),
            state.puzzle[rows].tolist(),
            result.truncated[rows].tolist(),
            strict=True,
        )
        return [
            {
                "action_mask": mask,
                "illegal": illegal,
                "is_success": solved,
                "dead_end": dead_end,
                "puzzle_index": puzzle_index,
                "TimeLimit.truncated": truncated,
            }
            for mask, illegal, solved, dead_end, puzzle_index, truncated in values_by_env
        ]

    def _final_infos(self, result: StepResult, rows: np.ndarray) -> list[dict[str, Any]]:
        """The infos of sub-envs that have just finished and have not been reset yet."""
        batch = self.batch
        infos = self._infos(result, rows)
        observations = batch.observe(rows)
        seconds = round(time.monotonic() - self._made_at, 6)

        # Every step but the last earned the plain step reward, so no running total is needed.
        lengths = batch.state.steps[rows]
        returns = result.reward[rows] + (lengths - 1) * batch.reward.step

        episodes = zip(infos, observations, returns.tolist(), lengths.tolist(), strict=True)
        for info, observation, episode_return, length in episodes:
            info["terminal_observation"] = observation
            info["terminal_action_mask"] = info["action_mask"].view(bool)
            info["episode"] = {"r": episode_return, "l": length, "t": seconds}
        return infos
