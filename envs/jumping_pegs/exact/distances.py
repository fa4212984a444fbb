"""Every board's distance to the goal."""

import numpy as np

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
        from jumping_pegs.exact.search.layers import Layers  # Loads Numba.
        from jumping_pegs.exact.search.sweep import FrontierSweep

        self.puzzle = load_puzzle(puzzle)
        spare = spare_memory(self.puzzle, max_memory, backward=True)
        self._sweep = FrontierSweep(self.puzzle, spare, backward=True)
        layers = Layers(self.puzzle, spare, self._sweep)
        layers.search(stop_at_goal=False, progress=progress)
        self.solvable: int = layers.visited
        """How many boards can reach the goal, the goal included."""

    def distance(self, board: str) -> int | None:
        """The fewest moves from a board to the goal, or None if it cannot get there."""
        moves = int(self.of_batch(self.puzzle.batch(board))[0])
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
        """The distances of coded boards; -1 where the goal is out of reach."""
        return self._sweep.depths(boards)

    def sample(self, count: int | None = None, seed: int = 0) -> np.ndarray:
        """`count` different solvable boards, coded and drawn uniformly; by default all."""
        if count is None or count >= self.solvable:
            wanted = np.arange(self.solvable)
        else:
            wanted = np.sort(np.random.default_rng(seed).choice(self.solvable, count, False))
        fields, boards, passed = self._sweep.marks.words.view(np.uint16), [], 0
        for first in range(0, len(fields), _CHUNK):
            ranks = np.flatnonzero(fields[first : first + _CHUNK] != 0) + first
            low, high = np.searchsorted(wanted, [passed, passed + len(ranks)])
            boards.append(self._sweep.ranking.boards(ranks[wanted[low:high] - passed]))
            passed += len(ranks)
        return np.concatenate(boards)
