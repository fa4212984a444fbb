"""Read somebody's answer as moves of a puzzle. An answer can take four forms.

pairs     the two cells of each move       0->1, 2->0, 1->2
boards    the board after each move        W_B _WB BW_ B_W
sources   the cell that each move leaves   0 2 1
pegs      the peg that makes each move     W B W
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from jumping_pegs.errors import PegsError, TooLargeError, one_of
from jumping_pegs.puzzle.cells import CHINESE_EMPTY, colour_names
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.notation import plain_text
from jumping_pegs.puzzle.rules import Game
from jumping_pegs.text.extraction import last_move_list, unwrapped
from jumping_pegs.text.move_lists import PASSED_OVER, WrittenMove, read_moves

FORMS = ("pairs", "boards", "sources", "pegs")

MAX_MOVES = 1_100_000
"""The most moves, or lines, that an answer may have."""
MAX_PROSE = 2**20
"""The most characters that are searched for pairs among prose. Longer text must be a plain list."""

_LINE_LABEL = re.compile(
    r"(?i)\A\s*+(?:[-\u2022] )?(?:(?:move|step) ?[0-9]+[.):]?|[0-9]+[.):]|start:|initial:)\s"
)
"""What may stand before a board, such as `Step 2:`, `- 3.` or `Start:`."""
_SEVERAL_LISTS = re.compile(r"[\])]\s*+[\])][\s,]*+[\[(]")
"""The end of one list of moves and the start of another, as in `]], [`."""
_BETWEEN_BOARDS = re.compile(r"""[\s,'"\[\]`]+|-?->|\u2192(?= )""")
"""What separates the boards on a line: spaces, commas, quotes, brackets or an arrow."""
_BETWEEN_ITEMS = re.compile(r"""[\s,;'"\[\]()]+""")
"""What separates the cell numbers, or the pegs' names, on a line."""
_CELL_NUMBER = re.compile("[0-9]{1,9}")
"""A cell's number. The bound on its digits keeps `int` from being given a huge one."""
_MAX_CHARACTERS_PER_CELL = 8
"""A line with more than this for each cell is not tried as one board. `'W', ` takes five."""
_MAX_LABEL_WORDS = 2
"""The other words that a line of boards may have, beyond one for each board."""
_MAX_COMMAS_PER_MOVE = 3
"""As in `[W, 0, 1],`: after the colour, the source and the target."""
_NOT_A_MOVE = WrittenMove(-1, -1)
"""Stands for a step that is no move. No puzzle has a cell -1, so playing it always fails."""

_LineRange = tuple[int, int]


class Reading(NamedTuple):
    """The moves that an answer gives if it is read in one of the `FORMS`."""

    form: str
    lines: tuple[int, int]
    """The first and the last line used, counted from 1."""
    moves: list[WrittenMove]
    fault: str | None = None
    """Why a step of the answer is no move at all. `moves` has a move from cell -1 in its place."""


def readings(
    text: str, puzzle: Puzzle, form: str = "auto", one_based: bool = False
) -> list[Reading]:
    """Each reading of an answer, the likeliest first. Raises `PegsError` if there is none.

    From-to pairs are preferred wherever there are any. The other forms are for text that has none.
    """
    one_of("form of moves", form, ("auto", *FORMS))
    forms = FORMS if form == "auto" else (form,)
    first_cell = 1 if one_based else 0

    text = _normalised(text)
    _require_size_within_limit(text)
    answer = unwrapped(text)
    came_from_json = answer is not text  # `unwrapped` returns any other text itself.

    found = []
    refusal = None
    for name in forms:
        try:
            reading = _READERS[name](answer, puzzle, first_cell)
        except PegsError as error:
            # The first error is reported, unless a later form fitted the text but for an ambiguous
            # move. The error of `_play_movers` then says better what to change.
            is_ambiguous_move = "ambiguous" in str(error)
            if refusal is None or is_ambiguous_move:
                refusal = error
            continue
        if reading is None:
            continue

        if came_from_json:  # Lines within a JSON value are not lines of the text.
            reading = reading._replace(lines=_line_range(text))
        found.append(reading)
        # A single move is not conclusive: `0 2` may as well be two source cells.
        gives_both_cells = name in ("pairs", "boards")
        is_conclusive = gives_both_cells and len(reading.moves) != 1
        if is_conclusive:
            break

    if found:
        return found
    if refusal is not None:
        raise refusal
    raise PegsError(f"the answer has no list of {form}")


def _normalised(text: str) -> str:
    """Plain text that keeps its leading blank lines, so that line numbers stay the same."""
    plain = plain_text(text).replace("\r\n", "\n")
    return "\n" * _leading_blank_lines(text) + plain


def _leading_blank_lines(text: str) -> int:
    first_visible = len(text) - len(text.lstrip())
    return text.count("\n", 0, first_visible)


def _line_range(text: str) -> _LineRange:
    """The first line that is not blank, and the last line."""
    return _leading_blank_lines(text) + 1, text.count("\n") + 1


def _require_size_within_limit(text: str) -> None:
    """Estimate the number of moves from the punctuation, before any is read."""
    by_lines = text.count("\n")
    by_brackets = text.count("],")
    by_commas = text.count(",") // _MAX_COMMAS_PER_MOVE
    if max(by_lines, by_brackets, by_commas) > MAX_MOVES:
        raise TooLargeError(f"the answer is past the limit of {MAX_MOVES:,} moves or lines")


def _read_pairs(text: str, _puzzle: Puzzle, first_cell: int) -> Reading:
    """The whole text if it is one list of from-to moves, and otherwise the last list in it."""
    lines = _line_range(text)
    moves = None
    if not _SEVERAL_LISTS.search(text):
        with suppress(PegsError):
            moves = read_moves(text)

    # `moves` is None if the text is no list, and empty if it is a list of no moves. Both send us
    # to look among the prose, but only None is an error if nothing is found there.
    if not moves and len(text) <= MAX_PROSE:
        found = last_move_list(text)
        if found is not None:
            moves = found.moves
            lines = (found.first, found.last)

    if moves is None:
        moves = read_moves(text)  # This time, let its error say what is wrong.
    if first_cell == 1:
        moves = [WrittenMove(source - 1, target - 1, colour) for source, target, colour in moves]
    return Reading("pairs", lines, moves)


def _read_boards(text: str, puzzle: Puzzle, _first_cell: int) -> Reading | None:
    """The moves between the boards of the last list of boards. It may leave out the start."""
    found = _last_board_list(text, puzzle)
    if found is None:
        return None
    lines, boards = found

    start = puzzle.encode(puzzle.start)
    if boards[0] != start:
        boards = [start, *boards]

    moves: list[WrittenMove] = []
    for before, after in pairwise(boards):
        move = _move_between(before, after)
        if move is None:
            fault = f"no one move turns {puzzle.decode(before)} into {puzzle.decode(after)}"
            return Reading("boards", lines, [*moves, _NOT_A_MOVE], fault)
        moves.append(move)
    return Reading("boards", lines, moves)


def _move_between(before: bytes, after: bytes) -> WrittenMove | None:
    """The move of one peg into a hole, legal or not, that turns one coded board into another."""
    changed = [cell for cell in range(len(before)) if before[cell] != after[cell]]
    if len(changed) != 2:
        return None

    first, second = changed
    if after[first] == 0:
        return WrittenMove(first, second)
    if after[second] == 0:
        return WrittenMove(second, first)
    return None


def _last_board_list(text: str, puzzle: Puzzle) -> tuple[_LineRange, list[bytes]] | None:
    """The last run of two or more boards that no other text interrupts, and its lines."""
    last_list = None
    boards: list[bytes] = []
    first_line = 0
    for number, line in enumerate(text.split("\n"), 1):
        boards_on_line = _boards_on_line(line, puzzle)
        if boards_on_line:
            if not boards:
                first_line = number
            boards += boards_on_line
            if len(boards) > 1:
                last_list = ((first_line, number), boards)
        elif _interrupts_list(line):
            boards = []
    return last_list


def _interrupts_list(line: str) -> bool:
    """Whether a line without boards has more than the spaces and punctuation of a list."""
    return line.strip(" `,[]") != ""


def _boards_on_line(line: str, puzzle: Puzzle) -> list[bytes]:
    """The whole line as one board, however it is spaced, or else those words that are boards."""
    board_length = len(puzzle.start)
    line = _LINE_LABEL.sub("", line).strip(" `")
    could_be_one_board = board_length <= len(line) <= _MAX_CHARACTERS_PER_CELL * board_length
    if could_be_one_board:
        boards = _encode_boards([line], puzzle)
        if boards:
            return boards

    words = _split_words(line, _BETWEEN_BOARDS)
    candidates = [word for word in words if len(word) == board_length]
    boards = _encode_boards(candidates, puzzle)
    other_words = len(words) - len(boards)
    is_mostly_prose = other_words > len(boards) + _MAX_LABEL_WORDS
    return [] if is_mostly_prose else boards


def _encode_boards(texts: list[str], puzzle: Puzzle) -> list[bytes]:
    """The coded boards, skipping ordinary words. Empty if any other text is not a board."""
    boards = []
    for text in texts:
        is_ordinary_word = text.isalpha() and CHINESE_EMPTY not in text
        if is_ordinary_word:
            continue
        try:
            boards.append(puzzle.encode(text))
        except PegsError:
            return []
    return boards


def _split_words(line: str, separator: re.Pattern[str]) -> list[str]:
    return [word for word in separator.split(line) if word]


def _read_sources(text: str, puzzle: Puzzle, first_cell: int) -> Reading | None:
    """The moves from the last list of cell numbers."""
    found = _last_item_list(text, _CELL_NUMBER)
    if found is None:
        return None
    lines, numbers = found
    cells = [int(number) - first_cell for number in numbers]
    return _play_movers("sources", lines, puzzle, cells)


def _read_pegs(text: str, puzzle: Puzzle, _first_cell: int) -> Reading | None:
    """The moves from the last list of pegs' names."""
    peg_name = re.compile(f"[{re.escape(puzzle.colours)}]")
    found = _last_item_list(colour_names(text), peg_name)
    if found is None:
        return None
    lines, pegs = found
    return _play_movers("pegs", lines, puzzle, pegs)


def _last_item_list(text: str, item: re.Pattern[str]) -> tuple[_LineRange, list[str]] | None:
    """The last run of two or more words that match `item`, on one line or on several."""
    lines = text.split("\n")
    last_list = None
    items: list[str] = []
    first_line = 0
    for number, line in enumerate(lines, 1):
        words = _words_after_label(line)
        if not words:
            continue
        if not all(map(item.fullmatch, words)):
            items = []
            continue

        if not items:
            first_line = number
        items += words
        if len(items) > 1:
            last_list = ((first_line, number), items)
    if last_list is None:
        return None

    (first_line, last_line), items = last_list
    lines_of_list = lines[first_line - 1 : last_line]
    if _looks_like_pairs(lines_of_list, len(items), item):
        return None
    return last_list


def _looks_like_pairs(lines: list[str], item_count: int, item: re.Pattern[str]) -> bool:
    """Whether a list's lines were meant as from-to pairs, even if they cannot be read as such.

    A line of two items shows that. The last line is left out, because any list that is wrapped, or
    that has only one line, may end with two items by chance.
    """
    is_one_per_line = item_count == len(lines)
    if is_one_per_line:
        return False
    return any(len(item.findall(line)) == 2 for line in lines[:-1])


def _words_after_label(line: str) -> list[str]:
    """The words after any label such as `Answer:` or `moves =`, without comments."""
    uncommented = PASSED_OVER.sub("", line)
    after_label = re.split("[:=]", uncommented)[-1]
    return _split_words(after_label.strip(" .`*"), _BETWEEN_ITEMS)


def _play_movers(
    form: str, lines: _LineRange, puzzle: Puzzle, movers: Sequence[int | str]
) -> Reading:
    """Turn cells or pegs into moves by playing them, since only the board says where each goes."""
    game = Game(puzzle)
    moves: list[WrittenMove] = []
    for number, mover in enumerate(movers, 1):
        legal_moves = list(_moves_of(game, mover))
        if len(legal_moves) > 1:
            raise PegsError(
                f"move {number} is ambiguous: {mover} has several moves; write it as 'from to'"
            )
        if not legal_moves:
            name = f"the peg {mover}" if form == "pegs" else f"cell {mover}"
            unplayed = [_NOT_A_MOVE] * (len(movers) - len(moves))
            return Reading(form, lines, moves + unplayed, f"{name} has no legal move")

        source, target = legal_moves[0]
        game.shift(source, target)
        moves.append(WrittenMove(source, target))
    return Reading(form, lines, moves)


def _moves_of(game: Game, mover: int | str) -> Iterator[tuple[int, int]]:
    """The legal moves from the cell with this number, or of the pegs with this name."""
    for source, target in game.distinct_moves():
        if isinstance(mover, int):
            is_mover = source == mover
        else:
            peg_name = game.puzzle.colours[game.codes[source] - 1]
            is_mover = peg_name == mover
        if is_mover:
            yield source, target


_READERS = {
    "pairs": _read_pairs,
    "boards": _read_boards,
    "sources": _read_sources,
    "pegs": _read_pegs,
}
