"""Every board's distance to the goal."""

from collections.abc import Iterator

import numpy as np

from jumping_pegs.errors import whole_number
from jumping_pegs.exact.search.layers import LayeredSearch
from jumping_pegs.exact.search.limits import SearchWatcher, spare_memory
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.rules import Game, Move

_CHUNK = 2**16
"""The marks that are scanned at once when sampling."""


class Distances:
    """The fewest moves from any board of a puzzle, found by searching back from the goal.

    The whole search runs when the object is made, and every question after that is a look-up. The
    table takes two bytes for each arrangement of the pegs, and the search needs more while it runs.

    Args:
        puzzle: a `Puzzle`, or anything that `load_puzzle` accepts.
        max_memory: the bytes that the search may use; by default all that is free.
        progress: called now and then with the states visited and the most there can be.

    Attributes:
        puzzle: the `Puzzle` that was searched.
        solvable: how many boards can reach the goal, the goal included.

    Raises:
        TooLargeError: the search does not fit in memory, or a board is 65,534 or more moves from
            the goal.
        PegsError: the puzzle cannot be read.

    Example:
        >>> from jumping_pegs import Distances
        >>> table = Distances("2-2")
        >>> table.solvable
        30
        >>> table.distance("WW_BB")
        8
        >>> table.optimal_moves("WW_BB")
        [(1, 2), (3, 2)]
        >>> table.of_batch(["W_WBB", "BB_WW"]).tolist()
        [7, 0]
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

    def __repr__(self) -> str:
        return f"Distances({self.puzzle!r}, solvable={self.solvable:,})"

    def distance(self, board: str) -> int | None:
        """The fewest moves from one board to the goal.

        Args:
            board: the board as text.

        Returns:
            The number of moves, or None if the goal is out of reach.

        Raises:
            PegsError: the board does not have the puzzle's shape and pegs.
        """
        moves = int(self._bfs.depths(self.puzzle.batch(board))[0])
        return moves if moves >= 0 else None

    def optimal_moves(self, board: str) -> list[Move]:
        """Every move that begins a shortest solution from one board.

        Args:
            board: the board as text.

        Returns:
            The moves as `(from, to)`, in ascending order. There are none at the goal, or if the
            goal is out of reach.

        Raises:
            PegsError: the board does not have the puzzle's shape and pegs.
        """
        distance = self.distance(board)
        if distance is None or distance == 0:
            return []

        legal_moves = set(Game(self.puzzle, board).legal_moves().values())
        optimal = []
        for move in sorted(legal_moves):
            game = Game(self.puzzle, board)
            game.play(move)
            if self.distance(game.board) == distance - 1:
                optimal.append(move)
        return optimal

    def of_batch(self, boards: np.ndarray) -> np.ndarray:
        """The fewest moves from each of many boards to the goal.

        Args:
            boards: coded boards as `[board, cell]`, or a sequence of boards as text.

        Returns:
            `[board]` integers, with -1 where the goal is out of reach.

        Raises:
            PegsError: a board does not have the puzzle's shape and pegs.
        """
        return self._bfs.depths(self.puzzle.checked(boards))

    def sample(
        self, count: int | None = None, seed: int = 0, distances: range | None = None
    ) -> np.ndarray:
        """Draw solvable boards uniformly, without repeats. The goal is one of them.

        Args:
            count: how many to draw. None, or more than there are, gives them all.
            seed: the same seed and count give the same boards in the same order.
            distances: draw only boards at these distances, such as `range(1, 6)`.

        Returns:
            Coded boards as `[board, cell]` of uint8, in random order.

        Raises:
            PegsError: `count` or `seed` is negative, too large or not a whole number.
        """
        rng = np.random.default_rng(whole_number("seed", seed, 0, 2**128))
        available = self.solvable
        if distances is not None:
            available = sum(map(len, self._solvable_ranks(distances)))

        if count is None or whole_number("count", count, 0, 2**63) >= available:
            indices = np.arange(available)
        else:
            indices = np.sort(rng.choice(available, count, replace=False))
        boards = self._solvable_boards(indices, distances)
        return boards[rng.permutation(len(indices))]

    def _solvable_boards(self, indices: np.ndarray, distances: range | None) -> np.ndarray:
        """The boards at these ascending indices among all those of `_solvable_ranks`."""
        boards = []
        solvable_before = 0
        for solvable_ranks in self._solvable_ranks(distances):
            solvable_after = solvable_before + len(solvable_ranks)
            first, end = np.searchsorted(indices, [solvable_before, solvable_after])
            chosen_ranks = solvable_ranks[indices[first:end] - solvable_before]
            boards.append(self._bfs.ranking.boards(chosen_ranks))
            solvable_before = solvable_after
        return np.concatenate(boards)

    def _solvable_ranks(self, distances: range | None) -> Iterator[np.ndarray]:
        """The ranks of the solvable boards, in chunks, since they may be very many."""
        marks = self._bfs.marks.words.view(np.uint16)  # [rank]: the distance + 1, or else 0.
        is_wanted = np.arange(2**16) > 0  # [mark]
        if distances is not None:
            is_wanted &= [mark - 1 in distances for mark in range(2**16)]

        for first_rank in range(0, len(marks), _CHUNK):
            chunk = marks[first_rank : first_rank + _CHUNK]
            yield np.flatnonzero(is_wanted[chunk]) + first_rank
