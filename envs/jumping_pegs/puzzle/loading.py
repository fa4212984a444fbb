"""Make puzzles from whatever stands for one: a size, a board, a name, a file or its keys."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError, quoted, suggestion, whole_number
from jumping_pegs.puzzle.definition import KEYS, Puzzle, shape_of
from jumping_pegs.puzzle.family import MAX_UP_TO, ROWS, Family, is_template
from jumping_pegs.puzzle.notation import read_board
from jumping_pegs.utils.files import read_toml

PuzzleLike = Puzzle | str | int | tuple[int, int] | Path | Mapping[str, Any]


def load_puzzle(puzzle: PuzzleLike, **rules: Any) -> Puzzle:
    """Return the puzzle meant. Keyword arguments that are not None replace its keys."""
    rules = {key: value for key, value in rules.items() if value is not None}
    if isinstance(puzzle, Puzzle):
        return _from_keys(puzzle.to_dict() | rules) if rules else puzzle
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
    """The puzzles named, then a family's members up to a size. By default that is the m-n rows."""
    puzzles, family = split_family(puzzles, family)
    if family is not None and up_to is None:
        raise PegsError("a family needs up_to, the size of its largest members")
    gathered = [] if puzzles is None else load_puzzles(puzzles, **rules)
    if up_to is not None:
        gathered += Family(ROWS if family is None else family).members(up_to, **rules).values()
    if not gathered:
        raise PegsError("the list of puzzles is empty")
    return gathered


def split_family(puzzles: Any, family: str | Family | None) -> tuple[Any, str | None]:
    """A template among the puzzles is taken as the family."""
    listed = list(puzzles) if isinstance(puzzles, list) else [puzzles]
    templates = [*filter(is_template, listed), *([] if family is None else [family])]
    if len(templates) > 1:
        raise PegsError(f"give one family, not both {templates[0]} and {templates[1]}")
    if not any(map(is_template, listed)):
        return puzzles, str(family) if isinstance(family, Family) else family
    return [each for each in listed if not is_template(each)] or None, str(templates[0])


def sizes_up_to(largest: int) -> list[str]:
    """Every size m-n with 1 <= m, n <= `largest`."""
    counts = range(1, whole_number("up_to", largest, 1, MAX_UP_TO) + 1)
    return [f"{white}-{black}" for white in counts for black in counts]


def deal_boards(puzzles: Sequence[Puzzle], boards: Iterable[Any]) -> list[tuple[int, bytes]]:
    """For each board and each puzzle that it fits: that puzzle's index, and the coded board.

    A board that fits no puzzle is refused, and so is an empty list.
    """
    owners: dict[tuple[str, str], list[int]] = {}
    for index, puzzle in enumerate(puzzles):
        owners.setdefault(_inventory(puzzle.start), []).append(index)
    dealt = []
    for text in boards:
        if isinstance(text, np.ndarray) and text.ndim == 1 and text.dtype.kind in "iu":
            dealt += _deal_coded(puzzles, text)
            continue
        try:
            board = read_board(text)
        except PegsError as error:
            raise type(error)(f"cannot use the board: {error}") from None
        if not (indices := owners.get(_inventory(board))):
            if len(puzzles) == 1:
                puzzles[0].encode(board)  # Says what is wrong with it.
            raise PegsError(f"the board {quoted(str(text))} fits none of the puzzles")
        dealt += [(index, puzzles[index].codes_of(board)) for index in indices]
    if not dealt:
        raise PegsError("the list of start boards is empty")
    return dealt


def _deal_coded(puzzles: Sequence[Puzzle], row: np.ndarray) -> list[tuple[int, bytes]]:
    """A row of a batched env's `boards` ends in padding if its puzzle is not the largest."""
    codes = row[row != len(puzzles[0].colours) + 1].tolist()
    fitting = [i for i, p in enumerate(puzzles) if sorted(p.encode(p.start)) == sorted(codes)]
    if not fitting:
        raise PegsError(f"the board {quoted(codes)} fits none of the puzzles")
    return [(index, bytes(codes)) for index in fitting]


def _inventory(board: str) -> tuple[str, str]:
    return shape_of(board), "".join(sorted(board))


def is_puzzle_file(puzzle: object) -> bool:
    """Whether this stands for a file and not for a board."""
    return isinstance(puzzle, Path) or (
        isinstance(puzzle, str) and puzzle.strip().lower().endswith(".toml")
    )


def _is_pair(value: object) -> bool:
    return isinstance(value, tuple) and [type(item) for item in value] == [int, int]


def _from_keys(keys: dict[str, Any]) -> Puzzle:
    for key in keys:
        if key not in KEYS:
            raise PegsError(f"unknown key {quoted(key)}; {suggestion(str(key), KEYS)}")
    if "start" not in keys:
        raise PegsError("the key start is missing")
    for key in ("start", "goal"):
        board = keys.get(key)
        if type(board) is int or _is_pair(board):
            keys[key] = str(board)
    return Puzzle(**keys)
