"""The earlier releases' `read_moves`, for text that is a list of moves and nothing else."""

import json
import re

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.notation import plain_text
from jumping_pegs.text.forms import HOW_TO_WRITE_MOVES
from jumping_pegs.text.lines import BRACKETED, WrittenMove, bracketed_move, written_move

BETWEEN = r"(?: ?(?:-{1,2} ?>|=>|[-,;>\u2192]|to) ?| )"
"""What may stand between the two cells of a move: an arrow, a mark, `to` or a space."""
_NUMBERING = r"(?:(?:move |step )?[0-9]{1,9}[.):] |[-*\u2022] )?"
_PLAIN_MOVE = re.compile(
    _NUMBERING
    + r"(?:(?P<colour>[^\W\d_]):? )?"
    + r"(?P<source>-?[0-9]{1,9})"
    + BETWEEN
    + r"(?P<target>-?[0-9]{1,9})\.?"
)
"""One move without brackets, in lower case, such as `0 1` or `step 2: r 0->1.`"""
_HEADING = re.compile(rf"from{BETWEEN}to")
_LIST_NAME = re.compile(r"\A(\s*+)\w++\s*+[=:]")
"""Such as `moves =`. The group holds the blank lines before it."""

PASSED_OVER = re.compile(
    r"(?:#(?!N/A|[A-Z/0]+[!?])|//).*"  # A comment, but not a spreadsheet's #N/A or #REF!
    r"|```\w*"  # A code fence.
    r"|(?<=[0-9])\.0+(?![0-9.])"  # The .0 of a whole number.
)


def read_moves(text: str) -> list[WrittenMove]:
    """The moves in `text`. Comments after `#` or `//` and Markdown code fences are skipped."""
    text = plain_text(text)
    if text.startswith("{"):
        text = _solution_in(text)

    lines = [PASSED_OVER.sub("", line) for line in text.splitlines()]
    if any("[" in line or "(" in line for line in lines):
        return _read_brackets("\n".join(lines))

    moves = []
    for number, line in enumerate(lines, 1):
        moves += read_line(line, number)
    if not moves:
        raise PegsError(f"there are no moves; {HOW_TO_WRITE_MOVES}")
    return moves


def _solution_in(text: str) -> str:
    """The move list in a JSON object, such as the output of `pegs solve --json`."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise PegsError(f"the moves begin like JSON but are not: {error}") from None

    for key in ("solution", "moves"):
        if isinstance(fields.get(key), list):
            return json.dumps(fields[key], ensure_ascii=False)
    raise PegsError("the JSON object has no list named solution or moves")


def _read_brackets(text: str) -> list[WrittenMove]:
    """The bracketed moves. Only brackets that match, commas and semicolons may surround them."""
    text = _LIST_NAME.sub(r"\1", text)
    without_moves = BRACKETED.sub(_line_breaks_of, text)

    if stray := re.search(r"[^\s\[\](),;]", without_moves):
        index = without_moves.count("\n", 0, stray.start())
        line = text.split("\n")[index]
        raise PegsError(unreadable_line_message(index + 1, line))
    for opening, closing in (("[", "]"), ("(", ")")):
        if without_moves.count(opening) != without_moves.count(closing):
            raise PegsError("the brackets around the moves do not match; is the list cut short?")

    return [bracketed_move(found) for found in BRACKETED.finditer(text)]


def _line_breaks_of(found: re.Match[str]) -> str:
    """A replacement that removes a match, but leaves later lines their numbers."""
    return "\n" * found[0].count("\n")


def read_line(line: str, number: int) -> list[WrittenMove]:
    """The moves on one line without brackets. `number` is the line's number, for errors."""
    words = line.lower().replace('"', "").split()
    text = " ".join(words).rstrip(",; ")
    if not text or _HEADING.fullmatch(text):
        return []

    # A comma or a semicolon stands either within the line's only move, or between its moves.
    parts = [text] if _PLAIN_MOVE.fullmatch(text) else re.split("[,;]", text)
    moves = []
    for part in parts:
        move = _PLAIN_MOVE.fullmatch(part.strip())
        if move is None:
            raise PegsError(unreadable_line_message(number, line))
        moves.append(written_move(move["source"], move["target"], move["colour"]))
    return moves


def unreadable_line_message(number: int, line: str) -> str:
    return f"cannot read line {number} of the moves, {quoted(line.strip())}: {HOW_TO_WRITE_MOVES}"
