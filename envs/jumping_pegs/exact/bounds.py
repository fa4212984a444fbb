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
    table = puzzle.table
    start, goal = puzzle.batch(puzzle.start if board is None else board, puzzle.goal)
    total = 0
    for colour in range(1, len(puzzle.colours) + 1):
        targets, slots = np.nonzero((table.source >= 0) & table.allowed[:, colour])
        edges = (table.source[targets, slots].astype(np.int32), targets.astype(np.int32))
        graph = csr_array((np.ones(len(slots)), edges), shape=(puzzle.cells,) * 2)
        hops = shortest_path(graph, unweighted=True, indices=np.flatnonzero(start == colour))
        cost = hops[:, goal == colour]
        try:
            total += int(cost[linear_sum_assignment(cost)].sum())
        except ValueError:
            return None
    return total
