"""Play chosen boards in an env that nobody else is using."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.user_envs.classes import BASE_ENVS, GIVE_EVAL_ENV, is_a, library_name, nested_envs
from pegs_agents.user_envs.copying import vector_env_like
from pegs_agents.user_envs.description import describe
from pegs_agents.user_envs.eval_task import EvalTask
from pegs_agents.user_envs.recorder import ActionRecorder, BatchRecorderHook, SingleRecorderHook
from pegs_agents.user_envs.vector_api import VectorApi

_EVAL_MODE: dict[str, dict[str, Any]] = {
    "VecNormalize": {"training": False},
    "Monitor": {"results_writer": None, "allow_early_resets": True},
    "VecMonitor": {"results_writer": None},
    "RecordVideo": {"episode_trigger": None, "step_trigger": None, "recording": False},
    "VecVideoRecorder": {"record_video_trigger": lambda step: False, "recording": False},
    "HumanRendering": {"_render_frame": lambda: None},
    "JumpingPegsVectorEnv": {"max_episode_steps": None},
}
"""By class: new attribute values that freeze statistics, lift time limits and stop all output."""


class EvalEnv:
    """Takes over an env, and makes up to `max_episodes` of its sub-envs play one puzzle.

    A single env counts as one sub-env, with the index 0.

    Attributes:
        indices: the sub-envs in use: those that have the puzzle, or else those that can show it.
        recorders: by index, those of the current episodes.
    """

    def __init__(self, env: Any, puzzle: Puzzle, max_episodes: int) -> None:
        self.env = _without_spare_sub_envs(env, puzzle, max_episodes)
        self.api = VectorApi(self.env)
        self.recorders: dict[int, ActionRecorder] = {}
        nested = list(nested_envs(self.env))
        self._base_envs: Any = [each for each in nested if isinstance(each, BASE_ENVS)]
        self._is_batched = isinstance(self._base_envs[0], VectorEnvBase)

        self._tasks: dict[int, EvalTask] = {}
        if self._is_batched:
            self._take_over_batch(puzzle, max_episodes)
        else:
            self._take_over_single_envs(puzzle, max_episodes)
        self.indices = list(self._tasks)

        for each in nested:
            _set_eval_mode(each)

    def reset(self, boards: Sequence[bytes], limits: Sequence[int], seed: int) -> None:
        """Begin an episode on each coded board, in the order of `indices`."""
        self.recorders.clear()
        for index, board, limit in zip(self.indices, boards, limits, strict=False):
            self.recorders[index] = ActionRecorder(self._tasks[index].position(board), limit)
        self.api.reset(seed)

        for (index, recorder), board in zip(self.recorders.items(), boards, strict=True):
            if recorder.actions:
                raise PegsError(
                    "a wrapper of that env makes moves during reset, so an episode cannot begin "
                    f"from the board to be scored; {GIVE_EVAL_ENV}, without that wrapper"
                )
            if not recorder.resets:
                raise PegsError("a wrapper of that env plays in some other env; give one of them")
            self.require_board(index, board)

    def step(self, action_by_index: Mapping[int, Any]) -> None:
        """Take these actions. A vector env steps all its sub-envs, so the others get any action."""
        example = next(iter(action_by_index.values()))
        actions = [example] * self.api.num_envs
        if len(action_by_index) < len(actions):  # A wrapper may insist on an allowed action.
            actions = self.api.allowed_actions() or actions
        for index, action in action_by_index.items():
            actions[index] = action

        dones = self.api.step(actions)
        for index, recorder in self.recorders.items():
            if dones[index]:
                recorder.done = True

    def require_board(self, index: int, board: bytes) -> None:
        """Refuse the env unless a sub-env is at the coded board that its moves should give."""
        if self._is_batched:
            _, actual = self._base_envs[0].batch.position(index)
        else:
            actual = self._base_envs[index].episode_state.codes
        _, expected = self._tasks[index].position(board)
        if actual != expected:
            raise PegsError("that env changes the board other than by the puzzle's moves")

    def mask(self, index: int, as_sb3_does: bool) -> np.ndarray:
        """The action mask that a policy in this sub-env is given.

        MaskablePPO calls `action_masks()`. A user's own training loop may read the info's mask
        instead. So for any other policy, it is whichever of the two a wrapper has changed.
        """
        offered = [masks[index] for masks in self.api.action_masks]
        if as_sb3_does:
            return np.array(offered[0], bool)

        offered.append(self.api.info_mask(index))
        masks = [np.array(mask, bool) for mask in offered if mask is not None]
        distinct = {mask.tobytes(): mask for mask in masks}
        if len(distinct) > 1:  # Drop the unwrapped env's own mask.
            distinct.pop(self._legal_actions(index).tobytes(), None)
        if len(distinct) > 1:
            raise PegsError(
                "that env's wrappers give one mask by action_masks() and another in the info; "
                "make them agree"
            )
        (mask,) = distinct.values()
        return mask

    def _legal_actions(self, index: int) -> np.ndarray:
        if self._is_batched:
            return self._base_envs[0].batch.masks()[index]
        return self._base_envs[index].episode_state.mask().view(bool)

    def _take_over_batch(self, puzzle: Puzzle, max_episodes: int) -> None:
        env = self._base_envs[0]
        self._require_num_envs(env.batch.size)
        eval_task = EvalTask(env.task, puzzle)
        env._make_batch(eval_task.task, env.batch.size)
        env.batch.episode_hook = BatchRecorderHook(env, self.recorders)
        self._tasks = dict.fromkeys(range(env.batch.size)[:max_episodes], eval_task)

    def _take_over_single_envs(self, puzzle: Puzzle, max_episodes: int) -> None:
        self._require_num_envs(len(self._base_envs))
        for index in describe(self.env).indices_for(puzzle)[:max_episodes]:
            env = self._base_envs[index]
            self._tasks[index] = EvalTask(env.task, puzzle)
            env.task = self._tasks[index].task
            env.episode_hook = SingleRecorderHook(env, index, self.recorders)

    def _require_num_envs(self, ours: int) -> None:
        if ours != self.api.num_envs:
            raise PegsError("that env cannot be scored: each of its sub-envs must be one of ours")


def require_statistics(env: Any) -> None:
    """Refuse an env with an observation normaliser that has seen nothing."""
    for each in nested_envs(env):
        statistics = vars(each).get("obs_rms")
        if isinstance(statistics, dict):
            statistics = next(iter(statistics.values()))
        if (
            is_a(each, "VecNormalize", "NormalizeObservation")
            and statistics
            and statistics.count < 1
        ):
            raise PegsError(
                f"that env's {type(each).__name__} has no statistics; set its obs_rms to those of "
                "training"
            )


def _without_spare_sub_envs(env: Any, puzzle: Puzzle, max_episodes: int) -> Any:
    """Leave out the sub-envs that will not be used, if this is a vector env with no wrapper."""
    if library_name(type(env)) not in ("SyncVectorEnv", "DummyVecEnv"):
        return env
    used = describe(env).indices_for(puzzle)[:max_episodes]
    has_fixed_size = isinstance(vars(env).get("observation_mode"), tuple)  # It is a batch's space.
    if len(used) == env.num_envs or has_fixed_size:
        return env
    return vector_env_like(env, [env.envs[index] for index in used])


def _set_eval_mode(env: Any) -> None:
    """Change one wrapper or env so that it learns nothing, writes nothing and truncates nothing."""
    for class_name, attributes in _EVAL_MODE.items():
        if is_a(env, class_name):
            vars(env).update(attributes)
    if isinstance(env, BASE_ENVS) and env.render_mode == "human":
        env.render_mode = None
    if is_a(env, "GoalConditioned"):
        env._use_standard_goal()

    # Gymnasium's normalising wrappers have this switch.
    if hasattr(type(env), "update_running_mean") or "update_running_mean" in vars(env):
        env.update_running_mean = False

    # Sub-envs whose episodes have ended go on being stepped, so they must reset themselves.
    if vars(env).get("autoreset_mode") is gymnasium.vector.AutoresetMode.DISABLED:
        env.autoreset_mode = gymnasium.vector.AutoresetMode.NEXT_STEP

    if library_name(type(env)) == "TimeLimit":
        env.step = partial(_step_without_limit, env)


def _step_without_limit(time_limit: Any, action: Any) -> Any:
    """`TimeLimit.step` that never truncates. It still counts, for wrappers that read the count."""
    time_limit._elapsed_steps += 1
    return time_limit.env.step(action)
