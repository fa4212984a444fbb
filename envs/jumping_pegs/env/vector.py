"""The batched environment behind Gymnasium's `VectorEnv` interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from jumping_pegs.env.kernels import StepResult
from jumping_pegs.env.single import JumpingPegsEnv, checked_render_mode
from jumping_pegs.env.task import Task
from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.errors import PegsError, whole_number

_PRESENCE_KEYS = ("_action_mask", "_illegal", "_is_success", "_dead_end", "_puzzle_index")
"""Beside each key of a vector info, Gymnasium has `_key`: which sub-envs have a value for it."""
_NO_TIME_LIMIT = (None, -1)
_LARGEST_TIME_LIMIT = 10**18


class JumpingPegsVectorEnv(VectorEnvBase, VectorEnv):
    """`num_envs` sub-envs in one compiled loop, as a Gymnasium vector env.

    This is what `gymnasium.make_vec("jumping_pegs:JumpingPegs-v0", ...)` returns. It matches a
    `SyncVectorEnv` of `JumpingPegsEnv` step for step, in each autoreset mode. That class describes
    the actions, observations, rewards and info.

    Gymnasium allows no `wrappers=` with it. For those, pass `vectorization_mode="sync"`. `set_attr`
    takes one value or a list with one for each sub-env, and `boards` has the colour codes of each
    sub-env.

    Args:
        num_envs: the number of sub-envs, from 1 to 2**20.
        autoreset_mode: whether a finished sub-env is reset in the next step, in the same step, or
            only by `reset`.
        max_episode_steps: acts like the `TimeLimit` wrapper, on top of the step limit. None and
            -1 mean no such limit.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`, which prints to the terminal.
        disable_env_checker: ignored, since there is no checker to turn off.
        **options: `puzzle`, `observation` and the other arguments of `JumpingPegsEnv`.

    Raises:
        PegsError: if an argument is unknown or has a bad value, or if the puzzles cannot share
            one environment.
        TooLargeError: if one step's arrays would take over 1 GiB.

    Example:
        >>> import gymnasium
        >>> envs = gymnasium.make_vec("jumping_pegs:JumpingPegs-v0", 2, puzzle="1-1")
        >>> observations, info = envs.reset(seed=0)
        >>> observations.shape
        (2, 9)
        >>> observations, rewards, terminated, truncated, info = envs.step([1, 2])
        >>> envs.get_attr("board")
        ('_WB', 'WB_')
    """

    metadata = JumpingPegsEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        disable_env_checker: bool | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = checked_render_mode(render_mode)
        task = Task(**options)
        self._make_batch(task, num_envs)
        self.num_envs = num_envs

        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._awaiting_reset = np.zeros(num_envs, bool)
        self.max_episode_steps = None
        if max_episode_steps not in _NO_TIME_LIMIT:
            self.max_episode_steps = whole_number(
                "max_episode_steps", max_episode_steps, 1, _LARGEST_TIME_LIMIT
            )

        self.single_observation_space = task.encoder.space()
        self.single_action_space = Discrete(task.actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each sub-env's result of a method, such as `render`, or its value of an attribute."""
        if name == "set_wrapper_attr":
            was_set = self.set_wrapper_attr(*args, **kwargs)
            return (was_set,) * self.num_envs
        return tuple(env.call(name, *args, **kwargs) for env in self._sub_envs())

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each sub-env's value of an attribute, such as `board`, `puzzle` or `scramble`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute. An option takes effect at each sub-env's next reset.

        Args:
            name: the attribute. Only `starts`, `scramble` and `max_steps` can differ by sub-env.
            values: one value for all sub-envs, or a list with one for each. A list of boards that
                is not as long as the batch is taken as every sub-env's `starts`.

        Raises:
            PegsError: for a bad value, a list of the wrong length, an option that cannot change,
                or a misspelt option. Nothing changes then.
        """
        if isinstance(values, np.ndarray):
            values = values.tolist()
        is_list = isinstance(values, list | tuple)
        if is_list and len(values) == self.num_envs:
            self._set_each(name, dict(enumerate(values)))
        elif is_list and name != "starts":
            raise PegsError(f"expected one {name} or {self.num_envs}, not {len(values)}")
        else:
            self.set_wrapper_attr(name, values)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin new episodes.

        Args:
            seed: a list with a seed or None for each sub-env, or one number. Then sub-env `i` gets
                `seed + i`.
            options: `board` is one start board for all sub-envs, or a list with a board or None for
                each. `reset_mask` has a boolean for each sub-env, and only the true ones are reset.

        Returns:
            The observations of all sub-envs, and the info of those that were reset.

        Raises:
            PegsError: for any other option, a board that fits none of the puzzles, or a list of
                the wrong length.
        """
        options = dict(options or {})
        every_env = np.ones(self.num_envs, bool)
        reset_mask = np.asarray(options.pop("reset_mask", every_env))
        if reset_mask.shape != (self.num_envs,) or reset_mask.dtype != bool:
            raise PegsError(f"reset_mask must hold {self.num_envs} booleans")
        rows = np.flatnonzero(reset_mask)
        starts = self._requested_starts(options)

        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        if seed is not None:
            self._seed_envs(rows, seed)

        self._reset_envs(rows, starts)
        self._awaiting_reset[rows] = False
        return self.batch.observe(), self._info_of_some(self.batch.empty_result(), reset_mask)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Take one action in each sub-env.

        Args:
            actions: `[env]`: whole numbers. A sub-env that is reset in this step ignores its
                action.

        Returns:
            The observations, rewards, `terminated`, `truncated` and the info, each by sub-env.

        Raises:
            PegsError: if the actions do not fit `action_space`, or if autoreset is disabled and a
                finished sub-env has not been reset.
        """
        batch = self.batch
        any_awaits_reset = np.count_nonzero(self._awaiting_reset) > 0
        if any_awaits_reset and self.autoreset_mode is AutoresetMode.DISABLED:
            raise PegsError("autoreset is disabled, so reset the finished envs before stepping")

        result = batch.step(actions, skip=self._awaiting_reset)
        if any_awaits_reset:
            batch.reset(np.flatnonzero(self._awaiting_reset))
        if self.max_episode_steps:
            result.truncated[batch.state.steps >= self.max_episode_steps] = True

        ended = result.terminated | result.truncated
        final_entries = {}
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._awaiting_reset = ended
        elif ended.any():
            final_entries = self._reset_in_same_step(result, ended)

        self._render_if_human()
        info = self._info_of_all(result)
        info.update(final_entries)
        return batch.observe(), result.reward, result.terminated, result.truncated, info

    def render(self) -> Any:
        """A tuple of what `JumpingPegsEnv.render` gives for each sub-env."""
        return self.call("render")

    def _seed_envs(self, rows: np.ndarray, seeds: Sequence[int | None]) -> None:
        if len(seeds) != self.num_envs:
            raise PegsError(f"expected one seed or {self.num_envs}, not {len(seeds)}")
        for row in rows.tolist():
            if seeds[row] is not None:
                self.batch.seed(row, np.random.default_rng(seeds[row]))

    def _reset_in_same_step(self, result: StepResult, ended: np.ndarray) -> dict[str, Any]:
        """Reset the ended sub-envs. Returns their last observations and infos, for the info."""
        rows = np.flatnonzero(ended)
        final_observations = np.full(self.num_envs, None)
        for row, observation in zip(rows, self.batch.observe(rows), strict=True):
            final_observations[row] = observation
        final_info = self._info_of_some(result, ended)

        # The step's own info describes the new episodes.
        self.batch.reset(rows)
        result.illegal[rows] = False
        result.solved[rows] = False
        result.dead_end[rows] = False

        return {
            "final_obs": final_observations,
            "final_info": final_info,
            "_final_obs": ended.copy(),
            "_final_info": ended.copy(),
        }

    def _info_of_all(self, result: StepResult) -> dict[str, Any]:
        info = self._info_values(result)
        all_present = np.ones((len(_PRESENCE_KEYS), self.num_envs), bool)
        info.update(zip(_PRESENCE_KEYS, all_present, strict=True))
        return info

    def _info_of_some(self, result: StepResult, present: np.ndarray) -> dict[str, Any]:
        """An info that has values where `present[env]` is true, and zeros elsewhere."""
        info = self._info_values(result)
        for values in info.values():
            values[~present] = 0
        for key in _PRESENCE_KEYS:
            info[key] = present.copy()
        return info

    def _info_values(self, result: StepResult) -> dict[str, Any]:
        return {
            "action_mask": self.batch.masks().view(np.int8),
            "illegal": result.illegal.copy(),
            "is_success": result.solved.copy(),
            "dead_end": result.dead_end.copy(),
            "puzzle_index": self.batch.state.puzzle.copy(),
        }
