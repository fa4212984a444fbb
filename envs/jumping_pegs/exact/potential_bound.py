"""A lower bound for a board of a classic row, from a potential function.

1. Number the pegs from 1 to N, and put a fixed black peg at 0 and at N + 1. Position i is the gap
   between the pegs i and i + 1. A move takes the hole from p to q = p + 1 or p + 2, or back, and a
   jump swaps the two pegs that it passes.
2. At each position i from 0 to N, note four things: the number of white pegs before peg i, the
   colours of the pegs i and i + 1, and whether the hole is left of i, on it or right of it. Take
   any table of whole numbers that is indexed by i and those four. A board's *potential* is the sum
   of its N + 1 entries, its *terms*.
3. A move between the positions p and q changes only the terms from p to q. At any other position,
   all four things stay as they were.
4. So the change depends only on p, q, the three or four pegs from p to q + 1, and the count before
   those. List all such cases. Let D be the largest change among them, up or down, and at least 1.
5. No move changes the potential by more than D. So every solution has at least (the board's
   potential - the goal's) / D moves, rounded up.

That holds for any table. A linear program finds a good one for the board. Its answer is rounded to
whole numbers before D is worked out, so the solver's accuracy plays no part in the proof.

A solution wastes its moves near the board's own counts and the goal's. So the program leaves a term
free only in a band around those, and elsewhere makes it linear in the count. Most constraints then
repeat and are dropped. The band is widened, up to three times, until the bound meets the length.
Each constraint joins neighbouring positions, so the interior-point solver in `banded_lp.py` factors
a banded matrix.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.sparse import csr_array, vstack

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.banded_lp import maximise
from jumping_pegs.exact.crossings.rows import best_known, require_provable
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import HOLE

_SCALE = 2**24
"""The terms are rounded to multiples of 1 / `_SCALE`."""
_MAX_TERM = 2**52
_ROOM_FOR_ROUNDING = 0.01
_BANDS = ((0, -1), (2, -1), (4, 2), (6, 4))
"""To be tried in turn: how far from the board's count a term is free, and from the goal's."""
_ZONES = 3
"""A count is below both the board's and the goal's, between them, or above both."""
_KINDS = 12
"""The terms at one position and count: three sides of the hole, and four pairs of pegs."""

Keys = tuple[np.ndarray, ...]
"""The five things that choose a term, as an array each."""


class Potentials:
    """The potentials of one row. Its pegs are 1 to N, between two black dummies, 0 and N + 1.

    A term is chosen by the position i; the *count* of white pegs before peg i; the pegs i and
    i + 1, with 1 for white; and the hole, which is 0 if left of i, 1 if on it and 2 if right of it.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        require_provable(puzzle)
        self._puzzle = puzzle
        self._white = puzzle.goal[-1]
        self._whites = puzzle.goal.count(self._white)
        self._pegs = puzzle.cells - 1
        self.shape = (self._pegs + 1, self._whites + 1, 2, 2, 3)
        self.term_count = int(np.prod(self.shape))

        stretches = [pegs for length in (3, 4) for pegs in product((0, 1), repeat=length)]
        self._move_changes = vstack([self._changes_by_moves(pegs) for pegs in stretches], "csr")

    def best_bound(self, board: str) -> int:
        """The bound from terms that are sought to meet the board's best known length."""
        length = int(best_known(self._puzzle, board)[0])
        return self.bound(board, self.terms_for(board, length))

    def terms_for(self, board: str, length: int) -> np.ndarray:
        """Terms whose bound is `length`, or else the last that were found in trying."""
        for near_board, near_goal in _BANDS:
            basis = self._banded_basis(board, near_board, near_goal)
            changes = _distinct_rows(self._move_changes @ basis)
            used = np.unique(changes.indices)
            basis = basis[:, used]

            gain = basis.T @ self._drop_to_goal(board)
            variables = maximise(changes[:, used], gain, enough=length - 1 + _ROOM_FOR_ROUNDING)
            terms = np.rint(_SCALE * (basis @ variables)).astype(np.int64)
            if self.bound(board, terms) >= length:
                break
        return terms

    def bound(self, board: str, terms: np.ndarray) -> int:
        """The moves that any solution needs, by these whole-number terms. Any terms will do."""
        if terms.dtype != np.int64 or max(-int(terms.min()), int(terms.max())) > _MAX_TERM:
            raise PegsError("the terms must be int64, and small enough to add up without overflow")
        largest_change = max(1, int(np.abs(self._move_changes @ terms).max()))
        drop = int(self._drop_to_goal(board) @ terms)
        return -(-drop // largest_change)  # Rounded up.

    def _drop_to_goal(self, board: str) -> np.ndarray:
        """`[term]`: +1 if the board's potential has it, -1 if the goal's has it, and else 0."""
        drop = np.zeros(self.term_count, np.int64)
        drop[np.ravel_multi_index(self._keys_of(board), self.shape)] += 1
        drop[np.ravel_multi_index(self._keys_of(self._puzzle.goal), self.shape)] -= 1
        return drop

    def _keys_of(self, board: str) -> Keys:
        board = self._puzzle.decode(self._puzzle.encode(board))
        pegs = [int(mark == self._white) for mark in board if mark != HOLE]
        return _keys_along([0, *pegs, 0], hole=board.index(HOLE))

    def _changes_by_moves(self, pegs: Sequence[int]) -> csr_array:
        """`[move, term]`: the terms before less those after, wherever these pegs can stand.

        The move takes the hole from the first gap between the pegs to the last.
        """
        passed = pegs[1:-1]
        pegs_after = (pegs[0], *reversed(passed), pegs[-1])
        first_pegs, counts = self._places_of(pegs)
        moves = np.arange(len(counts))[:, None]

        def terms_of(keys: Keys) -> csr_array:
            position, count, *others = keys
            placed = (first_pegs[:, None] + position, counts[:, None] + count, *others)
            terms = np.ravel_multi_index(placed, self.shape)
            return _sparse(1, moves, terms, shape=(len(moves), self.term_count))

        before = terms_of(_keys_along(pegs, hole=0))
        after = terms_of(_keys_along(pegs_after, hole=len(passed)))
        return before - after

    def _places_of(self, pegs: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Each number that the first of these pegs can have, with each count that it can have."""
        first_pegs, counts = np.indices((self._pegs + 3 - len(pegs), self._whites + 1))
        last_pegs = first_pegs + len(pegs) - 1
        whites_after = self._whites - counts - sum(pegs)

        is_possible = counts <= np.maximum(0, first_pegs - 1)
        is_possible &= (whites_after >= 0) & (whites_after <= np.maximum(0, self._pegs - last_pegs))
        if pegs[0]:  # A white peg is no dummy.
            is_possible &= first_pegs > 0
        if pegs[-1]:
            is_possible &= last_pegs <= self._pegs
        return first_pegs[is_possible], counts[is_possible]

    def _banded_basis(self, board: str, near_board: int, near_goal: int) -> csr_array:
        """`[term, variable]`: the terms, as sums of fewer variables that are ordered by position.

        A solution wastes its moves near the counts of the board and of the goal, so only there is
        each term a variable of its own. In the zones beside those bands it is linear in the count,
        with an offset for each kind of term and one slope.
        """
        position, count, left_peg, right_peg, side = np.indices(self.shape).reshape(5, -1)
        over_board = count - self._keys_of(board)[1][position]
        over_goal = count - self._keys_of(self._puzzle.goal)[1][position]
        is_free = (np.abs(over_board) <= near_board) | (np.abs(over_goal) <= near_goal)
        is_over_both = (over_board > 0) & (over_goal > 0)
        is_over_either = (over_board > 0) | (over_goal > 0)
        zone = np.select([is_over_both, is_over_either], [2, 1], default=0)

        # A variable is chosen by the position, the kind of term or else the slope, and the zone or
        # else the count.
        variables = (self._pegs + 1, _KINDS + 1, _ZONES + self._whites + 1)
        kind = 4 * side + 2 * left_peg + right_peg
        zone_or_count = np.where(is_free, _ZONES + count, zone)
        offsets = np.ravel_multi_index((position, kind, zone_or_count), variables)
        slopes = np.ravel_multi_index((position, _KINDS, zone), variables)

        terms = np.arange(self.term_count)
        shape = (self.term_count, int(np.prod(variables)))
        run = np.where(is_free, 0, over_board)
        return _sparse(1, terms, offsets, shape) + _sparse(run, terms, slopes, shape)


def _keys_along(pegs: Sequence[int], hole: int) -> Keys:
    """The keys at the gaps between some pegs, with positions and counts that begin at 0."""
    left_pegs = np.array(pegs[:-1])
    positions = np.arange(len(left_pegs))
    counts = np.cumsum(left_pegs) - left_pegs
    return positions, counts, left_pegs, np.array(pegs[1:]), 1 + np.sign(hole - positions)


def _sparse(
    values: np.ndarray | int, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> csr_array:
    entries = [each.ravel() for each in np.broadcast_arrays(values, rows, columns)]
    return csr_array((entries[0], (entries[1], entries[2])), shape=shape)


def _distinct_rows(matrix: csr_array) -> csr_array:
    """Rows are told apart by a random sum. Were one lost, the bound would only be weaker."""
    weights = np.random.default_rng(0).integers(2**48, size=matrix.shape[1])
    _, firsts = np.unique(matrix @ weights, return_index=True)
    return matrix[np.sort(firsts)]
