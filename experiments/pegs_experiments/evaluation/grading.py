"""Grade somebody's solution."""

from collections.abc import Sequence
from dataclasses import dataclass

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.move_lists import WrittenMove
from jumping_pegs.puzzle.rules import Game, Move
from pegs_experiments.evaluation.reference import optimal_choices, reference


@dataclass(frozen=True)
class Grade:
    """Moves are numbered from 1. None means that there is none, or that it is not known."""

    legal: bool
    first_illegal_move: int | None
    reason: str | None
    solved: bool
    moves: int
    optimum: int | None
    lower_bound: int | None
    excess: int | None
    first_wasted_move: int | None
    final_board: str


def grade(puzzle: Puzzle, written: Sequence[WrittenMove]) -> Grade:
    """Replay the moves up to the first illegal one, and compare them with the optimum."""
    game, played, reason = Game(puzzle), [], None
    for source, target, colour in written:
        reason = game.why_illegal((source, target))
        if not reason and colour not in (None, actual := puzzle.colours[game.codes[source] - 1]):
            reason = f"cell {source} holds {actual}, not {colour}"
        if reason:
            break
        game.shift(source, target)
        played.append((source, target))
    known, solved = reference(puzzle), game.solved and not reason
    excess = len(played) - known.optimum if solved and known.optimum is not None else None
    return Grade(
        legal=not reason,
        first_illegal_move=len(played) + 1 if reason else None,
        reason=reason,
        solved=solved,
        moves=len(written),
        optimum=known.optimum,
        lower_bound=known.lower_bound,
        excess=excess,
        first_wasted_move=None if excess == 0 else first_wasted_move(puzzle, played),
        final_board=game.board,
    )


def first_wasted_move(puzzle: Puzzle, moves: Sequence[Move]) -> int | None:
    """The first of these legal moves that is known to leave every shortest path."""
    if not moves or not reference(puzzle).solvable:
        return None
    choices = optimal_choices(puzzle, moves)
    for number, move in enumerate(moves, 1):
        optimal = next(choices)
        if optimal is None:
            return None
        if move not in optimal:
            return number
    return None
