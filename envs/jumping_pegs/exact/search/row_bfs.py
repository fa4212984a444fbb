"""A bit-parallel sweep for the straight two-colour row with one hole, under the default rules.

Cut the board into two halves. The half that holds the hole picks a *line* of a bit matrix, and
the other half picks a bit in that line. A move inside the hole's half leaves the other half
alone, so it takes a whole line to another line, 64 boards to a machine word. Only moves across
the cut go bit by bit.

A half's pegs are the bits of a *word*, counted from the cut outwards, which makes the two halves
alike. A line is numbered by its half, its hole and its word. Along a line, words are in order of
how far out their ones lie, so a layer fills only a short stretch; one summary word for each line
says which of its 64 *stretches* are worth reading.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jumping_pegs.exact.search.bfs import Mapper
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.intrinsics import count_ones, leading_zeros, trailing_zeros
from jumping_pegs.utils.jit import compiled, inlined

_WORDS_PER_BLOCK = 2**18
_STRETCHES = 64
_at = np.uint64  # An unsigned index spares Numba's test for a negative one.


class _Layout(NamedTuple):
    cells: np.ndarray
    """`[half]`: its length."""
    first_line: np.ndarray
    """`[half]`: the number of its first line."""
    offset: np.ndarray
    """`[line]`: where it begins in a plane. Lines with impossible peg counts are empty."""
    bit_of: np.ndarray
    """`[half, word]`: a full half's place among those with as many ones."""
    words: np.ndarray
    """Those places undone: `words[half, first_word[half, ones] + bit]`."""
    first_word: np.ndarray
    ones: int
    stretch: int
    """A stretch is `2**stretch` machine words."""


class RowBfs:
    """Four bits a state: two for the depth modulo 3, one for this layer and one for the next."""

    period = 3

    def __init__(self, puzzle: Puzzle) -> None:
        cells = np.array([puzzle.cells // 2, puzzle.cells - puzzle.cells // 2])
        total = puzzle.start.count(puzzle.colours[1])
        self._layout = _lay_out(cells, total)
        offset = self._layout.offset
        self._marks = np.zeros((offset[-1], 2), np.int64)
        self._layer, self._next = np.zeros((2, offset[-1]), np.int64)
        self._active, self._touched = np.zeros((2, len(offset) - 1), np.int64)
        cuts = np.searchsorted(offset, np.arange(0, offset[-1], _WORDS_PER_BLOCK)).tolist()
        self._blocks = list(zip(cuts, [*cuts[1:], len(offset) - 1], strict=True))

        line, bit = _locate(self._layout, puzzle.batch(puzzle.start)[0])
        at, mask = offset[line] + bit // 64, np.int64(1) << bit % 64
        self._marks[at, 0] = self._layer[at] = mask
        self._active[line] = np.int64(1) << (bit // 64 >> self._layout.stretch)

    def depths(self, boards: np.ndarray) -> np.ndarray:
        out = np.empty(len(boards), np.int64)
        _depths(self._layout, self._marks, np.ascontiguousarray(boards), out)
        return out

    def advance(self, depth: int, each: Mapper) -> Iterator[int]:
        state = (self._layout, self._layer, self._active, self._next, self._touched)
        # Each half writes only to the other, and each block only to itself, so threads never meet.
        each = each if len(self._blocks) > 2 else map
        list(each(lambda half: _cross(*state, half), (0, 1)))
        mark = depth % 3 + 1
        yield from each(lambda block: _pull(*state, self._marks, mark, *block), self._blocks)
        # The old layer's bits may stay: they, and all their neighbours, are marked already.
        self._active.fill(0)
        self._layer, self._next = self._next, self._layer
        self._active, self._touched = self._touched, self._active


def _lay_out(cells: np.ndarray, total: int) -> _Layout:
    bits = np.arange(1 << cells[1])[:, None] >> np.arange(cells[1]) & 1
    ones, outwardness = bits.sum(axis=1), bits @ np.arange(cells[1])
    bit_of, words = np.zeros((2, 2, len(bits)), np.int32)
    counts = np.array([np.bincount(ones[: 1 << n], minlength=cells.sum()) for n in cells])
    first_word, widths = np.cumsum(counts, axis=1) - counts, [np.zeros(1, int)]
    for half, length in enumerate(cells):
        order = np.lexsort((outwardness[: 1 << length], ones[: 1 << length]))
        words[half, : len(order)] = order
        bit_of[half, order] = np.arange(len(order)) - first_word[half, ones[order]]
        missing = total - ones[: 1 << length - 1]
        widths += [(counts[1 - half, missing] * (missing >= 0) + 63) // 64] * length
    first_line = np.array([0, cells[0] << cells[0] - 1])
    stretch = (int(counts.max() - 1) // (64 * _STRETCHES)).bit_length()
    offset = np.cumsum(np.concatenate(widths))
    return _Layout(cells, first_line, offset, bit_of, words, first_word, total, stretch)


@inlined
def _line(layout: _Layout, half: int, hole: int, word: int) -> int:
    return layout.first_line[half] + (hole << layout.cells[half] - 1) + word


@compiled
def _locate(layout: _Layout, board: np.ndarray) -> tuple[int, int]:
    """A board's line, and its bit in that line."""
    left = right = half = hole = 0
    for cell in range(layout.cells[0]):
        if board[cell]:
            left = left << 1 | board[cell] - 1
        else:
            hole = layout.cells[0] - 1 - cell
    for cell in range(len(board) - 1, layout.cells[0] - 1, -1):
        if board[cell]:
            right = right << 1 | board[cell] - 1
        else:
            half, hole = 1, cell - layout.cells[0]
    own, other = (right, left) if half else (left, right)
    return _line(layout, half, hole, own), layout.bit_of[1 - half, other]


@compiled
def _depths(layout: _Layout, marks: np.ndarray, boards: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(boards)):
        line, bit = _locate(layout, boards[i])
        at, shift = layout.offset[line] + (bit >> 6), bit & 63
        out[i] = (marks[at, 0] >> shift & 1) + 2 * (marks[at, 1] >> shift & 1) - 1


@inlined
def _mark_next(
    layout: _Layout, following: np.ndarray, touched: np.ndarray, line: int, bit: int
) -> None:
    following[_at(layout.offset[_at(line)] + (bit >> 6))] |= 1 << (bit & 63)
    touched[_at(line)] |= 1 << (bit >> 6 >> layout.stretch)


@inlined
def _span(layout: _Layout, line: int, stretches: int) -> tuple[int, int]:
    """The machine words of a line from the first of these stretches to the last."""
    width = layout.offset[_at(line + 1)] - layout.offset[_at(line)]
    end = 64 - leading_zeros(stretches) << layout.stretch
    return trailing_zeros(stretches) << layout.stretch, min(end, width)


@compiled
def _cross(
    layout: _Layout,
    layer: np.ndarray,
    active: np.ndarray,
    following: np.ndarray,
    touched: np.ndarray,
    half: int,
) -> None:
    """Make the moves that take the hole from this half to the other."""
    near, far = _line(layout, 1 - half, 0, 0), _line(layout, 1 - half, 1, 0)
    for hole in range(2):
        for own in range(1 << layout.cells[half] - 1):
            line = _line(layout, half, hole, own)
            if not active[_at(line)]:
                continue
            # The hole's half fills up in one of two ways, by the colour of the peg that moves.
            filled = own << 1 if hole == 0 else own >> 1 << 2 | own & 1
            bit = layout.bit_of[half, filled]
            change = bit ^ layout.bit_of[half, filled | 1 << hole]
            words = layout.words[
                1 - half, layout.first_word[1 - half, layout.ones - count_ones(own)] :
            ]
            first, end = _span(layout, line, active[line])
            for i in range(first, end):
                boards = layer[_at(layout.offset[line] + i)]
                while boards:
                    other = words[_at(i * 64 + trailing_zeros(boards))]
                    boards &= boards - 1
                    to = near + (other >> 1)
                    _mark_next(layout, following, touched, to, bit ^ change * (other & 1))
                    if hole == 0:
                        to = far + (other >> 2 << 1 | other & 1)
                        _mark_next(layout, following, touched, to, bit ^ change * (other >> 1 & 1))


@inlined
def _swapped(word: int, bit: int) -> int:
    return word ^ ((word >> bit ^ word >> bit + 1) & 1) * (3 << bit)


@compiled
def _pull(
    layout: _Layout,
    layer: np.ndarray,
    active: np.ndarray,
    following: np.ndarray,
    touched: np.ndarray,
    marks: np.ndarray,
    mark: int,
    first: int,
    end: int,
) -> int:
    """Finish the next layer in these lines, from their four neighbours, and return its size."""
    low, high, found = -(mark & 1), -(mark >> 1), 0
    offset = layout.offset
    for half in range(2):
        cells, stride = layout.cells[half], 1 << layout.cells[half] - 1
        for hole in range(cells):
            base = _line(layout, half, hole, 0)
            for line in range(max(first, base), min(end, base + stride)):
                # A neighbour that does not exist is the line itself, which adds nothing new.
                a = line - stride if hole > 0 else line
                b = line + stride if hole < cells - 1 else line
                c = base - 2 * stride + _swapped(line - base, hole - 2) if hole > 1 else line
                d = base + 2 * stride + _swapped(line - base, hole) if hole < cells - 2 else line
                stretches = active[_at(a)] | active[_at(b)] | active[_at(c)] | active[_at(d)]
                stretches |= touched[_at(line)]
                if not stretches:
                    continue
                a, b, c, d = offset[_at(a)], offset[_at(b)], offset[_at(c)], offset[_at(d)]
                i, stop = _span(layout, line, stretches)
                start, stretches = offset[_at(line)], 0
                while i < stop:
                    own = _at(start + i)
                    new = (
                        layer[_at(a + i)]
                        | layer[_at(b + i)]
                        | layer[_at(c + i)]
                        | layer[_at(d + i)]
                    )
                    new = (new | following[own]) & ~(marks[own, 0] | marks[own, 1])
                    following[own] = new
                    marks[own, 0] |= new & low
                    marks[own, 1] |= new & high
                    found += count_ones(new)
                    stretches |= (new != 0) << (i >> layout.stretch)
                    i += 1
                touched[_at(line)] = stretches
    return found
