"""The answers that agents are scored against."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.construction import both_solutions
from jumping_pegs.exact.crossings.judging import first_move_off_best_known
from jumping_pegs.exact.crossings.rows import best_known, has_best_known
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.formulas import always_solvable, formula
from jumping_pegs.exact.search.limits import state_count
from jumping_pegs.exact.solver import solve
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move, replay

MAX_SEARCH_STATES = 10**8
_MAX_SEARCH_CELLS = 4 * 10**9
"""The most states * cells for which a table of distances is made."""
_TWO_WAY_BYTES = 2**28
"""The memory for an attempt at a puzzle that has no formula and is too large for a table."""
_FORMULA_CHECK = 2 * 10**9
"""A row that has a formula is searched as well while states * cells**2 is at most this."""
_LOW_WASTE_STATES = (10**6, 5 * 10**8)
"""With fewer states a whole search is as quick, and with more even `low_waste` takes seconds."""
_SHUFFLES_FOR_FORECAST = 8
_FAR = 1.5
"""A start is far if its lower bound is this many times a shuffle's."""
_KEY_BYTES = 8


@dataclass(frozen=True)
class Reference:
    """What is known of a puzzle's fewest moves. None means not known."""

    bfs: int | None = None
    formula: int | None = None
    lower_bound: int | None = None
    solvable: bool | None = None
    best_known: int | None = None
    """The length of the best known solution. Given only if the optimum is not known."""

    @property
    def optimum(self) -> int | None:
        """The fewest moves, by search or else by formula."""
        return self.formula if self.bfs is None else self.bfs


@lru_cache(maxsize=2**14)
def reference(puzzle: Puzzle) -> Reference:
    """Search where that is quick, and fall back on the formula or else on bounds."""
    by_formula = formula(puzzle)
    proved_by_search = 0
    if by_formula is None:
        moves = _by_low_waste(puzzle)
        if moves is not None:
            return Reference(bfs=moves, solvable=True)
        is_worth_searching = not _is_hopeless(puzzle)
    else:
        is_worth_searching = state_count(puzzle) * puzzle.cells**2 <= _FORMULA_CHECK

    if is_worth_searching:
        expected_to_fit = by_formula is not None or searchable(puzzle)
        max_memory = None if expected_to_fit else _TWO_WAY_BYTES
        try:
            moves = solve(puzzle, method="bfs", max_memory=max_memory).moves
            return Reference(bfs=moves, formula=by_formula, solvable=moves is not None)
        except TooLargeError as error:
            proved_by_search = error.lower_bound or 0

    if by_formula is not None:
        return Reference(formula=by_formula, solvable=True)

    from jumping_pegs.exact.bounds import lower_bound  # Loads SciPy.

    bound = lower_bound(puzzle)
    if bound is None:
        return Reference(solvable=False)
    solvable = True if always_solvable(puzzle) else None
    length = None
    if has_best_known(puzzle):
        length = int(best_known(puzzle, puzzle.start)[0])
    return Reference(lower_bound=max(bound, proved_by_search), solvable=solvable, best_known=length)


def _by_low_waste(puzzle: Puzzle) -> int | None:
    """The optimum of a middling row that must be turned round, where little waste is possible."""
    least, most = _LOW_WASTE_STATES
    if puzzle.goal != puzzle.start[::-1] or not least <= state_count(puzzle) <= most:
        return None

    from jumping_pegs.exact.search import low_waste  # Loads Numba.

    return low_waste.fewest_moves(puzzle) if low_waste.applies_to(puzzle) else None


def _is_hopeless(puzzle: Puzzle) -> bool:
    """Whether searches from both ends would fill their memory long before they met.

    If the start is much farther from the goal than a shuffle is, they would meet most boards.
    Their largest layer then holds at least the mean, which is the boards over the distance.
    """
    if searchable(puzzle) or not always_solvable(puzzle):
        return False

    from jumping_pegs.exact.bounds import lower_bounds  # Loads SciPy.

    starts = np.repeat(puzzle.batch(puzzle.start), _SHUFFLES_FOR_FORECAST, axis=0)
    shuffles = np.random.default_rng(0).permuted(starts, axis=1)
    from_start, *from_shuffles = lower_bounds(puzzle, np.vstack([starts[:1], shuffles])).tolist()
    is_far = from_start > _FAR * fmean(from_shuffles)
    boards_in_a_layer = state_count(puzzle) // max(1, from_start)
    return is_far and _KEY_BYTES * boards_in_a_layer > _TWO_WAY_BYTES


def relies_on_best_known(puzzle: Puzzle) -> bool:
    """Whether this is a classic row, from any start, that is too large for a table."""
    return not searchable(puzzle) and has_best_known(puzzle)


@lru_cache(maxsize=8)
def distances(puzzle: Puzzle) -> Distances | None:
    """Every board's true distance, or None if the puzzle is too large for that."""
    try:
        return Distances(puzzle) if searchable(puzzle) else None
    except TooLargeError:
        return None


def minimum(puzzle: Puzzle) -> Reference:
    """`reference` for a caller that may want `distances` too, so that one search serves both."""
    by_formula = formula(puzzle)
    if by_formula is not None:
        return Reference(formula=by_formula, solvable=True)

    table = distances(puzzle)
    if table is None:
        return reference(puzzle)
    moves = table.distance(puzzle.start)
    return Reference(bfs=moves, solvable=moves is not None)


def is_scrambled_long_row(puzzle: Puzzle) -> bool:
    """Whether it `relies_on_best_known` from its very start, where no formula holds."""
    return formula(puzzle) is None and relies_on_best_known(puzzle)


def first_wasted_move(puzzle: Puzzle, moves: Sequence[Move]) -> int | None:
    """The first of these legal moves that is known to leave every shortest path, counted from 1.

    From a scrambled start of a long row, it is the first that leaves every best known solution.
    """
    if not moves:
        return None
    if is_scrambled_long_row(puzzle):
        return first_move_off_best_known(puzzle, moves)

    optimum = minimum(puzzle).optimum
    if optimum is None:
        return None

    moves = moves[: optimum + 1]  # If there are more than the optimum, one of these is wasted.
    if solutions := _all_shortest_solutions(puzzle):
        optimal_count = max(_common_prefix_length(solution, moves) for solution in solutions)
    elif table := distances(puzzle):
        optimal_count = _optimal_prefix_length(puzzle, table, moves, optimum)
    else:
        return None

    if optimal_count == len(moves):
        return None
    return optimal_count + 1


def _common_prefix_length(solution: Sequence[Move], moves: Sequence[Move]) -> int:
    length = 0
    for expected, played in zip(solution, moves, strict=False):
        if expected != played:
            break
        length += 1
    return length


def _optimal_prefix_length(
    puzzle: Puzzle, table: Distances, moves: Sequence[Move], optimum: int
) -> int:
    """How many of the moves, from the first on, each bring the goal one move nearer."""
    game = Game(puzzle)
    codes = bytearray()
    for move in moves:
        game.shift(*move)
        codes += game.codes
    boards = np.frombuffer(codes, np.uint8).reshape(len(moves), -1)

    moves_left = table.of_batch(boards)
    moves_left_if_optimal = optimum - 1 - np.arange(len(moves))
    on_shortest_path = (moves_left >= 0) & (moves_left == moves_left_if_optimal)
    if on_shortest_path.all():
        return len(moves)
    return int(on_shortest_path.argmin())  # The first False.


@lru_cache(maxsize=2)
def _all_shortest_solutions(puzzle: Puzzle) -> list[list[Move]]:
    """Both shortest solutions of a classic row from 2-2 up, which need no search; else none."""
    if puzzle.size is None or formula(puzzle) is None or min(puzzle.size) < 2:
        return []
    return both_solutions(*puzzle.size)


def optimal_choices(puzzle: Puzzle, moves: Sequence[Move]) -> Iterator[list[Move] | None]:
    """The optimal moves at the start and after each of `moves`; None where they are not known.

    For a row too large to search, they are known while the moves follow a shortest solution.
    """
    table = distances(puzzle)
    game = Game(puzzle)
    if table is not None:
        yield table.optimal_moves(game.board)
        for move in moves:
            game.play(move)
            yield table.optimal_moves(game.board)
        return

    followed = _all_shortest_solutions(puzzle)
    yield _moves_at(followed, 0)
    for index, move in enumerate(moves):
        game.play(move)  # Refuses an illegal move.
        unfinished = [solution for solution in followed if index < len(solution)]
        followed = [solution for solution in unfinished if solution[index] == move]
        yield _moves_at(followed, index + 1)


def _moves_at(solutions: list[list[Move]], index: int) -> list[Move] | None:
    """The move at this index of each solution that has one, or None if there are no solutions."""
    if not solutions:
        return None
    return [solution[index] for solution in solutions if index < len(solution)]


def shortest_after(puzzle: Puzzle, moves: Sequence[Move]) -> list[Move] | None:
    """A shortest solution that begins with these moves, if one is known."""
    moves = list(moves)
    table = distances(puzzle)
    if table is not None:
        game = replay(puzzle, moves)
        while optimal := table.optimal_moves(game.board):
            game.play(optimal[0])
            moves.append(optimal[0])
        return moves if game.solved else None

    if puzzle.size is None or formula(puzzle) is None:
        return None
    for solution in both_solutions(*puzzle.size):
        if solution[: len(moves)] == moves:
            return solution
    return None


def searchable(puzzle: Puzzle) -> bool:
    """Whether the puzzle is small enough for a table of every board's distance."""
    most_states = min(MAX_SEARCH_STATES, _MAX_SEARCH_CELLS // puzzle.cells)
    return state_count(puzzle) <= most_states
