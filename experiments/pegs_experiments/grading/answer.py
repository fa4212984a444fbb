"""Grade somebody's solution."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.exact.move_analysis import MoveAnalysis, analyse_alone
from jumping_pegs.exact.reference import References
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.text.answers import Reader
from jumping_pegs.text.moves import WrittenMove
from jumping_pegs.text.replaying import colour_at, replay_written
from pegs_experiments.evaluation.metrics import result_of_episode
from pegs_experiments.evaluation.outcomes import Outcomes

Judge = Callable[[Puzzle, Sequence[Move]], MoveAnalysis]


@dataclass(frozen=True)
class Grade:
    """What `check` finds in an answer.

    Moves are numbered from 1. The answer is replayed up to its first illegal move.

    Attributes:
        legal: whether every move is legal.
        first_illegal_move: the number of the first illegal move. None if all are legal.
        reason: why that move is illegal. None if all are legal.
        solved: whether every move is legal, and the last board is the goal.
        moves: the number of moves in the answer, legal or not.
        optimum: the fewest moves that solve the puzzle. None if that is not known, or if there is
            no solution.
        lower_bound: no solution has fewer moves than this. Given only if the optimum is not known.
        excess: `moves - optimum`, so 0 for a shortest solution. None if the answer does not solve
            the puzzle, or the optimum is not known.
        first_wasted_move: the number of the first legal move that leaves every shortest path.
            None if none does, or if that cannot be known. From a shuffled board of a classic row
            too large for a table of distances, the best known lengths decide.
        final_board: the board at which the replay stopped.
        read_as: the form that the moves were read in: `"pairs"`, `"boards"`, `"sources"` or
            `"pegs"`.
        lines: the first and the last line of the answer that were used, counted from 1.
        hint: what would make a failed answer solve the puzzle, such as counting the cells from 1.
            None if nothing simple would. It changes no other field.
        best_known: from a shuffled board of a classic row whose optimum is not known, the
            length of the best known solution. Otherwise None.
        over_best_known: the moves beyond `best_known`; 0 if the answer reaches or beats it. None
            if there is no such length, or the answer does not solve the puzzle.
        shorter_than_best_known: whether the answer beats it.
        moves_needed: the fewest further moves that reach the goal from `final_board`. None if
            there is no way, or if that is not known.
        first_dead_end_move: the number of the first legal move after which the goal is out of
            reach. None if none is, or if that cannot be known.
    """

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
    hint: str | None = None
    best_known: int | None = None
    over_best_known: int | None = None
    shorter_than_best_known: bool = False
    moves_needed: int | None = None
    first_dead_end_move: int | None = None


def check(
    puzzle: PuzzleLike,
    answer: str | Sequence[Any],
    *,
    board: str | None = None,
    moves_as: str = "auto",
    one_based: bool = False,
    strict: bool = False,
    prove: bool = False,
    **rules: Any,
) -> Grade:
    """Grade a written answer against the rules and the fewest moves, as `pegs check` does.

    A text that is only moves is read whole. Blank lines, comments, a title and a header are
    skipped, but a title that holds a move makes the text unreadable. The moves may be written as:

    - `"pairs"`: `[[0, 1], [2, 0]]`, with or without the peg's colour first; JSON objects with
      `from` and `to`; lines such as `0 1`, `0->1` or `1. Move W from 0 to 1`; a CSV or Markdown
      table with the columns `from` and `to`; or the output of `pegs solve --json`.
    - `"boards"`: one board on each line, in its letters or as digits with 0 for the hole; or the
      output of `pegs solve`.
    - `"sources"`: the cells moved from, such as `1 3 4 2`.
    - `"pegs"`: the pegs moved, such as `W B B W`. Each must have only one legal move.

    Bare numbers can fit several forms. Then the one that stays legal longest is taken.

    In any other text, the model's thinking is dropped, which is all that stands before an end tag
    such as `</think>`. The answer is then the last list that follows `moves =`, or that opens as a
    list of pairs or objects. If that list is cut off or malformed, or the thinking never ends, the
    text is unreadable. With `strict`, the last list must follow `moves =`, though it may then be
    repeated, as in a box.

    Args:
        puzzle: the puzzle that was set, such as `"3-3"`, a board or a `Puzzle`.
        answer: text, such as a language model's reply, or a list of moves, boards, cells or pegs.
        board: the answer begins from this board, in place of the puzzle's start.
        moves_as: how the moves are written: as from-to `"pairs"`, as the `"boards"` along the way,
            as the cells moved from (`"sources"`), or as the names of the `"pegs"` moved. `"auto"`
            works it out.
        one_based: the answer counts cells from 1, and not from 0.
        strict: the list must be as `pegs tasks` asks, `moves = [[from, to], ...]`.
        prove: prove the fewest moves on a classic row of up to 201 cells, and not only up to 61.
        **rules: keyword arguments of `Puzzle`, such as `forward_only=True`.

    Returns:
        The `Grade`. An answer that is illegal or does not reach the goal gets one too.

    Raises:
        PegsError: if the answer cannot be read, or another argument is not valid.

    Example:
        >>> from pegs_experiments import check
        >>> grade = check("1-1", [(0, 1), (2, 0), (1, 2)])
        >>> grade.solved, grade.moves, grade.excess
        (True, 3, 0)
        >>> grade = check("1-1", "1 2, 3 1, 2 3")
        >>> grade.solved, grade.first_illegal_move, grade.hint
        (False, 1, 'it solves the puzzle under --one-based')
    """
    played_puzzle = load_puzzle(puzzle, **rules).starting_from(board)
    judge = partial(analyse_alone, prove=prove or None)
    result, _ = graded(played_puzzle, answer, Reader(moves_as, one_based, strict), judge)
    return result


def graded(
    puzzle: Puzzle, answer: str | Sequence[Any], reader: Reader, judge: Judge
) -> tuple[Grade, list[WrittenMove]]:
    """The grade, and the moves as they were read."""
    text = _as_text(answer)
    reading = reader.read(text, puzzle)
    result = grade(puzzle, reading.moves, judge)
    result = replace(result, read_as=reading.form, lines=reading.lines)

    if reading.fault and result.first_illegal_move:
        # A reading puts a move from cell -1 where the text is no move at all, and its `fault`
        # says why. That is a better reason than that the cell is off the board.
        illegal_move = reading.moves[result.first_illegal_move - 1]
        if illegal_move.source < 0:
            result = replace(result, reason=reading.fault)

    if not result.solved:
        hint = _hint(puzzle, text, reading.moves, reader)
        result = replace(result, hint=hint)
    return result, reading.moves


def solution_in(puzzle: Puzzle, answer: str | Sequence[Any]) -> list[Move] | None:
    """An answer's from-to pairs if they are legal and solve the puzzle. Nothing is searched."""
    reading = Reader("pairs").read(_as_text(answer), puzzle)
    replayed = replay_written(puzzle, reading.moves)
    return replayed.legal_moves if replayed.solved else None


def grade(puzzle: Puzzle, written: Sequence[WrittenMove], judge: Judge) -> Grade:
    """Replay the moves up to the first illegal one, and compare them with the optimum."""
    replayed = replay_written(puzzle, written)
    analysis = judge(puzzle, replayed.legal_moves)
    known = analysis.known

    first_illegal_move = None
    if replayed.why_illegal:
        first_illegal_move = len(replayed.legal_moves) + 1

    steps = len(replayed.legal_moves) if replayed.solved else None
    episode = Outcomes.of_lengths(
        puzzle, puzzle.batch(puzzle.start), References.of_each([known]), [steps]
    )
    result = result_of_episode(episode)
    return Grade(
        legal=not replayed.why_illegal,
        first_illegal_move=first_illegal_move,
        reason=replayed.why_illegal,
        solved=replayed.solved,
        moves=len(written),
        optimum=known.optimum,
        lower_bound=known.lower_bound,
        excess=result.excess,
        first_wasted_move=analysis.first_wasted_move,
        final_board=replayed.game.board,
        moves_needed=analysis.moves_needed,
        first_dead_end_move=analysis.first_dead_end_move,
        best_known=result.best_known,
        over_best_known=result.over_best_known,
        shorter_than_best_known=bool(result.shorter_than_best_known),
    )


def _as_text(answer: Any) -> str:
    """Lists, dicts and arrays are written as JSON, so that one reader serves every answer."""
    if isinstance(answer, str):
        return answer
    with suppress(TypeError, ValueError, RecursionError):
        items = answer.tolist() if hasattr(answer, "tolist") else answer
        if isinstance(items, list | tuple | dict):
            return json.dumps(items, ensure_ascii=False, default=int)
    raise PegsError(f"an answer must be text or a list, not {quoted(answer)}")


def _hint(puzzle: Puzzle, text: str, written: list[WrittenMove], reader: Reader) -> str | None:
    """Say if other names for the colours, or the other way of counting cells, would solve it."""
    renamed_start = _start_in_answers_colours(puzzle, written)
    if renamed_start:
        return f"it solves the puzzle with other colours: name the board {renamed_start}"

    if not reader.one_based and _names_cell_zero(written):
        return None  # It cannot be counting from 1.
    with suppress(PegsError):
        other_reader = replace(reader, one_based=not reader.one_based)
        if replay_written(puzzle, other_reader.read(text, puzzle).moves).solved:
            preposition = "without" if reader.one_based else "under"
            return f"it solves the puzzle {preposition} --one-based"
    return None


def _names_cell_zero(written: list[WrittenMove]) -> bool:
    return any(move.source == 0 or move.target == 0 for move in written)


def _start_in_answers_colours(puzzle: Puzzle, written: list[WrittenMove]) -> str | None:
    """The start board, with its colours named as the answer names them.

    None unless the moves solve the puzzle, and the answer's names match the colours one to one.
    """
    if not any(move.colour for move in written):
        return None

    game = Game(puzzle)
    colours_and_names: set[tuple[str, str]] = set()
    for source, target, named_colour in written:
        if game.why_illegal((source, target)):
            return None
        if named_colour:
            colours_and_names.add((colour_at(game, source), named_colour))
        game.shift(source, target)
    if not game.solved:
        return None

    name_of = dict(colours_and_names)
    colour_has_two_names = len(name_of) < len(colours_and_names)
    name_has_two_colours = len(set(name_of.values())) < len(name_of)
    if colour_has_two_names or name_has_two_colours:
        return None
    return puzzle.start.translate(str.maketrans(name_of))
