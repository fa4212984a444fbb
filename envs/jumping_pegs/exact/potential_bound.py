"""A lower bound for a board of a classic row, which has met the best known length wherever tried.

docs/best-known.md has the argument. A *potential* gives each board a number, as a sum with one
*term* for each position. If no move changes it by more than D, a solution needs at least
(the board's potential - the goal's) / D moves. A linear program finds the best terms for one board.
Its solver is not trusted: the terms are rounded, and D is worked out again in whole numbers.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array, hstack

from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.exact.crossings.rows import require_best_known
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import HOLE

MAX_CELLS = 201
_SCALE = 2**24
"""The terms are rounded to multiples of 1 / `_SCALE`."""
_MAX_TERM = 2**52


class _Stretch(NamedTuple):
    """Some neighbouring pegs, 1 for white and 0 for black, and the hole's position."""

    first_peg: int
    whites_before: int
    pegs: Sequence[int]
    hole: int


class Potentials:
    """The potentials of one row. Its pegs are 1 to N, between two black dummies, 0 and N + 1."""

    def __init__(self, puzzle: Puzzle) -> None:
        require_best_known(puzzle)
        if puzzle.cells > MAX_CELLS:
            raise TooLargeError(f"the potential bound has a limit of {MAX_CELLS} cells")
        self._puzzle = puzzle
        self._white = puzzle.goal[-1]
        self._whites = puzzle.goal.count(self._white)
        self._pegs = puzzle.cells - 1

        # A term is chosen by the position i, the whites before peg i, the pegs i and i + 1, and
        # the hole: 0 if it is left of i, 1 if on it, 2 if right of it.
        self._shape = (self._pegs + 1, self._whites + 1, 2, 2, 3)
        self.term_count = int(np.prod(self._shape))
        self._move_changes = self._differences(list(self._kinds_of_move()))

    def best_bound(self, board: str) -> int:
        """The bound from the terms that are best for this board."""
        drop = self._drop_to_goal(board)
        # Solve the dual: the fewest moves, in any fractions and either direction, whose changes add
        # up to the drop. The terms are the prices of its constraints.
        changes = self._move_changes.T
        constraints = hstack([changes, -changes], format="csr")
        costs = np.ones(constraints.shape[1])
        solved = linprog(costs, A_eq=constraints, b_eq=drop, method="highs-ipm")
        return self.bound(board, np.rint(_SCALE * solved.eqlin.marginals).astype(np.int64))

    def bound(self, board: str, terms: np.ndarray) -> int:
        """The moves that any solution needs, by these whole-number terms. Any terms will do."""
        if terms.dtype != np.int64 or max(-int(terms.min()), int(terms.max())) > _MAX_TERM:
            raise PegsError("the terms must be int64, and small enough to add up without overflow")
        largest_change = max(1, int(np.abs(self._move_changes @ terms).max()))
        drop = int(self._drop_to_goal(board) @ terms)
        return -(-drop // largest_change)  # Rounded up.

    def _drop_to_goal(self, board: str) -> np.ndarray:
        """`[term]`: +1 if the board's potential has it, -1 if the goal's has it, and else 0."""
        board = self._puzzle.decode(self._puzzle.encode(board))
        pair = (self._whole_row(board), self._whole_row(self._puzzle.goal))
        return self._differences([pair]).toarray()[0]

    def _whole_row(self, board: str) -> _Stretch:
        pegs = [int(mark == self._white) for mark in board if mark != HOLE]
        return _Stretch(0, 0, [0, *pegs, 0], board.index(HOLE))

    def _kinds_of_move(self) -> Iterator[tuple[_Stretch, _Stretch]]:
        """All that a move of the hole to the right can change, before and after it."""
        for reach in (1, 2):
            for hole in range(self._pegs - reach + 1):
                for pegs in product((0, 1), repeat=reach + 2):
                    passed = pegs[1:-1]
                    pegs_after = (pegs[0], *reversed(passed), pegs[-1])
                    for whites_before in self._possible_whites_before(hole, pegs):
                        before = _Stretch(hole, whites_before, pegs, hole)
                        after = _Stretch(hole, whites_before, pegs_after, hole + reach)
                        yield before, after

    def _possible_whites_before(self, first_peg: int, pegs: Sequence[int]) -> range:
        last_peg = first_peg + len(pegs) - 1
        has_white_dummy = (first_peg == 0 and pegs[0]) or (last_peg == self._pegs + 1 and pegs[-1])
        if has_white_dummy:
            return range(0)

        whites_elsewhere = self._whites - sum(pegs)
        pegs_before = max(0, first_peg - 1)
        pegs_after = max(0, self._pegs - last_peg)
        fewest = max(0, whites_elsewhere - pegs_after)
        return range(fewest, min(pegs_before, whites_elsewhere) + 1)

    def _differences(self, pairs: list[tuple[_Stretch, _Stretch]]) -> csr_array:
        """`[pair, term]`: the terms of the first stretch, less those of the second."""
        rows = []
        keys = []
        signs = []
        for row, pair in enumerate(pairs):
            for sign, stretch in zip((1, -1), pair, strict=True):
                for key in _term_keys(stretch):
                    rows.append(row)
                    keys.append(key)
                    signs.append(sign)
        terms = np.ravel_multi_index(np.array(keys).T, self._shape)
        return csr_array((signs, (rows, terms)), shape=(len(pairs), self.term_count))


def _term_keys(stretch: _Stretch) -> Iterator[tuple[int, int, int, int, int]]:
    """The key of the term at each position between two of the stretch's pegs."""
    whites_before = stretch.whites_before
    for offset in range(len(stretch.pegs) - 1):
        position = stretch.first_peg + offset
        left_peg = stretch.pegs[offset]
        right_peg = stretch.pegs[offset + 1]
        side = (stretch.hole > position) - (stretch.hole < position)
        yield position, whites_before, left_peg, right_peg, side + 1
        whites_before += left_peg
