"""What the commands print."""

import json
from collections.abc import Sequence
from typing import Any

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.notation import ROW_END
from jumping_pegs.puzzle.rules import Move, boards_along

_MOST_CELLS_PRINTED = 2 * 10**6


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False))


def arrow(move: Move) -> str:
    return f"{move[0]}->{move[1]}"


def print_solution(puzzle: Puzzle, moves: Sequence[Move]) -> None:
    """Print the boards move by move. Grids go side by side."""
    if len(moves) * puzzle.cells > _MOST_CELLS_PRINTED:
        print(f"The {len(moves):,} boards are too many to print; --json gives the moves.")
        return
    boards = zip(["start", *map(arrow, moves)], boards_along(puzzle, moves), strict=True)
    if puzzle.geometry.height == 1:
        for number, (label, board) in enumerate(boards):
            print(f"{number:>{len(str(len(moves)))}}  {board}  {label}")
        return
    blocks = [
        [f"{number}: {label}", *map(" ".join, board.split(ROW_END))]
        for number, (label, board) in enumerate(boards)
    ]
    width = max(len(line) for block in blocks for line in block) + 3
    across = max(1, 80 // width)
    for first in range(0, len(blocks), across):
        for lines in zip(*blocks[first : first + across], strict=True):
            print("".join(line.ljust(width) for line in lines).rstrip())
        print()
