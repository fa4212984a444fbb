"""What the commands print."""

import errno
import json
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jumping_pegs.errors import PegsError, one_of
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import ROW_END
from jumping_pegs.puzzle.rules import Move, boards_along
from jumping_pegs.utils.outputs import output_path
from jumping_pegs.utils.writing import write_bytes

if TYPE_CHECKING:
    from pegs_experiments.evaluation.outcomes import Shorter

STDOUT = Path("-")
_MAX_CELLS_PRINTED = 2 * 10**6
_LINE_WIDTH = 80
_GAP_BETWEEN_GRIDS = 3


def is_closed_pipe(error: BaseException) -> bool:
    """Windows reports a reader that has gone as an invalid argument, of no file."""
    if not isinstance(error, OSError) or error.filename is not None:
        return False
    return error.errno == errno.EPIPE or (sys.platform == "win32" and error.errno == errno.EINVAL)


class _UnbreakableStream:
    """Drops its text once the reader has gone, as `head` does, so that files are still written."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            if not is_closed_pipe(error):
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)


class Outputs:
    """The files that a command will write, checked before its work begins. `-` is standard output.

    Args:
        files: The value of each output flag, or None if it is not given, and its kind of output.
        inputs: Arguments that may name files which the command reads.
        force: The value of `--force`.
        stdout_taken: Whether `--json` is using standard output.
    """

    def __init__(
        self,
        files: Sequence[tuple[Path | None, Collection[str]]],
        inputs: Iterable[Path | str | None] = (),
        *,
        force: bool,
        stdout_taken: bool = False,
    ) -> None:
        wanted = [path for path, _ in files if path is not None]
        if force and not wanted:
            raise PegsError("--force lets an output replace a file, and no output is named")
        stdout_users = wanted.count(STDOUT)
        if stdout_taken:
            stdout_users += 1
        if stdout_users > 1:
            raise PegsError("--json and - both want standard output; give a file")

        self.printing = STDOUT in wanted
        """Whether a file goes to standard output, so that nothing else may be printed there."""
        self._stdout_has_data = stdout_users > 0

        self._kinds = {path: kind for path, kind in files if path and path != STDOUT}
        self._force = force
        given_inputs = [file for source in inputs if source for file in _files_named(source)]
        real_paths = set()
        for path in wanted:
            if path != STDOUT:
                checked = output_path(path, self._kinds[path], force=force, inputs=given_inputs)
                if checked.resolve() in real_paths:
                    raise PegsError(f"{path} is given twice; it would be written over")
                real_paths.add(checked.resolve())

        if real_paths and sys.stdout is sys.__stdout__:
            # A reader that leaves early, as `head` does, must not cost the files.
            sys.stdout = _UnbreakableStream(sys.stdout)

    def write(self, path: Path, data: bytes) -> None:
        """Write one of the files, and say so."""
        if path == STDOUT:
            sys.stdout.flush()
            sys.stdout.buffer.write(data)
            return
        # Another command may have made the file in the meantime.
        write_bytes(output_path(path, self._kinds[path], force=self._force), data)
        print(f"Wrote {path}", file=sys.stderr if self._stdout_has_data else sys.stdout)


def _files_named(argument: Path | str) -> list[Path | str]:
    """The argument itself and, if it is `MODULE:NAME` or `FILE.py:NAME`, the file of that code."""
    location, colon, _ = str(argument).rpartition(":")
    return [argument, location, f"{location}.py"] if colon else [argument]


def picture_format(path: Path | None) -> str:
    """The format of a chart, by its file's ending. Without one it is PNG."""
    ending = path.suffix.lower().removeprefix(".") if path else ""
    return one_of("picture format", ending or "png", ("png", "svg", "pdf"))


def paper_width(width: str | None, plot: Path | None, default: str) -> str:
    if width and not plot:
        raise PegsError("--width is that of --plot; give --plot FILE too")
    return one_of("width", width or default, ("column", "page"))


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False))


def arrow(move: Move) -> str:
    return f"{move[0]}->{move[1]}"


def reference_sentence(puzzle: Puzzle) -> str:
    """What an episode from the puzzle's start is compared with. It may be empty, and may search."""
    from jumping_pegs.exact.reference import reference

    known = reference(puzzle)
    if known.optimum is not None:
        return f"The fewest possible is {known.optimum}."
    if known.best_known is not None:
        return f"The best known is {known.best_known}."
    return ""


def print_shorter(episodes: Iterable["Shorter"]) -> None:
    """An episode that beats the best known solution is news, so its moves are always shown."""
    for episode in episodes:
        print(
            f"\nShorter than the best known, and counted as reaching it: {episode.moves:,} moves "
            f"against {episode.best_known:,}, from {episode.board}"
        )
        if episode.solution is not None:
            print(" ".join(map(arrow, episode.solution)))


def print_solution(puzzle: Puzzle, moves: Sequence[Move]) -> None:
    """Print the boards move by move. Grids go side by side."""
    if len(moves) * puzzle.cells > _MAX_CELLS_PRINTED:
        print(f"The {len(moves):,} boards are too many to print; --json gives the moves.")
        return

    labels = ["start", *map(arrow, moves)]
    labelled_boards = zip(labels, boards_along(puzzle, moves), strict=True)
    if puzzle.geometry.height == 1:
        number_width = len(str(len(moves)))
        for number, (label, board) in enumerate(labelled_boards):
            print(f"{number:>{number_width}}  {board}  {label}")
        return

    blocks = []
    for number, (label, board) in enumerate(labelled_boards):
        rows = [" ".join(row) for row in board.split(ROW_END)]
        blocks.append([f"{number}: {label}", *rows])
    _print_side_by_side(blocks)


def _print_side_by_side(blocks: list[list[str]]) -> None:
    """Print blocks that have equally many lines, as many across as fit."""
    longest_line = max(map(len, chain.from_iterable(blocks)))
    block_width = longest_line + _GAP_BETWEEN_GRIDS
    blocks_across = max(1, _LINE_WIDTH // block_width)

    for first in range(0, len(blocks), blocks_across):
        neighbours = blocks[first : first + blocks_across]
        for pieces in zip(*neighbours, strict=True):
            line = "".join(piece.ljust(block_width) for piece in pieces)
            print(line.rstrip())
        print()
