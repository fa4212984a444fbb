"""The batched environment behind Gymnasium's `VectorEnv` interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from jumping_pegs.env.kernels import Outcome
from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.errors import PegsError, whole_number

_PRESENT = ("_action_mask", "_illegal", "_is_success", "_dead_end", "_puzzle_index")


class JumpingPegsVectorEnv(VectorEnvBase, VectorEnv):
    """What `gymnasium.make_vec` returns. It matches `SyncVectorEnv` step for step.

    It takes the arguments of `JumpingPegsEnv`, and `autoreset_mode`. `max_episode_steps` acts
    like the `TimeLimit` wrapper, on top of the puzzle's own step limit. There is no checker for
    `disable_env_checker` to turn off.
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
        self._make_batch(num_envs, render_mode, options)
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self._time_limit = None
        if max_episode_steps not in (None, -1):
            self._time_limit = whole_number("max_episode_steps", max_episode_steps, 1, 10**18)
        self._ended = np.zeros(num_envs, bool)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self.task.encoder.space()
        self.single_action_space = Discrete(self.task.actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each game's result of a method, or value of an attribute."""
        if name == "set_wrapper_attr":
            return (self.set_wrapper_attr(*args, **kwargs),) * self.num_envs
        return tuple(game.call(name, *args, **kwargs) for game in self._games())

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set one value for all games, or a list of one for each.

        A list of boards that is not as long as the batch is taken as every game's `starts`.
        """
        if isinstance(values, list | tuple) and len(values) == self.num_envs:
            self._set_each(name, dict(enumerate(values)))
        elif isinstance(values, list | tuple) and name != "starts":
            raise PegsError(f"expected one {name} or {self.num_envs}, not {len(values)}")
        else:
            self.set_wrapper_attr(name, values)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        options = dict(options or {})
        chosen = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise PegsError(f"reset_mask must hold {self.num_envs} booleans")
        starts, rows = self._chosen_starts(options), np.flatnonzero(chosen)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        if seed is not None:
            if len(seed) != self.num_envs:
                raise PegsError(f"expected one seed or {self.num_envs}, not {len(seed)}")
            for row in rows.tolist():
                if seed[row] is not None:
                    self.batch.seed(row, np.random.default_rng(seed[row]))
        self._reset_games(rows, starts)
        self._ended[rows] = False
        return self.batch.observe(), self._info(self.batch.no_outcome(), chosen)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        batch, final = self.batch, {}
        waiting = np.count_nonzero(self._ended)
        if waiting and self.autoreset_mode is AutoresetMode.DISABLED:
            raise PegsError("autoreset is disabled, so reset the finished envs before stepping")
        outcome = batch.step(actions, skip=self._ended)
        if waiting:
            batch.reset(np.flatnonzero(self._ended))
        if self._time_limit:
            outcome.truncated[batch.games.steps >= self._time_limit] = True
        ended = outcome.terminated | outcome.truncated
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._ended = ended
        elif ended.any():
            final = self._restart(outcome, ended)
        self._render_for_people()
        info = self._info(outcome) | final
        return batch.observe(), outcome.reward, outcome.terminated, outcome.truncated, info

    def render(self) -> Any:
        return self.call("render")

    def _restart(self, outcome: Outcome, ended: np.ndarray) -> dict[str, Any]:
        """Reset the ended games, and move their last observation and flags to `final_*`."""
        rows, last = np.flatnonzero(ended), np.full(self.num_envs, None)
        for row, observation in zip(rows, self.batch.observe(rows), strict=True):
            last[row] = observation
        final = {"final_obs": last, "final_info": self._info(outcome, ended)}
        self.batch.reset(rows)
        outcome.illegal[rows] = outcome.solved[rows] = outcome.dead_end[rows] = False
        return final | {f"_{key}": ended.copy() for key in final}

    def _info(self, outcome: Outcome, present: np.ndarray | None = None) -> dict[str, Any]:
        info = {
            "action_mask": self.batch.masks().view(np.int8),
            "illegal": outcome.illegal.copy(),
            "is_success": outcome.solved.copy(),
            "dead_end": outcome.dead_end.copy(),
            "puzzle_index": self.batch.games.puzzle.copy(),
        }
        if present is None:
            return info | dict(
                zip(_PRESENT, np.ones((len(info), self.num_envs), bool), strict=True)
            )
        for values in info.values():
            values[~present] = 0
        return info | {key: present.copy() for key in _PRESENT}
