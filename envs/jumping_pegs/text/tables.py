"""CSV and Markdown tables whose headers name a from and a to column."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.text.moves import (
    CELL,
    COLOUR_NAME,
    SOURCE_NAME,
    TARGET_NAME,
    WrittenMove,
    written_move,
)

_MAX_HEADER_LENGTH = 299
_MAX_SPACED_HEADINGS = 3
_CELL_NUMBER = re.compile(CELL)


class Header(NamedTuple):
    delimiter: str
    source_column: int
    target_column: int
    colour_column: int | None

    def moves_in(self, row: str) -> list[WrittenMove] | None:
        """A row's move, or none if both of its cells are empty. None if it cannot be read."""
        cells = dict(enumerate(_split_cells(row, self.delimiter)))
        source = cells.get(self.source_column, "?")
        target = cells.get(self.target_column, "?")
        colour = None if self.colour_column is None else cells.get(self.colour_column)

        if _CELL_NUMBER.fullmatch(source) and _CELL_NUMBER.fullmatch(target):
            return [written_move(source, target, colour)]
        if not (source + target).strip("-:"):
            return []
        return None


def read_header(line: str) -> Header | None:
    """The line as a table's header, if it has exactly one from and one to column."""
    for delimiter, headings in _ways_to_split(line):
        sources = _columns_named(headings, SOURCE_NAME)
        targets = _columns_named(headings, TARGET_NAME)
        colours = _columns_named(headings, COLOUR_NAME)
        if len(sources) == 1 and len(targets) == 1:
            return Header(delimiter, sources[0], targets[0], colours[0] if colours else None)
    return None


def require_no_half_header(number: int, line: str) -> None:
    """The rows under a header with only a from or a to column would pass for moves."""
    for delimiter, headings in _ways_to_split(line):
        named = _columns_named(headings, SOURCE_NAME) + _columns_named(headings, TARGET_NAME)
        if named and delimiter != " ":
            raise PegsError(
                f"the header on line {number}, {quoted(line)}, needs one from and one to"
            )


def _ways_to_split(line: str) -> Iterator[tuple[str, list[str]]]:
    """Each delimiter that makes several headings of a line, with those in lower case."""
    if len(line) > _MAX_HEADER_LENGTH:
        return
    for delimiter in ",;\t| ":
        headings = [cell.lower() for cell in _split_cells(line, delimiter)]
        is_a_sentence = delimiter == " " and len(headings) > _MAX_SPACED_HEADINGS
        if len(headings) > 1 and not is_a_sentence:
            yield delimiter, headings


def _columns_named(headings: list[str], name: re.Pattern[str]) -> list[int]:
    return [column for column, heading in enumerate(headings) if name.fullmatch(heading)]


def _split_cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    try:
        cells = next(reader, [])
    except csv.Error:
        return []
    return [cell.strip(" '`*") for cell in cells]
