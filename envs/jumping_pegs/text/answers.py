"""The one rule for an answer.

1. A text that is only moves is read whole. Blank lines, comments, a title and a header make no
   difference.
2. In any other text, the answer is the last bracketed list of moves. If that is cut off or
   malformed, the text is unreadable, and no earlier list stands in.

A model's thinking is dropped first.
"""

import re
from dataclasses import dataclass

from jumping_pegs.errors import PegsError, TooLargeError, one_of, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text.forms import FORMS, Line, Reading, counted_from_0, read_lines
from jumping_pegs.text.lists import MARKED, OPENING, last_start, line_at, read_list
from jumping_pegs.text.markup import after_thinking, normalised
from jumping_pegs.text.moves import ASKED_FORM

MAX_MOVES = 1_100_000
"""The most moves, or lines, that an answer may have."""

_MAX_COMMAS_PER_MOVE = 3
"""As in `[W, 0, 1],`: after the colour, the source and the target."""
_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))(?:#(?= (?![|,;])|$|[a-z])|//).*")
"""It leaves out `#2`, a column's heading, a spreadsheet's `#N/A`, and a board's gap."""
_AT_MOST_A_TITLE = re.compile(r"\s*+(?:[^\[\n]*+\n\s*+)?")
_END_OF_SOLVE = re.compile(r"(?s): [0-9,]+ moves?, by .*")
"""From the line with this on, `pegs solve` prints no more moves."""


@dataclass(frozen=True)
class Reader:
    """How answers are to be read.

    Attributes:
        moves_as: one of the `FORMS`, or `auto`.
        one_based: the answer counts cells from 1.
        strict: only rule 2 holds, and the list must have been written after `moves =`.
    """

    moves_as: str = "auto"
    one_based: bool = False
    strict: bool = False

    def __post_init__(self) -> None:
        one_of("form of moves", self.moves_as, ("auto", *FORMS))
        for name in ("one_based", "strict"):
            if getattr(self, name) not in (True, False):
                raise PegsError(f"{name} must be true or false, not {quoted(getattr(self, name))}")
        if self.strict and self.moves_as not in ("auto", "pairs"):
            raise PegsError(f"strict reads only {ASKED_FORM}, and so no {self.moves_as}")

    def read(self, text: str, puzzle: Puzzle) -> Reading:
        """The moves of an answer. Raises `PegsError` if it is unreadable."""
        _require_few_moves(text)
        text = normalised(after_thinking(text))
        if self.strict:
            return self._read_marked_list(text)

        start = max(last_start(MARKED, text), last_start(OPENING, text))
        try:
            return self._read_only_moves(_COMMENT.sub("", text), puzzle)
        except PegsError:
            if start < 0:
                raise
        return self._read_list(text, start)

    def _read_only_moves(self, text: str, puzzle: Puzzle) -> Reading:
        """Rule 1, for a text without comments: one list of pairs, or lines in any form."""
        text = MARKED.sub("", text)
        start = text.index("[") if text.strip() == "[]" else last_start(OPENING, text)
        if start >= 0:
            end = read_list(text, start).end
            if not _AT_MOST_A_TITLE.fullmatch(text, 0, start) or text[end:].strip():
                raise PegsError("there is more than a list")
            return self._read_list(text, start)

        if verdict := _END_OF_SOLVE.search(text):
            text = text[: verdict.start()].rpartition("\n")[0]
        numbered = enumerate(text.split("\n"), start=1)
        lines = [Line(number, line.strip()) for number, line in numbered if line.strip()]
        if not lines:
            raise PegsError(f"no line has any moves; write {ASKED_FORM}")

        forms = FORMS if self.moves_as == "auto" else (self.moves_as,)
        return read_lines(lines, puzzle, forms, first_cell=int(self.one_based))

    def _read_list(self, text: str, start: int) -> Reading:
        if self.moves_as not in ("auto", "pairs"):
            raise PegsError(f"line {line_at(text, start)} has a list of pairs, not {self.moves_as}")
        moves, end = read_list(text, start)
        lines = (line_at(text, start), line_at(text, end))
        return Reading("pairs", lines, counted_from_0(moves, int(self.one_based)))

    def _read_marked_list(self, text: str) -> Reading:
        """A later list without `moves =` may repeat the answer, as in a box, but not differ."""
        marked_start = last_start(MARKED, text)
        if marked_start < 0:
            raise PegsError(f"the answer is not in the form {ASKED_FORM} on any line")

        reading = self._read_list(text, marked_start)
        start = last_start(OPENING, text)
        if start > marked_start and self._read_list(text, start).moves != reading.moves:
            raise PegsError(
                f"the list on line {line_at(text, start)} is not in the form {ASKED_FORM}"
            )
        return reading


def _require_few_moves(text: str) -> None:
    """Estimate the number of moves from the punctuation, before any is read."""
    by_lines = text.count("\n")
    by_brackets = text.count("],")
    by_commas = text.count(",") // _MAX_COMMAS_PER_MOVE
    if max(by_lines, by_brackets, by_commas) > MAX_MOVES:
        raise TooLargeError(f"the answer is past the limit of {MAX_MOVES:,} moves or lines")
