"""Grade somebody's solution."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.exact.reference import first_wasted_move, minimum
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.text.answers import readings
from jumping_pegs.text.move_lists import WrittenMove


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
    read_as: str = "pairs"
    lines: tuple[int, int] | None = None
    """The first and the last line of the answer that were used."""
    hint: str | None = None
    """What would make a failed answer solve the puzzle. It changes no other field."""


def check(
    puzzle: PuzzleLike,
    answer: str | Sequence[Any],
    *,
    board: str | None = None,
    moves_as: str = "auto",
    one_based: bool = False,
    **rules: Any,
) -> Grade:
    """Grade an answer, as `pegs check` does. One that cannot be read raises `PegsError`.

    Args:
        answer: text, such as a language model's reply, or a list of moves, boards, cells or pegs.
        board: the answer begins from this board, in place of the puzzle's start.
        moves_as: `"pairs"`, `"boards"`, `"sources"` or `"pegs"`. By default, one that solves it.
        one_based: the answer counts cells from 1.
        rules: keys of the puzzle.
    """
    return graded(load_puzzle(puzzle, **rules).starting_from(board), answer, moves_as, one_based)[0]


def graded(
    puzzle: Puzzle, answer: str | Sequence[Any], moves_as: str, one_based: bool
) -> tuple[Grade, list[WrittenMove]]:
    """The grade, and the moves as they were read."""
    text = _as_text(answer)
    found = readings(text, puzzle, moves_as, one_based)
    # Failing a solution, the reading that stays legal for longest is the one meant.
    chosen = found[0] if len(found) == 1 else max(found, key=lambda r: _headway(puzzle, r.moves))
    result = replace(grade(puzzle, chosen.moves), read_as=chosen.form, lines=chosen.lines)
    if (
        chosen.fault
        and result.first_illegal_move
        and chosen.moves[result.first_illegal_move - 1].source < 0
    ):
        result = replace(result, reason=chosen.fault)
    if not result.solved:
        result = replace(result, hint=_hint(puzzle, text, chosen.moves, moves_as, one_based))
    return result, chosen.moves


def grade(puzzle: Puzzle, written: Sequence[WrittenMove]) -> Grade:
    """Replay the moves up to the first illegal one, and compare them with the optimum."""
    game, played, reason = _replay(puzzle, written)
    known, solved = minimum(puzzle), game.solved and not reason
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


def _as_text(answer: Any) -> str:
    if isinstance(answer, str):
        return answer
    try:
        items = answer.tolist() if hasattr(answer, "tolist") else answer
        if isinstance(items, list | tuple | dict):
            return json.dumps(items, ensure_ascii=False, default=int)
    except (TypeError, ValueError, RecursionError):
        pass
    raise PegsError(f"an answer must be text or a list, not {quoted(answer)}")


def _replay(puzzle: Puzzle, written: Sequence[WrittenMove]) -> tuple[Game, list[Move], str | None]:
    game, played = Game(puzzle), list[Move]()
    for source, target, colour in written:
        reason = game.why_illegal((source, target))
        if not reason and colour not in (None, actual := puzzle.colours[game.codes[source] - 1]):
            reason = f"cell {source} holds {actual}, not {colour}"
        if reason:
            return game, played, reason
        game.shift(source, target)
        played.append((source, target))
    return game, played, None


def _headway(puzzle: Puzzle, written: Sequence[WrittenMove]) -> tuple[bool, float]:
    game, played, reason = _replay(puzzle, written)
    return game.solved and not reason, len(played) / max(1, len(written))


def _hint(
    puzzle: Puzzle, text: str, written: list[WrittenMove], moves_as: str, one_based: bool
) -> str | None:
    """Would it solve the puzzle with the cells counted otherwise, or the colours named so?"""
    if renamed := _renamed(puzzle, written):
        return f"it solves the puzzle with other colours: name the board {renamed}"
    if one_based or all(move.source and move.target for move in written):
        with suppress(PegsError):
            for reading in readings(text, puzzle, moves_as, not one_based):
                if _headway(puzzle, reading.moves)[0]:
                    return f"it solves the puzzle {'without' if one_based else 'under'} --one-based"
    return None


def _renamed(puzzle: Puzzle, written: list[WrittenMove]) -> str | None:
    """The start in the answer's colours, if its moves solve it and name them consistently."""
    if not any(move.colour for move in written):
        return None
    game, names = Game(puzzle), set[tuple[str, str]]()
    for source, target, colour in written:
        if game.why_illegal((source, target)):
            return None
        names |= {(puzzle.colours[game.codes[source] - 1], colour)} if colour else set()
        game.shift(source, target)
    if not game.solved or not len(names) == len(dict(names)) == len({new for _, new in names}):
        return None
    return puzzle.start.translate({ord(old): new for old, new in names})
