"""Best known lengths and solutions for the boards of a puzzle. Numba is loaded only to find one."""

from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.exact.crossings.lists import DEFAULT, WIDE
from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.search.limits import searchable
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity

MAX_PROVED_CELLS = 201
_QUICK_TABLE = 4 * 10**8
"""States times cells, as of 11-11. Past this, one certificate is far quicker than a table."""
_CELLS_AT_ONCE = 2**16
"""Boards are solved in chunks of about this many cells, with a progress report for each."""


def has_best_known(puzzle: Puzzle) -> bool:
    """Whether the puzzle has the rules and the goal of a classic row, whatever its start."""
    if not puzzle.rules.keys() <= {"sides"}:  # Sides matter only to other rules.
        return False
    if puzzle.geometry.height != 1 or puzzle.cells != len(puzzle.goal):
        return False
    goal_as_a_start = Puzzle(puzzle.goal)
    return goal_as_a_start.classic


def relies_on_best_known(puzzle: Puzzle) -> bool:
    """Whether this is a classic row, from any start, that is too large for a table."""
    return not searchable(puzzle) and has_best_known(puzzle)


def is_long_row(puzzle: Puzzle) -> bool:
    """Whether this is a classic row on which one board is better solved by crossings."""
    is_provable = puzzle.cells <= MAX_PROVED_CELLS
    if is_provable and state_count(puzzle) * puzzle.cells > _QUICK_TABLE:
        return has_best_known(puzzle)
    return relies_on_best_known(puzzle)


def is_shuffled_long_row(puzzle: Puzzle) -> bool:
    """Whether it is a long row whose start no formula covers."""
    return formula(puzzle) is None and is_long_row(puzzle)


def best_known(puzzle: PuzzleLike, boards: Any, *, wide: bool = False) -> np.ndarray:
    """The length of the best known solution from each board of a classic row, of any size.

    Each length is that of a real solution, which `solve` gives. It has equalled breadth-first
    search on every board that was tried, but only `solve` proves that it is the fewest moves.

    Args:
        puzzle: a `Puzzle` or anything that `load_puzzle` accepts. It must have the classic rules
            and the goal of an m-n row. Its start plays no part.
        boards: one board as text, a list of such, or coded boards `[board, cell]`.
        wide: search a wider family of solutions. That is slower, and never gives a longer one.

    Returns:
        An int64 array `[board]`.

    Raises:
        PegsError: the puzzle has other rules or another goal, or a board does not fit it.
        TooLargeError: the row has over 4,096 cells.

    Example:
        >>> from jumping_pegs import best_known
        >>> best_known("3-3", ["WWW_BBB", "WBWBWB_", "BBB_WWW"]).tolist()
        [15, 9, 0]
        >>> best_known("50-50", "WB" * 50 + "_").tolist()
        [1325]
    """
    loaded = load_puzzle(puzzle)
    require_best_known(loaded)
    codes = loaded.checked(boards)
    from jumping_pegs.exact.crossings.path import lengths  # Loads Numba.

    family = WIDE if wide else DEFAULT
    chunk_size = _CELLS_AT_ONCE // loaded.cells
    found = np.empty(len(codes), np.int64)
    for first in range(0, len(codes), chunk_size):
        activity.report("Finding the best known lengths", first / len(codes))
        chunk = slice(first, first + chunk_size)
        found[chunk] = lengths(family, _recoloured(loaded, codes[chunk]))
    return found


def best_known_moves(puzzle: Puzzle, board: str, *, wide: bool = False) -> list[Move]:
    """A solution from this board, of the length that `best_known` gives. It is not replayed."""
    from jumping_pegs.exact.crossings.interleaving import moves_of  # These load Numba.
    from jumping_pegs.exact.crossings.path import cheapest_chain, positions_of

    codes = puzzle.batch(board)
    positions = positions_of(_recoloured(puzzle, codes))
    chain = cheapest_chain(WIDE if wide else DEFAULT, positions)
    hole = Game(puzzle, board).holes[0]
    sources, targets = moves_of(chain, positions, hole).T
    return list(zip(sources.tolist(), targets.tolist(), strict=True))


def require_best_known(puzzle: Puzzle) -> None:
    if not has_best_known(puzzle):
        raise PegsError(
            f"best known solutions need the rules and the goal of a classic row, and {puzzle} "
            "has others; name the row by its size, as in 20-20, and give the board apart"
        )


def require_provable(puzzle: Puzzle) -> None:
    """Refuse a puzzle that is not a classic row, or that is too long for a proof."""
    if not has_best_known(puzzle):
        raise PegsError(f"a proof needs the rules and the goal of a classic row, unlike {puzzle}")
    if puzzle.cells > MAX_PROVED_CELLS:
        raise TooLargeError(f"a proof has a limit of {MAX_PROVED_CELLS} cells; do not ask for one")


def _recoloured(puzzle: Puzzle, codes: np.ndarray) -> np.ndarray:
    """Coded boards as `path` takes them. Black is whichever colour the goal has on its left."""
    from jumping_pegs.exact.crossings.fitting import BLACK, WHITE
    from jumping_pegs.exact.crossings.path import HOLE

    colour_of_code = np.empty(3, np.uint8)
    hole_code, left_code, right_code = puzzle.goal_order
    colour_of_code[[hole_code, left_code, right_code]] = [HOLE, BLACK, WHITE]
    return colour_of_code[codes]
