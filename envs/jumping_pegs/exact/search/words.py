"""A faster ranking for two colours and one hole, on a board of any shape.

The pegs in reading order, skipping the hole, are the bits of a *word*: 1 for the second colour,
with the first peg in bit 0. A board's key is its word, with the hole's cell in six more bits below
it. A move rotates the bits between its two ends, and two table look-ups rank the result.

For example, `WB_WB` has the word 0b1010 and its hole in cell 2. In ascending order, the words of
four pegs with two ones are

    0011  0101  0110  1001  1010  1100

so this word has *place* 4, and the board has rank 4 * 5 + 2, as there are 5 cells.

A table of every word's place would be too large, so a word is split into a high and a low part,
here 10 and 10. Its place is the number of words with a smaller high part (3), plus the number of
smaller low parts with as many ones (1).
"""

from typing import NamedTuple

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils.jit import compiled

MAX_PEGS = 36

_HOLE_BITS = 6
_HOLE_MASK = (1 << _HOLE_BITS) - 1


class _Route(NamedTuple):
    """What one move into one hole does to a word. Masks have a bit for each peg."""

    source: int
    """The cell that the peg leaves, which is the new hole."""
    from_bit: int
    """The moving peg's bit before the move."""
    to_bit: int
    """Its bit after the move."""
    keep: int
    """A mask of the pegs whose bits stay where they are."""
    shift_up: int
    """A mask of the pegs that go up one bit, because the moving peg now comes before them."""
    shift_down: int
    """A mask of the pegs that go down one bit, because it now comes after them."""
    must_differ: int
    """A mask of the crossed pegs that must not have the moving peg's colour."""
    colours: int
    """Bit 0 is set if the first colour may make this move, and bit 1 if the second may."""


_ROUTE_DTYPE = np.dtype([(name, np.int64) for name in _Route._fields])


def fits(puzzle: Puzzle) -> bool:
    """Whether `WordRanking` can rank this puzzle."""
    return len(puzzle.colours) == 2 and puzzle.holes == 1 and puzzle.cells <= MAX_PEGS + 1


class WordRanking:
    """A board's rank is its word's place among the words, times the cells, plus its hole."""

    def __init__(self, puzzle: Puzzle, table: MoveTable) -> None:
        self._cells = puzzle.cells
        pegs = puzzle.cells - 1
        total_ones = puzzle.start.count(puzzle.colours[1])
        self._low_bits = pegs // 2
        high_bits = pegs - self._low_bits

        # Low parts are sorted into groups with equally many ones, and ranked within their group.
        low_ones = np.bitwise_count(np.arange(1 << self._low_bits)).astype(np.int8)
        group_size = np.bincount(low_ones, minlength=pegs + 1)
        self._group_start = np.cumsum(group_size) - group_size
        self._sorted_lows = np.argsort(low_ones, kind="stable")
        sorted_position = np.argsort(self._sorted_lows)
        self._low_rank = (sorted_position - self._group_start[low_ones]).astype(np.int32)

        # A high part makes a word with each low part of the group that has the missing ones.
        high_ones = np.bitwise_count(np.arange(1 << high_bits)).astype(int)
        self._missing_ones = total_ones - high_ones
        words_with_high = np.where(self._missing_ones >= 0, group_size[self._missing_ones], 0)
        self._high_rank = np.cumsum(words_with_high) - words_with_high

        # The routes into cell `c` are those from `_first_route[c]` up to `_first_route[c + 1]`.
        routes: list[_Route] = []
        first_route = [0]
        for hole in range(puzzle.cells):
            routes += _routes_into(hole, table)
            first_route.append(len(routes))
        self._routes = np.array(routes, _ROUTE_DTYPE)
        self._first_route = np.array(first_route, np.uint32)

    def keys(self, boards: np.ndarray) -> np.ndarray:
        pegs = self._cells - 1
        peg_bits = boards[boards > 0].reshape(-1, pegs) - 1  # [board, peg]
        words = peg_bits @ (1 << np.arange(pegs))
        holes = boards.argmin(axis=1)
        return (words << _HOLE_BITS) | holes

    def ranks(self, boards: np.ndarray) -> np.ndarray:
        words, holes = np.divmod(self.keys(boards), 1 << _HOLE_BITS)
        high, low = np.divmod(words, 1 << self._low_bits)
        places = self._high_rank[high] + self._low_rank[low]
        return places * self._cells + holes

    def boards(self, ranks: np.ndarray) -> np.ndarray:
        places, holes = np.divmod(ranks, self._cells)
        high = np.searchsorted(self._high_rank, places, side="right") - 1
        low_rank = places - self._high_rank[high]
        group_start = self._group_start[self._missing_ones[high]]
        low = self._sorted_lows[group_start + low_rank]
        words = (high << self._low_bits) | low

        # These arrays are `[board, cell]`. The word skips the hole, so later cells are a bit lower.
        cells = np.arange(self._cells)
        is_hole = cells == holes[:, None]
        bit_of_cell = np.where(cells > holes[:, None], cells - 1, cells)
        colours = ((words[:, None] >> bit_of_cell) & 1) + 1
        return np.where(is_hole, 0, colours).astype(np.uint8)

    def expand(self, frontier: np.ndarray, keys: np.ndarray, ranks: np.ndarray) -> int:
        return _expand(
            self._routes,
            self._first_route,
            self._high_rank,
            self._low_rank,
            self._low_bits,
            frontier,
            keys,
            ranks,
        )


def _bit_of(cell: int, hole: int) -> int:
    """The bit of a word that holds the peg in this cell."""
    return cell - 1 if cell > hole else cell


def _routes_into(hole: int, table: MoveTable) -> list[_Route]:
    """The table's moves into one cell.

    For example, the jump from `abc_d` to `a_cbd` takes peg `b` from bit 1 to bit 2. Peg `c` shifts
    down from bit 2 to bit 1, and `a` and `d` keep their bits.
    """
    may_cross_own_colour = table.may_cross[1, 1]
    may_cross_other_colour = table.may_cross[1, 2]
    sources: list[int] = table.source[hole].tolist()

    routes = []
    for slot, source in enumerate(sources):
        if source < 0:
            continue
        crossed = 0
        for crossed_slot in range(*table.crossed[slot]):
            crossed += 1 << _bit_of(sources[crossed_slot], hole)
        if crossed and not may_cross_other_colour:
            continue

        from_bit = _bit_of(source, hole)
        to_bit = _bit_of(hole, source)
        lowest = min(from_bit, to_bit)
        highest = max(from_bit, to_bit)
        rotated = (1 << (highest + 1)) - (1 << lowest)  # The bits from `lowest` to `highest`.
        passed = rotated ^ (1 << from_bit)
        if to_bit < from_bit:
            shift_up = passed
            shift_down = 0
        else:
            shift_up = 0
            shift_down = passed

        first_may_move = int(table.allowed[slot, 1])
        second_may_move = int(table.allowed[slot, 2])
        route = _Route(
            source=source,
            from_bit=from_bit,
            to_bit=to_bit,
            keep=~rotated,
            shift_up=shift_up,
            shift_down=shift_down,
            must_differ=0 if may_cross_own_colour else crossed,
            colours=first_may_move | (second_may_move << 1),
        )
        routes.append(route)
    return routes


@compiled
def _expand(
    routes: np.ndarray,
    first_route: np.ndarray,
    high_rank: np.ndarray,
    low_rank: np.ndarray,
    low_bits: int,
    frontier: np.ndarray,
    keys: np.ndarray,
    ranks: np.ndarray,
) -> int:
    """Write the key and rank of each board one move from the frontier's keys, and count them.

    Unsigned indices spare Numba's test for negative ones.
    """
    cells = len(first_route) - 1
    low_mask = (1 << low_bits) - 1
    found = 0
    for key in frontier:
        word = key >> _HOLE_BITS
        hole = key & _HOLE_MASK
        for i in range(first_route[hole], first_route[hole + 1]):
            route = routes[i]
            peg = (word >> route.from_bit) & 1
            new_word = word & route.keep
            new_word |= (word & route.shift_up) << 1
            new_word |= (word & route.shift_down) >> 1
            new_word |= peg << route.to_bit

            high = np.uint64(new_word >> low_bits)
            low = np.uint64(new_word & low_mask)
            place = high_rank[high] + low_rank[low]
            keys[np.uint64(found)] = (new_word << _HOLE_BITS) | route.source
            ranks[np.uint64(found)] = place * cells + route.source

            # An illegal move is written too, but `found` stays, so the next move overwrites it.
            # That is cheaper than a mispredicted branch.
            same_colour = word ^ (peg - 1)  # The word itself for a peg of 1, else its complement.
            may_cross = (same_colour & route.must_differ) == 0
            legal = (route.colours >> peg) & may_cross
            found += legal
    return found
