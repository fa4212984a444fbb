"""What the commands print. Results go to standard output, and progress to standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.notation import ROW_END
from jumping_pegs.puzzle.rules import Move, boards_along

_MOST_CELLS_PRINTED = 2 * 10**6
_LINE_SECONDS = 10.0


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


@contextmanager
def progress_bar(title: str, delay: float = 0.0) -> Iterator[Callable[[float, str], None]]:
    """A function that takes the share done and a note, and shows them after `delay` seconds.

    A terminal gets a bar. A log file gets a line every ten seconds.
    """
    due = time.monotonic() + delay
    with ExitStack() as stack:
        bars: list[Any] = []

        def show(share: float, note: str) -> None:
            nonlocal due
            if time.monotonic() < due:
                return
            if not sys.stderr.isatty():
                due = time.monotonic() + _LINE_SECONDS
                print(f"{title} {share:4.0%}  {note}", file=sys.stderr, flush=True)
                return
            if not bars:
                bars.append(stack.enter_context(_bar()))
                bars[0].add_task(title, total=1, note=note)
            bars[0].update(0, completed=share, note=note)

        yield show


def _bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
