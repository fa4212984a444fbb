"""Read text that is a list of moves and nothing else."""

import json
import re
from typing import NamedTuple

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle.cells import colour_names
from jumping_pegs.puzzle.notation import plain_text

_CELL = r"""['"]?(-?[0-9]{1,9})['"]?"""
_COLOUR = r"""(?:['"] ?([^\s'"_])(?:[a-z]{2,8})? ?['"]|([^\W\d_]))"""
BRACKETED = re.compile(
    rf"[\[(]\s*+(?:{_COLOUR}\s*+,\s*+)?{_CELL}\s*+,\s*+{_CELL}\s*+(?:,\s*+)?[\])]"
)
BETWEEN = r"(?: ?(?:-{1,2} ?>|=>|[-,;>\u2192]|to) ?| )"
_NUMBERING = r"(?:(?:move |step )?[0-9]{1,9}[.):] |[-*\u2022] )?"
_PLAIN = re.compile(rf"{_NUMBERING}(?:([^\W\d_]):? )?(-?[0-9]{{1,9}}){BETWEEN}(-?[0-9]{{1,9}})\.?")
_HEADING = re.compile(rf"from{BETWEEN}to")
# Comments, but not a spreadsheet's #N/A or #REF!; code fences; and the .0 of a whole number.
PASSED_OVER = re.compile(r"(?:#(?!N/A|[A-Z/0]+[!?])|//).*|```\w*|(?<=[0-9])\.0+(?![0-9.])")
HOW_TO_WRITE_MOVES = "write each move as 'from to', 'from->to', [from, to] or ['R', from, to]"


class WrittenMove(NamedTuple):
    source: int
    target: int
    colour: str | None = None
    """The colour that the writer says is moving, if they say."""


def read_moves(text: str) -> list[WrittenMove]:
    """The moves in `text`. Comments after `#` or `//` and Markdown code fences are passed over."""
    text = plain_text(text)
    if text.startswith("{"):
        text = _solution_in(text)
    lines = [PASSED_OVER.sub("", line) for line in text.splitlines()]
    if any("[" in line or "(" in line for line in lines):
        return _read_brackets("\n".join(lines))
    moves = [move for number, line in enumerate(lines, 1) for move in read_line(line, number)]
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
    text = re.sub(r"\A(\s*+)\w++\s*+[=:]", r"\1", text)
    rest = BRACKETED.sub(lambda move: "\n" * move[0].count("\n"), text)
    if stray := re.search(r"[^\s\[\](),;]", rest):
        number = rest.count("\n", 0, stray.start())
        line = text.split("\n")[number].strip()
        raise PegsError(
            f"cannot read line {number + 1} of the moves, {quoted(line)}: {HOW_TO_WRITE_MOVES}"
        )
    if rest.count("[") != rest.count("]") or rest.count("(") != rest.count(")"):
        raise PegsError("the brackets around the moves do not match; is the list cut short?")
    return list(map(bracketed_move, BRACKETED.finditer(text)))


def bracketed_move(found: re.Match[str]) -> WrittenMove:
    in_quotes, bare, source, target = found.groups()
    return WrittenMove(int(source), int(target), colour_names(in_quotes or bare or "") or None)


def read_line(line: str, number: int) -> list[WrittenMove]:
    """The moves on one line without brackets."""
    words = " ".join(line.lower().replace('"', "").split()).rstrip(",; ")
    if not words or _HEADING.fullmatch(words):
        return []
    parts = [words] if _PLAIN.fullmatch(words) else re.split("[,;]", words)
    moves = []
    for part in parts:
        if not (move := _PLAIN.fullmatch(part.strip())):
            raise PegsError(
                f"cannot read line {number} of the moves, {quoted(line.strip())}: "
                f"{HOW_TO_WRITE_MOVES}"
            )
        moves.append(WrittenMove(int(move[2]), int(move[3]), colour_names(move[1] or "") or None))
    return moves
