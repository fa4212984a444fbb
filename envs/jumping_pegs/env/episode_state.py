"""The current episode of a single env."""

from typing import Any

import numpy as np

from jumping_pegs.env.task import Task
from jumping_pegs.puzzle.rules import Game


class EpisodeState(Game):
    """A board under the rules, with its step count, its action mask and its observation.

    The board is also kept in one-hot form, of which a move changes only two cells. So a step with
    the `window` observation takes the same time on any size of board.

    Attributes:
        puzzle_index: the place of the puzzle in the task's list.
        steps: the actions taken so far, legal or not.
        step_limit: the steps after which the episode is truncated.
        moves: the legal moves, by action.
    """

    def __init__(self, task: Task, puzzle_index: int = 0, board: str | bytes | None = None) -> None:
        super().__init__(task.puzzles[puzzle_index], board)
        self.puzzle_index = puzzle_index
        self.steps = 0
        self.step_limit = task.limits[puzzle_index]
        self.moves = self.legal_moves()

        encoder: Any = task.encoder
        self._encoder = encoder
        self._action_count = task.actions
        self._windows = encoder.windows(self.puzzle).astype(np.intp)
        self._one_hot_of_code = list(encoder.pattern)  # A list is quicker to index than an array.
        codes = np.frombuffer(self.codes, np.uint8)
        padded = encoder.padded(codes[None])[0]
        self._one_hot = encoder.pattern.take(padded, axis=0)

    def step(self, action: int) -> bool:
        """Count a step, and make the action's move if it is legal. Return whether it was."""
        self.steps += 1
        move = self.moves.get(action)
        if move is None:
            return False

        source, target = move
        self.shift(source, target)
        self._one_hot[target] = self._one_hot_of_code[self.codes[target]]
        self._one_hot[source] = self._one_hot_of_code[0]
        self.moves = self.legal_moves()
        return True

    def mask(self) -> np.ndarray:
        """`[action]`: 1 if it is legal, as int8."""
        mask = np.zeros(self._action_count, np.int8)
        for action in self.moves:
            mask[action] = 1
        return mask

    def observation(self) -> Any:
        if self._encoder.is_index:
            codes = np.frombuffer(self.codes, np.uint8)
            return int(self._encoder.ranking.ranks(codes[None])[0])
        if self._encoder.shows_goal:
            codes = np.array(self.codes, np.uint8)
            return self._encoder.encode(self.puzzle, codes[None])[0]
        if not self._encoder.windowed:
            return self._one_hot[:-1].flatten()  # Only windows use the last cell of padding.

        # Indexing with one number is much quicker than with a list.
        holes = self.holes
        cells = self._windows[holes[0]] if len(holes) == 1 else self._windows[holes]
        return self._one_hot.take(cells, 0).ravel()
