"""Make puzzles from whatever stands for one: a size, a board, a name, a file or its keys."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError, quoted, suggestion, whole_number
from jumping_pegs.puzzle.definition import KEYS, Puzzle, shape_of
from jumping_pegs.puzzle.family import MAX_UP_TO, ROWS, Family, is_template
from jumping_pegs.puzzle.notation import read_board
from jumping_pegs.utils.files import read_toml

PuzzleLike = Puzzle | str | int | tuple[int, int] | Path | Mapping[str, Any]

_Inventory = tuple[str, str]
"""A board's shape and its sorted marks. A board fits a puzzle whose start has the same."""


def load_puzzle(puzzle: PuzzleLike, **rules: Any) -> Puzzle:
    """Make a `Puzzle` from anything that stands for one.

    A file may be UTF-8, UTF-16 or UTF-32 with a BOM, plain UTF-8, or Windows-1252.

    Args:
        puzzle: one of these:

            - a size: `"4-3"`, `(4, 3)`, or `4` for 4-4;
            - a board such as `"WW_BB"`, or a name such as `"fore-and-aft"`;
            - a TOML puzzle file, as a `Path` or as text that ends in `.toml`;
            - a mapping of the arguments of `Puzzle`;
            - a `Puzzle`.
        **rules: arguments of `Puzzle` that replace the puzzle's own. Any that are None are ignored.

    Returns:
        The puzzle. A `Puzzle` given without rules is returned itself.

    Raises:
        PegsError: the file cannot be read, a key is unknown, or the puzzle is invalid.
        TooLargeError: the board or the file is past a size limit.

    Example:
        >>> load_puzzle((4, 3), ring=True)
        Puzzle('4-3', ring=True)
        >>> load_puzzle({"start": "ww_bb", "max_jump": 2}, max_jump=3)
        Puzzle('2-2', max_jump=3)
    """
    rules = {key: value for key, value in rules.items() if value is not None}
    if isinstance(puzzle, Puzzle):
        if not rules:
            return puzzle
        return _from_keys(puzzle.to_dict() | rules)
    if isinstance(puzzle, Mapping):
        return _from_keys({**puzzle, **rules})
    if not is_puzzle_file(puzzle):
        return _from_keys({"start": puzzle, **rules})

    path = Path(str(puzzle).strip())
    keys = read_toml(path)
    try:
        return _from_keys(keys | rules)
    except PegsError as error:
        raise type(error)(f"{path}: {error}") from None


def load_puzzles(puzzles: PuzzleLike | Sequence[PuzzleLike], **rules: Any) -> list[Puzzle]:
    """Load one puzzle or a list of them."""
    several: Any = puzzles
    if not isinstance(puzzles, list | tuple) or _is_pair(puzzles):
        several = [puzzles]
    return [load_puzzle(puzzle, **rules) for puzzle in several]


def gather_puzzles(
    puzzles: PuzzleLike | Sequence[PuzzleLike] | None,
    family: str | None,
    up_to: int | None,
    **rules: Any,
) -> list[Puzzle]:
    """The puzzles named, followed by a family's members up to the size `up_to`.

    With `up_to` and no family, the members are the m-n rows.
    """
    puzzles, family = split_family(puzzles, family)
    if family is not None and up_to is None:
        raise PegsError("a family needs up_to, the size of its largest members")

    gathered = []
    if puzzles is not None:
        gathered += load_puzzles(puzzles, **rules)
    if up_to is not None:
        template = ROWS if family is None else family
        members = Family(template).members(up_to, **rules)
        gathered += members.values()

    if not gathered:
        raise PegsError("the list of puzzles is empty")
    return gathered


def split_family(puzzles: Any, family: str | Family | None) -> tuple[Any, str | None]:
    """The puzzles without any template among them, and the template of the one family.

    The family may be given as `family` or among the puzzles. Either result is None if absent.
    """
    listed = puzzles if isinstance(puzzles, list) else [puzzles]
    templates = [puzzle for puzzle in listed if is_template(puzzle)]
    families = templates if family is None else [*templates, family]
    if len(families) > 1:
        raise PegsError(f"give one family, not both {families[0]} and {families[1]}")

    if templates:
        others = [puzzle for puzzle in listed if not is_template(puzzle)]
        return others or None, str(templates[0])
    if isinstance(family, Family):
        return puzzles, str(family)
    return puzzles, family


def sizes_up_to(largest: int) -> list[str]:
    """Every size m-n with 1 <= m, n <= `largest`."""
    largest = whole_number("up_to", largest, 1, MAX_UP_TO)
    counts = range(1, largest + 1)
    return [f"{white}-{black}" for white, black in product(counts, counts)]


def boards_by_puzzle(puzzles: Sequence[Puzzle], boards: Iterable[Any]) -> dict[Puzzle, list[str]]:
    """Each board as text, under the puzzles that it fits. A puzzle that gets none is left out."""
    distinct = list(dict.fromkeys(puzzles))
    matched: dict[Puzzle, list[str]] = {}
    for index, codes in match_boards(distinct, boards):
        puzzle = distinct[index]
        matched.setdefault(puzzle, []).append(puzzle.decode(codes))
    return matched


def match_boards(puzzles: Sequence[Puzzle], boards: Iterable[Any]) -> list[tuple[int, bytes]]:
    """For each board and each puzzle that it fits: that puzzle's index, and the coded board.

    A board is text or a coded row. One that fits no puzzle is refused, and so is an empty list.
    """
    indices_by_inventory: dict[_Inventory, list[int]] = {}
    for index, puzzle in enumerate(puzzles):
        inventory = _inventory(puzzle.start)
        indices_by_inventory.setdefault(inventory, []).append(index)

    matched = []
    for board in boards:
        is_coded = isinstance(board, np.ndarray) and board.ndim == 1 and board.dtype.kind in "iu"
        if is_coded:
            matched += _match_coded(puzzles, board)
        else:
            matched += _match_text(puzzles, board, indices_by_inventory)

    if not matched:
        raise PegsError("the list of start boards is empty")
    return matched


def _match_text(
    puzzles: Sequence[Puzzle], text: str, indices_by_inventory: dict[_Inventory, list[int]]
) -> list[tuple[int, bytes]]:
    # Reading is slow, and a long list has usually been read once already.
    is_canonical = isinstance(text, str) and _inventory(text) in indices_by_inventory
    try:
        board = text if is_canonical else read_board(text)
    except PegsError as error:
        raise type(error)(f"cannot use the board: {error}") from None

    fitting = indices_by_inventory.get(_inventory(board))
    if not fitting:
        if len(puzzles) == 1:
            puzzles[0].encode(board)  # Raises an error that says why it does not fit.
        raise PegsError(f"the board {quoted(str(text))} fits none of the puzzles")
    return [(index, puzzles[index].codes_of(board)) for index in fitting]


def _match_coded(puzzles: Sequence[Puzzle], row: np.ndarray) -> list[tuple[int, bytes]]:
    # A row of a vector env's `boards` ends in padding if its puzzle is not the largest.
    padding = len(puzzles[0].colours) + 1
    codes = row[row != padding].tolist()

    matched = []
    for index, puzzle in enumerate(puzzles):
        start = puzzle.encode(puzzle.start)
        if sorted(start) == sorted(codes):
            matched.append((index, bytes(codes)))

    if not matched:
        raise PegsError(f"the board {quoted(codes)} fits none of the puzzles")
    return matched


def _inventory(board: str) -> _Inventory:
    return shape_of(board), "".join(sorted(board))


def is_puzzle_file(puzzle: object) -> bool:
    """Whether this stands for a file and not for a board."""
    if isinstance(puzzle, str):
        return puzzle.strip().lower().endswith(".toml")
    return isinstance(puzzle, Path)


def _is_pair(value: object) -> bool:
    """Whether this is a size such as `(4, 3)`."""
    if not isinstance(value, tuple) or len(value) != 2:
        return False
    return all(type(item) is int for item in value)


def _from_keys(keys: dict[str, Any]) -> Puzzle:
    for key in keys:
        if key not in KEYS:
            raise PegsError(f"unknown key {quoted(key)}; {suggestion(str(key), KEYS)}")
    if "start" not in keys:
        raise PegsError("the key start is missing")

    for key in ("start", "goal"):
        board = keys.get(key)
        if type(board) is int or _is_pair(board):
            keys[key] = str(board)  # Both "4" and "(4, 3)" are read as sizes.
    return Puzzle(**keys)
