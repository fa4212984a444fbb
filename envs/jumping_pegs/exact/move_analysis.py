"""How far some moves get towards the goal. One table serves every start of a puzzle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from jumping_pegs.exact.construction import both_solutions
from jumping_pegs.exact.crossings.judging import first_move_off_best_known
from jumping_pegs.exact.crossings.rows import (
    best_known,
    has_best_known,
    is_long_row,
    is_shuffled_long_row,
)
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.reference import (
    UNSOLVABLE,
    Basis,
    Reference,
    ReferenceOf,
    distances,
    reference,
)
from jumping_pegs.exact.search.limits import searchable
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.rules import Game, Move, replay

_SMALL_TABLE_STATES = 4 * 10**6
"""Those of 10-10. Many such tables are kept, so that a batch may mix the sizes freely."""


@dataclass(frozen=True)
class MoveAnalysis:
    """What is known of some legal moves from a puzzle's start. They are counted from 1.

    Attributes:
        known: the fewest moves from the start.
        first_wasted_move: the first that leaves every shortest path.
        first_dead_end_move: the first after which the goal is out of reach.
        moves_needed: the fewest further moves that reach the goal.
    """

    known: Reference
    first_wasted_move: int | None = None
    first_dead_end_move: int | None = None
    moves_needed: int | None = None


def analyse_moves(
    puzzle: Puzzle, moves: Sequence[Move], reference_of: ReferenceOf = reference
) -> MoveAnalysis:
    """Judge legal moves. Nothing is searched while they follow a shortest solution of a row.

    `reference_of` is asked about a start for which there is no formula and no table.
    """
    by_formula = formula(puzzle)
    if by_formula is not None:
        known = Reference(by_formula, Basis.FORMULA)
        wasted = first_wasted_move(puzzle, moves)
        if wasted is None:
            return MoveAnalysis(known, moves_needed=by_formula - len(moves))
        if _has_one_length(puzzle):
            return MoveAnalysis(known, wasted, first_dead_end_move=wasted)
        if replay(puzzle, moves).solved:
            return MoveAnalysis(known, wasted, moves_needed=0)

    along = _distances_along(puzzle, moves, shared_table(puzzle))
    if along is None:
        if by_formula is None:
            known = reference_of(puzzle)
        needed = 0 if replay(puzzle, moves).solved else None
        return MoveAnalysis(known, first_wasted_move(puzzle, moves), moves_needed=needed)
    if along[0] < 0:
        return MoveAnalysis(UNSOLVABLE)

    is_dead = along < 0
    return MoveAnalysis(
        known=Reference(int(along[0]), Basis.SEARCH),
        first_wasted_move=_first_no_nearer(along),
        first_dead_end_move=_first(is_dead),
        moves_needed=None if is_dead[-1] else int(along[-1]),
    )


def analyse_alone(puzzle: Puzzle, moves: Sequence[Move], prove: bool | None = None) -> MoveAnalysis:
    """`analyse_moves` for a lone answer, for which a long row's table is not worth making."""
    if not is_long_row(puzzle):
        return analyse_moves(puzzle, moves, partial(reference, prove=prove))
    by_formula = formula(puzzle)
    wasted = first_wasted_move(puzzle, moves)
    game = replay(puzzle, moves)
    needed = None
    if game.solved:
        needed = 0
    elif by_formula is not None and wasted is None:
        needed = by_formula - len(moves)
    elif searchable(puzzle):
        needed = reference(puzzle.starting_from(game.board)).optimum
    return MoveAnalysis(reference(puzzle, prove), wasted, moves_needed=needed)


def distances_at_ends(puzzle: Puzzle, moves: Sequence[Move]) -> tuple[int, int]:
    """The distance to the goal before these legal moves, and after those that reach no dead end.

    It is -1 from an unsolvable start. Without a table, a best known length or else a lower bound
    stands in, so that nothing is searched for one board alone.
    """
    along = _distances_along(puzzle, moves, shared_table(puzzle))
    if along is not None:
        alive = along[along >= 0]
        return (int(alive[0]), int(alive[-1])) if len(alive) else (-1, -1)

    by_formula = formula(puzzle)
    if by_formula is not None and _has_one_length(puzzle):
        wasted = first_wasted_move(puzzle, moves)
        good_moves = len(moves) if wasted is None else wasted - 1
        return by_formula, by_formula - good_moves

    ends = puzzle.batch(puzzle.start, replay(puzzle, moves).board)
    if has_best_known(puzzle):
        before, after = best_known(puzzle, ends).tolist()
        return before, after

    from jumping_pegs.exact.bounds import lower_bounds  # Loads SciPy.

    before, after = lower_bounds(puzzle, ends).tolist()
    if after < 0:
        after = before
    if by_formula is not None:  # Keep the share of the way that the bounds give.
        return by_formula, by_formula * after // before
    return before, after


def first_wasted_move(
    puzzle: Puzzle, moves: Sequence[Move], table: Distances | None = None
) -> int | None:
    """The first of these legal moves that is known to leave every shortest path, counted from 1.

    From a shuffled start of a long row, it is the first that leaves every best known solution.
    `table` may be that of the same puzzle from another start, which saves making one.
    """
    if not moves:
        return None
    if is_shuffled_long_row(puzzle):
        return first_move_off_best_known(puzzle, moves)
    if solutions := _all_shortest_solutions(puzzle):
        good_moves = max(_common_prefix_length(solution, moves) for solution in solutions)
        return None if good_moves == len(moves) else good_moves + 1

    along = _distances_along(puzzle, moves, table or distances(puzzle))
    if along is None or along[0] < 0:
        return None
    return _first_no_nearer(along)


def _common_prefix_length(solution: Sequence[Move], moves: Sequence[Move]) -> int:
    length = 0
    for expected, played in zip(solution, moves, strict=False):
        if expected != played:
            break
        length += 1
    return length


@lru_cache(maxsize=2)
def _all_shortest_solutions(puzzle: Puzzle) -> list[list[Move]]:
    """Both shortest solutions of a classic row from 2-2 up, which need no search; else none."""
    if puzzle.size is None or formula(puzzle) is None or min(puzzle.size) < 2:
        return []
    return both_solutions(*puzzle.size)


def optimal_choices(
    puzzle: Puzzle, moves: Sequence[Move], table: Distances | None = None
) -> Iterator[list[Move] | None]:
    """The optimal moves at the start and after each of `moves`; None where they are not known.

    For a row too large to search, they are known while the moves follow a shortest solution.
    """
    table = table or distances(puzzle)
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


def shortest_after(
    puzzle: Puzzle, moves: Sequence[Move], table: Distances | None = None
) -> list[Move] | None:
    """A shortest solution that begins with these moves, if one is known."""
    moves = list(moves)
    table = table or distances(puzzle)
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


def shared_table(puzzle: Puzzle) -> Distances | None:
    """A table for every start of this puzzle. Its colours are coded in the goal's order."""
    from_goal = puzzle.starting_from(puzzle.goal)
    if state_count(from_goal) <= _SMALL_TABLE_STATES:
        return _small_table(from_goal)
    return distances(from_goal)


@lru_cache(maxsize=128)
def _small_table(puzzle: Puzzle) -> Distances | None:
    return distances(puzzle)


def _distances_along(
    puzzle: Puzzle, moves: Sequence[Move], table: Distances | None
) -> np.ndarray | None:
    """The distance of the start and of the board after each move, or None if there is no table."""
    if table is None:
        return None

    game = Game(table.puzzle, table.puzzle.codes_of(puzzle.start))
    codes = bytearray(game.codes)
    for move in moves:
        game.shift(*move)
        codes += game.codes
    return table.of_batch(np.frombuffer(codes, np.uint8).reshape(-1, puzzle.cells))


def _has_one_length(puzzle: Puzzle) -> bool:
    """Under both rules, every solution of a row has mn jumps and m + n slides."""
    return puzzle.forward_only and puzzle.opposite_only


def _first_no_nearer(along: np.ndarray) -> int | None:
    """The first move that does not bring the goal one move nearer."""
    return _first((along < 0) | (along != along[0] - np.arange(len(along))))


def _first(flags: np.ndarray) -> int | None:
    return int(flags.argmax()) if flags.any() else None
