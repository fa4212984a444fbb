"""Breadth-first search from both ends, until the two frontiers share a board."""

from collections import deque
from typing import NamedTuple

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.search.bfs import Mapper, threaded_map
from jumping_pegs.exact.search.limits import SearchWatcher
from jumping_pegs.exact.search.packing import places_in
from jumping_pegs.exact.search.sorted_bfs import SortedBfs
from jumping_pegs.puzzle.compiled_rules import find_moves
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import size_text

_WORD_BYTES = 8
_TREND_LAYERS = 4
"""The layers of each side over which growth is measured."""
_TREND_FROM = 100_000
"""Words on the two frontiers from which their growth is taken as a trend."""
_TREND_SHARE = 0.75
"""Growth slows with depth, so the trend is extended over only this share of the moves to go."""
_HOPELESS_FACTOR = 4
"""A search gives up if its frontiers are forecast to take more than this many budgets."""


class _Meeting(NamedTuple):
    """A coded board on a shortest solution, and its distances from the two ends."""

    board: np.ndarray
    from_start: int
    to_goal: int


class TwoWaySearch:
    """Finds one shortest solution within `budget` bytes.

    Each step deepens the smaller side by one layer. If the sides have depths a and b and their
    frontiers are apart, no solution has a + b moves, so the first meeting is on a shortest one.

    Where moves can be undone, each side keeps only its last two layers, so the path cannot be read
    back. The meeting then splits the puzzle in two, and each part is solved in the same way. A
    solution of 40 moves might take one search of depth 20 + 20, two of 10 + 10, four of 5 + 5, and
    so on.

    With `patient` false, it also stops once its growth shows that the budget will not do.
    """

    def __init__(
        self, budget: int, threads: int | None, progress: SearchWatcher | None, patient: bool
    ) -> None:
        self._budget = budget
        self._threads = threads
        self._progress = progress
        self._patient = patient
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
        forward = SortedBfs(puzzle, self._budget, aimed=True, forgetful=forgetful)
        backward = SortedBfs(puzzle, self._budget, backward=True, aimed=True, forgetful=forgetful)
        try:
            meeting = self._meet(puzzle, forward, backward)
        except TooLargeError as error:
            refusal = TooLargeError(
                f"a search from both ends {error} after {self._visited:,} boards"
            )
            refusal.lower_bound = forward.depth + backward.depth + 1
            raise refusal from None
        if meeting is None:
            return None

        # Even a forgetful search still has every layer of a solution of one or two moves.
        if not forgetful or meeting.from_start + meeting.to_goal <= 2:
            to_start = _retrace(puzzle, forward, meeting.board, meeting.from_start)
            to_goal = _retrace(puzzle, backward, meeting.board, meeting.to_goal, onward=True)
            return to_start[::-1] + to_goal

        del forward, backward  # The searches of the two parts need the memory.
        return self._path_through(puzzle, puzzle.decode(meeting.board))

    def _path_through(self, puzzle: Puzzle, middle: str) -> list[Move]:
        """Solve from the start to a board on a shortest solution, and from there to the goal."""
        self._patient = True  # Each part is a far smaller search than the one that just finished.
        first_part = load_puzzle(puzzle, goal=middle)
        second_part = puzzle.starting_from(middle)
        first_moves = self._path(first_part) or []
        second_moves = self._path(second_part) or []
        return first_moves + second_moves

    def _meet(self, puzzle: Puzzle, forward: SortedBfs, backward: SortedBfs) -> _Meeting | None:
        """Deepen the two sides until they meet. None means that one ran out of boards first."""
        states = state_count(puzzle)
        recent_sizes: deque[int] = deque(maxlen=2 * _TREND_LAYERS + 1)

        while len(forward.frontier) > 0 and len(backward.frontier) > 0:
            growing, waiting = _growing_and_waiting(forward, backward)
            length = forward.depth + backward.depth + 1  # Of a solution found in this step.
            board = self._deepen(growing, waiting, length, states)
            if board is not None:
                # The side that grew stopped within its new layer, which its depth does not count.
                from_start = forward.depth + 1 if growing is forward else forward.depth
                return _Meeting(board, from_start, length - from_start)

            frontier_words = forward.frontier.size + backward.frontier.size
            recent_sizes.append(frontier_words)
            if not self._patient and frontier_words > _TREND_FROM:
                self._stop_if_hopeless(puzzle, recent_sizes, length)
        return None

    def _deepen(
        self, growing: SortedBfs, waiting: SortedBfs, length: int, states: int
    ) -> np.ndarray | None:
        """Add a layer to one side, but stop at a board on the other's frontier and return it."""
        growing.spare = self._budget - waiting.nbytes
        try:
            for fresh in growing.fresh_blocks(self._each):
                self._visited += len(fresh)
                activity.report(f"Searching: {self._visited:,} boards, {length:,} moves deep")
                if self._progress:
                    self._progress(min(self._visited, states), states)

                shared = fresh[places_in(waiting.frontier, fresh) >= 0]
                if len(shared) > 0:
                    return growing.packing.boards(shared[:1])[0]
        except TooLargeError:
            raise TooLargeError(f"filled its {size_text(self._budget)}") from None
        return None

    def _stop_if_hopeless(self, puzzle: Puzzle, recent_sizes: deque[int], depth: int) -> None:
        """Raise `TooLargeError` if the frontiers' growth would take them far past the budget.

        `recent_sizes` has the words on both frontiers after each of the last steps. The forecast is
        made in logarithms, which cannot overflow.
        """
        from jumping_pegs.exact.bounds import lower_bound  # Loads SciPy.

        least_moves = lower_bound(puzzle) or 0
        steps_to_go = _TREND_SHARE * max(0, least_moves - depth)

        steps_measured = max(1, len(recent_sizes) - 1)
        doublings_per_step = np.log2(recent_sizes[-1] / recent_sizes[0]) / steps_measured
        log_bytes_now = np.log2(_WORD_BYTES * recent_sizes[-1])
        log_bytes_forecast = log_bytes_now + doublings_per_step * steps_to_go
        if log_bytes_forecast > np.log2(_HOPELESS_FACTOR * self._budget):
            raise TooLargeError("was growing too fast to finish")


def _growing_and_waiting(forward: SortedBfs, backward: SortedBfs) -> tuple[SortedBfs, SortedBfs]:
    """The side to deepen next, and the other one."""
    smaller, larger = sorted((forward, backward), key=lambda side: (len(side.frontier), side.depth))
    # Neither side takes a second step before the other has taken its first. Otherwise they could
    # meet at an end of a long solution, and splitting the puzzle there would leave it as it was.
    if smaller.depth > 0 and larger.depth == 0:
        return larger, smaller
    return smaller, larger


def _retrace(
    puzzle: Puzzle, bfs: SortedBfs, board: np.ndarray, depth: int, onward: bool = False
) -> list[Move]:
    """The moves between a board at this depth and the search's root, beginning at the board.

    `onward` says that the root is the goal. Otherwise the root is the start, and the list must be
    reversed to be played.
    """
    path = []
    for nearer_depth in reversed(range(depth)):
        moves = find_moves(puzzle, board[None], backward=not onward)
        _, actions, neighbours = moves.successors()
        chosen = bfs.depths(neighbours).tolist().index(nearer_depth)
        board = neighbours[chosen]

        source = int(moves.source[0, actions[chosen]])
        target = int(moves.target[0, actions[chosen]])
        if onward:
            path.append((source, target))
        else:
            path.append((target, source))  # The move that this backward move undoes.
    return path
