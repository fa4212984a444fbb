"""The one way to follow an env's episodes from inside all of its wrappers.

Training's episode statistics use a hook, and so does evaluation, to record the actions that reach
the env. Assign one to the `episode_hook` of a single env or of a `Batch`.
"""

from typing import TYPE_CHECKING

import numpy as np

from jumping_pegs.env.episode_state import EpisodeState
from jumping_pegs.env.starts import Position

if TYPE_CHECKING:
    from jumping_pegs.env.kernels import StepResult


class EnvHook:
    """For a single env. By default it does nothing."""

    def before_reset(self, start: Position | None) -> Position | None:
        """Given the start that `reset` was asked for, return the one to use. None samples one."""
        return start

    def before_step(self, episode: EpisodeState, action: int) -> None:
        pass

    def after_step(self, episode: EpisodeState, reward: float, done: bool) -> None:
        pass


class BatchHook:
    """For a `Batch`. `skipped[env]` is true if that env takes no step."""

    def after_reset(self, rows: np.ndarray) -> None:
        pass

    def before_step(self, actions: np.ndarray, skipped: np.ndarray) -> None:
        pass

    def after_step(self, result: "StepResult", skipped: np.ndarray) -> None:
        pass
