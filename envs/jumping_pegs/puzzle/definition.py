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
SWITCHES = tuple(rule.key for rule in RULES if rule.is_switch)
RULE_KEYS = ("goal", *(rule.key for rule in RULES), "sides")
KEYS = ("start", *RULE_KEYS)


@dataclass(frozen=True, init=False, repr=False)
class Puzzle:
    """An immutable, validated puzzle. Anything unusable raises `PegsError`.

    Args:
        start: a board (`"WW_BB"`), a size (`"4-3"`) or a name (`"fore-and-aft"`).
        goal: the board to reach; by default the start read backwards.
        max_jump: the most pegs that one jump may cross.
        ring: whether the ends of the row are adjacent.
        forward_only: the first side moves only right or down, the second only left or up.
        opposite_only: every crossed peg must be of another side.
        sides: the colours of each side, as `["12", "34"]` or `"12,34"`; by default each
            colour alone, in order of appearance.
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
        fields = vars(self)
        fields["start"] = read_board(start)
        fields["max_jump"] = whole_number("max_jump", max_jump, 0, MAX_JUMP)
        fields["ring"] = _switch("ring", ring)
        fields["forward_only"] = _switch("forward_only", forward_only)
        fields["opposite_only"] = _switch("opposite_only", opposite_only)
        if not self.colours:
            raise PegsError("the board has no pegs")
        if len(self.colours) > MAX_COLOURS:
            raise TooLargeError(f"the board is past the limit of {MAX_COLOURS} colours")
        if ring and ROW_END in self.start:
            raise PegsError("a ring has one row, and this board has several")
        if goal is None and self._shape != self._shape[::-1]:
            raise PegsError("the start read backwards has another shape, so give a goal")
        fields["goal"] = self.start[::-1] if goal is None else self._fitted(goal, "the goal")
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
            flag = "--" + key.replace("_", "-")
            if value is True:
                words.append(flag)
            elif key != "start":
                words += [flag, ",".join(value) if key == "sides" else str(value)]
        return " ".join(words)

    def __repr__(self) -> str:
        keys = self.to_dict() | {"start": self.short_name}
        words = [repr(keys.pop("start")), *(f"{key}={value!r}" for key, value in keys.items())]
        return f"Puzzle({', '.join(words)})"

    def _repr_html_(self) -> str:
        from jumping_pegs.puzzle.picture import board_html  # Loads Pillow.

        start = board_html(self, self.encode(self.start), self.start)
        goal = board_html(self, self.encode(self.goal), self.goal)
        return f"<p>{html.escape(str(self))}</p><p>{start} &rarr; {goal}</p>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_dict, (self.to_dict(),)  # Copies leave the cached tables behind.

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
        return "".join(dict.fromkeys(c for c in self.start if c not in HOLE + NO_CELL + ROW_END))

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
        row = re.fullmatch(r"(([^_#/])\2*)_(([^_#/])\4*)", self.start)
        if row and row[2] != row[4] and self.goal == self.start[::-1]:
            return len(row[1]), len(row[3])
        return None

    @cached_property
    def rules(self) -> dict[str, Any]:
        """The rule keys that differ from the classic rules."""
        return {key: value for key, value in self.to_dict().items() if key not in ("start", "goal")}

    @property
    def classic(self) -> bool:
        """Whether this is the m-n row under the classic rules."""
        return self.size is not None and not self.rules

    @property
    def actions(self) -> int:
        """How many actions the environment has: one for each hole and slot."""
        return self.holes * len(self.geometry.offsets)

    @property
    def step_limit(self) -> int:
        """The steps after which an episode is cut off. It depends on the cell count alone."""
        return 3 * self.cells**2 // 4 + 4

    @cached_property
    def geometry(self) -> Geometry:
        return geometry_of(self._shape, self.ring, self.max_jump)

    @cached_property
    def side_of(self) -> tuple[int, ...]:
        """The side of each colour code; -1 for the hole."""
        side = {colour: i for i, colours in enumerate(self.sides) for colour in colours}
        return (-1, *(side[colour] for colour in self.colours))

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """Equal for two puzzles that differ at most in the names of their colours."""
        rules = [getattr(self, rule.key) for rule in RULES]
        return (self._shape, self.encode(self.start), self.encode(self.goal), *rules, self.side_of)

    @cached_property
    def peg_rules(self) -> tuple[object, ...]:
        """Equal for two puzzles whose pegs obey the same rules, whatever the boards' shapes."""
        rules = [getattr(self, rule.key) for rule in RULES if not rule.geometric]
        return (*rules, self.side_of)

    @property
    def reversible(self) -> bool:
        """Whether every legal move can be undone by another."""
        return all(rule.reversible for rule in RULES if rule.key in self.rules)

    @cached_property
    def goal_order(self) -> list[int]:
        """The hole's code, then the colours' codes in the order in which the goal shows them."""
        return list(dict.fromkeys(b"\0" + self.encode(self.goal)))

    @cached_property
    def destination(self) -> tuple[object, ...]:
        """Equal for two puzzles that differ at most in their starts and their colours' names."""
        order, table = self.goal_order, self.table
        arrays = (table.source, table.allowed[:, order], table.may_cross[np.ix_(order, order)])
        goal = bytes(map(order.index, self.encode(self.goal)))
        return (self._shape, goal, *(array.tobytes() for array in arrays))

    @cached_property
    def table(self) -> MoveTable:
        return self._compile(self.geometry.forward_for)

    @cached_property
    def backward_table(self) -> MoveTable:
        """The table whose moves undo those of `table`."""
        return self._compile([1 - side for side in self.geometry.forward_for])

    def starting_from(self, board: str | None) -> "Puzzle":
        """The same colours, sides, goal and rules, with another start if one is given."""
        if board is None:
            return self
        keys: dict[str, Any] = {"start": self._fitted(board, "the board"), "goal": self.goal}
        if self.forward_only:  # Only then does the order of the sides matter.
            keys["sides"] = self.sides
        return Puzzle(**self.to_dict() | keys)

    def encode(self, board: str) -> bytes:
        """Read a board of this puzzle as one colour code for each cell."""
        if not isinstance(board, str) or board not in (self.start, self.goal):
            board = self._fitted(board, "the board")
        return self.codes_of(board)

    def codes_of(self, board: str) -> bytes:
        """`encode`, for canonical text that is known to fit."""
        return board.translate(self._coding).encode("latin-1")

    def decode(self, codes: bytes | bytearray | np.ndarray) -> str:
        """Write colour codes as board text."""
        symbols, remaining = HOLE + self.colours, iter(codes)
        return "".join(symbols[next(remaining)] if c == HOLE else c for c in self._shape)

    def texts(self, boards: np.ndarray) -> np.ndarray:
        """`decode` for the rows of an array."""
        letters = np.tile(np.array(list(self._shape)), (len(boards), 1))
        cells = [place for place, mark in enumerate(self._shape) if mark == HOLE]
        letters[:, cells] = np.array(list(HOLE + self.colours))[boards]
        return letters.view(f"U{len(self._shape)}")[:, 0]

    def checked(self, boards: Any) -> np.ndarray:
        """Boards, as text or coded, as the rows of an array. Any that do not fit are refused."""
        try:
            array = np.asarray([boards] if isinstance(boards, str) else boards)
        except ValueError:
            raise PegsError(f"coded boards of {self} must each have {self.cells} cells") from None
        if array.dtype.kind in "UO" or array.shape == (0,):
            return self.batch(*array.ravel().tolist())
        if array.dtype.kind not in "iu" or array.shape[1:] != (self.cells,):
            raise PegsError(f"coded boards of {self} are rows of {self.cells} whole numbers")
        pegs = np.sort(self.batch(self.start))
        for first in range(0, len(array), 2**14):
            some = array[first : first + 2**14]
            if (wrong := (np.sort(some, kind="stable") != pegs).any(axis=1)).any():
                raise PegsError(
                    f"the board {quoted(some[wrong][0].tolist())} has other pegs than {self}"
                )
        return array.astype(np.uint8, copy=False)

    def batch(self, *boards: str) -> np.ndarray:
        """Encode boards as the rows of an array."""
        codes = bytearray().join(map(self.encode, boards))
        return np.frombuffer(codes, np.uint8).reshape(len(boards), self.cells)

    @cached_property
    def _coding(self) -> dict[int, int | None]:
        codes = {ord(symbol): code for code, symbol in enumerate(HOLE + self.colours)}
        return {ord(NO_CELL): None, ord(ROW_END): None, **codes}

    @cached_property
    def _shape(self) -> str:
        return shape_of(self.start)

    def _compile(self, forward_for: list[int]) -> MoveTable:
        side = np.array(self.side_of)
        peg = side >= 0
        allowed = peg & ((np.array(forward_for)[:, None] == side) | (not self.forward_only))
        may_cross = peg & ((side[:, None] != side) | (not self.opposite_only))
        crossed = np.array(self.geometry.crossed_slots, np.uint8)
        return MoveTable(self.geometry.sources, crossed, allowed, may_cross)

    def _fitted(self, text: str, what: str) -> str:
        try:
            board = read_board(text)
        except PegsError as error:
            raise type(error)(f"cannot use {what}: {error}") from None
        if shape_of(board) != self._shape:
            raise PegsError(f"{what} {quoted(board)} has another shape than the start")
        if sorted(board) != sorted(self.start):
            raise PegsError(f"{what} {quoted(board)} has other pegs than the start")
        return board

    @cached_property
    def short_name(self) -> str:
        """The start, as a size or a name if it has one."""
        if row := re.fullmatch("(W+)_(B+)", self.start):
            return f"{len(row[1])}-{len(row[2])}"
        side = self.start.count(ROW_END) + 1
        if (
            side > 1
            and side % 2
            and len(self.start) == side * (side + 1) - 1
            and self.start == square(side)
        ):
            return f"square-{side}"
        return {board: name for name, board in NAMED_BOARDS.items()}.get(self.start, self.start)


def _from_dict(keys: dict[str, Any]) -> Puzzle:
    return Puzzle(**keys)


def _switch(key: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise PegsError(f"{key} must be true or false, not {quoted(value)}")
    return bool(value)


def shape_of(board: str) -> str:
    return re.sub("[^#/]", HOLE, board)


def _read_sides(sides: str | Sequence[str] | None, colours: str) -> tuple[str, ...]:
    if sides is None:
        return tuple(colours)
    if isinstance(sides, str):
        sides = plain_text(sides).split(",")
    if not isinstance(sides, Sequence) or not all(type(s) in (str, int) for s in sides):
        raise PegsError(f'sides must look like "12,34" or ["12", "34"], not {quoted(sides)}')
    groups = ["".join(colour_names(plain_text(str(side))).split()) for side in sides]
    if not all(groups) or sorted("".join(groups)) != sorted(colours):
        raise PegsError(
            f"sides {quoted(','.join(groups))} must name each of the colours {colours} once"
        )
    return tuple("".join(sorted(group, key=colours.index)) for group in groups)
