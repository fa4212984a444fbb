"""What an agent sees."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from jumping_pegs.errors import PegsError, quoted, whole_number
from jumping_pegs.puzzle import Puzzle

MAX_RADIUS = 16


def difference_in_kind(first: Puzzle, other: Puzzle) -> str | None:
    """Why two puzzles cannot share actions and windows, or None if they can."""
    differences = {
        "one is a row and the other a grid": lambda puzzle: puzzle.geometry.height > 1,
        "their numbers of colours differ": lambda puzzle: len(puzzle.colours),
        "their numbers of holes differ": lambda puzzle: puzzle.holes,
        "their max_jump differs": lambda puzzle: puzzle.max_jump,
    }
    return next((why for why, read in differences.items() if read(first) != read(other)), None)


class Observer:
    """Encodes the boards of some puzzles as flat float32 vectors of one length.

    Each cell shown has one channel for each colour and one more. On the whole board, the last
    channel marks a hole and padding is all zeros. In a window, the last channel marks a place
    off the board and a hole is all zeros.
    """

    def __init__(self, puzzles: Sequence[Puzzle], kind: str, radius: int) -> None:
        if kind not in ("board", "window"):
            raise PegsError(f"observation must be 'board' or 'window', not {quoted(kind)}")
        self.windowed = kind == "window"
        self.radius = whole_number("radius", radius, 1, MAX_RADIUS)
        self.cells = max(puzzle.cells for puzzle in puzzles)
        colours = len(puzzles[0].colours)
        self.off_board = colours + 1
        hole, off_board = (-1, colours) if self.windowed else (colours, -1)
        self.channel = np.array([hole, *range(colours), off_board], np.int8)
        self.pattern = (self.channel[:, None] == np.arange(colours + 1)).astype(np.float32)
        shown = self.windows(puzzles[0]).shape[1] * puzzles[0].holes or self.cells
        self.size: int = shown * (colours + 1)

    def space(self) -> spaces.Box:
        return spaces.Box(0.0, 1.0, (self.size,), np.float32)

    def windows(self, puzzle: Puzzle) -> np.ndarray:
        """`[hole, k]`: the cells of each window; no columns when the whole board is shown."""
        return puzzle.geometry.windows(self.radius if self.windowed else 0)

    def padded(self, boards: np.ndarray) -> np.ndarray:
        """Boards widened with off-board cells. There is always one, which index -1 finds."""
        wide = np.full(
            (len(boards), max(self.cells, boards.shape[1]) + 1), self.off_board, np.uint8
        )
        wide[:, : boards.shape[1]] = boards
        return wide

    def observe(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """The observation of each coded board."""
        shown = self.padded(boards)
        if self.windowed:
            cells = self.windows(puzzle)[np.nonzero(boards == 0)[1]].reshape(len(boards), -1)
            shown = np.take_along_axis(shown, cells, axis=1)
        else:
            shown = shown[:, :-1]
        return self.pattern.take(shown, axis=0).reshape(len(boards), self.size)
