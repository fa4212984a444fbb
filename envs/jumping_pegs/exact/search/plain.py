"""Breadth-first search in plain Python. On small puzzles it ends before Numba could load."""

from collections import Counter

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity


class PlainSearch:
    """Every board reachable from the start. It answers the same questions as `LayeredSearch`."""

    def __init__(self, puzzle: Puzzle) -> None:
        start = puzzle.encode(puzzle.start)
        self._goal = puzzle.encode(puzzle.goal)
        # For each visited board but the start: the board and the move that first led to it.
        self._parents: dict[bytes, tuple[bytes, Move] | None] = {start: None}
        self._paths_to_goal = 0
        self.goal_depth: int | None = None
        self.depth = -1

        # A layer holds the number of shortest paths from the start to each of its boards.
        layer = Counter([start])
        while layer:
            self.depth += 1
            activity.report(f"Searching: {len(self._parents):,} states")
            if self._goal in layer:
                self.goal_depth = self.depth
                self._paths_to_goal = layer[self._goal]
            layer = self._next_layer(puzzle, layer)
        self.visited = len(self._parents)

    def path_to_goal(self) -> list[Move]:
        """One shortest solution, if the search met the goal."""
        path = []
        board = self._goal
        while parent := self._parents[board]:
            board, move = parent
            path.append(move)
        return path[::-1]

    def count_paths(self) -> int:
        """The number of shortest solutions."""
        return self._paths_to_goal

    def _next_layer(self, puzzle: Puzzle, layer: Counter[bytes]) -> Counter[bytes]:
        next_layer: Counter[bytes] = Counter()
        for board, paths in layer.items():
            game = Game(puzzle, board)
            for source, target in game.distinct_moves():
                game.shift(source, target)
                child = bytes(game.codes)
                game.shift(target, source)

                if child not in self._parents:
                    self._parents[child] = (board, (source, target))
                    next_layer[child] = paths
                elif child in next_layer:
                    next_layer[child] += paths
        return next_layer
