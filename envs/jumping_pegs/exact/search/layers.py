"""Run a breadth-first search layer by layer, and read solutions from its marks."""

import numpy as np

from jumping_pegs.exact.search.bfs import Bfs, threaded_map
from jumping_pegs.exact.search.limits import SearchWatcher, require_room, state_count
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity


class LayeredSearch:
    """Drives a `Bfs`, and keeps count. It may use `spare` bytes to count solutions."""

    def __init__(self, puzzle: Puzzle, spare: int, bfs: Bfs) -> None:
        self._puzzle = puzzle
        self._spare = spare
        self._bfs = bfs
        self._goal = puzzle.batch(puzzle.goal)
        self.depth = 0
        self.visited = 1
        self.goal_depth: int | None = None

    def search(
        self,
        *,
        stop_at_goal: bool,
        threads: int | None = None,
        progress: SearchWatcher | None = None,
    ) -> None:
        """Visit layer after layer. Blocks are short, so Ctrl-C is heard at once."""
        states = state_count(self._puzzle)
        with threaded_map(threads) as each:
            while True:
                if self.goal_depth is None and self._bfs.depths(self._goal)[0] >= 0:
                    self.goal_depth = self.depth
                    if stop_at_goal:
                        return
                visited_before = self.visited
                for found in self._bfs.advance(self.depth + 1, each):
                    self.visited += found
                    activity.report(f"Searching: {self.visited:,} states", self.visited / states)
                    if progress:
                        progress(self.visited, states)
                if self.visited == visited_before:
                    return
                self.depth += 1

    def path_to_goal(self) -> list[Move]:
        """One shortest solution, after a forward search has met the goal."""
        game, path = Game(self._puzzle, self._puzzle.goal), []
        for depth in reversed(range(self.goal_depth or 0)):
            moves, earlier = game.undoable_moves(), bytearray()
            for source, target in moves:
                game.shift(target, source)
                earlier += game.codes
                game.shift(source, target)
            marks = self._bfs.depths(np.frombuffer(earlier, np.uint8).reshape(len(moves), -1))
            path.append(moves[marks.tolist().index(depth % self._bfs.period)])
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
            keep = self._bfs.depths(earlier) == depth % self._bfs.period
            rows, earlier = rows[keep], earlier[keep]
            _, first, merged = np.unique(as_keys(earlier), return_index=True, return_inverse=True)
            # Two routes of a small ring can be the same move, which counts once.
            rows, merged = np.divmod(np.unique(rows * len(first) + merged), len(first))
            boards, later, counts = earlier[first], counts, np.zeros(len(first), object)
            np.add.at(counts, merged, later[rows])
        return int(counts[0])
