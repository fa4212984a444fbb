"""Turn boards, sizes and names, as people type them, into canonical board text."""

import re
import unicodedata
from collections.abc import Mapping

from jumping_pegs.errors import PegsError, TooLargeError, quoted, suggestion
from jumping_pegs.puzzle.cells import HOLE, MAX_CELLS, ROW_END, read_rows

MAX_COLOURS = 36


def square(side: int) -> str:
    """Rouse Ball's square of an odd side: white in its left half and above the hole."""
    if side**2 > MAX_CELLS:
        raise TooLargeError(f"square-{side} is past the limit of {MAX_CELLS:,} cells")
    if side < 3 or side % 2 == 0:
        raise PegsError(f"a square has an odd side of at least 3, not {side}")
    half = side // 2
    middles = "W" * half + HOLE + "B" * half
    return ROW_END.join("W" * half + middle + "B" * half for middle in middles)


NAMED_BOARDS = {
    "fore-and-aft": "WWW##/WWW##/WW_BB/##BBB/##BBB",
    "square-3": square(3),
    "square-5": square(5),
    "square-7": square(7),
}

REPEAT = re.compile(r"\{([^{}]*)\}")
_TERM = re.compile(r"([+-]?)(?:([0-9]{1,9})\*?)?([mn]?)")
_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200E, 0x200F, 0x2060, 0xFE0E, 0xFE0F])
_QUOTES = dict.fromkeys([0x2018, 0x2019, 0x201C, 0x201D], "'")
_SIZE = re.compile(r"[(\[]? ?(-?[0-9]+)(?:(?: ?[-,] ?| )(-?[0-9]+))? ?[)\]]?")
_AMBIGUOUS = re.compile(r"[0-9]+ ?[x\u00d7] ?[0-9]+|([0-9]+)[.*]\1|[mn]-[mn]")


def plain_text(text: str) -> str:
    """Undo what word processors and input methods do to dashes, quotes and spaces."""
    return unicodedata.normalize("NFKC", text).translate(_DASHES | _INVISIBLE | _QUOTES).strip()


def row_board(white: int, black: int) -> str:
    """The classic row: white pegs, a hole, black pegs."""
    if white < 1 or black < 1:
        raise PegsError("a size needs at least one peg of each colour, as in 4-3")
    if white + black + 1 > MAX_CELLS:
        raise TooLargeError(f"that row is past the limit of {MAX_CELLS:,} cells")
    return "W" * white + HOLE + "B" * black


def expand_repeats(text: str, sizes: Mapping[str, int] | None = None) -> str:
    """Write out each `{count}`, which repeats the cell before it. Only a family has `sizes`."""
    written, *parts = REPEAT.split(text)
    for count, after in zip(parts[::2], parts[1::2], strict=True):
        written, times = written.rstrip(" "), _count(count, sizes)
        if not written or written[-1] in ROW_END + "\n":
            raise PegsError(f"{{{count}}} has no cell before it to repeat")
        if len(written) + times > 2 * MAX_CELLS:
            raise TooLargeError(f"that board is past the limit of {MAX_CELLS:,} cells")
        written = written[:-1] + written[-1] * times + after
    return written


def _count(text: str, sizes: Mapping[str, int] | None) -> int:
    total, words = 0, re.split("(?<=.)(?=[+-])", "".join(text.lower().split()))
    for term in map(_TERM.fullmatch, words):
        if not term or not (term[2] or term[3]):
            raise PegsError(f"cannot read the count {quoted(text)}: write it as 12, n or 2n+1")
        if term[3] and sizes is None:
            raise PegsError(f"a board with {{{text}}} is a family: give it as one, with up_to")
        total += int(term[1] + (term[2] or "1")) * (sizes[term[3]] if sizes and term[3] else 1)
    if total < 0:
        raise PegsError(f"the count {quoted(text)} comes to {total}")
    return total


def read_board(text: str) -> str:
    """Read a size (`4-3`), a name (`square-3`) or a board, and return canonical board text."""
    if not isinstance(text, str):
        raise PegsError(f"a board must be text such as 'WW_BB', not {quoted(text)}")
    if len(text) > 16 * MAX_CELLS:
        raise TooLargeError(f"that board is past the limit of {MAX_CELLS:,} cells")
    text = plain_text(text)
    words = " ".join(text.lower().split())
    if size := _SIZE.fullmatch(words):
        # Ten digits are already past the limit, and int() refuses thousands of them.
        white, black = (int(n.lstrip("0")[:10] or 0) for n in (size[1], size[2] or size[1]))
        if "0" in words.strip("0") and words.isdigit() and 2 * white >= MAX_CELLS:
            raise TooLargeError(
                f"as a size, {quoted(text)} is past the limit of {MAX_CELLS:,} cells; "
                "in a board, a hole is written _"
            )
        return row_board(white, black)
    if _AMBIGUOUS.fullmatch(words):
        raise PegsError(f"{quoted(text)} is ambiguous: write a row as 3-3 and a grid as square-3")
    name = re.sub(r"[ _-]", "", words)
    for known, board in NAMED_BOARDS.items():
        if name == known.replace("-", ""):
            return board
    if side := re.fullmatch("square([0-9]{1,9})", name):
        return square(int(side[1]))
    wordy = (
        re.fullmatch(r"[a-z]{4,}(-[a-z0-9]+)*|[a-z]+(-[a-z0-9]+)+", words) and len(set(words)) > 3
    )
    hint = suggestion(words, NAMED_BOARDS) if wordy else ""
    if wordy and (not text.isupper() or hint.endswith("?")):
        raise PegsError(f"{quoted(text)} is no puzzle's name, nor a board with a hole; {hint}")
    return read_rows(expand_repeats(text))
