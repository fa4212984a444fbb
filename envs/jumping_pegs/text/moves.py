"""A move as it is written, and the words for its parts."""

import re
from typing import NamedTuple

from jumping_pegs.puzzle.cells import colour_names

ASKED_FORM = "moves = [[from, to], ...]"
CELL = "-?[0-9]{1,9}+"
COLOUR_WORD = "white|black|red|blue|green|yellow|orange|purple|brown|gr[ae]y"

# The keys of an object, or the headings of a table, that name the parts of a move.
SOURCE_NAME = re.compile(r"(?:\w+[ _])?from(?:[ _]\w+)?|source|src|start")
TARGET_NAME = re.compile(r"(?:\w+[ _])?to(?:[ _]\w+)?|target|dest|destination|dst|end")
COLOUR_NAME = re.compile(
    r"(?!.*(?:jumped|over|crossed))(?:\w+[ _])?(?:colou?r|peg|piece|checker)(?:[ _](?:moved|type))?"
)


class WrittenMove(NamedTuple):
    """A move as somebody wrote it, which need not be legal."""

    source: int
    target: int
    colour: str | None = None
    """The colour that the writer says is moving, if they say."""


def written_move(source: str, target: str, colour: str | None = None) -> WrittenMove:
    """A move from the text of its parts. A colour's name stands for its first letter."""
    initial = colour_names(colour[0]) if colour else None
    return WrittenMove(int(source), int(target), initial)
