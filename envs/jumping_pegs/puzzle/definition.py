"""A puzzle: a start, a goal and the rules."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError, TooLargeError, quoted, whole_number
from jumping_pegs.puzzle.cells import HOLE, NO_CELL, ROW_END, colour_names
from jumping_pegs.puzzle.geometry import Geometry, MoveTable, geometry_of
from jumping_pegs.puzzle.notation import MAX_COLOURS, NAMED_BOARDS, plain_text, read_board, square
from jumping_pegs.puzzle.rule_table import RULES

MAX_JUMP = 16
RULE_KEYS = ("goal", *(rule.key for rule in RULES), "sides")
KEYS = ("start", *RULE_KEYS)

_BOARDS_CHECKED_AT_ONCE = 2**14
_TWO_COLOUR_ROW = re.compile(
    r"(?P<left>(?P<left_colour>[^_#/])(?P=left_colour)*)"
    r"_"
    r"(?P<right>(?P<right_colour>[^_#/])(?P=right_colour)*)"
)


@dataclass(frozen=True, init=False, repr=False)
class Puzzle:
    """A start board, a goal board and the rules for moving. It is immutable and hashable.

    A move slides a peg into an adjacent hole, or jumps it over pegs into a hole, along a row or a
    column. Nothing is captured. A move is written `(from, to)`, with cells counted from 0 in
    reading order.

    As text, a board has one character for each peg, `_` for a hole, `#` where there is no cell and
    `/` between rows. Letter case is ignored. A *coded* board has one number for each cell: 0 for a
    hole, and from 1 for the `colours`.

    A hole may also be written `.`, `*`, `-` or `·`. On a board with none of those, `空` is a hole,
    and so is `0`, `□` or `⬜` if it is not at an end. Text with two readings is refused: `3x3` and
    `WWB W_B WBB` could be rows or grids, only letter case tells the sides of `AA_aa` apart, and
    `oo_**` has two kinds of hole. A board whose shape changes when it is read backwards needs a
    `goal`.

    Args:
        start: a board (`"WW_BB"`), a size (`"4-3"`) or a name (`"fore-and-aft"`).
        goal: the board to reach, with the same shape and pegs; by default the start read backwards.
        max_jump: the most pegs that one jump may cross, from 0 to 16.
        ring: whether the ends of the row are adjacent. The board must have one row.
        forward_only: the first side moves only right or down, the second only left or up.
            There may be at most two sides.
        opposite_only: every crossed peg must be of another side.
        sides: the colours of each side, as `["12", "34"]` or `"12,34"`; by default each
            colour alone, in order of appearance.

    Attributes:
        start: the start board as canonical text, even if it was given as a size or a name.
        goal: the goal board as canonical text.
        max_jump: as given.
        ring: as given.
        forward_only: as given.
        opposite_only: as given.
        sides: a tuple with the colours of each side, such as `("W", "B")`.

    Raises:
        PegsError: a board cannot be read, the goal does not fit the start, or a rule is invalid.
        TooLargeError: the board has more than 4,096 cells or 36 colours.

    Example:
        >>> puzzle = Puzzle("2-2", max_jump=2)
        >>> puzzle.start, puzzle.goal
        ('WW_BB', 'BB_WW')
        >>> list(puzzle.encode("W_WBB"))
        [1, 0, 1, 2, 2]
        >>> print(puzzle)
        2-2 --max-jump 2
    """

    start: str
    goal: str
    max_jump: int
    ring: bool
    forward_only: bool
    opposite_only: bool
    sides: tuple[str, ...]

    def __init__(
        self,
        start: str,
        goal: str | None = None,
        *,
        max_jump: int = 1,
        ring: bool = False,
        forward_only: bool = False,
        opposite_only: bool = False,
        sides: str | Sequence[str] | None = None,
    ) -> None:
        fields = vars(self)  # A frozen dataclass refuses ordinary assignment.
        fields["start"] = read_board(start)
        fields["max_jump"] = whole_number("max_jump", max_jump, 0, MAX_JUMP)
        fields["ring"] = _true_or_false("ring", ring)
        fields["forward_only"] = _true_or_false("forward_only", forward_only)
        fields["opposite_only"] = _true_or_false("opposite_only", opposite_only)

        if not self.colours:
            raise PegsError("the board has no pegs")
        if len(self.colours) > MAX_COLOURS:
            raise TooLargeError(f"the board is past the limit of {MAX_COLOURS} colours")
        if ring and ROW_END in self.start:
            raise PegsError("a ring has one row, and this board has several")

        if goal is not None:
            fields["goal"] = self._read_fitting_board(goal, "the goal")
        elif self._shape == self._shape[::-1]:
            fields["goal"] = self.start[::-1]
        else:
            raise PegsError("the start read backwards has another shape, so give a goal")

        fields["sides"] = _read_sides(sides, self.colours)
        if forward_only and len(self.sides) > 2:
            raise PegsError(
                f"forward_only allows two sides and this puzzle has {len(self.sides)}; "
                "group the colours with sides"
            )

    def __str__(self) -> str:
        """The puzzle as it would be typed on the command line."""
        words = [self.short_name]
        for key, value in self.to_dict().items():
            if key == "start":
                continue
            flag = "--" + key.replace("_", "-")
            if value is True:
                words.append(flag)
            elif key == "sides":
                words += [flag, ",".join(value)]
            else:
                words += [flag, str(value)]
        return " ".join(words)

    def __repr__(self) -> str:
        arguments = [repr(self.short_name)]
        for key, value in self.to_dict().items():
            if key != "start":
                arguments.append(f"{key}={value!r}")
        return f"Puzzle({', '.join(arguments)})"

    def _repr_html_(self) -> str:
        from jumping_pegs.puzzle.picture import board_html  # Loads Pillow.

        start = board_html(self, self.encode(self.start), self.start)
        goal = board_html(self, self.encode(self.goal), self.goal)
        return f"<p>{html.escape(str(self))}</p><p>{start} &rarr; {goal}</p>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy and pickle a puzzle as its keys alone, without the cached tables."""
        return _from_dict, (self.to_dict(),)

    def to_dict(self) -> dict[str, Any]:
        """The puzzle-file keys that differ from their defaults; `Puzzle(**keys)` reads them."""
        keys: dict[str, Any] = {"start": self.start}
        if self.goal != self.start[::-1]:
            keys["goal"] = self.goal
        for rule in RULES:
            value = getattr(self, rule.key)
            if value != rule.default:
                keys[rule.key] = value
        if self.sides != tuple(self.colours):
            keys["sides"] = list(self.sides)
        return keys

    @cached_property
    def colours(self) -> str:
        """The colours in order of appearance. Coded boards number them from 1; 0 is a hole."""
        marks = dict.fromkeys(self.start)
        return "".join(mark for mark in marks if mark not in (HOLE, NO_CELL, ROW_END))

    @cached_property
    def cells(self) -> int:
        """How many cells the board has."""
        return self._shape.count(HOLE)

    @cached_property
    def holes(self) -> int:
        """How many cells are empty."""
        return self.start.count(HOLE)

    @cached_property
    def size(self) -> tuple[int, int] | None:
        """`(m, n)` if the boards are those of the classic row, whatever the rules; else None."""
        row = _TWO_COLOUR_ROW.fullmatch(self.start)
        if row is None or row["left_colour"] == row["right_colour"]:
            return None
        if self.goal != self.start[::-1]:
            return None
        return len(row["left"]), len(row["right"])

    @cached_property
    def rules(self) -> dict[str, Any]:
        """The keys and values of the rules that differ from the classic ones, including `sides`."""
        keys = self.to_dict()
        return {key: value for key, value in keys.items() if key not in ("start", "goal")}

    @property
    def classic(self) -> bool:
        """Whether this is the m-n row under the classic rules."""
        return self.size is not None and not self.rules

    @property
    def actions(self) -> int:
        """The number of actions, which is one for each hole and slot.

        A slot is a place, relative to a hole, from which a peg might move into it.
        """
        return self.holes * len(self.geometry.offsets)

    @property
    def step_limit(self) -> int:
        """The steps after which an episode is truncated. It depends on the cell count alone."""
        return 3 * self.cells**2 // 4 + 4

    @cached_property
    def geometry(self) -> Geometry:
        """Where the cells lie, and the slides and jumps that join them."""
        return geometry_of(self._shape, self.ring, self.max_jump)

    @cached_property
    def side_of(self) -> tuple[int, ...]:
        """For each colour code, the index of its side in `sides`; -1 for the hole."""
        side_by_colour = {}
        for side, colours in enumerate(self.sides):
            for colour in colours:
                side_by_colour[colour] = side

        peg_sides = [side_by_colour[colour] for colour in self.colours]
        return (-1, *peg_sides)

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """A key that is equal for puzzles that differ at most in the names of their colours."""
        rules = [getattr(self, rule.key) for rule in RULES]
        start = self.encode(self.start)
        goal = self.encode(self.goal)
        return (self._shape, start, goal, *rules, self.side_of)

    @cached_property
    def peg_rules(self) -> tuple[object, ...]:
        """A key that is equal for puzzles whose pegs obey the same rules, whatever their shapes."""
        rules = [getattr(self, rule.key) for rule in RULES if not rule.geometric]
        return (*rules, self.side_of)

    @property
    def reversible(self) -> bool:
        """Whether every legal move can be undone by another."""
        return all(rule.reversible for rule in RULES if rule.key in self.rules)

    @cached_property
    def goal_order(self) -> list[int]:
        """The hole's code, then the colours' codes in the order in which the goal shows them."""
        codes = [0, *self.encode(self.goal)]
        return list(dict.fromkeys(codes))

    @cached_property
    def destination(self) -> tuple[object, ...]:
        """A key that is equal for puzzles that differ at most in their starts and colour names."""
        # Colour codes follow the start, so renumber them by the goal.
        order = self.goal_order
        goal = bytes(order.index(code) for code in self.encode(self.goal))
        source = self.table.source
        allowed = self.table.allowed[:, order]
        may_cross = self.table.may_cross[np.ix_(order, order)]
        return (self._shape, goal, source.tobytes(), allowed.tobytes(), may_cross.tobytes())

    @cached_property
    def table(self) -> MoveTable:
        """The geometry and the rules as arrays, for compiled code."""
        return self._move_table(self.geometry.forward_for)

    @cached_property
    def backward_table(self) -> MoveTable:
        """The table whose moves undo those of `table`."""
        backward_for = [1 - side for side in self.geometry.forward_for]
        return self._move_table(backward_for)

    @cached_property
    def short_name(self) -> str:
        """The start, as a size or a name if it has one."""
        if row := re.fullmatch("(W+)_(B+)", self.start):
            white, black = row.groups()
            return f"{len(white)}-{len(black)}"

        rows = self.start.split(ROW_END)
        side = len(rows)
        is_odd_square = side > 1 and side % 2 == 1 and len(rows[0]) == side
        if is_odd_square and self.start == square(side):
            return f"square-{side}"

        for name, board in NAMED_BOARDS.items():
            if board == self.start:
                return name
        return self.start

    def starting_from(self, board: str | None) -> "Puzzle":
        """The same colours, sides, goal and rules, with another start if one is given.

        Raises:
            PegsError: the board has another shape or other pegs than the start.
        """
        if board is None:
            return self

        keys = self.to_dict()
        keys["start"] = self._read_fitting_board(board, "the board")
        keys["goal"] = self.goal
        if self.forward_only:  # Only then does the order of the sides matter.
            keys["sides"] = self.sides
        return Puzzle(**keys)

    def encode(self, board: str) -> bytes:
        """Read a board of this puzzle as one colour code for each cell.

        Raises:
            PegsError: the board cannot be read, or has another shape or other pegs than the start.
        """
        known_to_fit = isinstance(board, str) and board in (self.start, self.goal)
        if not known_to_fit:
            board = self._read_fitting_board(board, "the board")
        return self.codes_of(board)

    def codes_of(self, board: str) -> bytes:
        """Like `encode` but without any checks, for canonical text that is known to fit."""
        return board.translate(self._code_of_mark).encode("latin-1")

    def decode(self, codes: bytes | bytearray | np.ndarray) -> str:
        """Write one coded board as text."""
        symbols = HOLE + self.colours
        remaining_codes = iter(codes)
        marks = []
        for mark in self._shape:
            if mark == HOLE:
                marks.append(symbols[next(remaining_codes)])
            else:
                marks.append(mark)
        return "".join(marks)

    def texts(self, boards: np.ndarray) -> np.ndarray:
        """Write coded boards `[board, cell]` as an array of strings `[board]`."""
        symbols = np.array(list(HOLE + self.colours))
        shape = np.array(list(self._shape))

        # Fill in the cells of a copy of the shape for each board, one character to an element.
        characters = np.tile(shape, (len(boards), 1))
        characters[:, shape == HOLE] = symbols[boards]

        whole_row = f"U{len(shape)}"  # NumPy's type for a string of that length.
        return characters.view(whole_row)[:, 0]

    def checked(self, boards: Any) -> np.ndarray:
        """Check that boards belong to this puzzle, and code them.

        Args:
            boards: one board as text, a list of such, or coded boards `[board, cell]`.

        Returns:
            A uint8 array `[board, cell]`. Such an array is returned itself, not copied.

        Raises:
            PegsError: a board has another shape or other pegs than the start.
        """
        if isinstance(boards, str):
            boards = [boards]
        try:
            array = np.asarray(boards)
        except ValueError:
            raise PegsError(f"coded boards of {self} must each have {self.cells} cells") from None

        holds_text = array.dtype.kind in "UO"
        if holds_text or array.shape == (0,):
            return self.batch(*array.ravel().tolist())

        holds_integers = array.dtype.kind in "iu"
        if not holds_integers or array.shape[1:] != (self.cells,):
            raise PegsError(f"coded boards of {self} are rows of {self.cells} whole numbers")
        self._require_same_pegs(array)
        return array.astype(np.uint8, copy=False)

    def batch(self, *boards: str) -> np.ndarray:
        """`encode` each board, and return them as a uint8 array `[board, cell]`."""
        codes = bytearray().join(map(self.encode, boards))
        return np.frombuffer(codes, np.uint8).reshape(len(boards), self.cells)

    @cached_property
    def _code_of_mark(self) -> dict[int, int | None]:
        """A table for `str.translate` that codes each cell and deletes the other marks."""
        codes = {ord(symbol): code for code, symbol in enumerate(HOLE + self.colours)}
        return {ord(NO_CELL): None, ord(ROW_END): None, **codes}

    @cached_property
    def _shape(self) -> str:
        return shape_of(self.start)

    def _move_table(self, forward_for: list[int]) -> MoveTable:
        """Tabulate the rules. `forward_for[slot]` is the side that moves forward from that slot."""
        side = np.array(self.side_of)  # [colour]
        is_peg = side >= 0

        allowed = np.tile(is_peg, (len(forward_for), 1))  # [slot, colour]
        if self.forward_only:
            allowed &= np.array(forward_for)[:, None] == side

        may_cross = np.tile(is_peg, (len(side), 1))  # [moving colour, crossed colour]
        if self.opposite_only:
            may_cross &= side[:, None] != side

        crossed = np.array(self.geometry.crossed_slots, np.uint8)
        return MoveTable(self.geometry.sources, crossed, allowed, may_cross)

    def _read_fitting_board(self, text: str, name: str) -> str:
        """Canonical text for a board with the start's shape and pegs. Errors call it `name`."""
        try:
            board = read_board(text)
        except PegsError as error:
            raise type(error)(f"cannot use {name}: {error}") from None

        if shape_of(board) != self._shape:
            raise PegsError(f"{name} {quoted(board)} has another shape than the start")
        if sorted(board) != sorted(self.start):
            raise PegsError(f"{name} {quoted(board)} has other pegs than the start")
        return board

    def _require_same_pegs(self, boards: np.ndarray) -> None:
        """Refuse coded boards that are not rearrangements of the start."""
        sorted_start = np.sort(self.batch(self.start))
        for first in range(0, len(boards), _BOARDS_CHECKED_AT_ONCE):
            chunk = boards[first : first + _BOARDS_CHECKED_AT_ONCE]
            sorted_chunk = np.sort(chunk, kind="stable")
            is_wrong = (sorted_chunk != sorted_start).any(axis=1)
            if is_wrong.any():
                board = chunk[is_wrong][0].tolist()
                raise PegsError(f"the board {quoted(board)} has other pegs than {self}")


def _from_dict(keys: dict[str, Any]) -> Puzzle:
    """Pickled puzzles refer to this function by name."""
    return Puzzle(**keys)


def _true_or_false(key: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise PegsError(f"{key} must be true or false, not {quoted(value)}")
    return bool(value)


def shape_of(board: str) -> str:
    """The board with every cell empty: `W_#/#BB` has the shape `__#/#__`."""
    return re.sub("[^#/]", HOLE, board)


def _read_sides(sides: str | Sequence[str] | None, colours: str) -> tuple[str, ...]:
    """One string of colours for each side, each in the order of `colours`."""
    if sides is None:
        return tuple(colours)
    if isinstance(sides, str):
        sides = plain_text(sides).split(",")
    if not isinstance(sides, Sequence) or any(type(side) not in (str, int) for side in sides):
        raise PegsError(f'sides must look like "12,34" or ["12", "34"], not {quoted(sides)}')

    groups = []
    for side in sides:
        names = colour_names(plain_text(str(side)))
        groups.append("".join(names.split()))

    names_each_colour_once = sorted("".join(groups)) == sorted(colours)
    if "" in groups or not names_each_colour_once:
        raise PegsError(
            f"sides {quoted(','.join(groups))} must name each of the colours {colours} once"
        )

    ordered_groups = [sorted(group, key=colours.index) for group in groups]
    return tuple("".join(group) for group in ordered_groups)
