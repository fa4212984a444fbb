"""A lower bound on the moves needed, for puzzles with no exact answer."""

from functools import lru_cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from jumping_pegs.puzzle import Puzzle


@lru_cache(maxsize=2)  # A search that fails asks several times, and a long row takes a second.
def lower_bound(puzzle: Puzzle, board: str | None = None) -> int | None:
    """The moves needed if every peg always had a hole and something to jump.

    Each colour's pegs are matched to its goal cells at least cost. None means that some peg can
    never arrive, so the puzzle is unsolvable.
    """
    if board is None:
        board = puzzle.start
    bound = int(lower_bounds(puzzle, puzzle.batch(board))[0])
    return bound if bound >= 0 else None


def lower_bounds(puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
    """`lower_bound` for each coded board, with -1 for None."""
    goal = puzzle.batch(puzzle.goal)[0]
    totals = np.zeros(len(boards))
    for colour in range(1, len(puzzle.colours) + 1):
        moves_to = _moves_of_one_peg(puzzle, colour, np.flatnonzero(goal == colour))
        for number, board in enumerate(boards):
            totals[number] += _cheapest_matching(moves_to[:, board == colour])
    return np.where(np.isinf(totals), -1, totals).astype(int)


def _moves_of_one_peg(puzzle: Puzzle, colour: int, goal_cells: np.ndarray) -> np.ndarray:
    """`[goal cell, cell]`: the fewest moves that take a peg from the cell to the goal cell.

    The entry is infinite where the rules give a peg of this colour no way there.
    """
    table = puzzle.table
    usable = (table.source >= 0) & table.allowed[:, colour]  # [cell, slot]
    targets, slots = np.nonzero(usable)
    sources = table.source[targets, slots]

    # Each edge runs against its move, so that the paths can be searched from the goal cells.
    edges = (targets.astype(np.int32), sources.astype(np.int32))
    graph = csr_array((np.ones(len(slots)), edges), shape=(puzzle.cells, puzzle.cells))
    return shortest_path(graph, unweighted=True, indices=goal_cells)


def _cheapest_matching(cost: np.ndarray) -> float:
    """The least total cost of giving each peg its own goal cell. `cost` is `[goal cell, peg]`."""
    try:
        goal_cells, pegs = linear_sum_assignment(cost)
    except ValueError:  # Every matching has an infinite cost.
        return np.inf
    return cost[goal_cells, pegs].sum()
