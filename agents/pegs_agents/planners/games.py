"""The results of playing one game from each of several boards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Move, reaches_goal, replay
from pegs_agents.agent import Attempt, Failure

ENDINGS: tuple[Failure | None, ...] = (None, *get_args(Failure))
"""How a game can end. Arrays store an ending as its index in this tuple."""
SOLVED = ENDINGS.index(None)


@dataclass(frozen=True, eq=False)
class Games:
    """A batch of finished games. Each array has an entry for each game."""

    steps: np.ndarray
    """The actions taken, legal or not."""
    illegal_actions: np.ndarray
    endings: np.ndarray
    """Indices into `ENDINGS`."""
    nodes_expanded: np.ndarray
    second_boards: np.ndarray
    """Each board after the first action."""
    moves: list[list[Move]] | None
    """Each game's moves, solved or not, if they were recorded."""

    @classmethod
    def replaying(cls, puzzle: Puzzle, boards: np.ndarray, attempts: Sequence[Attempt]) -> "Games":
        """Gather one attempt for each board. Each solution is replayed to check it."""
        second_boards = boards.copy()
        for row, attempt in enumerate(attempts):
            board = boards[row].tobytes()
            if attempt.first_action_legal:
                second_boards[row] = replay(puzzle, attempt.moves[:1], board).codes
            if not attempt.failure and not reaches_goal(puzzle, attempt.moves, board):
                raise AssertionError(f"a solution of {puzzle} does not reach the goal")

        return cls(
            steps=np.array([attempt.steps for attempt in attempts], np.int64),
            illegal_actions=np.array([attempt.illegal_actions for attempt in attempts], np.int64),
            endings=np.array([ENDINGS.index(attempt.failure) for attempt in attempts], np.int8),
            nodes_expanded=np.array([attempt.nodes_expanded for attempt in attempts], np.int64),
            second_boards=second_boards,
            moves=[attempt.moves for attempt in attempts],
        )

    @property
    def solved(self) -> np.ndarray:
        return self.endings == SOLVED

    @property
    def solutions(self) -> list[list[Move] | None] | None:
        """`moves`, with None for each game that was not solved."""
        if self.moves is None:
            return None
        pairs = zip(self.moves, self.solved, strict=True)
        return [moves if solved else None for moves, solved in pairs]
