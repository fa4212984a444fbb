"""Set problems for language models: seeded start boards, each with the prompt for it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.move_analysis import shared_table
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text.prompts import PROMPT_VERSION, prompt
from pegs_experiments.evaluation.start_boards import draw_without_table

SPLITS = ("train", "test")

_ONE_TEST_BOARD_IN = 5
_SWAP_TWO_COLOURS = bytes.maketrans(b"\1\2", b"\2\1")
_SPARE_DRAWS = 64
_OVERDRAW = 8
"""How many boards are drawn for each one wanted, since the split and repeats take some away."""

TaskRecord = dict[str, Any]


@dataclass(frozen=True)
class Choice:
    """Which boards of a puzzle may be set.

    Attributes:
        distances: the true distances that are allowed; by default all.
        split: one of `SPLITS`; by default both.
    """

    distances: range | None = None
    split: str | None = None

    def __str__(self) -> str:
        """Such as `test/2-10`, for the ids of tasks."""
        name = self.split or "all"
        if self.distances is not None:
            name += f"/{self.distances[0]}-{self.distances[-1]}"
        return name

    def allows(self, puzzle: Puzzle, board: str) -> bool:
        """Whether it is unsolved and in the split, which depends on the board alone."""
        if board == puzzle.goal:
            return False
        in_goal_order = bytes(map(puzzle.goal_order.index, puzzle.codes_of(board)))
        mirrored = in_goal_order[::-1].translate(_SWAP_TWO_COLOURS)  # The same game, from behind.
        is_test = zlib.crc32(min(in_goal_order, mirrored)) % _ONE_TEST_BOARD_IN == 0
        return self.split in (None, "test" if is_test else "train")


def shuffled_boards(puzzle: Puzzle, count: int, seed: int, choice: Choice) -> list[str]:
    """Up to `count` different solvable boards, drawn as `evaluate` draws them."""
    draws = _OVERDRAW * count + _SPARE_DRAWS
    table = shared_table(puzzle)
    if table is not None:
        drawn = table.puzzle.texts(table.sample(draws, seed, choice.distances))
    elif not puzzle.reversible:  # A walk back from the goal would get stuck within a few moves.
        raise TooLargeError(f"{puzzle} is too large to draw solvable boards of; use --starts")
    elif choice.distances is None:
        coded, _ = draw_without_table(puzzle, draws, seed)
        drawn = puzzle.texts(coded)
    else:
        raise _too_large(puzzle)

    boards = [board for board in dict.fromkeys(drawn.tolist()) if choice.allows(puzzle, board)]
    return boards[:count]


def chosen_among(puzzle: Puzzle, boards: Sequence[str], choice: Choice) -> list[str]:
    """Those of the listed boards that the choice allows. An unsolvable one is refused."""
    chosen = []
    for board in dict.fromkeys(boards):
        distance = _distance(puzzle, board)
        if choice.distances is not None and distance is None:
            raise _too_large(puzzle)
        in_range = choice.distances is None or distance in choice.distances
        if in_range and choice.allows(puzzle, board):
            chosen.append(board)
    return chosen


def task(task_id: str, puzzle: Puzzle, board: str) -> TaskRecord:
    """The keys that `check --batch` and `answer_reward` read, and the prompt."""
    keys = {key: value for key, value in puzzle.to_dict().items() if key != "start"}
    if "sides" in keys:
        keys["sides"] = ",".join(keys["sides"])
    return {
        "id": task_id,
        "puzzle": puzzle.short_name,
        "from": board,
        **keys,
        "prompt": prompt(puzzle.starting_from(board)),
        "prompt_version": PROMPT_VERSION,
    }


def task_with_distance(task_id: str, puzzle: Puzzle, board: str) -> TaskRecord:
    return task(task_id, puzzle, board) | {"distance": _distance(puzzle, board)}


def _distance(puzzle: Puzzle, board: str) -> int | None:
    """The fewest moves from the board, if that is known."""
    if board == puzzle.start and formula(puzzle) is not None:
        return formula(puzzle)
    table = shared_table(puzzle)
    if table is None:
        return None

    distance = table.distance(board)
    if distance is None:
        raise PegsError(f"{puzzle} is unsolvable from {board}")
    return distance


def _too_large(puzzle: Puzzle) -> TooLargeError:
    return TooLargeError(f"{puzzle} is too large to know its true distances")
