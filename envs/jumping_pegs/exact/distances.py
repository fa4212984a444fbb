"""Every board's distance to the goal."""

import numpy as np

from jumping_pegs.errors import whole_number
from jumping_pegs.exact.search.layers import LayeredSearch
from jumping_pegs.exact.search.limits import SearchWatcher, spare_memory
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.rules import Game, Move

_CHUNK = 2**16


class Distances:
    """The fewest moves from any board of a puzzle, found by searching back from the goal.

    It takes two bytes a state, and raises `TooLargeError` if that would not fit.
    """

    def __init__(
        self,
        puzzle: PuzzleLike,
        *,
        max_memory: int | None = None,
        progress: SearchWatcher | None = None,
    ) -> None:
        from jumping_pegs.exact.search.frontier_bfs import FrontierBfs  # Loads Numba.

        self.puzzle = load_puzzle(puzzle)
        spare = spare_memory(self.puzzle, max_memory, backward=True)
        self._bfs = FrontierBfs(self.puzzle, spare, backward=True)
        layers = LayeredSearch(self.puzzle, spare, self._bfs)
        layers.search(stop_at_goal=False, progress=progress)
        self.solvable: int = layers.visited
        """How many boards can reach the goal, the goal included."""

    def __repr__(self) -> str:
        return f"Distances({self.puzzle!r}, solvable={self.solvable:,})"

    def distance(self, board: str) -> int | None:
        """The fewest moves from a board to the goal, or None if it cannot get there."""
        moves = int(self._bfs.depths(self.puzzle.batch(board))[0])
        return moves if moves >= 0 else None

    def optimal_moves(self, board: str) -> list[Move]:
        """Every move that begins a shortest solution."""
        moves, distance = [], self.distance(board)
        for move in sorted(set(Game(self.puzzle, board).legal_moves().values())):
            game = Game(self.puzzle, board)
            game.play(move)
            if distance and self.distance(game.board) == distance - 1:
                moves.append(move)
        return moves

    def of_batch(self, boards: np.ndarray) -> np.ndarray:
        """The distances of boards, coded or as text; -1 where the goal is out of reach."""
        return self._bfs.depths(self.puzzle.checked(boards))

    def sample(self, count: int | None = None, seed: int = 0) -> np.ndarray:
        """`count` different solvable boards, coded, uniform and in random order; by default all."""
        rng = np.random.default_rng(whole_number("seed", seed, 0, 2**128))
        if count is None or whole_number("count", count, 0, 2**63) >= self.solvable:
            wanted = np.arange(self.solvable)
        else:
            wanted = np.sort(rng.choice(self.solvable, count, False))
        fields, boards, passed = self._bfs.marks.words.view(np.uint16), [], 0
        for first in range(0, len(fields), _CHUNK):
            ranks = np.flatnonzero(fields[first : first + _CHUNK] != 0) + first
            low, high = np.searchsorted(wanted, [passed, passed + len(ranks)])
            boards.append(self._bfs.ranking.boards(ranks[wanted[low:high] - passed]))
            passed += len(ranks)
        return np.concatenate(boards)[rng.permutation(len(wanted))]
