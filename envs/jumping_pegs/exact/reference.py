"""The exact answers that agents are scored against."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.construction import both_solutions
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.formulas import always_solvable, formula
from jumping_pegs.exact.search.limits import state_count
from jumping_pegs.exact.solver import solve
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move, replay

MAX_SEARCH_STATES = 10**8
_MAX_SEARCH_CELLS = 4 * 10**9
_TWO_WAY_BYTES = 2**28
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
    known, proved = formula(puzzle), 0
    if known is None or state_count(puzzle) * puzzle.cells**2 <= _FORMULA_CHECK:
        budget = None if known or searchable(puzzle) else _TWO_WAY_BYTES
        try:
            moves = solve(puzzle, method="bfs", max_memory=budget).moves
            return Reference(bfs=moves, formula=known, solvable=moves is not None)
        except TooLargeError as error:
            proved = error.lower_bound or 0
    if known is not None:
        return Reference(formula=known, solvable=True)
    from jumping_pegs.exact.bounds import lower_bound  # Loads SciPy.

    if (bound := lower_bound(puzzle)) is None:
        return Reference(solvable=False)
    return Reference(lower_bound=max(bound, proved), solvable=always_solvable(puzzle) or None)


@lru_cache(maxsize=8)
def distances(puzzle: Puzzle) -> Distances | None:
    """Every board's true distance, or None if the puzzle is too large for that."""
    try:
        return Distances(puzzle) if searchable(puzzle) else None
    except TooLargeError:
        return None


def minimum(puzzle: Puzzle) -> Reference:
    """`reference` for a caller that may want `distances` too, so that one search serves both."""
    if (known := formula(puzzle)) is not None:
        return Reference(formula=known, solvable=True)
    if exact := distances(puzzle):
        moves = exact.distance(puzzle.start)
        return Reference(bfs=moves, solvable=moves is not None)
    return reference(puzzle)


def first_wasted_move(puzzle: Puzzle, moves: Sequence[Move]) -> int | None:
    """The first of these legal moves that is known to leave every shortest path."""
    if not moves or (optimum := minimum(puzzle).optimum) is None:
        return None
    moves = moves[: optimum + 1]
    if plans := _plans(puzzle):
        followed = max(sum(takewhile(bool, map(operator.eq, plan, moves))) for plan in plans)
    elif exact := distances(puzzle):
        game, boards = Game(puzzle), bytearray()
        for move in moves:
            game.shift(*move)
            boards += game.codes
        left = exact.of_batch(np.frombuffer(boards, np.uint8).reshape(len(moves), -1))
        followed = int(
            ((left >= 0) & (left == optimum - 1 - np.arange(len(moves)))).cumprod().sum()
        )
    else:
        return None
    return followed + 1 if followed < len(moves) else None


@lru_cache(maxsize=2)
def _plans(puzzle: Puzzle) -> list[list[Move]]:
    """All the shortest solutions of a classic row from 2-2 up, which need no search."""
    size = puzzle.size if formula(puzzle) else None
    return both_solutions(*size) if size and min(size) > 1 else []


def optimal_choices(puzzle: Puzzle, moves: Sequence[Move]) -> Iterator[list[Move] | None]:
    """The optimal moves at the start and after each of `moves`; None where they are not known.

    A row too large to search is known along its two shortest solutions.
    """
    exact, game = distances(puzzle), Game(puzzle)
    plans = [] if exact else _plans(puzzle)
    for number in range(len(moves) + 1):
        if number:
            game.play(moves[number - 1])
            plans = [plan for plan in plans if plan[number - 1 : number] == [moves[number - 1]]]
        if exact:
            yield exact.optimal_moves(game.board)
        else:
            yield [move for plan in plans for move in plan[number : number + 1]] if plans else None


def shortest_after(puzzle: Puzzle, moves: Sequence[Move]) -> list[Move] | None:
    """A shortest solution that begins with these moves, if one is known."""
    moves = list(moves)
    if exact := distances(puzzle):
        game = replay(puzzle, moves)
        while best := exact.optimal_moves(game.board):
            game.play(best[0])
            moves.append(best[0])
        return moves if game.solved else None
    plans = both_solutions(*puzzle.size) if puzzle.size and formula(puzzle) else []
    return next((plan for plan in plans if plan[: len(moves)] == moves), None)


def searchable(puzzle: Puzzle) -> bool:
    """Whether the puzzle is small enough for a table of every board's distance."""
    return state_count(puzzle) <= min(MAX_SEARCH_STATES, _MAX_SEARCH_CELLS // puzzle.cells)
