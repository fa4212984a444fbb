"""The record of one episode that is being scored. See `supervision`."""

from dataclasses import dataclass, field

from jumping_pegs.env.starts import Position
from jumping_pegs.errors import PegsError

NO_ACTION = -1
"""Stands for a step that no action number names, such as text that holds no move."""
_MOST_RESETS = 1000


@dataclass
class Witness:
    """Fixes how one episode begins, and records the actions that reach the unwrapped env.

    Attributes:
        start: the position at which every reset begins.
        limit: the step limit.
        actions: the actions received so far.
        resets: how often the env was reset before the first action.
        restarted: whether it has been reset since the first action. Later actions are not noted.
    """

    start: Position
    limit: int
    actions: list[int] = field(default_factory=list)
    resets: int = 0
    restarted: bool = False

    def note_reset(self) -> None:
        if self.actions:
            self.restarted = True
            return
        self.resets += 1
        if self.resets > _MOST_RESETS:
            raise PegsError(
                "a wrapper of that env keeps resetting it, as if it rejected the board to be "
                "scored; give an env without that wrapper"
            )

    def note_action(self, action: int) -> None:
        if not self.restarted:
            self.actions.append(action)
