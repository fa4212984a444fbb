"""The reader's names in earlier releases, on top of today's reader."""

from typing import NamedTuple

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text.answers import Reader
from jumping_pegs.text.extraction import NoMovesError, after_thinking, final_answer
from jumping_pegs.text.forms import Reading, read_block
from jumping_pegs.text.lines import WrittenMove
from jumping_pegs.text.markup import normalised

_ANY_PUZZLE = Puzzle("W_B")
"""From-to pairs read the same whatever the puzzle is."""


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
