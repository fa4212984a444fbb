"""Choose the boards to start from, and score games from them against their true distances."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.formulas import always_solvable
from jumping_pegs.exact.reference import MAX_SEARCH_STATES, distances
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import walk_back
from pegs_experiments.evaluation.games import Games
from pegs_experiments.evaluation.results import Rates, Scrambled

MAX_STARTS = 5 * 10**6
MAX_WALKED_CELLS = 128
_MAX_CELLS_IN_ALL = 2**29

Wanted = int | Literal["all"] | Sequence[str]


class Sample:
    """Start boards of one puzzle: a seeded number of them, all the solvable ones, or given ones.

    A sample is uniform if the puzzle can be searched or if every arrangement is solvable.
    Otherwise it comes from long random walks back from the goal.
    """

    def __init__(self, puzzle: Puzzle, wanted: Wanted, seed: int = 0) -> None:
        self.puzzle, self._exact = puzzle, distances(puzzle)
        if not isinstance(wanted, int | str):
            self.boards, self.sampling = puzzle.batch(*wanted), "given"
        else:
            count = wanted if isinstance(wanted, int) else None
            self.boards, self.sampling = self._draw(count, seed)
        self.distance = None if self._exact is None else self._exact.of_batch(self.boards)

    def score(self, games: Games, bound: bool = False) -> Scrambled:
        """With `bound`, a lower bound stands in for distances that are not known."""
        steps, solved = games.moves, games.moves >= 0
        if self._exact is None or self.distance is None:
            return Scrambled(
                *(len(steps), _mean(solved), None, None, None, _mean(steps[solved])),
                sampling=self.sampling,
                mean_lower_bound=self._lower_bound(solved) if bound else None,
                solutions=games.solutions,
            )
        distance, excess = self.distance, steps - self.distance
        closer = self._exact.of_batch(games.second_boards) == distance - 1

        def among(chosen: np.ndarray) -> Rates:
            return Rates(
                starts=int(chosen.sum()),
                solved_rate=_mean(solved[chosen]),
                optimal_rate=_mean(excess[chosen] == 0),
                mean_excess=_mean(excess[chosen & solved]),
                optimal_actions=_mean(closer[chosen & (distance > 0)]),
            )

        return Scrambled(
            **vars(among(distance >= 0)),
            mean_moves=_mean(steps[solved]),
            sampling=self.sampling,
            unsolvable_starts=int((distance < 0).sum()),
            by_distance={int(d): among(distance == d) for d in np.unique(distance) if d >= 0},
            solutions=games.solutions,
        )

    def _draw(self, count: int | None, seed: int) -> tuple[np.ndarray, str]:
        puzzle, exact, rng = self.puzzle, self._exact, np.random.default_rng(seed)
        if exact is not None:
            if min(count or exact.solvable, exact.solvable) > MAX_STARTS:
                raise TooLargeError(
                    f"{puzzle} has {exact.solvable:,} solvable boards, past the limit of "
                    f"{MAX_STARTS:,} starts; ask for a sample"
                )
            boards = exact.sample(count, seed)
            return boards, "all" if len(boards) == exact.solvable else "uniform"
        if count is None or not can_sample(puzzle):
            raise TooLargeError(
                f"{puzzle} is too large to list its boards (over {MAX_SEARCH_STATES:,} states)"
                + (
                    f", or to walk back from its goal (over {MAX_WALKED_CELLS} cells)"
                    if count
                    else ""
                )
            )
        if count * puzzle.cells > _MAX_CELLS_IN_ALL:
            most = _MAX_CELLS_IN_ALL // puzzle.cells
            raise TooLargeError(f"{puzzle} has a limit of {most:,} starts")
        if always_solvable(puzzle):
            return rng.permuted(np.repeat(puzzle.batch(puzzle.goal), count, 0), axis=1), "uniform"
        lengths = np.full(count, 4 * puzzle.cells**2)
        return walk_back(puzzle, puzzle.goal, lengths, rng), "random walks"

    def _lower_bound(self, chosen: np.ndarray) -> float | None:
        from jumping_pegs.exact.bounds import lower_bounds  # Loads SciPy.

        return _mean(lower_bounds(self.puzzle, self.boards[chosen]))


def can_sample(puzzle: Puzzle) -> bool:
    """Whether there is a way to find solvable boards of this puzzle, however large it is."""
    return puzzle.cells <= MAX_WALKED_CELLS or always_solvable(puzzle)


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
