"""Read a board that is written out cell by cell. Text that could mean two things is refused.

Canonical board text has one character for each cell, with no spaces: `_` for a hole, `#` where
there is no cell, and `/` between rows. Any other character is a peg, in upper case if it has one.
"""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from jumping_pegs.errors import PegsError, TooLargeError, quoted

HOLE = "_"
NO_CELL = "#"
ROW_END = "/"
MAX_CELLS = 4096

CHINESE_EMPTY = "\u7a7a"
"""The one letter that can mark a hole."""
_BULLET = "\u2022"
_HOLES = "_.*-\u00b7\u2423\u2205\u25cc"
"""Marks that are never pegs: four of ASCII, a middle dot, open box, empty set and dotted circle."""
_HOLES_OR_PEGS = CHINESE_EMPTY + "0\u25a1\u25fb\u2b1c\u2610" + _BULLET
"""Marks that may be holes on a board with none of `_HOLES`. The escapes are white squares."""

_NEVER_PEGS = "`\ufffd"
"""Unicode counts these as symbols, but they come from Markdown and from undecodable bytes."""
_PUNCTUATION_PEGS = "@%&" + _BULLET
_FLAG_LETTERS = range(0x1F1E6, 0x1F1FF + 1)
_SKIN_TONES = range(0x1F3FB, 0x1F3FF + 1)

_ROW_BREAK = re.compile(r"/|\]\s*,?\s*\[")
_SEPARATORS = re.compile(r"""[\[\]()'",|]""")
_NUMBERED_PEG = re.compile(r"[^\W\d]\d+")
"""A letter and a number, such as A1."""


def colour_names(text: str) -> str:
    """The text in upper case, except for letters whose upper case is several characters."""
    names = []
    for character in text:
        upper = character.upper()
        names.append(upper if len(upper) == 1 else character)
    return "".join(names)


@lru_cache(maxsize=256)  # Each new start of a puzzle has its goal read again, several times.
def read_rows(text: str) -> str:
    """Canonical board text, for rows that end in `/`, a new line or a bracket."""
    _require_no_cell_numbers(text)
    words_by_row = _split_into_words(text)
    if not words_by_row:
        raise PegsError("the board is empty; give a size such as 4-3 or a board such as WW_BB")

    typed_rows = ["".join(words) for words in words_by_row]
    if any("-1" in words for words in words_by_row):
        raise PegsError(f"{quoted(text)} has a -1; write a hole as _, and a peg as one character")
    hole = _hole_mark(ROW_END.join(typed_rows), text)
    for words in words_by_row:
        _require_unambiguous([word.replace(hole, HOLE) for word in words])

    rows = [row.replace(hole, HOLE) for row in typed_rows]
    _require_rectangle(rows)
    if len(rows) * len(rows[0]) > MAX_CELLS:
        raise TooLargeError(f"that board is past the limit of {MAX_CELLS:,} cells")

    board = ROW_END.join(rows)
    pegs = set(board) - {HOLE, NO_CELL, ROW_END}
    _require_usable_symbols(sorted(pegs, key=board.index), text)
    _require_sides_differ_beyond_case(board, pegs, text)
    if HOLE not in board:
        raise PegsError(f"the board {quoted(board)} has no hole; a hole is written _")
    return colour_names(board)


def _require_no_cell_numbers(text: str) -> None:
    """Refuse a row that has the numbers of its cells on the line below or above."""
    lines = ["".join(_SEPARATORS.sub(" ", line).split()) for line in text.splitlines()]
    lines = [line for line in lines if line]
    if len(lines) != 2:
        return

    upper, lower = lines
    for row, other in [(upper, lower), (lower, upper)]:
        numberings = [range(first, first + len(row)) for first in (0, 1)]
        last_digits = ["".join(str(cell % 10) for cell in cells) for cells in numberings]
        if other in last_digits and not any(map(str.isdigit, row)):
            raise PegsError(
                f"{quoted(other)} may be a row of the board, or the numbers of its cells; "
                "leave it out, or join the rows of a grid with /"
            )


def _split_into_words(text: str) -> list[list[str]]:
    """The words of each row that is not empty. Spaces, commas, quotes and brackets part words."""
    single_line = ROW_END.join(text.splitlines())
    words_by_row = []
    for row in _ROW_BREAK.split(single_line):
        words = _SEPARATORS.sub(" ", row).split()
        if words:
            words_by_row.append(words)
    return words_by_row


def _hole_mark(board: str, typed: str) -> str:
    """The character that stands for a hole on this board, or `_` if none does."""
    marks = [mark for mark in _HOLES if mark in board]
    if len(marks) > 1:
        raise PegsError(
            f"{quoted(typed)} has two different hole marks, {marks[0]} and {marks[1]}; write each "
            "hole as _, and each peg as a letter"
        )
    if marks == ["-"]:
        looks_like_size = re.search(r"[0-9]-|-[0-9]", typed)
        dashes_join_pegs = re.fullmatch("[^-](-[^-]){2,}", board)
        if looks_like_size or dashes_join_pegs:
            raise PegsError(
                f"{quoted(typed)} is ambiguous: a size looks like 4-3, and a hole is written _"
            )
    if marks:
        return marks[0]

    candidates = [mark for mark in _HOLES_OR_PEGS if mark in board]
    if len(candidates) == 1 and not _may_be_peg(candidates[0], board):
        return candidates[0]
    return HOLE


def _may_be_peg(mark: str, board: str) -> bool:
    """Whether one of `_HOLES_OR_PEGS` could well be a colour on this board."""
    other_pegs = set(board) - {ROW_END, NO_CELL, mark}
    if len(other_pegs) < 2:
        return True
    if mark == "0" and any(peg.isdigit() for peg in other_pegs):
        return True
    at_an_end = mark in (board[0], board[-1])  # Where the pegs of a side usually stand.
    return at_an_end and mark != CHINESE_EMPTY


def _require_unambiguous(words: list[str]) -> None:
    """Refuse a row whose spaces or commas suggest that it is not one row of single characters."""
    row = quoted(" ".join(words))
    if _has_long_peg_names(words):
        raise PegsError(f"{row} is ambiguous: a peg is one character")

    # A word with both a hole and a peg could be a row of its own, or a whole board.
    boards = [word for word in words if HOLE in word and word.strip(HOLE)]
    word_lengths = {len(word) for word in words}
    if len(words) > 2 and len(word_lengths) == 1 and boards:
        raise PegsError(
            f"{row} is ambiguous: end each row of a grid with /, or write one row without gaps"
        )

    boards_with_same_pegs = Counter("".join(sorted(word)) for word in boards if len(word) > 2)
    if any(count > 1 for count in boards_with_same_pegs.values()):
        raise PegsError(f"{row} looks like two boards; give the start alone, and the other as goal")


def _has_long_peg_names(words: list[str]) -> bool:
    """Whether the words seem to name one peg each, as in `8 9 10`, `A1 A2` or `red red blue`."""
    number_lengths = [len(word) for word in words if word.isdigit()]
    if number_lengths.count(1) > 1 and 2 in number_lengths:
        return True

    peg_words = [word for word in words if HOLE not in word]
    if len(peg_words) > 1 and all(_NUMBERED_PEG.fullmatch(word) for word in peg_words):
        return True

    mixed_words = [word for word in peg_words if len(set(word.lower())) > 1]
    return len(peg_words) > 2 and len(mixed_words) > 1


def _require_rectangle(rows: list[str]) -> None:
    width = len(rows[0])
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise PegsError(
                f"ragged rows: row 1 is {width} wide and row {number} is {len(row)}; "
                "fill the gaps with #"
            )


def _require_usable_symbols(pegs: list[str], typed: str) -> None:
    """Check those of the distinct `pegs` that are neither letters nor digits."""
    symbols = [peg for peg in pegs if not peg.isalnum()]
    # Among the letters of several colours, a symbol is more likely a typo than one more colour.
    likely_typos = len(symbols) < len(pegs) and len(pegs) > 2

    for symbol in symbols:
        if _is_part_of_sequence(symbol):
            raise PegsError(f"cannot read {quoted(typed)}: a peg is one character, not a sequence")
        if likely_typos or not _is_peg_symbol(symbol):
            raise PegsError(
                f"cannot read {symbol!r} in {quoted(typed)}: a size looks like 4-3, and a board "
                "has letters, digits or symbols for pegs, _ for a hole and # for no cell"
            )


def _is_part_of_sequence(symbol: str) -> bool:
    """Whether the character combines with its neighbours, as accents and parts of emoji do."""
    is_mark_or_control = unicodedata.category(symbol).startswith(("M", "C"))
    return is_mark_or_control or ord(symbol) in _FLAG_LETTERS or ord(symbol) in _SKIN_TONES


def _is_peg_symbol(symbol: str) -> bool:
    if symbol in _NEVER_PEGS:
        return False
    return unicodedata.category(symbol).startswith("S") or symbol in _PUNCTUATION_PEGS


def _require_sides_differ_beyond_case(board: str, pegs: set[str], typed: str) -> None:
    """Refuse a board such as `AA_aa`, whose sides would be merged by ignoring letter case."""
    colours = set(colour_names("".join(pegs)))
    if len(colours) == len(pegs):
        return

    left = board.partition(HOLE)[0]
    right = board.rpartition(HOLE)[2]
    upper_then_lower = left.isupper() and right.islower()
    lower_then_upper = left.islower() and right.isupper()
    if len(colours) == 1 or upper_then_lower or lower_then_upper:
        raise PegsError(
            f"in {quoted(typed)} only letter case tells the sides apart; use other letters"
        )
