"""Breadth-first search in plain NumPy, for two colours and one hole.

On small boards it ends before Numba could have loaded.

A board is one whole number, its *key*. Bit `c` is set where cell `c` holds the second colour, and
the bits above the cells give the cell of the hole. So `WB_B` has the key `0b10_1010`: the hole is
in cell 2, and cells 1 and 3 are black. A move changes a key by an exclusive or, whose value depends
only on the hole, the slot and the colour that moves.
"""

from collections.abc import Iterator

import numpy as np

from jumping_pegs.exact.search.bfs import Mapper
from jumping_pegs.puzzle.definition import Puzzle

MAX_CELLS = 19


def fits(puzzle: Puzzle) -> bool:
    """Whether `ArrayBfs` can search this puzzle."""
    return len(puzzle.colours) == 2 and puzzle.holes == 1 and puzzle.cells <= MAX_CELLS


class ArrayBfs:
    """Keeps a mark for every key: 0 until the board is visited, and then its depth plus one."""

    period = 2**15

    def __init__(self, puzzle: Puzzle) -> None:
        self._table = puzzle.table
        self._cells = puzzle.cells
        # `[slot, hole]`. Where a slot has no cell, its change is 0 and any cell will do.
        self._sources = np.maximum(puzzle.table.source.T, 0).astype(np.int32)
        self._hole_changes, self._peg_changes = _changes(puzzle)
        may_go_any_way = puzzle.table.allowed[:, 1:].all()
        may_cross_any_peg = puzzle.table.may_cross[1:, 1:].all()
        self._pegs_restricted = not (may_go_any_way and may_cross_any_peg)

        self._marks = np.zeros(puzzle.cells << puzzle.cells, np.int16)
        self._frontier = self._keys(puzzle.batch(puzzle.start))
        self._marks[self._frontier] = 1

    def depths(self, boards: np.ndarray) -> np.ndarray:
        return self._marks[self._keys(boards)] - 1

    def advance(self, depth: int, each: Mapper) -> Iterator[int]:
        # Moves from one slot take different boards to different children. So a repeat can come only
        # from another slot, and marking the children after each slot drops every repeat.
        layer = []
        for children in self._children():
            unvisited = self._marks.take(children) == 0
            fresh = children.compress(unvisited)
            self._marks.put(fresh, depth + 1)
            layer.append(fresh)
        self._frontier = np.concatenate(layer)
        yield len(self._frontier)

    def _children(self) -> np.ndarray:
        """`[slot, board]`: the frontier's keys after each move. An illegal move changes nothing."""
        # Sorting groups the keys by hole, so `repeat` can spread a `[slot, hole]` table over them.
        keys = np.sort(self._frontier)
        first_keys = np.arange(self._cells + 1, dtype=np.int32) << self._cells
        group_sizes = np.diff(np.searchsorted(keys, first_keys))

        # These arrays are `[slot, board]`. For speed they are changed in place, and multiplying by
        # 0 or 1 selects the changes that apply.
        peg_bits = keys >> self._sources.repeat(group_sizes, axis=1)
        peg_bits &= 1
        changes = self._peg_changes.repeat(group_sizes, axis=1)
        changes *= peg_bits
        changes ^= self._hole_changes.repeat(group_sizes, axis=1)
        if self._pegs_restricted:
            changes *= self._pegs_may_move(peg_bits + 1)
        changes ^= keys
        return changes

    def _pegs_may_move(self, colours: np.ndarray) -> np.ndarray:
        """`[slot, board]`: whether the rules let the peg move, given the colour in each slot."""
        legal = np.empty(colours.shape, bool)
        for slot, (first, end) in enumerate(self._table.crossed):
            legal[slot] = self._table.allowed[slot].take(colours[slot])
            for crossed_slot in range(first, end):
                legal[slot] &= self._table.may_cross[colours[slot], colours[crossed_slot]]
        return legal

    def _keys(self, boards: np.ndarray) -> np.ndarray:
        cell_bits = (boards == 2) @ (1 << np.arange(self._cells))
        holes = boards.argmin(axis=1)
        keys = (holes << self._cells) | cell_bits
        return keys.astype(np.int32)


def _changes(puzzle: Puzzle) -> tuple[np.ndarray, np.ndarray]:
    """The bits of a key that a move flips, each as `[slot, hole]` and 0 where there is no move.

    The first array moves the hole. The second moves a peg of the second colour.
    """
    holes = np.arange(puzzle.cells, dtype=np.int32)
    sources = puzzle.table.source.T.astype(np.int32)
    exists = sources >= 0
    sources[~exists] = 0
    hole_changes = (holes ^ sources) << puzzle.cells
    peg_changes = (1 << holes) | (1 << sources)
    hole_changes[~exists] = 0
    peg_changes[~exists] = 0
    return hole_changes, peg_changes
