"""Give all the mirror images of a board one form, so that a network learns each only once."""

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.jit import compiled


class Symmetries:
    """The turns and reflections that, with a change of colours, keep the goal and the rules."""

    def __init__(self, puzzle: Puzzle) -> None:
        goal, table = puzzle.batch(puzzle.goal)[0], puzzle.table
        colours = range(len(puzzle.colours) + 1)
        targets, slots = np.nonzero(table.source >= 0)
        moves = np.stack([table.source[targets, slots], targets], axis=1)

        def allowed(cells: np.ndarray, colour: int) -> set[bytes]:
            return {move.tobytes() for move in cells[moves[table.allowed[slots, colour]]]}

        orders, recolourings, same = [], [], np.arange(puzzle.cells)
        for order in puzzle.geometry.symmetries():
            recolour = np.zeros(len(colours), np.uint8)
            recolour[goal[order]] = goal
            if (
                recolour[0] == 0
                and np.array_equal(recolour[goal[order]], goal)
                and np.array_equal(table.may_cross[np.ix_(recolour, recolour)], table.may_cross)
                and all(allowed(order, recolour[c]) == allowed(same, c) for c in colours)
            ):
                orders.append(order)
                recolourings.append(recolour)
        self._orders, self._recolourings = np.array(orders), np.array(recolourings)

    def __len__(self) -> int:
        return len(self._orders)

    def canonical(self, boards: np.ndarray) -> np.ndarray:
        """The lexicographically first image of each board."""
        out = np.empty(boards.shape, np.uint8)
        _canonical(np.ascontiguousarray(boards), self._orders, self._recolourings, out)
        return out


@compiled
def _canonical(
    boards: np.ndarray, orders: np.ndarray, recolourings: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(boards)):
        best = 0
        for image in range(1, len(orders)):
            for cell in range(boards.shape[1]):
                mine = recolourings[image, boards[i, orders[image, cell]]]
                theirs = recolourings[best, boards[i, orders[best, cell]]]
                if mine != theirs:
                    best = image if mine < theirs else best
                    break
        for cell in range(boards.shape[1]):
            out[i, cell] = recolourings[best, boards[i, orders[best, cell]]]
