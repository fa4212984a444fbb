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
from jumping_pegs.text.lists import MARK, MoveList, line_at, lists_in
from jumping_pegs.text.markup import after_thinking, normalised
from jumping_pegs.text.moves import ASKED_FORM

MAX_MOVES = 1_100_000
"""The most moves, or lines, that an answer may have."""

_MAX_COMMAS_PER_MOVE = 3
"""As in `[W, 0, 1],`: after the colour, the source and the target."""
_COMMENT = re.compile(r"(?m)(?<![^\s0-9])(?:#(?= (?![|,;])|$|[A-Z]?[a-z])|//).*")
"""A `#` begins none in `#2`, a spreadsheet's `#N/A`, a column's heading or a board's gap."""
_AT_MAX_A_TITLE = re.compile(r"\s*+(?:[^\[\n]*+\n\s*+)?")
_END_OF_SOLVE = re.compile(
    r": [0-9,]+ moves?, by [a-z ,-]++\.?"
    r"(?:\n++(?:That is the best|A potential|Formula|Shortest|Reachable|Wrote).*+)*+\s*+\Z"
)
"""What `pegs solve` prints after the moves, from the end of the puzzle's name on."""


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
        lists = list(lists_in(text))
        if self.strict:
            return self._read_marked_list(text, lists)

        try:
            return self._read_only_moves(_COMMENT.sub("", text), puzzle)
        except PegsError:
            if not lists:
                raise
        return self._read_list(text, lists[-1])

    def _read_only_moves(self, text: str, puzzle: Puzzle) -> Reading:
        """Rule 1, for a text without comments: one bare list of pairs, or lines in any form."""
        first_list = next(lists_in(text), None)
        if first_list and first_list.is_whole:
            before = text[: first_list.start]
            after = text[first_list.end :]
            if _AT_MAX_A_TITLE.fullmatch(before) and not after.strip():
                return self._read_list(text, first_list)
            raise PegsError(f"cannot read the list on line {line_at(text, first_list.start)}")

        if verdict := _END_OF_SOLVE.search(text):
            text = text[: verdict.start()].rpartition("\n")[0]
        numbered = enumerate(MARK.sub("", text).split("\n"), start=1)
        lines = [Line(number, line) for number, line in numbered if line.strip()]
        if not lines:
            raise PegsError(f"no line has any moves; write {ASKED_FORM}")
        if [line.text.strip() for line in lines] == ["[]"]:
            return Reading("pairs", (lines[0].number, lines[0].number), [])

        forms = FORMS if self.moves_as == "auto" else (self.moves_as,)
        return read_lines(lines, puzzle, forms, first_cell=int(self.one_based))

    def _read_list(self, text: str, found: MoveList) -> Reading:
        first_line = line_at(text, found.start)
        if not found.is_whole:
            raise PegsError(
                f"the list on line {first_line} is cut off or malformed at move "
                f"{len(found.moves) + 1}; write {ASKED_FORM}"
            )
        if self.moves_as not in ("auto", "pairs"):
            raise PegsError(f"line {first_line} has a list of pairs, not {self.moves_as}")
        lines = (first_line, line_at(text, found.end))
        return Reading("pairs", lines, counted_from_0(found.moves, int(self.one_based)))

    def _read_marked_list(self, text: str, lists: list[MoveList]) -> Reading:
        """A later list without `moves =` may repeat the answer, as in a box, but not differ."""
        marked = [found for found in lists if found.is_marked]
        if not marked:
            raise PegsError(f"the answer is not in the form {ASKED_FORM} on any line")

        answer = self._read_list(text, marked[-1])
        last = self._read_list(text, lists[-1])
        if _cells_of(last) != _cells_of(answer):
            raise PegsError(f"the list on line {last.lines[0]} is not in the form {ASKED_FORM}")
        return answer


def _cells_of(reading: Reading) -> list[tuple[int, int]]:
    return [(move.source, move.target) for move in reading.moves]


def _require_few_moves(text: str) -> None:
    """Estimate the number of moves from the punctuation, before any is read."""
    by_lines = text.count("\n")
    by_brackets = text.count("],")
    by_commas = text.count(",") // _MAX_COMMAS_PER_MOVE
    if max(by_lines, by_brackets, by_commas) > MAX_MOVES:
        raise TooLargeError(f"the answer is past the limit of {MAX_MOVES:,} moves or lines")
