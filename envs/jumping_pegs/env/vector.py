"""The batched environment behind Gymnasium's `VectorEnv` interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from jumping_pegs.env.batch import Batch, Outcome
from jumping_pegs.env.single import JumpingPegsEnv, checked_render_mode
from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError


class JumpingPegsVectorEnv(VectorEnv):
    """What `gymnasium.make_vec` returns. It matches `SyncVectorEnv` step for step.

    It takes the arguments of `JumpingPegsEnv`, and `autoreset_mode`. `max_episode_steps` acts
    like the `TimeLimit` wrapper, on top of the puzzle's own step limit.
    """

    metadata = JumpingPegsEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.task = Task(**options)
        self._batch = Batch(self.task, num_envs)
        self._mode, self._time_limit = AutoresetMode(autoreset_mode), max_episode_steps
        self._ended = np.zeros(num_envs, bool)
        self.num_envs, self.render_mode = num_envs, checked_render_mode(render_mode)
        self.metadata = self.metadata | {"autoreset_mode": self._mode}
        self.single_observation_space = self.task.encoder.space()
        self.single_action_space = Discrete(self.task.actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def action_masks(self) -> np.ndarray:
        """`[env, action]`: whether the action is legal."""
        return self._batch.masks()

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
        start, rows = self.task.chosen_start(options), np.flatnonzero(chosen)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        if seed is not None:
            if len(seed) != self.num_envs:
                raise PegsError(f"expected one seed or {self.num_envs}, not {len(seed)}")
            for row in rows.tolist():
                if seed[row] is not None:
                    self._batch.seed(row, np.random.default_rng(seed[row]))
        self._batch.reset(rows, start)
        self._ended[rows] = False
        if self.render_mode == "human":
            self.render()
        return self._batch.observe(), self._info(self._batch.no_outcome(), chosen)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        batch, final = self._batch, {}
        if self._mode is AutoresetMode.DISABLED and self._ended.any():
            raise PegsError("autoreset is disabled, so reset the finished envs before stepping")
        outcome = batch.step(actions, skip=self._ended)
        if self._ended.any():
            batch.reset(np.flatnonzero(self._ended))
        if self._time_limit:
            outcome.truncated[batch.games.steps >= self._time_limit] = True
        ended = outcome.terminated | outcome.truncated
        if self._mode is not AutoresetMode.SAME_STEP:
            self._ended = ended
        elif ended.any():
            final = self._restart(outcome, ended)
        if self.render_mode == "human":
            self.render()
        info = self._info(outcome) | final
        return batch.observe(), outcome.reward, outcome.terminated, outcome.truncated, info

    def render(self) -> Any:
        from jumping_pegs.drawing import render  # Loads Pillow.

        puzzles = self.task.puzzles
        positions = map(self._batch.position, range(self.num_envs))
        return tuple(render(self.render_mode, puzzles[i], codes, puzzles) for i, codes in positions)

    def _restart(self, outcome: Outcome, ended: np.ndarray) -> dict[str, Any]:
        """Reset the ended games, and move their last observation and flags to `final_*`."""
        rows, last = np.flatnonzero(ended), np.full(self.num_envs, None)
        for row, observation in zip(rows, self._batch.observe(rows), strict=True):
            last[row] = observation
        final = {"final_obs": last, "final_info": self._info(outcome, ended)}
        self._batch.reset(rows)
        outcome.illegal[rows] = outcome.solved[rows] = outcome.dead_end[rows] = False
        return final | {f"_{key}": ended.copy() for key in final}

    def _info(self, outcome: Outcome, present: np.ndarray | None = None) -> dict[str, Any]:
        info = {
            "action_mask": self._batch.masks().view(np.int8),
            "illegal": outcome.illegal.copy(),
            "is_success": outcome.solved.copy(),
            "dead_end": outcome.dead_end.copy(),
            "puzzle_index": self._batch.games.puzzle.copy(),
        }
        if present is None:
            present = np.ones(self.num_envs, bool)
        else:
            for values in info.values():
                values[~present] = 0
        return info | {f"_{key}": present.copy() for key in info}
