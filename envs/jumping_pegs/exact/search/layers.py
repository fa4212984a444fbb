"""Run a breadth-first search layer by layer, and read solutions from its marks."""

import numpy as np

from jumping_pegs.exact.search.bfs import Bfs, threaded_map
from jumping_pegs.exact.search.limits import SearchWatcher, require_room
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity

_INDEX_BYTES = 40
"""What counting takes for each move in a layer, beside the board that the move leads from."""


class LayeredSearch:
    """Runs a `Bfs` one layer after another. It may use `spare` bytes to count solutions.

    Attributes:
        depth: the depth of the last whole layer.
        visited: how many boards have been marked.
        goal_depth: the depth at which the goal was met, or None if it has not been.
    """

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
        """Visit layer after layer. Each block of work is short, so Ctrl-C stops it at once."""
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
        """One shortest solution, after a forward search has met the goal.

        It walks back from the goal, each time to the first board that is marked one layer earlier.
        """
        game = Game(self._puzzle, self._puzzle.goal)
        path = []
        for depth in reversed(range(self.goal_depth or 0)):
            moves = game.undoable_moves()
            marks = self._bfs.depths(_boards_before(game, moves))
            chosen = marks.tolist().index(depth % self._bfs.period)
            source, target = moves[chosen]
            path.append((source, target))
            game.shift(target, source)
        return path[::-1]

    def count_paths(self) -> int:
        """The number of shortest solutions, in Python integers, which cannot overflow."""
        goal_depth = self.goal_depth or 0
        boards = self._goal
        counts = np.ones(1, object)
        for depth in reversed(range(goal_depth)):
            activity.report("Counting the shortest solutions", 1 - depth / goal_depth)
            boards, counts = self._count_layer(depth, boards, counts)
        return int(counts[0])

    def _count_layer(
        self, depth: int, children: np.ndarray, child_counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The boards at `depth` that lie on shortest solutions, and each one's paths to the goal.

        `children` and `child_counts` are the same for the layer after. A parent's count is the sum
        of its children's.
        """
        from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves  # Loads Numba.

        puzzle = self._puzzle
        max_moves = len(children) * puzzle.actions
        require_room(max_moves * (puzzle.cells + _INDEX_BYTES), self._spare)

        # One entry for each move from this layer to a child: the child's index, and the parent.
        child_of, _, parents = find_moves(puzzle, children, backward=True).successors()
        in_layer = self._bfs.depths(parents) == depth % self._bfs.period
        child_of = child_of[in_layer]
        parents = parents[in_layer]

        # List each parent once, and give each move its parent's index in that list.
        _, firsts, parent_of = np.unique(as_keys(parents), return_index=True, return_inverse=True)
        parents = parents[firsts]

        # Two routes of a small ring can be the same move, which counts once.
        distinct_pairs = np.unique(child_of * len(parents) + parent_of)
        child_of, parent_of = np.divmod(distinct_pairs, len(parents))

        counts = np.zeros(len(parents), object)
        np.add.at(counts, parent_of, child_counts[child_of])
        return parents, counts


def _boards_before(game: Game, moves: list[Move]) -> np.ndarray:
    """`[move, cell]`: the coded board from which each move leads to the game's board."""
    codes = bytearray()
    for source, target in moves:
        game.shift(target, source)
        codes += game.codes
        game.shift(source, target)
    return np.frombuffer(codes, np.uint8).reshape(len(moves), -1)
