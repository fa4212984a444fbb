"""A sweep in plain NumPy, for two colours and one hole. It ends before Numba could load."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jumping_pegs.puzzle.definition import Puzzle

MAX_CELLS = 19


def fits(puzzle: Puzzle) -> bool:
    return len(puzzle.colours) == 2 and puzzle.holes == 1 and puzzle.cells <= MAX_CELLS


class ArrayBfs:
    """A board is the cell of its hole, and a word with a bit for each peg of the second colour."""

    period = 2**15

    def __init__(self, puzzle: Puzzle) -> None:
        self._table, self._cells = puzzle.table, puzzle.cells
        self._marks = np.zeros(puzzle.cells << puzzle.cells, np.int16)
        self._frontier = self._keys(puzzle.batch(puzzle.start))
        self._marks[self._frontier] = 1

    def depths(self, boards: np.ndarray) -> np.ndarray:
        return self._marks[self._keys(boards)] - 1

    def advance(self, depth: int, each: Callable[..., Any]) -> Iterator[int]:
        """One slot never takes two boards to one, so marking after each drops all repeats."""
        table, layer = self._table, []
        all_holes, all_words = np.divmod(self._frontier, 1 << self._cells)
        for slot, (first, end) in enumerate(table.crossed):
            exists = table.source[:, slot].take(all_holes) >= 0
            holes, words = all_holes[exists], all_words[exists]
            sources = table.source[:, slot].take(holes).astype(np.int64)
            bits = words >> sources & 1
            legal = table.allowed[slot].take(bits + 1)
            for crossed in range(first, end):
                legal &= table.may_cross[bits + 1, (words >> table.source[holes, crossed] & 1) + 1]
            keys = (sources << self._cells | (words ^ bits << sources) | bits << holes)[legal]
            layer.append(keys[self._marks.take(keys) == 0])
            self._marks[layer[-1]] = depth + 1
        self._frontier = np.concatenate(layer)
        yield len(self._frontier)

    def _keys(self, boards: np.ndarray) -> np.ndarray:
        words = (boards == 2) @ (1 << np.arange(self._cells))
        return boards.argmin(axis=1) << self._cells | words
