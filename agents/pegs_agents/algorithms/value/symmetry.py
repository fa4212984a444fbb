"""Give all the mirror images of a board one form, so that a network learns each only once."""

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.jit import compiled


class Symmetries:
    """The turns and reflections that, with a change of colours, keep the goal and the rules.

    A symmetry is an `order` of the cells and a `recolouring` of the codes. The image of a coded
    board is `recolouring[board[order]]`, and it is as far from the goal as the board is.

    For example, the goal `BB_WW` stays the same if it is reversed and its colours are swapped. That
    symmetry takes the board `W_WBB` to `WWB_B`.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        orders = []
        recolourings = []
        for order in puzzle.geometry.symmetries():
            recolouring = _recolouring_that_keeps_goal(puzzle, order)
            if recolouring is not None and _keeps_rules(puzzle, order, recolouring):
                orders.append(order)
                recolourings.append(recolouring)

        self._orders = np.array(orders)
        self._recolourings = np.array(recolourings)

    def __len__(self) -> int:
        return len(self._orders)

    def canonical(self, boards: np.ndarray) -> np.ndarray:
        """The lexicographically first image of each board."""
        out = np.empty(boards.shape, np.uint8)
        _canonical(np.ascontiguousarray(boards), self._orders, self._recolourings, out)
        return out


def _recolouring_that_keeps_goal(puzzle: Puzzle, order: np.ndarray) -> np.ndarray | None:
    """`[code]`: the new codes that turn the reordered goal back into the goal, if there are any."""
    goal = puzzle.batch(puzzle.goal)[0]
    reordered_goal = goal[order]
    recolouring = np.zeros(len(puzzle.colours) + 1, np.uint8)
    recolouring[reordered_goal] = goal

    # If two cells ask different things of one code, the last write wins. Reading the codes back
    # then gives the wrong one for the other cell.
    is_consistent = np.array_equal(recolouring[reordered_goal], goal)
    holes_stay_holes = recolouring[0] == 0
    if is_consistent and holes_stay_holes:
        return recolouring
    return None


def _keeps_rules(puzzle: Puzzle, order: np.ndarray, recolouring: np.ndarray) -> bool:
    """Whether each colour may jump the same colours and make the same moves in the image."""
    may_cross = puzzle.table.may_cross
    # `np.ix_` recolours both axes: the peg that jumps, and the peg that it crosses.
    recoloured_may_cross = may_cross[np.ix_(recolouring, recolouring)]
    if not np.array_equal(recoloured_may_cross, may_cross):
        return False

    for colour, new_colour in enumerate(recolouring):
        moves = _allowed_moves(puzzle, colour)
        # Cell `i` of the image is cell `order[i]` of the board.
        moves_in_image = order[_allowed_moves(puzzle, new_colour)]
        if _as_set(moves_in_image) != _as_set(moves):
            return False
    return True


def _allowed_moves(puzzle: Puzzle, colour: int) -> np.ndarray:
    """`[move, 2]`: the source and target of each move that a colour's direction rule allows."""
    table = puzzle.table
    usable = (table.source >= 0) & table.allowed[:, colour]
    targets, slots = np.nonzero(usable)
    sources = table.source[targets, slots]
    return np.stack([sources, targets], axis=1)


def _as_set(moves: np.ndarray) -> set[tuple[int, int]]:
    return {(source, target) for source, target in moves.tolist()}


@compiled
def _canonical(
    boards: np.ndarray, orders: np.ndarray, recolourings: np.ndarray, out: np.ndarray
) -> None:
    """Write the lexicographically first image of `boards[board, cell]` to `out[board, cell]`.

    The symmetries are `orders[image, cell]` and `recolourings[image, code]`. Each image is compared
    with the best so far only up to the first cell that differs, and only the winner is built.
    """
    for i in range(len(boards)):
        best = 0
        for image in range(1, len(orders)):
            for cell in range(boards.shape[1]):
                code = recolourings[image, boards[i, orders[image, cell]]]
                best_code = recolourings[best, boards[i, orders[best, cell]]]
                if code != best_code:
                    if code < best_code:
                        best = image
                    break

        for cell in range(boards.shape[1]):
            out[i, cell] = recolourings[best, boards[i, orders[best, cell]]]
