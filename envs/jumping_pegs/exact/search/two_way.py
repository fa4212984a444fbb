"""Breadth-first search from both ends, until the two frontiers share a board."""

from collections import deque

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.search.bfs import Mapper, threaded_map
from jumping_pegs.exact.search.limits import SearchWatcher, state_count
from jumping_pegs.exact.search.packing import places_in
from jumping_pegs.exact.search.sorted_bfs import SortedBfs
from jumping_pegs.puzzle.compiled_rules import find_moves
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import size_text

_TREND_LAYERS = 4
_TREND_FROM = 100_000
"""Words on a frontier from which its growth is taken as a trend."""


class TwoWaySearch:
    """Finds one shortest solution within `budget` bytes.

    Each step deepens the smaller side by one layer. If the sides have depths a and b and their
    frontiers are apart, no solution has a + b moves, so the first meeting is on a shortest one.

    With `patient` false, it also stops once its growth shows that the budget will not do.
    """

    def __init__(
        self, budget: int, threads: int | None, progress: SearchWatcher | None, patient: bool
    ) -> None:
        self._budget, self._progress, self._patient = budget, progress, patient
        self._threads = threads
        self._visited = 0
        self._each: Mapper = map

    def solve(self, puzzle: Puzzle) -> list[Move] | None:
        """The moves, or None if the puzzle is unsolvable."""
        with threaded_map(self._threads) as each:
            self._each = each
            return self._path(puzzle)

    def _path(self, puzzle: Puzzle) -> list[Move] | None:
        if puzzle.start == puzzle.goal:
            return []
        forgetful = puzzle.reversible
        forward, backward = (
            SortedBfs(puzzle, self._budget, backward=back, aimed=True, forgetful=forgetful)
            for back in (False, True)
        )
        try:
            middle, first, second = self._meet(puzzle, forward, backward)
        except TooLargeError as error:
            refusal = TooLargeError(
                f"a search from both ends {error} after {self._visited:,} boards"
            )
            refusal.lower_bound = forward.depth + backward.depth + 1
            raise refusal from None
        if middle is None:
            return None
        if not forgetful or first + second <= 2:
            return _retrace(puzzle, forward, middle, first)[::-1] + _retrace(
                puzzle, backward, middle, second, onward=True
            )
        del forward, backward
        # The earlier layers are gone, and each half is a far smaller search.
        board, self._patient = puzzle.decode(middle), True
        halves = (load_puzzle(puzzle, goal=board), puzzle.starting_from(board))
        return [move for half in halves for move in self._path(half) or ()]

    def _meet(
        self, puzzle: Puzzle, forward: SortedBfs, backward: SortedBfs
    ) -> tuple[np.ndarray | None, int, int]:
        """A board on a shortest solution, and its distances from the start and to the goal."""
        states, sizes = state_count(puzzle), deque[int](maxlen=2 * _TREND_LAYERS + 1)
        while len(forward.frontier) and len(backward.frontier):
            near, far = sorted((forward, backward), key=lambda s: (len(s.frontier), s.depth))
            if near.depth and not far.depth:
                near, far = far, near  # So that the middle of a long solution is not its end.
            near.spare, needed = self._budget - far.nbytes, forward.depth + backward.depth + 1
            try:
                for fresh in near.fresh_blocks(self._each):
                    self._visited += len(fresh)
                    activity.report(f"Searching: {self._visited:,} boards, {needed:,} moves deep")
                    if self._progress:
                        self._progress(min(self._visited, states), states)
                    if len(shared := fresh[places_in(far.frontier, fresh) >= 0]):
                        first = forward.depth + (near is forward)
                        return near.packing.boards(shared[:1])[0], first, needed - first
            except TooLargeError:
                raise TooLargeError(f"filled its {size_text(self._budget)}") from None
            sizes.append(forward.frontier.size + backward.frontier.size)
            if not self._patient and sizes[-1] > _TREND_FROM:
                self._require_hope(puzzle, sizes, needed)
        return None, 0, 0

    def _require_hope(self, puzzle: Puzzle, sizes: deque[int], depth: int) -> None:
        """Growth slows with depth, so only three quarters of the way still to go are counted."""
        from jumping_pegs.exact.bounds import lower_bound  # Loads SciPy.

        to_go = 0.75 * max(0, (lower_bound(puzzle) or 0) - depth)
        doublings = np.log2(sizes[-1] / sizes[0]) / max(1, len(sizes) - 1) * to_go
        if np.log2(8 * sizes[-1]) + doublings > np.log2(4 * self._budget):
            raise TooLargeError("was growing too fast to finish")


def _retrace(
    puzzle: Puzzle, sweep: SortedBfs, board: np.ndarray, depth: int, onward: bool = False
) -> list[Move]:
    """The moves between a board at this depth and the sweep's root, beginning at the board."""
    path = []
    for nearer in reversed(range(depth)):
        moves = find_moves(puzzle, board[None], backward=not onward)
        _, actions, boards = moves.successors()
        chosen = sweep.depths(boards).tolist().index(nearer)
        source, target = (
            int(moves.source[0, actions[chosen]]),
            int(moves.target[0, actions[chosen]]),
        )
        path.append((source, target) if onward else (target, source))
        board = boards[chosen]
    return path
