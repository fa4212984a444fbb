"""Mark one layer of boards after another, from a list of those on the frontier."""

import threading
from collections import deque
from collections.abc import Iterator

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.search import words
from jumping_pegs.exact.search.bfs import Mapper
from jumping_pegs.exact.search.limits import mark_bits, require_room, state_count
from jumping_pegs.exact.search.marks import Marks
from jumping_pegs.exact.search.ranking import GeneralRanking, Ranking
from jumping_pegs.puzzle import Puzzle

_BLOCK = 2**17


class FrontierBfs:
    """A sweep for any puzzle, from its start or, with `backward`, from its goal."""

    def __init__(self, puzzle: Puzzle, spare: int, *, backward: bool = False) -> None:
        table = puzzle.backward_table if backward else puzzle.table
        kind = words.WordRanking if words.fits(puzzle) else GeneralRanking
        self.ranking: Ranking = kind(puzzle, table)
        self.marks = Marks(state_count(puzzle), mark_bits(puzzle, backward))
        self.period, self._spare, self._actions = self.marks.period, spare, puzzle.actions
        self._block = max(1, min(state_count(puzzle), _BLOCK // puzzle.actions))
        self._scratch = threading.local()
        root = puzzle.batch(puzzle.goal if backward else puzzle.start)
        self._frontier = deque(
            [self.marks.claim(self.ranking.keys(root), self.ranking.ranks(root), 0)]
        )

    def depths(self, boards: np.ndarray) -> np.ndarray:
        if boards.size > _BLOCK and len(boards) > 1:  # Ranking takes several words for each cell.
            return np.concatenate([self.depths(half) for half in np.array_split(boards, 2)])
        return self.marks.depths(self.ranking.ranks(boards))

    def advance(self, depth: int, each: Mapper) -> Iterator[int]:
        if self.marks.bits > 2 and depth >= self.period:
            raise TooLargeError(f"too large to search: deeper than {depth - 1:,} moves")
        each = each if sum(map(len, self._frontier)) > 2 * self._block else map
        layer: deque[np.ndarray] = deque()
        size = 0
        for found in each(lambda block: self._expand(block, depth), self._take_blocks()):
            layer.append(found)
            size += found.nbytes
            require_room(size, self._spare)
            yield len(found)
        self._frontier = layer

    def _take_blocks(self) -> Iterator[np.ndarray]:
        """Empty the frontier into blocks of equal size, freeing its memory on the way."""
        pending = np.empty(0, np.int64)
        while self._frontier:
            pending = np.concatenate([pending, self._frontier.popleft()])
            while len(pending) >= self._block:
                yield pending[: self._block].copy()
                pending = pending[self._block :]
        yield pending

    def _expand(self, block: np.ndarray, depth: int) -> np.ndarray:
        if not hasattr(self._scratch, "rows"):
            self._scratch.rows = np.empty((2, self._block * self._actions), np.int64)
        keys, ranks = self._scratch.rows
        found = self.ranking.expand(block, keys, ranks)
        return self.marks.claim(keys[:found], ranks[:found], depth)
