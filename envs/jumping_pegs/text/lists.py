"""Find and read a bracketed list of moves: `[[0, 1], ['B', 2, 0], {"from": 1, "to": 2}]`."""

import re
from typing import NamedTuple

from jumping_pegs.errors import PegsError
from jumping_pegs.text.moves import (
    ASKED_FORM,
    CELL,
    COLOUR_NAME,
    COLOUR_WORD,
    SOURCE_NAME,
    TARGET_NAME,
    WrittenMove,
    written_move,
)

_GAP = r"(?:[\s,;]++|(?:#|//)[^\n]*+)*+"
"""What may stand between two moves: white space, commas and comments."""
_COLOUR = rf"""['"] ?(?P<quoted>[^\s'"_])\w{{0,8}} ?['"]|(?P<bare>(?i:{COLOUR_WORD})|[^\W\d_])"""
_PAIR = (
    rf"""[\[(]\s*+(?:(?:{_COLOUR})\s*+,\s*+)?"""
    rf"""['"]?(?P<source>{CELL})['"]?\s*+,\s*+['"]?(?P<target>{CELL})['"]?[\s,]*+[\])]"""
)
_OBJECT = r"\{(?P<fields>(?:[^{}]++|\{[^{}]*+\})*+)\}"
_ITEM = re.compile(f"{_GAP}(?:{_PAIR}|{_OBJECT}|(?P<end>]))")
_FIELD = re.compile(r"""\b(\w++)['"]?\s*+:\s*+("[^"\n]*+"|'[^'\n]*+'|\{[^{}]*+\}|[^\s,]*+)""")

MARKED = re.compile(r"(?i)moves\s*+=\s*+(?=\[)")
OPENING = re.compile(
    r"(?=\[\s*+(?:(?:#|//)[^\n\[]*+\s*+)*+"
    r"(?:\{"  # An object,
    r"""|[\[(]\s*+(?:['"]?[^\s,'"\[\]]{1,9}+ ?['"]?\s*+,\s*+)?"""  # or a pair, with any colour,
    r"""(?:['"]?-?[0-9]|[^\]]{0,12}\Z)))"""  # up to its first cell or the end of the text.
)
"""These two end where a list begins: after `moves =`, or before a first pair or object."""


class MoveList(NamedTuple):
    moves: list[WrittenMove]
    end: int
    """The position just past its closing bracket."""


def last_start(pattern: re.Pattern[str], text: str) -> int:
    """Where the last list of `MARKED` or `OPENING` begins, or -1 if there is none."""
    return max((found.end() for found in pattern.finditer(text)), default=-1)


def read_list(text: str, start: int) -> MoveList:
    """The list whose bracket is at `start`. One that is cut off or malformed is refused."""
    moves: list[WrittenMove] = []
    position = start + 1
    while item := _ITEM.match(text, position):
        position = item.end()
        if item["end"]:
            return MoveList(moves, position)
        move = _move_in(item)
        if move is None:
            break
        moves.append(move)

    raise PegsError(
        f"the list on line {line_at(text, start)} is cut off or malformed at move "
        f"{len(moves) + 1}; write {ASKED_FORM}"
    )


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _move_in(item: re.Match[str]) -> WrittenMove | None:
    """None for an object that lacks a cell, or gives a part in two ways."""
    if item["source"]:
        return written_move(item["source"], item["target"], item["quoted"] or item["bare"])

    fields = [(key.lower(), value.strip("'\" ")) for key, value in _FIELD.findall(item["fields"])]
    parts = []
    for name in (SOURCE_NAME, TARGET_NAME, COLOUR_NAME):
        values = {value for key, value in fields if name.fullmatch(key)}
        if len(values) > 1:
            return None
        parts.append(values.pop() if values else "")

    source, target, colour = parts
    if not (re.fullmatch(CELL, source) and re.fullmatch(CELL, target)):
        return None
    return written_move(source, target, colour)
