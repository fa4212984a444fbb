"""Read a text that is only moves. It can take four forms.

pairs     the two cells of each move       0->1, 2->0, 1->2
boards    the board after each move        W_B _WB BW_ B_W
sources   the cell that each move leaves   0 2 1
pegs      the peg that makes each move     W B W
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, pairwise, takewhile
from typing import NamedTuple

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import colour_names
from jumping_pegs.puzzle.rules import Game
from jumping_pegs.text.moves import ASKED_FORM, COLOUR_WORD, WrittenMove, written_move
from jumping_pegs.text.replaying import colour_at, replay_written
from jumping_pegs.text.tables import Header, read_header, require_no_half_header

FORMS = ("pairs", "boards", "sources", "pegs")

_NOT_A_MOVE = WrittenMove(-1, -1)
"""Stands for a step that is no move. No puzzle has a cell -1, so playing it always fails."""
_WORD = re.compile(r"[^\W\d_]{2}")
_LIKE_A_STEP = re.compile(
    r"(?:^\W*+\d++[\s,;]++\d|(?:\d|_[^\W\d_]*+)\s*+->|^\D*+\d(?>.*?\bto\b)\D*+\d)"
)
"""Two numbers first, or an arrow after a cell or a board, or two numbers with `to` between."""
_STEP_NUMBER = re.compile(
    r"(?i)^[-*\u2022] |^(?:move|step) ?#?[0-9]++[.):]|^#?[0-9]++(?:[.):](?= )| ++(?=\S*_))"
)
"""A bullet, `Step 3:`, `3.`, or a number before a board."""
_WORDS_OF_A_STEP = re.compile(
    r"(?i)\b(?:moves?|slides?|jumps?|the|peg|checker|from|at|position|cell|start)\b"
)
_PAIR = re.compile(
    rf"(?i)(?:\b(?P<colour>{COLOUR_WORD}|[^\W\d_])\b[\s'\",:(\[]*+)?"
    r"(?P<source>[0-9]{1,9}+)(?P<mark>[\s'\"]*+(?:->|to|[-,;>|])?[\s'\"]*+)"
    r"(?P<target>[0-9]{1,9}+)"
)
_NUMBERS_THAT_ARE_NO_CELLS = re.compile(
    r"(?i)[0-9]{4}([-/.])[0-9]++\1[0-9]++|[0-9]++([-/.])[0-9]++\2[0-9]{2,4}"  # A date,
    r"|[0-9]++(?::[0-9]{2})++"  # a time,
    r"|\b[a-z]{3,}+[-0-9][-.\w]*+"  # a model's name,
    r"|[0-9]++ (?:moves|steps)|(?:attempt |run |sample |[mn] ?= ?)[0-9]++"  # or a count.
)
_MAX_WORDS_IN_A_TITLE = 40
_PUNCTUATION = re.compile(r"""(?:->|[\s,;:|'"\[\]()]|\.$)++""")


class Line(NamedTuple):
    number: int
    text: str


class Reading(NamedTuple):
    """The moves that an answer gives if it is read in one of the `FORMS`."""

    form: str
    lines: tuple[int, int]
    """The first and the last line used, counted from 1."""
    moves: list[WrittenMove]
    fault: str | None = None
    """Why a step of the answer is no move at all. `moves` has a move from cell -1 in its place."""


class _FormError(PegsError):
    """The text is not in some form. `reached` is the line up to which it is."""

    def __init__(self, message: str, reached: float) -> None:
        super().__init__(message)
        self.reached = reached


def read_lines(lines: list[Line], puzzle: Puzzle, forms: Sequence[str], first_cell: int) -> Reading:
    """Lines that are not blank, after any title, in the form that accounts for all of them.

    Only bare numbers can fit several forms: `0 2` is one move or two sources, and pegs may be named
    by digits. Of those readings, the one that stays legal longest is taken.
    """
    titles = list(takewhile(lambda line: _is_title(line, puzzle), lines[:-1]))
    if "pairs" in forms:
        for index, line in enumerate(lines[: len(titles) + 1]):
            if header := read_header(line.text):
                _require_no_moves(titles[:index], [], puzzle, "pairs")
                return _read_table(header, lines[index:], first_cell)
        if titles:
            require_no_half_header(*titles[-1])

    body = lines[len(titles) :]
    reading = _read_steps(body, puzzle, forms, first_cell)
    _require_no_moves(titles, body, puzzle, reading.form)
    if titles and reading.form in ("sources", "pegs") and len(reading.moves) == 1:
        raise _cannot_read(titles[-1])  # It is prose that ends in a number.
    return reading


def _require_no_moves(titles: list[Line], body: list[Line], puzzle: Puzzle, form: str) -> None:
    """Refuse to pass over a title that holds a move: a pair, a board, or one in the body's form."""
    writes_dashes = any(re.search("[0-9]-[0-9]", line.text) for line in body)
    for title in titles:
        text = _NUMBERS_THAT_ARE_NO_CELLS.sub(" ", title.text)
        if not writes_dashes:  # Otherwise a name such as 3-2 may be a move.
            text = text.replace(str(puzzle), " ")
        words = _items(text)
        bare_text = _WORDS_OF_A_STEP.sub(" ", re.sub(r"[\[\]]|\bin(?=to\b)", "", text))

        pairs = _PAIR.finditer(bare_text)
        holds_move = any(pair["source"] != pair["target"] for pair in pairs)
        holds_move |= _holds_another_board(text, puzzle)
        if form == "sources":
            numbers = re.findall(r"\b[0-9]{1,9}\b", text)
            holds_move |= any(int(number) <= puzzle.cells for number in numbers)
        elif form == "pegs":
            names = [word[0] if re.fullmatch(COLOUR_WORD, word.lower()) else word for word in words]
            holds_move |= any(colour_names(name) in list(puzzle.colours) for name in names)
        if holds_move:
            raise PegsError(
                f"line {title.number}, {quoted(title.text)}, may be a title or a move; give only "
                f"moves, or write {ASKED_FORM}"
            )


def _holds_another_board(text: str, puzzle: Puzzle) -> bool:
    """Whether some words in a row spell a board, other than the start and the goal."""
    words = _items(text)[:_MAX_WORDS_IN_A_TITLE]
    for first, last in combinations(range(len(words) + 1), 2):
        marks = "".join(words[first:last])
        if len(marks) > len(puzzle.start):
            continue
        for board in _boards_in(Line(0, marks), puzzle):
            if puzzle.decode(board) not in (puzzle.start, puzzle.goal):
                return True
    return False


def _read_steps(
    lines: list[Line], puzzle: Puzzle, forms: Sequence[str], first_cell: int
) -> Reading:
    body = [Line(number, text.strip()) for number, text in lines]
    steps = [_without_step_number(line, puzzle) for line in body]
    steps = [line for line in steps if _items(line.text)]
    if not steps:
        raise _cannot_read(body[0])
    if sum(line.text.count("[") - line.text.count("]") for line in steps):
        raise PegsError(f"the list on line {steps[0].number} is cut off; write {ASKED_FORM}")

    readings = []
    errors = []
    for form in forms:
        try:
            moves, fault = _READERS[form](steps, puzzle, first_cell)
        except _FormError as error:
            errors.append(error)
            continue
        readings.append(Reading(form, (steps[0].number, steps[-1].number), moves, fault))
        if form == "pairs" and len(moves) > 1:
            return readings[0]
    if not readings:
        raise PegsError(str(max(errors, key=lambda error: error.reached)))

    def merit(reading: Reading) -> tuple[bool, float]:
        replayed = replay_written(puzzle, reading.moves)
        return replayed.solved, len(replayed.legal_moves) / max(1, len(reading.moves))

    return max(readings, key=merit)


def _without_step_number(line: Line, puzzle: Puzzle) -> Line:
    """A board may begin with a hole that looks like a bullet, as in `- W B`."""
    if not line.text[0].isdigit() and _boards_in(line, puzzle):
        return line
    return Line(line.number, _STEP_NUMBER.sub("", line.text))


def counted_from_0(moves: list[WrittenMove], first_cell: int) -> list[WrittenMove]:
    if first_cell == 0:
        return moves
    return [
        WrittenMove(source - first_cell, target - first_cell, colour)
        for source, target, colour in moves
    ]


def _is_title(line: Line, puzzle: Puzzle) -> bool:
    """Whether it has a word and is no step, or is an underline or a table's empty row."""
    if not line.text.strip(",;-= \t"):
        return True
    if _STEP_NUMBER.match(line.text.strip()) or _LIKE_A_STEP.search(line.text):
        return False
    is_step = _pairs_in(line.text) or _boards_in(line, puzzle)
    return bool(_WORD.search(line.text)) and not is_step


def _cannot_read(line: Line) -> _FormError:
    message = f"cannot read line {line.number}, {quoted(line.text)}, as moves"
    return _FormError(f"{message}; give only moves, or write {ASKED_FORM}", line.number)


def _items(text: str) -> list[str]:
    return [item for item in _PUNCTUATION.split(text) if item]


def _read_table(header: Header, lines: list[Line], first_cell: int) -> Reading:
    moves = []
    for row in lines[1:]:
        in_row = header.moves_in(row.text)
        if in_row is None:
            raise _cannot_read(row)
        moves += in_row
    return Reading("pairs", (lines[0].number, lines[-1].number), counted_from_0(moves, first_cell))


_Moves = tuple[list[WrittenMove], str | None]
"""The `moves` and the `fault` of a `Reading`."""


def _read_pairs(lines: list[Line], puzzle: Puzzle, first_cell: int) -> _Moves:
    moves = []
    for line in lines:
        on_line = _pairs_in(line.text)
        if not on_line:
            raise _cannot_read(line)
        moves += on_line
    return counted_from_0(moves, first_cell), None


def _pairs_in(text: str) -> list[WrittenMove]:
    """The moves that make up all of a line. There are none if it holds anything else."""
    text = _WORDS_OF_A_STEP.sub(" ", text)
    found = list(_PAIR.finditer(text))
    if _items(_PAIR.sub(" ", text)):
        return []
    for one, two in pairwise(found):
        if text[one.end() : two.start()].strip() == one["mark"].strip():
            return []  # A run of numbers, such as `1, 3, 4, 2`.
    return [written_move(pair["source"], pair["target"], pair["colour"]) for pair in found]


def _read_boards(lines: list[Line], puzzle: Puzzle, first_cell: int) -> _Moves:
    """The moves between the boards. The start may be left out."""
    boards = [puzzle.encode(puzzle.start)]
    moves: list[WrittenMove] = []
    fault = None
    for line in lines:
        # `pegs solve` writes each board's move after it.
        text = _WORDS_OF_A_STEP.sub("", line.text).strip()
        board_text, _, last_word = text.rpartition(" ")
        stated = counted_from_0(_pairs_in(last_word), first_cell) if board_text else []
        on_line = _boards_in(Line(line.number, board_text if stated else text), puzzle)
        if not on_line and _has_negative_hole(line.text, puzzle):
            cause = (
                f"line {line.number} has -1 in a board; write the hole as _, or as 0 beside 1 and 2"
            )
            raise _FormError(cause, reached=float("inf"))
        if not on_line:
            raise _cannot_read(line)
        if line is lines[0] and on_line[0] == boards[0]:
            on_line = on_line[1:]

        for board in on_line:
            move = _move_between(boards[-1], board)
            if move == _NOT_A_MOVE and fault is None:
                fault = f"no one move turns {puzzle.decode(boards[-1])} into {puzzle.decode(board)}"
            moves.append(move)
            boards.append(board)
        if stated and stated != moves[-1:]:
            raise _FormError(f"the move and the board on line {line.number} differ", line.number)
    return moves, fault


def _boards_in(line: Line, puzzle: Puzzle) -> list[bytes]:
    """The coded boards that make up all of a line, however they are spaced."""
    marks = "".join(_items(line.text))
    if line.text.endswith(".") and len(marks) % len(puzzle.start):
        marks += "."  # That was no full stop, but a hole.
    if sorted(marks) == sorted(map(str, puzzle.encode(puzzle.start))):
        return [bytes(map(int, marks))]  # The codes themselves, with 0 for a hole.

    length = len(puzzle.start)
    with suppress(PegsError):
        return [puzzle.encode(marks[at : at + length]) for at in range(0, len(marks), length)]
    return []


def _has_negative_hole(text: str, puzzle: Puzzle) -> bool:
    items = _items(text)
    return "-1" in items and len(items) % puzzle.cells == 0


def _move_between(before: bytes, after: bytes) -> WrittenMove:
    """The move of one peg into a hole, legal or not, that turns one coded board into another."""
    changed = [cell for cell in range(len(before)) if before[cell] != after[cell]]
    if len(changed) != 2:
        return _NOT_A_MOVE

    first, second = changed
    if after[first] == 0:
        return WrittenMove(first, second)
    if after[second] == 0:
        return WrittenMove(second, first)
    return _NOT_A_MOVE


def _read_sources(lines: list[Line], puzzle: Puzzle, first_cell: int) -> _Moves:
    numbers = _movers(lines, "[0-9]{1,9}")
    cells = [int(number) - first_cell for number in numbers]
    moves, fault = _play_movers(puzzle, cells, "cell")
    if cells[0] in range(puzzle.cells) and puzzle.encode(puzzle.start)[cells[0]] == 0:
        fault = (
            f"cell {cells[0]} is the hole; if these are the hole's positions, leave out the first"
        )
    return moves, fault


def _read_pegs(lines: list[Line], puzzle: Puzzle, first_cell: int) -> _Moves:
    return _play_movers(puzzle, _movers(lines, f"[{re.escape(puzzle.colours)}]"), "the peg")


def _movers(lines: list[Line], pattern: str) -> list[str]:
    """Lines of two or three items were meant as moves, unless they end a wrapped list."""
    rows = [_items(colour_names(line.text)) for line in lines]
    if sum(len(re.findall(r"[\[(]", line.text)) for line in lines) > 1:
        raise _cannot_read(lines[0])  # Each inner list was meant as one move.
    has_three_columns = len(rows) > 1 and all(len(row) == 3 for row in rows)
    for line, row in zip(lines, rows, strict=True):
        is_pair = len(row) == 2 and line is not lines[-1]
        all_fit = row and all(re.fullmatch(pattern, item) for item in row)
        if is_pair or has_three_columns or not all_fit:
            raise _cannot_read(line)
    return [item for row in rows for item in row]


def _play_movers(puzzle: Puzzle, movers: Sequence[int | str], noun: str) -> _Moves:
    """Turn cells or pegs into moves by playing them, since only the board says where each goes."""
    game = Game(puzzle)
    moves: list[WrittenMove] = []
    for number, mover in enumerate(movers, 1):
        legal_moves = []
        for source, target in game.distinct_moves():
            if mover in (source, colour_at(game, source)):
                legal_moves.append(WrittenMove(source, target))

        if len(legal_moves) > 1:
            message = f"move {number} is ambiguous: {mover} has several moves; write {ASKED_FORM}"
            raise _FormError(message, reached=float("inf"))
        if not legal_moves:
            unplayed = [_NOT_A_MOVE] * (len(movers) - len(moves))
            return moves + unplayed, f"{noun} {mover} has no legal move"

        moves += legal_moves
        game.shift(moves[-1].source, moves[-1].target)
    return moves, None


_READERS = {
    "pairs": _read_pairs,
    "boards": _read_boards,
    "sources": _read_sources,
    "pegs": _read_pegs,
}
