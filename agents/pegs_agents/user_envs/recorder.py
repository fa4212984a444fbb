"""The hooks by which evaluation sets an episode's start and records its actions.

They act inside all wrappers, which may drop the options of `reset`, change an action or repeat it.
"""

from dataclasses import dataclass, field

import numpy as np

from jumping_pegs.env.episode_state import EpisodeState
from jumping_pegs.env.hooks import BatchHook, EnvHook
from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.env.starts import Position
from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.errors import PegsError
from pegs_agents.user_envs.classes import GIVE_EVAL_ENV

_MAX_RESETS = 1000


@dataclass
class ActionRecorder:
    """The actions of one episode, as they reach our env.

    Attributes:
        start: the position at which every reset begins.
        resets: how often the env was reset before the first action.
        done: whether the env has ended the episode, or been reset since. No more is recorded then.
    """

    start: Position
    step_limit: int
    actions: list[int] = field(default_factory=list)
    resets: int = 0
    done: bool = False

    def record_reset(self) -> None:
        if self.actions:
            self.done = True
            return
        self.resets += 1
        if self.resets > _MAX_RESETS:
            raise PegsError(
                "a wrapper of that env keeps resetting it, as if it rejected the board to be "
                f"scored; {GIVE_EVAL_ENV}, without that wrapper"
            )

    def record_action(self, action: int) -> None:
        if not self.done:
            self.actions.append(action)


class SingleRecorderHook(EnvHook):
    """Serves the recorder of one single env, which has this index in its vector env."""

    def __init__(self, env: JumpingPegsEnv, index: int, recorders: dict[int, ActionRecorder]):
        self._env = env
        self._index = index
        self._recorders = recorders

    def before_reset(self, start: Position | None) -> Position | None:
        recorder = self._recorders.get(self._index)
        if recorder is None:
            return start
        recorder.record_reset()
        self._env.max_steps = recorder.step_limit
        return recorder.start

    def before_step(self, episode: EpisodeState, action: int) -> None:
        if recorder := self._recorders.get(self._index):
            recorder.record_action(action)


class BatchRecorderHook(BatchHook):
    """Serves the recorders of a batched env, by the index of their sub-env."""

    def __init__(self, env: VectorEnvBase, recorders: dict[int, ActionRecorder]) -> None:
        self._batch = env.batch
        self._recorders = recorders

    def after_reset(self, rows: np.ndarray) -> None:
        for index in rows.tolist():
            if recorder := self._recorders.get(index):
                recorder.record_reset()
                self._batch.start_at(np.array([index]), recorder.start)
                self._batch.step_limits[index] = recorder.step_limit

    def before_step(self, actions: np.ndarray, skipped: np.ndarray) -> None:
        for index, recorder in self._recorders.items():
            if not skipped[index]:
                recorder.record_action(int(actions[index]))
