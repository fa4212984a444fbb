"""The reader's names in earlier releases, on top of today's reader."""

import re
from typing import NamedTuple

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text.answers import Reader
from jumping_pegs.text.extraction import NoMovesError, after_thinking, final_answer
from jumping_pegs.text.forms import Reading, cannot_read, read_block
from jumping_pegs.text.lines import WrittenMove
from jumping_pegs.text.markup import normalised, unwrapped

BETWEEN = r"(?: ?(?:-{1,2} ?>|=>|[-,;>\u2192]|to) ?| )"
PASSED_OVER = re.compile(r"(?:#(?!N/A|[A-Z/0]+[!?])|//).*|```\w*|(?<=[0-9])\.0+(?![0-9.])")

_ANY_PUZZLE = Puzzle("W_B")
"""From-to pairs read the same whatever the puzzle is."""
_HEADING = re.compile(rf"(?i)(?:from{BETWEEN}to|\w+ ?[=:])?")


class Found(NamedTuple):
    """A list of moves on lines `first` to `last`."""

    last: int
    first: int
    moves: list[WrittenMove]
    problem: str | None = None


def readings(
    text: str, puzzle: Puzzle, form: str = "auto", one_based: bool = False
) -> list[Reading]:
    """The one reading of an answer."""
    return [Reader(form, one_based).read(text, puzzle)]


def last_move_list(text: str) -> Found | None:
    """The last list of moves in the text, or None if there is none."""
    try:
        found = final_answer(after_thinking(normalised(text)), _ANY_PUZZLE)
    except NoMovesError:
        return None
    reading = read_block(found.blocks[-1], _ANY_PUZZLE, ("pairs",), first_cell=0)
    first, last = reading.lines
    return Found(last, first, reading.moves)


def read_moves(text: str) -> list[WrittenMove]:
    """The moves of text that is a list of them and nothing else."""
    text = unwrapped(normalised(text))
    if text.lstrip().startswith("{"):
        raise PegsError("the JSON object has no list named solution or moves")

    lines = [PASSED_OVER.sub("", line) for line in text.split("\n")]
    found = last_move_list("\n".join(lines))
    if found is None:
        raise PegsError("there are no moves")
    for number, line in enumerate(lines, 1):
        if not (found.first <= number <= found.last or _is_blank_or_heading(line)):
            raise cannot_read(number, line)
    return found.moves


def read_line(line: str, number: int) -> list[WrittenMove]:
    """The moves on one line. `number` is the line's number, for errors."""
    if _is_blank_or_heading(line):
        return []
    try:
        return read_moves(line)
    except PegsError:
        raise cannot_read(number, line) from None


def _is_blank_or_heading(line: str) -> bool:
    return _HEADING.fullmatch(line.replace('"', "").strip(" \t,;[]()")) is not None
