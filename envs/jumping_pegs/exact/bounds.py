"""A lower bound on the moves needed, for puzzles with no exact answer."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from jumping_pegs.puzzle import Puzzle


def lower_bound(puzzle: Puzzle, board: str | None = None) -> int | None:
    """The moves needed if every peg always had a hole and something to jump.

    Each colour's pegs are matched to its goal cells at least cost. None means that some peg can
    never arrive, so the puzzle is unsolvable.
    """
    bound = int(lower_bounds(puzzle, puzzle.batch(puzzle.start if board is None else board))[0])
    return bound if bound >= 0 else None


def lower_bounds(puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
    """`lower_bound` for each coded board, with -1 for None."""
    table, goal, totals = puzzle.table, puzzle.batch(puzzle.goal)[0], np.zeros(len(boards))
    for colour in range(1, len(puzzle.colours) + 1):
        targets, slots = np.nonzero((table.source >= 0) & table.allowed[:, colour])
        edges = (targets.astype(np.int32), table.source[targets, slots].astype(np.int32))
        backwards = csr_array((np.ones(len(slots)), edges), shape=(puzzle.cells,) * 2)
        hops = shortest_path(backwards, unweighted=True, indices=np.flatnonzero(goal == colour))
        for number, board in enumerate(boards):
            cost = hops[:, board == colour]
            try:
                totals[number] += cost[linear_sum_assignment(cost)].sum()
            except ValueError:
                totals[number] = np.inf
    return np.where(np.isinf(totals), -1, totals).astype(int)
