"""Read a file of boards, one a line."""

import csv
import re
from pathlib import Path

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.cells import HOLE
from jumping_pegs.puzzle.notation import read_board
from jumping_pegs.utils.files import MIB, read_text, unfenced

_COMMENT = re.compile(r"\s*(//|#\s*$|#\s+\S*[^\W\d_]{2})")
_HEADINGS = ("board", "boards", "start", "starts")


def read_boards(path: Path) -> list[str]:
    """The boards in canonical text. Blank lines and comments are passed over.

    In a table whose header has a `board` or `start` column, that column is read.
    """
    lines = [
        (number, line)
        for number, line in enumerate(unfenced(read_text(path, 64 * MIB)).split("\n"), 1)
        if line.strip(' \t,;"') and not _COMMENT.match(line)
    ]
    boards = []
    for number, text in _board_column(lines):
        try:
            boards.append(read_board(text.strip().strip(";")))
        except PegsError as error:
            raise type(error)(f"{path}, line {number}: {error}") from None
    if not boards:
        raise PegsError(f"{path} lists no boards")
    return boards


def _board_column(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Skip a title and a header, which come before any line with a hole."""
    for index, (_, line) in enumerate(lines[:10]):
        for delimiter in ",;\t":
            names = [name.strip(' "').lower() for name in line.split(delimiter)]
            if column := [i for i, name in enumerate(names) if name in _HEADINGS]:
                numbers, texts = zip(*lines[index:], strict=True)
                try:
                    rows = [next(csv.reader([text], delimiter=delimiter)) for text in texts]
                except csv.Error:
                    return lines
                cells = ["".join(row[column[0] : column[0] + 1]) for row in rows]
                return list(zip(numbers, cells, strict=True))[1:]
        if HOLE in line:
            break
    return lines
