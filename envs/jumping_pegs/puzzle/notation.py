"""Turn boards, sizes and names, as people type them, into canonical board text."""

import re
import unicodedata
from collections.abc import Mapping

from jumping_pegs.errors import PegsError, TooLargeError, quoted, suggestion
from jumping_pegs.puzzle.cells import HOLE, MAX_CELLS, ROW_END, read_rows

MAX_COLOURS = 36

# Text also has row ends, spaces and quotes, so these bounds on its length are loose.
_MAX_TYPED_LENGTH = 16 * MAX_CELLS
_MAX_EXPANDED_LENGTH = 2 * MAX_CELLS


def square(side: int) -> str:
    """Rouse Ball's square of an odd side: white in its left half and above the hole."""
    if side**2 > MAX_CELLS:
        raise TooLargeError(f"square-{side} is past the limit of {MAX_CELLS:,} cells")
    if side < 3 or side % 2 == 0:
        raise PegsError(f"a square has an odd side of at least 3, not {side}")
    half = side // 2
    middle_column = "W" * half + HOLE + "B" * half
    rows = ["W" * half + middle + "B" * half for middle in middle_column]
    return ROW_END.join(rows)


NAMED_BOARDS = {
    "fore-and-aft": "WWW##/WWW##/WW_BB/##BBB/##BBB",
    "square-3": square(3),
    "square-5": square(5),
    "square-7": square(7),
}

REPEAT = re.compile(r"\{([^{}]*)\}")
"""A count in braces, as in `W{3}` or `W{2n+1}`."""
_BEFORE_SIGN = re.compile("(?<=.)(?=[+-])")
_TERM = re.compile(r"(?P<sign>[+-]?)(?:(?P<number>[0-9]{1,9})\*?)?(?P<variable>[mn]?)")
"""One term of a count, such as `3`, `+n` or `-2*m`."""

_SIZE = re.compile(r"[(\[]? ?(?P<white>-?[0-9]+)(?:(?: ?[-,] ?| )(?P<black>-?[0-9]+))? ?[)\]]?")
"""`4`, `4-3`, `4 3` or `(4, 3)`."""
_AMBIGUOUS_SIZE = re.compile(r"[0-9]+ ?[x\u00d7] ?[0-9]+|([0-9]+)[.*]\1|[mn]-[mn]")
"""`3x3`, `3*3` or `3.3`, which may mean a row or a grid, or `m-n` copied from the docs."""
_NAME = re.compile(r"[a-z]{4,}(-[a-z0-9]+)*|[a-z]+(-[a-z0-9]+)+")
"""A word of four letters or more, or words joined by hyphens."""

# Tables for `str.translate`.
_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200E, 0x200F, 0x2060, 0xFE0E, 0xFE0F])
_QUOTES = dict.fromkeys([0x2018, 0x2019, 0x201C, 0x201D], "'")
_TO_PLAIN = _DASHES | _INVISIBLE | _QUOTES


def plain_text(text: str) -> str:
    """Undo what word processors and input methods do to dashes, quotes and spaces."""
    normalised = unicodedata.normalize("NFKC", text)
    return normalised.translate(_TO_PLAIN).strip()


def row_board(white: int, black: int) -> str:
    """The classic row: white pegs, a hole, black pegs."""
    if white < 1 or black < 1:
        raise PegsError("a size needs at least one peg of each colour, as in 4-3")
    if white + black + 1 > MAX_CELLS:
        raise TooLargeError(f"that row is past the limit of {MAX_CELLS:,} cells")
    return "W" * white + HOLE + "B" * black


def expand_repeats(text: str, sizes: Mapping[str, int] | None = None) -> str:
    """Write out each `{count}`, which repeats the cell before it. Only a family has `sizes`."""
    # "W{2}_B{3}" is split into "W", "2", "_B", "3" and "".
    board, *parts = REPEAT.split(text)
    counts = parts[::2]
    texts_after = parts[1::2]

    for count, text_after in zip(counts, texts_after, strict=True):
        board = board.rstrip(" ")
        times = _evaluate_count(count, sizes)
        if not board or board.endswith((ROW_END, "\n")):
            raise PegsError(f"{{{count}}} has no cell before it to repeat")
        if len(board) + times > _MAX_EXPANDED_LENGTH:
            raise TooLargeError(f"that board is past the limit of {MAX_CELLS:,} cells")

        cell = board[-1]
        board = board[:-1] + cell * times + text_after
    return board


def _evaluate_count(count: str, sizes: Mapping[str, int] | None) -> int:
    """The value of a sum such as `2n+1`."""
    unspaced = "".join(count.lower().split())
    total = 0
    for text in _BEFORE_SIGN.split(unspaced):
        term = _TERM.fullmatch(text)
        if not term or not (term["number"] or term["variable"]):
            raise PegsError(f"cannot read the count {quoted(count)}: write it as 12, n or 2n+1")
        if term["variable"] and sizes is None:
            raise PegsError(f"a board with {{{count}}} is a family: give it as one, with up_to")

        value = int(term["number"] or "1")
        if term["sign"] == "-":
            value = -value
        if term["variable"] and sizes:
            value *= sizes[term["variable"]]
        total += value

    if total < 0:
        raise PegsError(f"the count {quoted(count)} comes to {total}")
    return total


def read_board(text: str) -> str:
    """Read a size (`4-3`), a name (`square-3`) or a board, and return canonical board text."""
    if not isinstance(text, str):
        raise PegsError(f"a board must be text such as 'WW_BB', not {quoted(text)}")
    if len(text) > _MAX_TYPED_LENGTH:
        raise TooLargeError(f"that board is past the limit of {MAX_CELLS:,} cells")

    text = plain_text(text)
    words = " ".join(text.lower().split())
    if size := _SIZE.fullmatch(words):
        return _board_of_size(size, text)
    if _AMBIGUOUS_SIZE.fullmatch(words):
        raise PegsError(f"{quoted(text)} is ambiguous: write a row as 3-3 and a grid as square-3")
    if board := _named_board(words):
        return board

    _refuse_unknown_name(words, text)
    return read_rows(expand_repeats(text))


def _board_of_size(size: re.Match[str], typed: str) -> str:
    white = _peg_count(size["white"])
    black = _peg_count(size["black"] or size["white"])

    # 11022 is too large as a size, and was probably meant as the board 11_22.
    zero_may_be_hole = size[0].isdigit() and "0" in size[0].strip("0")
    if zero_may_be_hole and 2 * white >= MAX_CELLS:
        raise TooLargeError(
            f"as a size, {quoted(typed)} is past the limit of {MAX_CELLS:,} cells; "
            "in a board, a hole is written _"
        )
    return row_board(white, black)


def _peg_count(digits: str) -> int:
    # Ten digits are already past the limit, and int() refuses thousands of them.
    leading_digits = digits.lstrip("0")[:10]
    return int(leading_digits or "0")


def _named_board(words: str) -> str | None:
    """The board with this name, ignoring spaces, hyphens and underscores."""
    name = re.sub(r"[ _-]", "", words)
    for known_name, board in NAMED_BOARDS.items():
        if name == known_name.replace("-", ""):
            return board
    if side := re.fullmatch("square([0-9]{1,9})", name):
        return square(int(side[1]))
    return None


def _refuse_unknown_name(words: str, typed: str) -> None:
    """Refuse what looks like a misspelt name. Text such as `ww-bb` or `ABC-DEF` is a board."""
    looks_like_name = _NAME.fullmatch(words) and len(set(words)) > 3
    if not looks_like_name:
        return

    hint = suggestion(words, NAMED_BOARDS)
    is_near_a_name = hint.endswith("?")
    if is_near_a_name or not typed.isupper():
        raise PegsError(f"{quoted(typed)} is no puzzle's name, nor a board with a hole; {hint}")
