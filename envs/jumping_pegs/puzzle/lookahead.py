"""One move ahead of many boards, for people's own planners and heuristics."""

from typing import Any

import numpy as np

from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.utils.memory import require_memory

_UNCHECKED_BYTES = 2**26
"""Below this size, checking the free memory would take longer than the work itself."""


def successors(puzzle: PuzzleLike, boards: Any) -> tuple[np.ndarray, np.ndarray]:
    """The board after each action, and whether that action is legal. Nothing is searched.

    Actions are numbered as in the environment. An illegal one leaves the board as it is.

    Args:
        puzzle: a puzzle of any size, in any form that `load_puzzle` takes.
        boards: one board as text, a list of such, or coded boards as an array `[board, cell]`.

    Returns:
        `after[board, action, cell]`, coded as uint8, and `legal[board, action]`.

    Raises:
        PegsError: a board does not fit the puzzle.
        TooLargeError: the result would not fit in memory.

    Example:
        >>> after, legal = successors("1-1", "W_B")
        >>> legal.tolist()
        [[False, True, True, False]]
        >>> after[legal].tolist()
        [[0, 1, 2], [1, 2, 0]]
    """
    from jumping_pegs.puzzle.compiled_rules import find_moves  # Loads Numba.

    puzzle = load_puzzle(puzzle)
    coded = puzzle.checked(boards)
    result_bytes = coded.size * puzzle.actions
    needed = 2 * result_bytes  # The legal successors are made first, and then copied in.
    if needed > _UNCHECKED_BYTES:
        require_memory("the successors", needed)

    moves = find_moves(puzzle, coded)
    rows, actions, next_boards = moves.successors()
    after = np.repeat(coded[:, None], puzzle.actions, axis=1)
    after[rows, actions] = next_boards
    return after, moves.legal
