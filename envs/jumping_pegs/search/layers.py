"""Compiled breadth-first search, one layer at a time."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np
import psutil

from jumping_pegs.errors import TooLargeError
from jumping_pegs.moves import as_keys, find_moves
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.rules import Move
from jumping_pegs.search import words
from jumping_pegs.search.limits import GIB, Progress, frontier_allowance, state_count
from jumping_pegs.search.marks import Marks
from jumping_pegs.search.ranking import GeneralRanking, Ranking

_MOVES_PER_BLOCK = 2**17
_MAX_THREADS = 8


class Layers:
    """The boards at each distance from the start or, with `backward`, to the goal.

    Where every move can be undone, neighbours' depths differ by at most one, so depths modulo 3
    are enough to retrace a path, in 2 bits a state. Forward-only rules need whole depths, and so
    does a backward search, which exists to be asked about any board.
    """

    def __init__(
        self, puzzle: Puzzle, *, backward: bool = False, max_memory: int | None = None
    ) -> None:
        bits = 16 if backward or puzzle.forward_only else 2
        self._allowance = frontier_allowance(puzzle, bits, max_memory)
        self._puzzle, self._states = puzzle, state_count(puzzle)
        table = puzzle.backward_table if backward else puzzle.table
        self.ranking: Ranking = (
            words.WordRanking(puzzle, table)
            if words.fits(puzzle)
            else GeneralRanking(puzzle, table)
        )
        self.marks = Marks(self._states, bits)
        self.depth, self.visited = 0, 1
        self.goal_depth: int | None = None
        root = puzzle.batch(puzzle.goal if backward else puzzle.start)
        self._frontier = deque(
            [self.marks.claim(self.ranking.keys(root), self.ranking.ranks(root), 0)]
        )
        self._block = max(1, min(self._states, _MOVES_PER_BLOCK // puzzle.actions))
        self._scratch = threading.local()

    def search(
        self, *, stop_at_goal: bool, threads: int | None = None, progress: Progress | None = None
    ) -> None:
        """Visit layer after layer. Blocks are short, so Ctrl-C is heard at once."""
        goal = self.ranking.ranks(self._puzzle.batch(self._puzzle.goal))
        threads = threads or min(_usable_cores(), _MAX_THREADS)
        pool = ThreadPoolExecutor(threads)
        try:
            while True:
                if self.goal_depth is None and self.marks.depths(goal)[0] >= 0:
                    self.goal_depth = self.depth
                    if stop_at_goal:
                        return
                if not self._advance(pool if threads > 1 else None, progress):
                    return
        finally:
            pool.shutdown(cancel_futures=True)

    def path_to_goal(self) -> list[Move]:
        """One shortest solution, after a forward search has met the goal."""
        boards, path = self._puzzle.batch(self._puzzle.goal), []
        for depth in reversed(range(self.goal_depth or 0)):
            earlier = self._step_back(boards, depth)[1][:1]
            path.append((int(np.argmax(earlier > boards)), int(np.argmax(earlier < boards))))
            boards = earlier
        return path[::-1]

    def count_paths(self) -> int:
        """The number of shortest solutions, in Python integers, which cannot overflow."""
        boards, counts = self._puzzle.batch(self._puzzle.goal), np.ones(1, object)
        for depth in reversed(range(self.goal_depth or 0)):
            self._check_room(len(boards) * self._puzzle.actions * (self._puzzle.cells + 40))
            rows, earlier = self._step_back(boards, depth)
            _, first, merged = np.unique(as_keys(earlier), return_index=True, return_inverse=True)
            # Two routes of a small ring can be the same move, which counts once.
            rows, merged = np.divmod(np.unique(rows * len(first) + merged), len(first))
            boards, later, counts = earlier[first], counts, np.zeros(len(first), object)
            np.add.at(counts, merged, later[rows])
        return int(counts[0])

    def _step_back(self, boards: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """The boards at `depth` that lead to `boards`, each with the row that it leads to."""
        rows, _, earlier = find_moves(self._puzzle, boards, backward=True).successors()
        parts = np.array_split(earlier, earlier.size // _MOVES_PER_BLOCK + 1)
        depths = np.concatenate([self.marks.depths(self.ranking.ranks(part)) for part in parts])
        keep = depths == depth % self.marks.period
        return rows[keep], earlier[keep]

    def _advance(self, pool: ThreadPoolExecutor | None, progress: Progress | None) -> bool:
        """Replace the frontier by the next layer, and say whether there is one."""
        waiting = sum(map(len, self._frontier))
        each = pool.map if pool and waiting > 2 * self._block else map
        layer: deque[np.ndarray] = deque()
        size = 0
        for found in each(self._expand, self._take_blocks(), repeat(self.depth + 1)):
            layer.append(found)
            size += len(found)
            self._check_room(8 * size)
            if progress:
                progress(self.visited + size, self._states)
        self._frontier, self.visited, self.depth = (
            layer,
            self.visited + size,
            self.depth + (size > 0),
        )
        if self.marks.bits > 2 and self.depth >= self.marks.period:
            raise TooLargeError(f"too large to search: deeper than {self.depth - 1:,} moves")
        return size > 0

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
            self._scratch.rows = np.empty((2, self._block * self._puzzle.actions), np.int64)
        keys, ranks = self._scratch.rows
        found = self.ranking.expand(block, keys, ranks)
        return self.marks.claim(keys[:found], ranks[:found], depth)

    def _check_room(self, needed: int) -> None:
        if needed > self._allowance:
            raise TooLargeError(
                f"too large to search: one layer outgrew the {self._allowance / GIB:.3g} GiB "
                "of memory left for it"
            )


def _usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
