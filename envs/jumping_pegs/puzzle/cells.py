"""Read a board that is written out cell by cell. Text with two readings is refused."""

import re
import unicodedata
from collections import Counter

from jumping_pegs.errors import PegsError, TooLargeError, quoted

HOLE, NO_CELL, ROW_END = "_", "#", "/"
MAX_CELLS = 4096

_HOLES = "_.*-\u00b7\u2423\u2205\u25cc"
"""Never pegs: those of ASCII, a middle dot, an open box, an empty set, a dotted circle."""
_HOLES_OR_PEGS = "\u7a7a0\u25a1\u25fb\u2b1c\u2610\u2022"
"""Holes on a board that has no other: Chinese for empty, a zero, white squares, a bullet."""
_SEPARATORS = re.compile(r"""[\[\]()'",|]""")


def colour_names(text: str) -> str:
    """Fold letter case, keeping one character for each peg."""
    return "".join(c.upper() if len(c.upper()) == 1 else c for c in text)


def read_rows(text: str) -> str:
    """Canonical board text, for rows that end in `/`, a new line or a bracket."""
    lines = re.split(r"/|\]\s*,?\s*\[", ROW_END.join(text.splitlines()))
    groups = [words for line in lines if (words := _SEPARATORS.sub(" ", line).split())]
    if not groups:
        raise PegsError("the board is empty; give a size such as 4-3 or a board such as WW_BB")
    hole = _hole_mark(ROW_END.join(map("".join, groups)), text)
    for words in groups:
        _require_one_reading([word.replace(hole, HOLE) for word in words])
    rows = ["".join(words).replace(hole, HOLE) for words in groups]
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise PegsError(
                f"ragged rows: row 1 is {len(rows[0])} wide and row {number} is {len(row)}; "
                "fill the gaps with #"
            )
    if len(rows) * len(rows[0]) > MAX_CELLS:
        raise TooLargeError(f"that board is past the limit of {MAX_CELLS:,} cells")
    board = ROW_END.join(rows)
    _require_pegs(board, text)
    if HOLE not in board:
        raise PegsError(f"the board {quoted(board)} has no hole; a hole is written _")
    return colour_names(board)


def _hole_mark(board: str, typed: str) -> str:
    marks = [mark for mark in _HOLES if mark in board]
    if len(marks) > 1:
        raise PegsError(
            f"{quoted(typed)} has two different hole marks, {marks[0]} and {marks[1]}; write each "
            "hole as _, and each peg as a letter"
        )
    if marks == ["-"] and (
        re.search(r"[0-9]-|-[0-9]", typed) or re.fullmatch("[^-](-[^-]){2,}", board)
    ):
        raise PegsError(
            f"{quoted(typed)} is ambiguous: a size looks like 4-3, and a hole is written _"
        )
    maybe = [mark for mark in _HOLES_OR_PEGS if mark in board]
    if marks or len(maybe) != 1:
        return marks[0] if marks else HOLE
    pegs = set(board) - {ROW_END, NO_CELL, *maybe}
    among_digits = maybe == ["0"] and any(peg.isdigit() for peg in pegs)
    may_be_a_side = maybe != ["\u7a7a"] and maybe[0] in board[0] + board[-1]
    return HOLE if len(pegs) < 2 or among_digits or may_be_a_side else maybe[0]


def _require_one_reading(words: list[str]) -> None:
    """Check how one row is split by spaces and commas."""
    row, digits = quoted(" ".join(words)), [len(word) for word in words if word.isdigit()]
    pegs = [word for word in words if HOLE not in word]
    varied = [word for word in pegs if len(set(word.lower())) > 1]
    labels = len(pegs) > 1 and all(re.fullmatch(r"[^\W\d]\d+", word) for word in pegs)
    if (digits.count(1) > 1 and 2 in digits) or labels or (len(pegs) > 2 and len(varied) > 1):
        raise PegsError(f"{row} is ambiguous: a peg is one character")
    boards = [word for word in words if HOLE in word and word.strip(HOLE)]
    if len(words) > 2 and len({len(word) for word in words}) == 1 and boards:
        raise PegsError(
            f"{row} is ambiguous: end each row of a grid with /, or write one row without gaps"
        )
    twins = Counter("".join(sorted(word)) for word in boards if len(word) > 2)
    if any(count > 1 for count in twins.values()):
        raise PegsError(f"{row} looks like two boards; give the start alone, and the other as goal")


def _require_pegs(board: str, typed: str) -> None:
    pegs = dict.fromkeys(mark for mark in board if mark not in HOLE + NO_CELL + ROW_END)
    symbols = [peg for peg in pegs if not peg.isalnum()]
    for symbol in symbols:
        joins = unicodedata.category(symbol)[0] in "MC" or 0x1F1E6 <= ord(symbol) <= 0x1F1FF
        if joins or 0x1F3FB <= ord(symbol) <= 0x1F3FF:
            raise PegsError(f"cannot read {quoted(typed)}: a peg is one character, not a sequence")
        # Among the letters of several colours, a symbol is more likely a slip than one more.
        stray = len(symbols) < len(pegs) and len(pegs) > 2
        if (
            stray
            or symbol in "`\ufffd"
            or not (unicodedata.category(symbol)[0] == "S" or symbol in "@%&\u2022")
        ):
            raise PegsError(
                f"cannot read {symbol!r} in {quoted(typed)}: a size looks like 4-3, and a board "
                "has letters, digits or symbols for pegs, _ for a hole and # for no cell"
            )
    folded = set(colour_names("".join(pegs)))
    left, right = board.partition(HOLE)[0], board.rpartition(HOLE)[2]
    by_case = (left.isupper() and right.islower()) or (left.islower() and right.isupper())
    if len(folded) < len(pegs) and (len(folded) == 1 or by_case):
        raise PegsError(
            f"in {quoted(typed)} only letter case tells the sides apart; use other letters"
        )
