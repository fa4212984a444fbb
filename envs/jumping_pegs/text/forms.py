"""Read one block whole, as moves. It can take four forms.

pairs     the two cells of each move       0->1, 2->0, 1->2
boards    the board after each move        W_B _WB BW_ B_W
sources   the cell that each move leaves   0 2 1
pegs      the peg that makes each move     W B W
"""

import re
from itertools import pairwise
from typing import NamedTuple

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game
from jumping_pegs.text.extraction import Block, Line
from jumping_pegs.text.lines import BRACKETED, WrittenMove, bracketed_move
from jumping_pegs.text.replaying import colour_at, replay_written
from jumping_pegs.text.tables import read_header

FORMS = ("pairs", "boards", "sources", "pegs")
HOW_TO_WRITE_MOVES = "write each move as 'from to', 'from->to', [from, to] or ['R', from, to]"

_NOT_A_MOVE = WrittenMove(-1, -1)
"""Stands for a step that is no move. No puzzle has a cell -1, so playing it always fails."""
_COMMENT_IN_LIST = re.compile(r"(?m)^[ \t]*+(?:# |//).*")


class Reading(NamedTuple):
    """The moves that an answer gives if it is read in one of the `FORMS`."""

    form: str
    lines: tuple[int, int]
    """The first and the last line used, counted from 1."""
    moves: list[WrittenMove]
    fault: str | None = None
    """Why a step of the answer is no move at all. `moves` has a move from cell -1 in its place."""


class _FormError(PegsError):
    """A block is not in some form. `reached` is the line up to which it is."""

    def __init__(self, message: str, reached: float) -> None:
        super().__init__(message)
        self.reached = reached


def read_block(block: Block, puzzle: Puzzle, forms: tuple[str, ...], first_cell: int) -> Reading:
    """The block in the first of these forms that accounts for all of it.

    Only bare numbers can fit several forms: `0 2` is one move or two sources, and pegs may be named
    by digits. Of those readings, the one that stays legal longest is taken.
    """
    readings = []
    errors = []
    for form in forms:
        try:
            reading = _READERS[form](block, puzzle, first_cell)
        except _FormError as error:
            errors.append(error)
            continue
        readings.append(reading)
        may_be_two_sources = len(reading.moves) == 1
        if form in ("pairs", "boards") and not may_be_two_sources:
            break

    if not readings:
        furthest = max(errors, key=lambda error: error.reached)
        raise PegsError(str(furthest))
    if len(readings) == 1:
        return readings[0]

    def merit(reading: Reading) -> tuple[bool, float]:
        replayed = replay_written(puzzle, reading.moves)
        return replayed.solved, len(replayed.legal_moves) / max(1, len(reading.moves))

    return max(readings, key=merit)


def cannot_read(number: int, text: str) -> _FormError:
    message = f"cannot read line {number} of the moves, {quoted(text.strip())}"
    return _FormError(f"{message}: {HOW_TO_WRITE_MOVES}", number)


def counted_from_0(moves: list[WrittenMove], first_cell: int) -> list[WrittenMove]:
    if first_cell == 0:
        return moves
    return [WrittenMove(source - 1, target - 1, colour) for source, target, colour in moves]


def _read_pairs(block: Block, puzzle: Puzzle, first_cell: int) -> Reading:
    if block.layout == "list":
        return Reading("pairs", block.span, counted_from_0(_list(block.lines[0]), first_cell))
    if block.layout == "table":
        return Reading("pairs", block.span, counted_from_0(_table(block, puzzle), first_cell))

    moves: list[WrittenMove] = []
    unclear_colours: dict[int, Line] = {}  # By the index of the line's move.
    lines = _steps_or_lines(block)
    for index, line in enumerate(lines):
        says = line.says
        is_step_in_words = line.step is not None and says.is_clear
        if says.moves and not says.is_colour_clear:
            unclear_colours[len(moves)] = line
        if says.is_only_moves:
            moves += says.moves
        elif is_step_in_words and len({move[:2] for move in says.moves}) == 1:
            moves.append(max(says.moves, key=lambda move: move.colour is not None))
        elif not _only_shows_board(lines, index):
            raise cannot_read(line.number, line.text)
    if not moves:
        raise cannot_read(block.lines[0].number, block.lines[0].text)
    moves = counted_from_0(moves, first_cell)

    # There, a colour that is not the moving peg's may have been said of another peg.
    replayed = replay_written(puzzle, moves) if unclear_colours else None
    if replayed and replayed.is_wrong_colour and len(replayed.legal_moves) in unclear_colours:
        line = unclear_colours[len(replayed.legal_moves)]
        raise _FormError(
            f"line {line.number} names a colour, but {replayed.why_illegal}", line.number
        )
    return Reading("pairs", block.span, moves)


def _list(line: Line) -> list[WrittenMove]:
    """The moves inside a pair of brackets. Only commas and semicolons may stand between them."""
    text = _COMMENT_IN_LIST.sub("", line.text)
    moves = []

    def take(move: re.Match[str]) -> str:
        moves.append(bracketed_move(move))
        return "\n" * move[0].count("\n")

    without_moves = BRACKETED.sub(take, text)
    between = without_moves[1:].rstrip()
    is_closed = between.endswith({"[": "]", "(": ")"}[text[0]])
    if not is_closed or ".." in between:
        raise _FormError(f"the list of moves on line {line.number} is cut short", line.number)

    if stray := re.search(r"[^\s,;]", between[:-1]):
        offset = between.count("\n", 0, stray.start())
        raise cannot_read(line.number + offset, text.split("\n")[offset])
    return moves


def _table(block: Block, puzzle: Puzzle) -> list[WrittenMove]:
    header_line, *rows = block.lines
    header = read_header(header_line.text)
    assert header

    moves = []
    for row in rows:
        in_row = [] if row.kind == "blank" else header.moves_in(row.text)
        colour = in_row[0].colour if in_row else None
        names_no_colour = colour and not colour.isalpha() and colour not in puzzle.colours
        if in_row is None or names_no_colour:
            raise cannot_read(row.number, row.text)
        moves += in_row
    return moves


def _steps_or_lines(block: Block) -> list[Line]:
    """The lines that must be read: not blank ones, lone brackets, or notes between steps."""
    if block.layout in ("list", "table"):
        raise cannot_read(block.lines[0].number, block.lines[0].text)

    lines = [line for line in block.lines if line.kind != "blank"]
    if block.layout == "steps":
        _require_notes_add_no_move(lines)
        lines = [line for line in lines if line.step is not None]
    elif sum(line.text.count("[") - line.text.count("]") for line in lines):
        raise _FormError(f"the list on line {lines[0].number} is cut short", lines[-1].number)

    if (lines[0].step or 0) > 1:
        number = lines[0].number
        raise _FormError(f"the steps on line {number} do not begin with step 1", number)
    return [line for line in lines if line.text.strip("[](), \t")]


def _require_notes_add_no_move(lines: list[Line]) -> None:
    """A note between two steps may mention only their moves."""
    steps = [index for index, line in enumerate(lines) if line.step is not None]
    for before, after in pairwise(steps):
        known = {move[:2] for move in lines[before].says.moves + lines[after].says.moves}
        for note in lines[before + 1 : after]:
            if any(move[:2] not in known for move in note.says.moves):
                raise cannot_read(note.number, note.text)


def _only_shows_board(lines: list[Line], index: int) -> bool:
    """Whether a line among moves just shows a board. Two such lines in a row may be a step."""
    line = lines[index]
    follows_board = index > 0 and not lines[index - 1].says.moves
    return len(line.says.boards) == 1 and not (line.says.moves or line.step or follows_board)


def _read_boards(block: Block, puzzle: Puzzle, first_cell: int) -> Reading:
    """The moves between the boards. The start may be left out."""
    boards = [puzzle.encode(puzzle.start)]
    moves: list[WrittenMove] = []
    fault = None
    lines = _steps_or_lines(block)
    for index, line in enumerate(lines):
        on_line = _coded_boards(line, puzzle)
        is_restated = index == 0 or len(on_line) > 1 or line.says.label or line.says.other_words
        extra_words = line.says.other_words - lines[index - 1].says.other_words if index else 0
        if is_restated and on_line[0] == boards[-1]:
            on_line = on_line[1:]
        elif extra_words > 1 and line.step is None:  # `We reach BB_WW` may be a step or a remark.
            raise cannot_read(line.number, line.text)

        for board in on_line:
            move = _move_between(boards[-1], board)
            if move == _NOT_A_MOVE and fault is None:
                fault = f"no one move turns {puzzle.decode(boards[-1])} into {puzzle.decode(board)}"
            moves.append(move)
            boards.append(board)

        stated = [move[:2] for move in counted_from_0(line.says.moves, first_cell)]
        if stated and stated != [move[:2] for move in moves[-len(stated) :]]:
            raise _FormError(f"the move and the board on line {line.number} differ", line.number)
    return Reading("boards", block.span, moves, fault)


def _coded_boards(line: Line, puzzle: Puzzle) -> list[bytes]:
    if not line.says.boards or ".." in line.says.body.replace(line.says.boards[0], ""):
        raise cannot_read(line.number, line.text)
    try:
        return [puzzle.encode(board) for board in line.says.boards]
    except PegsError as error:
        raise _FormError(f"on line {line.number}, {error}", reached=line.number + 1) from None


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


def _read_sources(block: Block, puzzle: Puzzle, first_cell: int) -> Reading:
    numbers = _items(block, re.compile("[0-9]+"))
    cells = [int(number) - first_cell for number in numbers]
    return _play_movers("sources", block, puzzle, list(cells))


def _read_pegs(block: Block, puzzle: Puzzle, _first_cell: int) -> Reading:
    pegs = _items(block, re.compile(f"[{re.escape(puzzle.colours)}]"))
    return _play_movers("pegs", block, puzzle, list(pegs))


def _items(block: Block, item: re.Pattern[str]) -> list[str]:
    """A line of two items was meant as a from-to pair, unless it is the last of a wrapped list."""
    lines = _steps_or_lines(block)
    has_three_columns = len(lines) > 1 and all(len(line.says.items) == 3 for line in lines)
    items = []
    for line in lines:
        on_line = line.says.items
        is_pair = len(on_line) == 2 and line is not lines[-1]
        if not on_line or is_pair or has_three_columns or not all(map(item.fullmatch, on_line)):
            raise cannot_read(line.number, line.text)
        items += on_line
    return items


def _play_movers(form: str, block: Block, puzzle: Puzzle, movers: list[int | str]) -> Reading:
    """Turn cells or pegs into moves by playing them, since only the board says where each goes."""
    game = Game(puzzle)
    moves: list[WrittenMove] = []
    for number, mover in enumerate(movers, 1):
        legal_moves = []
        for source, target in game.distinct_moves():
            if mover in (source, colour_at(game, source)):
                legal_moves.append(WrittenMove(source, target))

        if len(legal_moves) > 1:
            message = (
                f"move {number} is ambiguous: {mover} has several moves; write it as 'from to'"
            )
            raise _FormError(message, reached=float("inf"))
        if not legal_moves:
            name = f"the peg {mover}" if form == "pegs" else f"cell {mover}"
            unplayed = [_NOT_A_MOVE] * (len(movers) - len(moves))
            return Reading(form, block.span, moves + unplayed, f"{name} has no legal move")

        moves += legal_moves
        game.shift(moves[-1].source, moves[-1].target)
    return Reading(form, block.span, moves)


_READERS = {
    "pairs": _read_pairs,
    "boards": _read_boards,
    "sources": _read_sources,
    "pegs": _read_pegs,
}
