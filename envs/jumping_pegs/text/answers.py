"""The ways to read somebody's answer as moves of a puzzle."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from jumping_pegs.errors import PegsError, TooLargeError, one_of
from jumping_pegs.puzzle.cells import colour_names
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.notation import plain_text
from jumping_pegs.puzzle.rules import Game
from jumping_pegs.text.extraction import last_move_list, unwrapped
from jumping_pegs.text.move_lists import PASSED_OVER, WrittenMove, read_moves

FORMS = ("pairs", "boards", "sources", "pegs")
MAX_MOVES = 1_100_000
MAX_PROSE = 2**20
"""Longer text must be a plain list of moves."""
_LABEL = re.compile(
    r"(?i)\A\s*+(?:[-\u2022] )?(?:(?:move|step) ?[0-9]+[.):]?|[0-9]+[.):]|start:|initial:)\s"
)
_NOT_A_MOVE = WrittenMove(-1, -1)


class Reading(NamedTuple):
    form: str
    lines: tuple[int, int]
    """The first and the last line used, counted from 1."""
    moves: list[WrittenMove]
    fault: str | None = None
    """Why a move from cell -1, which stands for what is no move, is illegal."""


def readings(
    text: str, puzzle: Puzzle, form: str = "auto", one_based: bool = False
) -> list[Reading]:
    """Each reading of an answer, the likeliest first. There is at least one, or it is refused.

    From-to pairs win wherever there are any. The other forms are for text that has none.
    """
    forms = FORMS if one_of("form of moves", form, ("auto", *FORMS)) == "auto" else (form,)
    skipped = text[: len(text) - len(text.lstrip())].count("\n")
    text = "\n" * skipped + plain_text(text).replace("\r\n", "\n")
    if max(text.count("\n"), text.count("],"), text.count(",") // 3) > MAX_MOVES:
        raise TooLargeError(f"the answer is past the limit of {MAX_MOVES:,} moves or lines")
    inner = unwrapped(text)
    found, refusal = list[Reading](), None
    for name in forms:
        try:
            reading = _READERS[name](inner, puzzle, int(one_based))
        except PegsError as error:
            refusal = error if refusal is None or "ambiguous" in str(error) else refusal
            continue
        whole = (skipped + 1, text.count("\n") + 1)
        found += [reading if inner is text else reading._replace(lines=whole)] if reading else []
        if reading and name in ("pairs", "boards") and len(reading.moves) != 1:
            break
    if not found:
        raise refusal or PegsError(f"the answer has no list of {form}")
    return found


def _pairs(text: str, _: Puzzle, base: int) -> Reading:
    lines = (1 + text[: len(text) - len(text.lstrip())].count("\n"), text.count("\n") + 1)
    moves = None
    if not re.search(r"[\])]\s*+[\])][\s,]*+[\[(]", text):  # Several lists are not one.
        with suppress(PegsError):
            moves = read_moves(text)
    if not moves and len(text) <= MAX_PROSE and (found := last_move_list(text)):
        moves, lines = found.moves, (found.first, found.last)
    moves = read_moves(text) if moves is None else moves  # It says what is wrong.
    if base:
        moves = [WrittenMove(source - 1, target - 1, colour) for source, target, colour in moves]
    return Reading("pairs", lines, moves)


def _boards(text: str, puzzle: Puzzle, _: int) -> Reading | None:
    """The last stretch of lines that each show a board. It may leave out the start."""
    boards: list[bytes] = []
    best, first = None, 0
    for number, line in enumerate(text.split("\n"), 1):
        if own := _boards_on(line, puzzle):
            first = first if boards else number
            boards += own
            best = ((first, number), boards) if len(boards) > 1 else best
        elif line.strip(" `,[]"):
            boards = []
    if best is None:
        return None
    (lines, boards), start, moves = best, puzzle.encode(puzzle.start), list[WrittenMove]()
    for before, after in pairwise(boards if boards[0] == start else [start, *boards]):
        changed = [cell for cell in range(len(before)) if before[cell] != after[cell]]
        changed.sort(key=after.__getitem__)
        if len(changed) != 2 or after[changed[0]]:
            fault = f"no one move turns {puzzle.decode(before)} into {puzzle.decode(after)}"
            return Reading("boards", lines, [*moves, _NOT_A_MOVE], fault)
        moves.append(WrittenMove(changed[0], changed[1]))
    return Reading("boards", lines, moves)


def _boards_on(line: str, puzzle: Puzzle) -> list[bytes]:
    """One board, however it is spaced, or else the words that are boards."""
    size, line = len(puzzle.start), _LABEL.sub("", line).strip(" `")
    words = [word for word in re.split(r"""[\s,'"\[\]`]+|-?->|\u2192(?= )""", line) if word]
    for texts in ([line] * (size <= len(line) <= 8 * size), [w for w in words if len(w) == size]):
        with suppress(PegsError):
            boards = [
                puzzle.encode(each) for each in texts if not each.isalpha() or "\u7a7a" in each
            ]
            if boards and (texts == [line] or len(words) <= 2 * len(boards) + 2):
                return boards
    return []


def _sources(text: str, puzzle: Puzzle, base: int) -> Reading | None:
    """The cells moved from."""
    found = _last_row(text, re.compile("[0-9]{1,9}"))
    return found and _played("sources", found[0], puzzle, [int(word) - base for word in found[1]])


def _pegs(text: str, puzzle: Puzzle, _: int) -> Reading | None:
    """The names of the pegs moved."""
    found = _last_row(colour_names(text), re.compile(f"[{re.escape(puzzle.colours)}]"))
    return found and _played("pegs", found[0], puzzle, found[1])


def _last_row(text: str, item: re.Pattern[str]) -> tuple[tuple[int, int], list[str]] | None:
    """The last list of two or more items, on one line or one a line."""
    best, first, column = None, 0, list[str]()
    for number, line in enumerate(text.split("\n"), 1):
        line = re.split("[:=]", PASSED_OVER.sub("", line))[-1].strip(" .`*")
        if not (words := [word for word in re.split(r"""[\s,;'"\[\]()]+""", line) if word]):
            continue
        if not all(map(item.fullmatch, words)):
            column = []
            continue
        first = first if column else number
        column += words
        best = ((first, number), column) if len(column) > 1 else best
    # Lines of two numbers are pairs, however badly those have gone.
    if best and best[0][0] < best[0][1] and len(best[1]) != best[0][1] - best[0][0] + 1:
        rows = text.split("\n")[best[0][0] - 1 : best[0][1]]
        return None if any(len(item.findall(row)) == 2 for row in rows[:-1]) else best
    return best


def _played(
    form: str, lines: tuple[int, int], puzzle: Puzzle, movers: Sequence[int | str]
) -> Reading:
    """Follow the game, since only the board says where each peg goes."""
    game, moves = Game(puzzle), list[WrittenMove]()
    for number, mover in enumerate(movers, 1):
        own = list(_moves_of(game, mover))
        if len(own) > 1:
            raise PegsError(
                f"move {number} is ambiguous: {mover} has several moves; write it as 'from to'"
            )
        if not own:
            who = f"the peg {mover}" if form == "pegs" else f"cell {mover}"
            rest = [_NOT_A_MOVE] * (len(movers) - len(moves))
            return Reading(form, lines, moves + rest, f"{who} has no legal move")
        game.shift(*own[0])
        moves.append(WrittenMove(*own[0]))
    return Reading(form, lines, moves)


def _moves_of(game: Game, mover: int | str) -> Iterator[tuple[int, int]]:
    for source, target in game.distinct_moves():
        if mover in (source, game.puzzle.colours[game.codes[source] - 1]):
            yield source, target


_READERS = {"pairs": _pairs, "boards": _boards, "sources": _sources, "pegs": _pegs}
