"""Breadth-first search in plain Python. On small puzzles it ends before Numba could load."""

from collections import Counter

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity


class PlainSearch:
    """Every board reachable from the start. It answers the same questions as `LayeredSearch`."""

    def __init__(self, puzzle: Puzzle) -> None:
        start, self._goal = puzzle.encode(puzzle.start), puzzle.encode(puzzle.goal)
        self._arrivals: dict[bytes, tuple[bytes, Move] | None] = {start: None}
        self._paths = 0
        self.goal_depth: int | None = None
        self.depth = -1
        layer = Counter([start])
        while layer:
            self.depth += 1
            activity.report(f"Searching: {len(self._arrivals):,} states")
            if self._goal in layer:
                self.goal_depth, self._paths = self.depth, layer[self._goal]
            layer = self._next_layer(puzzle, layer)
        self.visited = len(self._arrivals)

    def path_to_goal(self) -> list[Move]:
        path, board = [], self._goal
        while arrival := self._arrivals[board]:
            board, move = arrival
            path.append(move)
        return path[::-1]

    def count_paths(self) -> int:
        return self._paths

    def _next_layer(self, puzzle: Puzzle, layer: Counter[bytes]) -> Counter[bytes]:
        found: Counter[bytes] = Counter()
        for board, paths in layer.items():
            game = Game(puzzle, board)
            for source, target in game.distinct_moves():
                game.shift(source, target)
                after = bytes(game.codes)
                game.shift(target, source)
                if after in found or after not in self._arrivals:
                    self._arrivals.setdefault(after, (board, (source, target)))
                    found[after] += paths
        return found
