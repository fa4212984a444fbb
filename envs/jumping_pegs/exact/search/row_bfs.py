"""Bit-parallel BFS for the straight two-colour row with one hole, under the default rules.

A set of boards is a bit matrix. Cut the board into two halves: the half that holds the hole picks
a *line* of the matrix, and the other half picks a bit in that line. A move inside the hole's half
leaves the other half alone, so it takes a whole line to another line, 64 boards to a machine
*word*. Only moves across the cut go bit by bit.

Everything in a half is counted from the cut outwards, which makes the two halves alike. A half's
*pattern* is a number with one bit for each peg, skipping the hole: 1 for the second colour, else 0.
Lines are numbered by half, then by hole, then by pattern. For example, with `B` second:

    board            B _ W | B W B
    from the cut     2 1 0 | 0 1 2

The left half has its hole at 1 and the pattern 0b10. It has four patterns for each hole, so this
is line 1 * 4 + 0b10 = 6. The right half must hold the other two `B`, so line 6 has three bits, for
the patterns 0b011, 0b101 and 0b110. This board is 0b101, which is bit 1.

Along a line, patterns are in order of how far out their ones lie. A layer of the search then fills
only a short part of each line. To skip the rest, a line is divided into up to 64 *stretches*, and
has one *summary* word whose bits say which stretches are worth reading.

The lines lie end to end in a flat array of words, called a *plane*.

On 10-10 the lines are at most 8 words long, and a layer touches one or two of those, so the cost is
in visiting lines. About 60% of the time goes on `_pull`, which checks 2 million lines and moves
half a million, and 25% on `_cross`, which goes bit by bit.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jumping_pegs.exact.search.bfs import Mapper
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.intrinsics import count_ones, leading_zeros, trailing_zeros
from jumping_pegs.utils.jit import compiled, inlined

_WORDS_PER_BLOCK = 2**18
_STRETCHES = 64

# The kernels divide by the length of a word with a shift and a mask.
_WORD_BITS = 64
_WORD_SHIFT = 6
_WORD_MASK = _WORD_BITS - 1

_unsigned = np.uint64  # An unsigned index spares Numba's test for a negative one.


class _Layout(NamedTuple):
    """Where each board is in a plane. Half 0 is the left one. A *full* half has no hole."""

    cells: np.ndarray
    """`[half]`: its length."""
    first_line: np.ndarray
    """`[half]`: the number of the first line whose hole is in this half."""
    offset: np.ndarray
    """`[line]`: the word of a plane at which it begins. A last entry gives the plane's length.

    Lines with impossible peg counts are empty.
    """
    bit_of: np.ndarray
    """`[half, pattern]`: the bit that stands for this full half in a line."""
    patterns: np.ndarray
    """The inverse of `bit_of`: the pattern is `patterns[half, first_pattern[half, ones] + bit]`."""
    first_pattern: np.ndarray
    """`[half, ones]`: where in `patterns` those with this many ones begin."""
    total_ones: int
    """How many pegs of the second colour the board has."""
    stretch_shift: int
    """A stretch is `2**stretch_shift` words."""


class RowBfs:
    """Four bits a state: two for the depth modulo 3, one for this layer and one for the next."""

    period = 3

    def __init__(self, puzzle: Puzzle) -> None:
        left_cells = puzzle.cells // 2
        cells = np.array([left_cells, puzzle.cells - left_cells])
        total_ones = puzzle.start.count(puzzle.colours[1])
        self._layout = _lay_out(cells, total_ones)
        self._blocks = _blocks_of_lines(self._layout.offset)

        words = self._layout.offset[-1]
        lines = len(self._layout.offset) - 1
        # Two planes, side by side: the low and the high bit of each board's mark. A mark is 0
        # until the board is visited, and then its depth modulo 3, plus one.
        self._marks = np.zeros((words, 2), np.int64)
        self._layer, self._next_layer = np.zeros((2, words), np.int64)
        self._summary, self._next_summary = np.zeros((2, lines), np.int64)
        self._visit_root(puzzle.batch(puzzle.start)[0])

    def depths(self, boards: np.ndarray) -> np.ndarray:
        depths = np.empty(len(boards), np.int64)
        _read_depths(self._layout, self._marks, np.ascontiguousarray(boards), depths)
        return depths

    def advance(self, depth: int, each: Mapper) -> Iterator[int]:
        arrays = (self._layout, self._layer, self._summary, self._next_layer, self._next_summary)
        mark = depth % self.period + 1
        if len(self._blocks) <= 2:
            each = map  # Too little work for threads.

        # Each half writes only to the other, and each block only to itself, so threads never meet.
        list(each(lambda half: _cross(*arrays, half), (0, 1)))
        yield from each(lambda block: _pull(*arrays, self._marks, mark, *block), self._blocks)

        # The old layer's plane is reused without being cleared. Its bits do no harm, because those
        # boards and all their neighbours are marked already.
        self._summary.fill(0)
        self._layer, self._next_layer = self._next_layer, self._layer
        self._summary, self._next_summary = self._next_summary, self._summary

    def _visit_root(self, board: np.ndarray) -> None:
        """Make this board the whole of the first layer, and mark it with depth 0."""
        line, bit = _locate(self._layout, board)
        word_in_line, bit_in_word = divmod(bit, _WORD_BITS)
        word = self._layout.offset[line] + word_in_line
        stretch = word_in_line >> self._layout.stretch_shift

        self._marks[word, 0] = np.int64(1) << bit_in_word
        self._layer[word] = np.int64(1) << bit_in_word
        self._summary[line] = np.int64(1) << stretch


def _lay_out(cells: np.ndarray, total_ones: int) -> _Layout:
    """The layout for halves of these lengths. The right half must not be the shorter."""
    # Every pattern of the right half. Those of the left half are the first of them.
    positions = np.arange(cells[1])
    every_pattern = np.arange(1 << cells[1])
    pegs = (every_pattern[:, None] >> positions) & 1  # [pattern, position]
    ones = pegs.sum(axis=1)
    outwardness = pegs @ positions

    # Sort each half's patterns into groups with equally many ones, and each group by outwardness.
    # A pattern's place in its group is its bit.
    group_sizes = np.zeros((2, cells.sum()), np.int64)  # [half, ones]
    first_pattern = np.zeros_like(group_sizes)
    bit_of = np.zeros((2, len(every_pattern)), np.int32)
    patterns = np.zeros_like(bit_of)
    for half, length in enumerate(cells):
        count = 1 << length
        group_sizes[half] = np.bincount(ones[:count], minlength=cells.sum())
        first_pattern[half] = np.cumsum(group_sizes[half]) - group_sizes[half]
        ordered = np.lexsort((outwardness[:count], ones[:count]))
        patterns[half, :count] = ordered
        bit_of[half, ordered] = np.arange(count) - first_pattern[half, ones[ordered]]

    left_widths = _line_widths(cells[0], total_ones, ones, group_sizes[1])
    right_widths = _line_widths(cells[1], total_ones, ones, group_sizes[0])
    widths = np.concatenate([[0], left_widths, right_widths])

    # Stretches are as short as they can be while one summary still covers the longest line.
    last_bit = int(group_sizes.max() - 1)
    stretch_shift = (last_bit // (_WORD_BITS * _STRETCHES)).bit_length()
    return _Layout(
        cells=cells,
        first_line=np.array([0, len(left_widths)]),
        offset=np.cumsum(widths),
        bit_of=bit_of,
        patterns=patterns,
        first_pattern=first_pattern,
        total_ones=total_ones,
        stretch_shift=stretch_shift,
    )


def _line_widths(
    cells: int, total_ones: int, ones: np.ndarray, other_group_sizes: np.ndarray
) -> np.ndarray:
    """`[line]`: the words in each line of a half with this many cells.

    A line has a bit for each way in which the other half can hold the remaining ones. That does
    not depend on where the hole is.
    """
    patterns_per_hole = 1 << (cells - 1)
    remaining_ones = total_ones - ones[:patterns_per_hole]
    bits = np.where(remaining_ones >= 0, other_group_sizes[remaining_ones], 0)
    words = (bits + _WORD_BITS - 1) // _WORD_BITS
    return np.tile(words, cells)


def _blocks_of_lines(offset: np.ndarray) -> list[tuple[int, int]]:
    """Half-open ranges of lines, each of about `_WORDS_PER_BLOCK` words."""
    first_words = np.arange(0, offset[-1], _WORDS_PER_BLOCK)
    first_lines = np.searchsorted(offset, first_words).tolist()
    lines = len(offset) - 1
    return list(pairwise([*first_lines, lines]))


@inlined
def _line(layout: _Layout, half: int, hole: int, pattern: int) -> int:
    """The number of the line for the half that holds the hole."""
    pegs = layout.cells[half] - 1
    return layout.first_line[half] + (hole << pegs) + pattern


@compiled
def _locate(layout: _Layout, board: np.ndarray) -> tuple[int, int]:
    """A coded board's line, and its bit in that line."""
    cut = layout.cells[0]
    half = 0
    hole = 0

    # Each half is read from its outer end, so that the peg at the cut ends up in bit 0.
    left = 0
    for cell in range(cut):
        if board[cell]:
            left = (left << 1) | (board[cell] - 1)
        else:
            hole = cut - 1 - cell
    right = 0
    for cell in range(len(board) - 1, cut - 1, -1):
        if board[cell]:
            right = (right << 1) | (board[cell] - 1)
        else:
            half = 1
            hole = cell - cut

    if half == 0:
        return _line(layout, 0, hole, left), layout.bit_of[1, right]
    return _line(layout, 1, hole, right), layout.bit_of[0, left]


@compiled
def _read_depths(layout: _Layout, marks: np.ndarray, boards: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with each board's depth modulo 3, or -1 if it has not been visited."""
    for i in range(len(boards)):
        line, bit = _locate(layout, boards[i])
        word = layout.offset[line] + (bit >> _WORD_SHIFT)
        bit_in_word = bit & _WORD_MASK
        low = (marks[word, 0] >> bit_in_word) & 1
        high = (marks[word, 1] >> bit_in_word) & 1
        out[i] = low + 2 * high - 1


@inlined
def _add_board(
    layout: _Layout, plane: np.ndarray, summary: np.ndarray, line: int, bit: int
) -> None:
    """Set one board's bit in a plane, and its stretch's bit in that plane's summary."""
    word_in_line = bit >> _WORD_SHIFT
    word = layout.offset[_unsigned(line)] + word_in_line
    stretch = word_in_line >> layout.stretch_shift
    plane[_unsigned(word)] |= 1 << (bit & _WORD_MASK)
    summary[_unsigned(line)] |= 1 << stretch


@inlined
def _words_to_read(layout: _Layout, line: int, stretches: int) -> tuple[int, int]:
    """The half-open range of a line's words from the first of these stretches to the last.

    With two words to a stretch, the summary 0b10100 gives the words from 4 up to 10.
    """
    width = layout.offset[_unsigned(line + 1)] - layout.offset[_unsigned(line)]
    first_stretch = trailing_zeros(stretches)
    end_stretch = _WORD_BITS - leading_zeros(stretches)
    first = first_stretch << layout.stretch_shift
    end = end_stretch << layout.stretch_shift
    return first, min(end, width)


@inlined
def _with_gap(pattern: int, position: int) -> int:
    """The pattern with a 0 put in at bit 0 or bit 1: 0b111 becomes 0b1110 or 0b1101."""
    if position == 0:
        return pattern << 1
    return ((pattern >> 1) << 2) | (pattern & 1)


@inlined
def _without_second_peg(pattern: int) -> int:
    """The pattern with bit 1 taken out: 0b1101 becomes 0b111."""
    return ((pattern >> 2) << 1) | (pattern & 1)


@compiled
def _cross(
    layout: _Layout,
    layer: np.ndarray,
    summary: np.ndarray,
    next_layer: np.ndarray,
    next_summary: np.ndarray,
    half: int,
) -> None:
    """Add to the next layer the boards reached when the hole leaves this half for the other.

    There are three such moves, shown here for the left half:

        x _ | p q  ->  x p | _ q    the other half's first peg slides into hole 0
        x _ | p q  ->  x q | p _    its second peg jumps into hole 0
        _ x | p q  ->  p x | _ q    its first peg jumps into hole 1

    The halves change roles: the other half now picks the line, and this one picks the bit. Boards
    that were visited before are added too, and `_pull` drops them.
    """
    other_half = 1 - half
    lines_with_hole_0 = _line(layout, other_half, 0, 0)
    lines_with_hole_1 = _line(layout, other_half, 1, 0)
    patterns_per_hole = 1 << (layout.cells[half] - 1)

    for hole in range(2):
        for own_pattern in range(patterns_per_hole):
            line = _line(layout, half, hole, own_pattern)
            stretches = summary[_unsigned(line)]
            if not stretches:
                continue

            # This half fills up in one of two ways, by the colour of the peg that arrives. For
            # speed, `bit ^ (flip * peg)` below chooses between the two bits without a branch.
            filled = _with_gap(own_pattern, hole)
            bit = layout.bit_of[half, filled]
            flip = bit ^ layout.bit_of[half, filled | (1 << hole)]

            other_ones = layout.total_ones - count_ones(own_pattern)
            first_pattern = layout.first_pattern[other_half, other_ones]
            pattern_at_bit = layout.patterns[other_half, first_pattern:]

            first_word, end_word = _words_to_read(layout, line, stretches)
            for i in range(first_word, end_word):
                boards = layer[_unsigned(layout.offset[line] + i)]
                while boards:
                    board_bit = i * _WORD_BITS + trailing_zeros(boards)
                    boards &= boards - 1  # Clears the lowest set bit.
                    other_pattern = pattern_at_bit[_unsigned(board_bit)]

                    first_peg = other_pattern & 1
                    new_line = lines_with_hole_0 + (other_pattern >> 1)
                    new_bit = bit ^ (flip * first_peg)
                    _add_board(layout, next_layer, next_summary, new_line, new_bit)

                    if hole == 0:
                        second_peg = (other_pattern >> 1) & 1
                        new_line = lines_with_hole_1 + _without_second_peg(other_pattern)
                        new_bit = bit ^ (flip * second_peg)
                        _add_board(layout, next_layer, next_summary, new_line, new_bit)


@inlined
def _swapped(pattern: int, position: int) -> int:
    """The pattern with the pegs at `position` and `position + 1` exchanged, as by a jump."""
    differ = ((pattern >> position) ^ (pattern >> (position + 1))) & 1
    both_bits = 0b11 << position
    return pattern ^ (differ * both_bits)  # A product, to keep a branch out of `_pull`.


@inlined
def _neighbours(line: int, pattern: int, hole: int, cells: int) -> tuple[int, int, int, int]:
    """The four lines that are one move from this one, within a half of `cells` cells.

    A slide moves the hole by one cell and keeps the pattern. A jump moves it by two and exchanges
    two pegs. Where the hole would leave the half, the line itself stands in, and adds nothing new.
    """
    lines_per_hole = 1 << (cells - 1)
    first_with_hole = line - pattern

    slide_in = slide_out = jump_in = jump_out = line
    if hole > 0:
        slide_in = line - lines_per_hole
    if hole < cells - 1:
        slide_out = line + lines_per_hole
    if hole > 1:
        jump_in = first_with_hole - 2 * lines_per_hole + _swapped(pattern, hole - 2)
    if hole < cells - 2:
        jump_out = first_with_hole + 2 * lines_per_hole + _swapped(pattern, hole)
    return slide_in, slide_out, jump_in, jump_out


@compiled
def _pull(
    layout: _Layout,
    layer: np.ndarray,
    summary: np.ndarray,
    next_layer: np.ndarray,
    next_summary: np.ndarray,
    marks: np.ndarray,
    mark: int,
    first_line: int,
    end_line: int,
) -> int:
    """Finish the next layer in a range of lines, give its boards `mark`, and count them.

    A move within the hole's half changes a board's line and keeps its bit. So a line of the next
    layer is the union of its four neighbours in this layer and of what `_cross` put there, less
    the boards that have a mark.
    """
    offset = layout.offset
    # Each bit of the mark, repeated across a word: -1 is all ones.
    mark_low = -(mark & 1)
    mark_high = -(mark >> 1)
    found = 0

    for half in range(2):
        cells = layout.cells[half]
        lines_per_hole = 1 << (cells - 1)
        for hole in range(cells):
            first_with_hole = _line(layout, half, hole, 0)
            first = max(first_line, first_with_hole)
            end = min(end_line, first_with_hole + lines_per_hole)
            for line in range(first, end):
                pattern = line - first_with_hole
                slide_in, slide_out, jump_in, jump_out = _neighbours(line, pattern, hole, cells)
                stretches = (
                    summary[_unsigned(slide_in)]
                    | summary[_unsigned(slide_out)]
                    | summary[_unsigned(jump_in)]
                    | summary[_unsigned(jump_out)]
                    | next_summary[_unsigned(line)]
                )
                if not stretches:
                    continue

                slide_in_start = offset[_unsigned(slide_in)]
                slide_out_start = offset[_unsigned(slide_out)]
                jump_in_start = offset[_unsigned(jump_in)]
                jump_out_start = offset[_unsigned(jump_out)]
                i, end_word = _words_to_read(layout, line, stretches)
                own_start = offset[_unsigned(line)]
                new_stretches = 0
                while i < end_word:
                    word = _unsigned(own_start + i)
                    reached = (
                        layer[_unsigned(slide_in_start + i)]
                        | layer[_unsigned(slide_out_start + i)]
                        | layer[_unsigned(jump_in_start + i)]
                        | layer[_unsigned(jump_out_start + i)]
                        | next_layer[word]
                    )
                    visited = marks[word, 0] | marks[word, 1]
                    new = reached & ~visited

                    next_layer[word] = new
                    marks[word, 0] |= new & mark_low
                    marks[word, 1] |= new & mark_high
                    found += count_ones(new)

                    # The truth value is shifted as a bit, to keep a branch out of this loop.
                    any_new = new != 0
                    new_stretches |= any_new << (i >> layout.stretch_shift)
                    i += 1
                next_summary[_unsigned(line)] = new_stretches
    return found
