"""CSV and Markdown tables whose headers name a from and a to column."""

import csv
import re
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


def read_header(number: int, line: str) -> Header | None:
    """The line as a table's header, if it has exactly one from and one to column.

    A header with only one of the two is refused, since its rows would pass for moves.
    """
    if len(line) > _MAX_HEADER_LENGTH:
        return None

    for delimiter in ",;\t|":
        headings = [cell.lower() for cell in _split_cells(line, delimiter)]
        sources = _columns_named(headings, SOURCE_NAME)
        targets = _columns_named(headings, TARGET_NAME)
        colours = _columns_named(headings, COLOUR_NAME)
        if len(sources) == 1 and len(targets) == 1:
            return Header(delimiter, sources[0], targets[0], colours[0] if colours else None)
        if len(headings) > 1 and (sources or targets):
            raise PegsError(
                f"the header on line {number}, {quoted(line)}, needs one from and one to"
            )
    return None


def _columns_named(headings: list[str], name: re.Pattern[str]) -> list[int]:
    return [column for column, heading in enumerate(headings) if name.fullmatch(heading)]


def _split_cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    try:
        cells = next(reader, [])
    except csv.Error:
        return []
    return [cell.strip(" '`*") for cell in cells]
