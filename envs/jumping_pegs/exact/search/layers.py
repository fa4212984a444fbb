"""Breadth-first search: run a sweep, then read solutions from its marks."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np

from jumping_pegs.exact.search import array_bfs
from jumping_pegs.exact.search.limits import SearchWatcher, is_plain_row, require_room, state_count
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import usable_cores

Mapper = Callable[..., Iterator[Any]]
"""`map`, or a thread pool's."""

_MAX_THREADS = 8


class Bfs(Protocol):
    """Marks boards with their depth modulo `period`. Its root has depth 0."""

    period: int

    def depths(self, boards: np.ndarray) -> np.ndarray:
        """Each board's mark, or -1 if it has not been visited."""

    def advance(self, depth: int, each: Mapper) -> Iterator[int]:
        """Mark the layer at `depth` in short blocks, yielding how many boards each one found."""


class LayeredSearch:
    """The boards at each depth of a sweep, which by default goes forward from the start."""

    def __init__(self, puzzle: Puzzle, spare: int, sweep: Bfs | None = None) -> None:
        self._puzzle, self._spare = puzzle, spare
        self._sweep = sweep or _usual_sweep(puzzle, spare)
        self._goal = puzzle.batch(puzzle.goal)
        self.depth, self.visited = 0, 1
        self.goal_depth: int | None = None

    def search(
        self,
        *,
        stop_at_goal: bool,
        threads: int | None = None,
        progress: SearchWatcher | None = None,
    ) -> None:
        """Visit layer after layer. Blocks are short, so Ctrl-C is heard at once."""
        threads, states = thread_count(threads), state_count(self._puzzle)
        pool = ThreadPoolExecutor(threads)
        try:
            while True:
                if self.goal_depth is None and self._sweep.depths(self._goal)[0] >= 0:
                    self.goal_depth = self.depth
                    if stop_at_goal:
                        return
                before = self.visited
                for found in self._sweep.advance(self.depth + 1, pool.map if threads > 1 else map):
                    self.visited += found
                    activity.report(f"Searching: {self.visited:,} states", self.visited / states)
                    if progress:
                        progress(self.visited, states)
                if self.visited == before:
                    return
                self.depth += 1
        finally:
            pool.shutdown(cancel_futures=True)

    def path_to_goal(self) -> list[Move]:
        """One shortest solution, after a forward search has met the goal."""
        game, path = Game(self._puzzle, self._puzzle.goal), []
        for depth in reversed(range(self.goal_depth or 0)):
            moves, earlier = game.undoable_moves(), bytearray()
            for source, target in moves:
                game.shift(target, source)
                earlier += game.codes
                game.shift(source, target)
            marks = self._sweep.depths(np.frombuffer(earlier, np.uint8).reshape(len(moves), -1))
            path.append(moves[marks.tolist().index(depth % self._sweep.period)])
            game.shift(*reversed(path[-1]))
        return path[::-1]

    def count_paths(self) -> int:
        """The number of shortest solutions, in Python integers, which cannot overflow."""
        from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves  # Loads Numba.

        puzzle, boards, counts = self._puzzle, self._goal, np.ones(1, object)
        for depth in reversed(range(self.goal_depth or 0)):
            activity.report("Counting the shortest solutions", 1 - depth / (self.goal_depth or 1))
            require_room(len(boards) * puzzle.actions * (puzzle.cells + 40), self._spare)
            rows, _, earlier = find_moves(puzzle, boards, backward=True).successors()
            keep = self._sweep.depths(earlier) == depth % self._sweep.period
            rows, earlier = rows[keep], earlier[keep]
            _, first, merged = np.unique(as_keys(earlier), return_index=True, return_inverse=True)
            # Two routes of a small ring can be the same move, which counts once.
            rows, merged = np.divmod(np.unique(rows * len(first) + merged), len(first))
            boards, later, counts = earlier[first], counts, np.zeros(len(first), object)
            np.add.at(counts, merged, later[rows])
        return int(counts[0])


def _usual_sweep(puzzle: Puzzle, spare: int) -> Bfs:
    """All give the same solution. The compiled ones are quicker, once Numba has loaded."""
    numba = sys.modules.get("numba")
    if array_bfs.fits(puzzle) and (numba is None or numba.config.DISABLE_JIT):
        return array_bfs.ArrayBfs(puzzle)
    from jumping_pegs.exact.search.frontier_bfs import FrontierBfs
    from jumping_pegs.exact.search.row_bfs import RowBfs

    return RowBfs(puzzle) if is_plain_row(puzzle) else FrontierBfs(puzzle, spare)


def thread_count(wanted: int | None) -> int:
    return wanted or min(usable_cores(), _MAX_THREADS)
