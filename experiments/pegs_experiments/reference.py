"""The exact answers that agents are scored against."""

from dataclasses import dataclass
from functools import lru_cache

from jumping_pegs.errors import TooLargeError
from jumping_pegs.formulas import formula
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.search.distances import Distances
from jumping_pegs.search.limits import state_count
from jumping_pegs.search.solver import solve

MAX_SEARCH_STATES = 10**8
_FORMULA_CHECK = 2 * 10**9
"""A row that has a formula is searched as well while states * cells**2 is at most this."""


@dataclass(frozen=True)
class Reference:
    """What is known of a puzzle's fewest moves. None means not known."""

    bfs: int | None = None
    formula: int | None = None
    lower_bound: int | None = None
    solvable: bool | None = None

    @property
    def optimum(self) -> int | None:
        return self.formula if self.bfs is None else self.bfs


@lru_cache(maxsize=2**14)
def reference(puzzle: Puzzle) -> Reference:
    """Search where that is quick, and fall back on the formula or else a lower bound."""
    known, states = formula(puzzle), state_count(puzzle)
    if states <= (MAX_SEARCH_STATES if known is None else _FORMULA_CHECK // puzzle.cells**2):
        try:
            moves = solve(puzzle, method="bfs").moves
            return Reference(bfs=moves, formula=known, solvable=moves is not None)
        except TooLargeError:
            pass
    if known is not None:
        return Reference(formula=known, solvable=True)
    from jumping_pegs.bounds import lower_bound  # Loads SciPy.

    bound = lower_bound(puzzle)
    return Reference(lower_bound=bound, solvable=False if bound is None else None)


@lru_cache(maxsize=2)
def distances(puzzle: Puzzle) -> Distances | None:
    """Every board's true distance, or None if the puzzle is too large for that."""
    try:
        return Distances(puzzle) if state_count(puzzle) <= MAX_SEARCH_STATES else None
    except TooLargeError:
        return None
