"""Read a reply in two steps: find its final answer, and then read that whole.

No earlier block is ever graded in place of the last. Where the text around the last block leaves a
doubt that it is the answer, or all of it, the reply is unreadable.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from jumping_pegs.errors import PegsError, TooLargeError, one_of, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text.extraction import Block, FinalAnswer, after_thinking, final_answer
from jumping_pegs.text.forms import FORMS, Reading, counted_from_0, read_block
from jumping_pegs.text.markup import normalised, unwrapped
from jumping_pegs.text.replaying import replay_written

MAX_MOVES = 1_100_000
"""The most moves, or lines, that an answer may have."""

_MAX_COMMAS_PER_MOVE = 3
"""As in `[W, 0, 1],`: after the colour, the source and the target."""
_NUMBER = re.compile("[0-9]+")
_MANY_NUMBERS = 12
_CORRECTION = re.compile(r"(?i)\b(?:wait|actually|oops|sorry|should be|instead)\b|^\W*no\b")
_ASKED_FORM = "moves = [[from, to], ...]"


@dataclass(frozen=True)
class Reader:
    """How answers are to be read.

    Attributes:
        moves_as: one of the `FORMS`, or `auto`.
        one_based: the answer counts cells from 1.
        strict: only the form that the prompt asks for counts.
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
            raise PegsError(f"strict reads only {_ASKED_FORM}, and so no {self.moves_as}")

    def read(self, text: str, puzzle: Puzzle) -> Reading:
        """The moves of a reply's final answer. Raises `PegsError` if it is unreadable."""
        _require_few_moves(text)
        if field := self._json_field(text):
            return self._read_field(field, text, puzzle)
        reply = normalised(after_thinking(text))
        if field := self._json_field(reply):
            return self._read_field(field, reply, puzzle)

        found = final_answer(reply, puzzle, self.strict)
        if self.strict:
            _require_asked_form(found)

        if found.is_marked:
            reading = self._read_marked(found, puzzle)
        else:
            reading = self._read_last(found, puzzle)
        self._require_no_answer_in_remarks(found, reading, puzzle)
        return reading

    def _json_field(self, text: str) -> str | None:
        """The answer inside a JSON object, if that is what the text is."""
        field = text if self.strict else unwrapped(text)
        return None if field is text else field or " "

    def _read_field(self, field: str, text: str, puzzle: Puzzle) -> Reading:
        """Lines within a field are not lines of the text, so the whole object's are given."""
        return self.read(field, puzzle)._replace(lines=_span(text))

    def _read_block(self, block: Block, puzzle: Puzzle) -> Reading:
        forms = FORMS if self.moves_as == "auto" else (self.moves_as,)
        reading = read_block(block, puzzle, forms, int(self.one_based))
        if block.layout in ("steps", "lines") and not replay_written(puzzle, reading.moves).solved:
            self._require_one_list(block, puzzle)
        return reading

    def _try_block(self, block: Block, puzzle: Puzzle) -> Reading | None:
        try:
            return read_block(block, puzzle, FORMS, int(self.one_based))
        except PegsError:
            return None

    def _read_marked(self, found: FinalAnswer, puzzle: Puzzle) -> Reading:
        """The block that a marker names. A later block may only say the same again."""
        first = found.blocks[0]
        last = found.blocks[-1]
        reading = self._read_block(first, puzzle)
        if last is not first:
            repeat = self._try_block(last, puzzle)
            if repeat is None or not _are_same(reading, repeat, puzzle):
                raise PegsError(
                    f"the answer on line {first.span[0]} is followed by other moves on line "
                    f"{last.span[0]}"
                )
        return reading

    def _read_last(self, found: FinalAnswer, puzzle: Puzzle) -> Reading:
        """The last block. If it fails, it must not be a remark on the one before, or its sequel."""
        last = found.blocks[-1]
        reading = self._read_block(last, puzzle)
        if len(found.blocks) == 1:
            return reading
        replayed = replay_written(puzzle, reading.moves)
        if replayed.solved:
            return reading

        previous = found.blocks[-2]
        earlier = self._try_block(previous, puzzle)
        is_lone_move = last.layout == "lines" and len(reading.moves) == 1
        follows_garbled = earlier is None and not replayed.legal_moves
        if (
            is_lone_move
            or follows_garbled
            or (earlier and _may_belong_together(earlier, reading, puzzle))
        ):
            raise PegsError(
                f"the moves on line {last.span[0]} may be a new answer, or belong with those on "
                f"line {previous.span[0]}; write 'Answer:' before the whole answer"
            )
        return reading

    def _require_one_list(self, block: Block, puzzle: Puzzle) -> None:
        """Refuse lines that fail if they may be a draft and an answer, or may lack a step."""
        steps = [line for line in block.lines if line.step is not None]
        for before, after in pairwise(steps):
            if after.step != (before.step or 0) + 1:
                raise PegsError(
                    f"step {after.step} on line {after.number} follows step {before.step}"
                )
        if steps:
            return

        lines = [line for line in block.lines if line.kind != "blank"]
        worded = [line for line in lines if line.says.label or line.says.other_words]
        if worded and len(lines) > 1:
            raise PegsError(f"line {worded[0].number} may be a remark, or begin another answer")

        gaps = [at for at in range(1, len(lines)) if lines[at].number > lines[at - 1].number + 1]
        is_double_spaced = len(gaps) == len(lines) - 1 and len(lines[0].says.moves) < 2
        if gaps and not is_double_spaced:
            last_paragraph = Block("lines", lines[gaps[-1] :])
            alone = self._try_block(last_paragraph, puzzle)
            if alone and replay_written(puzzle, alone.moves).legal_moves:
                raise PegsError(f"line {last_paragraph.span[0]} may begin another answer")

    def _require_no_answer_in_remarks(
        self, found: FinalAnswer, reading: Reading, puzzle: Puzzle
    ) -> None:
        """Refuse later remarks that may correct the answer, or give another in other words."""
        remarks = [line for line in found.remarks if not line.says.items]
        mentions = [move for line in remarks for move in line.says.moves]
        mentioned = [move[:2] for move in counted_from_0(mentions, int(self.one_based))]
        moves = _cells(reading)
        if mentioned and mentioned == moves:  # It is told again.
            return

        with_numbers = [line for line in found.remarks if _NUMBER.search(line.says.body)]
        clear_mentions = sum(len(line.says.moves) for line in remarks if line.says.is_clear)
        is_quotation = found.is_marked and set(mentioned) <= set(moves)
        too_few_for_an_answer = 2 if is_quotation else int(len(moves) > 1)
        names_moves = len(mentioned) > 2 or clear_mentions > too_few_for_an_answer

        # An answer in a form that we cannot read still has two numbers for each move.
        numbers = sum(len(_NUMBER.findall(line.says.body)) for line in with_numbers)
        has_many_numbers = numbers >= min(max(6, 2 * len(moves)), _MANY_NUMBERS)
        corrects = any(_CORRECTION.search(line.text) for line in with_numbers)

        boards = {board for line in remarks for board in line.says.boards}
        has_boards = len(boards - {puzzle.start, puzzle.goal}) > 1
        if names_moves or has_many_numbers or corrects or has_boards:
            first = next(
                line for line in found.remarks if line.says.boards or _NUMBER.search(line.text)
            )
            raise PegsError(f"more moves may follow the answer, from line {first.number} on")


def _may_belong_together(earlier: Reading, last: Reading, puzzle: Puzzle) -> bool:
    """Whether the last block may quote the earlier one, show it in another form, or continue it."""
    earlier_moves = _cells(earlier)
    moves = _cells(last)
    is_excerpt = 0 < 2 * len(moves) <= len(earlier_moves) and set(moves) <= set(earlier_moves)
    is_other_form = earlier.form != last.form and moves != earlier_moves

    legal_alone = len(replay_written(puzzle, last.moves).legal_moves)
    legal_together = len(replay_written(puzzle, earlier.moves + last.moves).legal_moves)
    goes_on = legal_together - len(earlier_moves) > legal_alone
    begins_elsewhere = last.form != "pairs" and legal_alone == 0  # Such moves depend on the board.
    return is_excerpt or is_other_form or goes_on or begins_elsewhere


def _span(text: str) -> tuple[int, int]:
    """The first line that is not blank, and the last line."""
    first_visible = len(text) - len(text.lstrip())
    return text.count("\n", 0, first_visible) + 1, text.count("\n") + 1


def _require_few_moves(text: str) -> None:
    """Estimate the number of moves from the punctuation, before any is read."""
    by_lines = text.count("\n")
    by_brackets = text.count("],")
    by_commas = text.count(",") // _MAX_COMMAS_PER_MOVE
    if max(by_lines, by_brackets, by_commas) > MAX_MOVES:
        raise TooLargeError(f"the answer is past the limit of {MAX_MOVES:,} moves or lines")


def _require_asked_form(found: FinalAnswer) -> None:
    block = found.blocks[0]
    has_other_brackets = re.search(r"(?m)^[^#\n]*[(;]", block.lines[0].text)
    if not found.is_as_asked or block.layout != "list" or has_other_brackets:
        raise PegsError(f"the answer on line {block.span[0]} is not in the form {_ASKED_FORM}")


def _cells(reading: Reading) -> list[tuple[int, int]]:
    return [move[:2] for move in reading.moves]


def _are_same(one: Reading, other: Reading, puzzle: Puzzle) -> bool:
    """Whether they have the same moves, and any colours that they state are as right."""
    legal_counts = {len(replay_written(puzzle, each.moves).legal_moves) for each in (one, other)}
    return _cells(one) == _cells(other) and len(legal_counts) == 1
