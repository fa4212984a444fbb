"""How many written answers are graded in a second, and how the time grows with their length."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from benchmarks.timing import Row, median_seconds
from jumping_pegs import PegsError, load_puzzle, solve
from pegs_experiments import answer_reward, check
from pegs_experiments.grading.tasks import Choice, shuffled_boards

_ANSWERS_PER_SIZE = 300
_THINKING = "<think>" + "If the peg at 3 jumps to 1, then cell 3 is free. " * 40 + "</think>\n"
_PIECES = {
    "prose": "The peg at 3 may jump, or it may not.\n",
    "drafts": "Try [[1, 2], [3, 1]] first.\n",
    "open brackets": "[[",
}


def rows() -> Iterator[Row]:
    for name, sizes in (("rows from 5-5 to 10-10", range(5, 11)), ("10-10", [10])):
        yield _row(
            f"answer_reward on {name}: answers a second", _rewards_a_second(list(sizes)), 1000
        )

    for name, piece in _PIECES.items():
        growth = _reading_seconds(piece, 800_000) / _reading_seconds(piece, 80_000)
        yield {"work": f"ten times as much of {name}: times as long", "measured": growth}


def _rewards_a_second(sizes: list[int]) -> float:
    """Each answer has its own start, and every other one stops halfway. The tables are built."""
    names = []
    boards: list[str] = []
    completions = []
    for size in sizes:
        puzzle = load_puzzle(size)
        for board in shuffled_boards(puzzle, _ANSWERS_PER_SIZE, seed=0, choice=Choice()):
            moves = solve(puzzle.starting_from(board), method="crossings").solution or []
            if len(boards) % 2:
                moves = moves[: len(moves) // 2]
            names.append(str(puzzle))
            boards.append(board)
            completions.append(f"{_THINKING}moves = {json.dumps(moves)}")

    columns: dict[str, Any] = {"from": boards}
    assert answer_reward(completions, names, **columns).count(1) == len(boards) // 2
    return len(boards) / median_seconds(lambda: answer_reward(completions, names, **columns))


def _reading_seconds(piece: str, characters: int) -> float:
    text = piece * (characters // len(piece))

    def read() -> None:
        with suppress(PegsError):
            check("2-2", text)

    return median_seconds(read)


def _row(work: str, measured: float, target: int) -> Row:
    return {"work": work, "measured": measured, "target": target, "met": measured >= target}
