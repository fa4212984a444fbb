"""Find and read a bracketed list of moves: `[[0, 1], ['B', 2, 0], {"from": 1, "to": 2}]`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jumping_pegs.text.moves import (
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
_END = r"(?P<end>](?: *+(?:#|//).*)?)"
_ITEM = re.compile(f"{_GAP}(?:{_PAIR}|{_OBJECT}|{_END})")
_FIELD = re.compile(r"""\b(\w++)['"]?\s*+:\s*+("[^"\n]*+"|'[^'\n]*+'|\{[^{}]*+\}|[^\s,]*+)""")

MARK = re.compile(r"(?i)moves\s*+=\s*+(?=\[)")
_FIRST_MOVE = (
    r"""[\[(]\s*+['"]?-?[0-9]++['"]?\s*+,"""  # A pair,
    r"""|[\[(]\s*+[^\s,\[\]]{1,11}+ ?['"]?\s*+,\s*+['"]?-?[0-9]"""  # one with a colour,
    r"""|\{\s*+['"]?\w++['"]?\s*+:"""  # an object,
    r"|[\[({][^\]]{0,12}\Z"  # or the beginning of one, where the text is cut off.
)
_OPENING = re.compile(
    rf"(?i)(?P<mark>moves\s*+=\s*+)\[|(?<!\\)\[(?=\s*+(?:(?:#|//)[^\n\[]*+\s*+)*+(?:{_FIRST_MOVE}))"
)
"""A list's opening bracket: after `moves =`, or before a first move."""


class MoveList(NamedTuple):
    """A list in a text. If it is cut off or malformed, it has the moves up to there."""

    moves: list[WrittenMove]
    start: int
    end: int
    is_marked: bool
    is_whole: bool


def lists_in(text: str) -> Iterator[MoveList]:
    """Each list of moves, from left to right."""
    position = 0
    while opening := _OPENING.search(text, position):
        found = _read_list(text, opening)
        yield found
        position = found.end


def _read_list(text: str, opening: re.Match[str]) -> MoveList:
    moves = []
    position = opening.end()
    while (item := _ITEM.match(text, position)) and (move := _move_in(item)):
        moves.append(move)
        position = item.end()

    end = item.end() if item and item["end"] else None
    return MoveList(moves, opening.end() - 1, end or position, bool(opening["mark"]), bool(end))


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _move_in(item: re.Match[str]) -> WrittenMove | None:
    """None for the list's end, or an object that lacks a cell or gives a part in two ways."""
    if item["end"]:
        return None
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
