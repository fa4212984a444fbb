"""Mark one layer of boards after another, from a list of those on the frontier.

A `Ranking` numbers the boards, and `Marks` holds a mark for each number. The frontier is a queue of
arrays of keys. It is expanded in blocks, which threads can take side by side.
"""

import threading
from collections import deque
from collections.abc import Iterator

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.search import words
from jumping_pegs.exact.search.bfs import Mapper
from jumping_pegs.exact.search.limits import mark_bits, require_room
from jumping_pegs.exact.search.marks import Marks
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.ranking import GeneralRanking, Ranking

_BLOCK = 2**17
"""The most children that one block may make, and the most cells that are ranked at once."""


class FrontierBfs:
    """BFS for any puzzle, from its start or, with `backward`, from its goal."""

    def __init__(self, puzzle: Puzzle, spare: int, *, backward: bool = False) -> None:
        table = puzzle.backward_table if backward else puzzle.table
        ranking_class = words.WordRanking if words.fits(puzzle) else GeneralRanking
        self.ranking: Ranking = ranking_class(puzzle, table)

        states = state_count(puzzle)
        self.marks = Marks(states, mark_bits(puzzle, backward))
        self.period = self.marks.period
        self._spare = spare
        self._actions = puzzle.actions
        self._block_size = max(1, min(states, _BLOCK // puzzle.actions))
        self._scratch = threading.local()

        root = puzzle.batch(puzzle.goal if backward else puzzle.start)
        first_layer = self.marks.claim(self.ranking.keys(root), self.ranking.ranks(root), 0)
        self._frontier = deque([first_layer])

    def depths(self, boards: np.ndarray) -> np.ndarray:
        # Ranking takes several words of memory for each cell, so a large batch is split.
        if boards.size > _BLOCK and len(boards) > 1:
            halves = np.array_split(boards, 2)
            return np.concatenate([self.depths(half) for half in halves])
        return self.marks.depths(self.ranking.ranks(boards))

    def advance(self, depth: int, each: Mapper) -> Iterator[int]:
        keeps_whole_depths = self.marks.bits > 2
        if keeps_whole_depths and depth >= self.period:
            raise TooLargeError(f"too large to search: deeper than {depth - 1:,} moves")

        frontier_size = sum(len(keys) for keys in self._frontier)
        if frontier_size <= 2 * self._block_size:
            each = map  # Too little work for threads.

        layer: deque[np.ndarray] = deque()
        layer_bytes = 0
        for found in each(lambda block: self._expand(block, depth), self._take_blocks()):
            layer.append(found)
            layer_bytes += found.nbytes
            require_room(layer_bytes, self._spare)
            yield len(found)
        self._frontier = layer

    def _take_blocks(self) -> Iterator[np.ndarray]:
        """Empty the frontier into blocks of equal size, freeing its memory on the way."""
        pending = np.empty(0, np.int64)
        while self._frontier:
            pending = np.concatenate([pending, self._frontier.popleft()])
            while len(pending) >= self._block_size:
                yield pending[: self._block_size].copy()
                pending = pending[self._block_size :]
        yield pending

    def _expand(self, block: np.ndarray, depth: int) -> np.ndarray:
        """Mark the unvisited children of a block of keys, and return their keys."""
        if not hasattr(self._scratch, "rows"):  # Each thread allocates its own, once.
            self._scratch.rows = np.empty((2, self._block_size * self._actions), np.int64)
        keys, ranks = self._scratch.rows
        found = self.ranking.expand(block, keys, ranks)
        return self.marks.claim(keys[:found], ranks[:found], depth)
