"""What the commands print."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError, one_of
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import ROW_END
from jumping_pegs.puzzle.rules import Move, boards_along
from jumping_pegs.utils.files import user_path
from pegs_experiments.runs.layout import require_not_a_runs
from pegs_experiments.runs.storage import write_bytes

STDOUT = Path("-")
_MOST_CELLS_PRINTED = 2 * 10**6


class Outputs:
    """The files that a command will write, checked before its work begins. `-` is standard output.

    None may be an input of the command, or a file of a run or a sweep.
    """

    def __init__(
        self,
        paths: Iterable[Path | None],
        inputs: Iterable[Path | str | None] = (),
        stdout_taken: bool = False,
    ) -> None:
        wanted = [path for path in paths if path is not None]
        if wanted.count(STDOUT) + stdout_taken > 1:
            raise PegsError("--json and - both want standard output; give a file")
        self.printing, self._quiet = STDOUT in wanted, stdout_taken or STDOUT in wanted
        taken = {user_path(path).resolve() for path in inputs if path}
        for path in (path for path in wanted if path != STDOUT):
            real = user_path(path).resolve()
            if real in taken:
                raise PegsError(f"{path} is given twice; it would be written over")
            if real.is_dir():
                raise PegsError(f"{path} is a folder; name a file")
            require_not_a_runs(path)
            taken.add(real)

    def write(self, path: Path, data: bytes) -> None:
        """Write one of them, and name it."""
        if path == STDOUT:
            sys.stdout.flush()
            sys.stdout.buffer.write(data)
            return
        write_bytes(path, data)
        print(f"Wrote {path}", file=sys.stderr if self._quiet else sys.stdout)


def picture_format(path: Path) -> str:
    """The format of a chart, by its file's ending. Without one it is PNG."""
    return one_of("picture format", path.suffix.lower()[1:] or "png", ("png", "svg", "pdf"))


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
