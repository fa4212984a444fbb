"""Read a file that lists boards, one to a line."""

import csv
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.cells import HOLE
from jumping_pegs.puzzle.notation import read_board
from jumping_pegs.utils.files import MIB, read_text, unfenced, user_path

_MAX_FILE_BYTES = 64 * MIB
_COMMENT = re.compile(r"\s*(//|#\s*$|#\s+\S*[^\W\d_]{2})")
"""A board can begin with `#` too, so `#` starts a comment only alone or before a spaced word."""
_BOARD_HEADINGS = ("board", "boards", "start", "starts")
_LINES_SEARCHED_FOR_HEADER = 10

_NumberedLine = tuple[int, str]
_FILE_EXTENSION = re.compile(r"\.\w{2,}$")


def read_starts(
    text: str, kinds: Sequence[str], takes_count: bool = False, flag: str = "--starts"
) -> int | str | list[str]:
    """The value of a command's `--starts`: one of its kinds, a number, or the boards in a file."""
    word = text.strip().lower()
    if word in kinds:
        return word
    if takes_count:
        with suppress(ValueError):
            return int(word)
    if not names_file(text):
        choices = ["a whole number", *kinds] if takes_count else kinds
        raise PegsError(
            f"{flag} takes {', '.join(choices)} or a file of boards, not {quoted(text)}"
        )
    return read_boards(Path(text))


def names_file(text: str) -> bool:
    """Whether text names a file, and not a kind of start or a board."""
    if _FILE_EXTENSION.search(text):
        return True
    # `Path.exists` would raise for a board that is too long to be a file's name.
    return os.path.exists(user_path(text))  # noqa: PTH110


def read_boards(path: Path) -> list[str]:
    """The boards in canonical text. Blank lines and comments are skipped.

    In a table whose header has a `board` or `start` column, that column is read.
    """
    lines = list(enumerate(unfenced(read_text(path, _MAX_FILE_BYTES)).split("\n"), 1))

    boards = []
    for number, text in _board_column(lines, path):
        try:
            boards.append(read_board(text.strip().strip(";")))
        except PegsError as error:
            raise type(error)(f"{path}, line {number}: {error}") from None

    if not boards:
        raise PegsError(f"{path} lists no boards")
    return boards


def _has_content(line: str) -> bool:
    return bool(line.strip(' \t,;"')) and not _COMMENT.match(line)


def _board_column(all_lines: list[_NumberedLine], path: Path) -> list[_NumberedLine]:
    """The board in each row if the lines are a table, and otherwise the lines with content.

    A title may come before the table's header. Both come before any line with a hole.
    """
    lines = [(number, line) for number, line in all_lines if _has_content(line)]
    for number, line in lines[:_LINES_SEARCHED_FOR_HEADER]:
        if header := _find_board_heading(line):
            try:
                rows = [line for line in all_lines if line[0] > number]
                return _read_column(rows, *header)
            except csv.Error as error:
                raise PegsError(f"{path} is not valid CSV: {error}") from None
        if HOLE in line:
            break
    return lines


def _find_board_heading(line: str) -> tuple[str, int] | None:
    """If the line is a header with a column of boards: its delimiter and that column's index."""
    for delimiter in ",;\t":
        for column, heading in enumerate(line.split(delimiter)):
            if heading.strip(' "').lower() in _BOARD_HEADINGS:
                return delimiter, column
    return None


def _read_column(lines: list[_NumberedLine], delimiter: str, column: int) -> list[_NumberedLine]:
    """A row has the number of its first line, since a quoted cell may hold line breaks."""
    texts = [line + "\n" for _, line in lines]
    reader = csv.reader([*texts, "\n"], delimiter=delimiter)
    cells = []
    while reader.line_num < len(lines):
        number, line = lines[reader.line_num]
        row = next(reader)
        if reader.line_num > len(lines):
            raise csv.Error(f"a quote on line {number} is never closed")
        if any(map(str.strip, row)) and not _COMMENT.match(line):
            cells.append((number, row[column] if column < len(row) else ""))
    return cells
