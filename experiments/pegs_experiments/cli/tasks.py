"""`pegs tasks`."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from jumping_pegs.env.starts import KINDS
from jumping_pegs.errors import PegsError, counted, one_of, quoted, whole_number
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.board_lists import read_starts
from jumping_pegs.puzzle.loading import boards_by_puzzle, gather_puzzles
from jumping_pegs.utils import activity
from jumping_pegs.utils.outputs import RECORD
from pegs_experiments.benchmarking.track import load_track
from pegs_experiments.cli import options
from pegs_experiments.cli.output import STDOUT, Outputs
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.grading.tasks import (
    SPLITS,
    Choice,
    TaskRecord,
    chosen_among,
    shuffled_boards,
    task,
    task_with_distance,
)

_DEFAULT_COUNT = 100
_MAX_TASKS = 10**6
_MAX_CELLS_IN_ALL = 10**8


@options.with_rules
def tasks(
    puzzles: options.Puzzles = None,
    up_to: options.UpTo = None,
    family: options.FamilyOption = None,
    count: Annotated[
        int | None,
        Option(
            metavar="N", help="Tasks for each puzzle. By default 100, or each given start once."
        ),
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="Seeds the boards. By default 0.")] = None,
    starts: Annotated[
        str | None, Option(help="shuffled (the default), standard, or a file of boards.")
    ] = None,
    distance: Annotated[
        str | None, Option(metavar="LOW-HIGH", help="Only boards this many moves from the goal.")
    ] = None,
    split: Annotated[
        str | None, Option(help="train or test. No board is in both, whatever the seed.")
    ] = None,
    track: Annotated[
        str | None, Option(help="In place of all the above, a track of the benchmark.")
    ] = None,
    validation: options.Validation = False,
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="By default it prints.")] = STDOUT,
    *,
    force: options.Force = False,
    rules: options.Rules,
) -> None:
    """Write problems with their prompts as JSON Lines, to be answered in any language.

    Each line has id, puzzle, from (the start board), any rule keys, prompt and prompt_version.
    Except on a track, it also has the true distance, or null. Boards repeat only if there are too
    few.

    --split puts one board in five in the test set, by a hash. A board and its mirror image, with
    the colours swapped, are in the same set. --distance needs a puzzle of up to 10^8 boards, and so
    do shuffled boards under --forward-only.
    """
    outputs = Outputs([(out, RECORD)], [starts, *(puzzles or [])], force=force)
    if track is not None:
        others = (
            puzzles or None,
            up_to,
            family,
            count,
            seed,
            starts,
            distance,
            split,
            rules or None,
        )
        if any(value is not None for value in others):
            raise PegsError("a track's boards are fixed; give --track without puzzles or options")
        lines = _track_tasks(track, validation)
    elif validation:
        raise PegsError("--validation needs --track; for other puzzles use --split")
    elif not puzzles and up_to is None:
        raise PegsError("give a PUZZLE, --up-to or --track")
    else:
        chosen = list(dict.fromkeys(gather_puzzles(puzzles or None, family, up_to, **rules)))
        choice = Choice(_distances(distance), split and one_of("split", split, SPLITS))
        with showing_progress():
            lines = _puzzle_tasks(
                chosen, read_starts(starts or "shuffled", KINDS), count, seed or 0, choice
            )
    outputs.write(out, "".join(json.dumps(line) + "\n" for line in lines).encode())


def _track_tasks(name: str, validation: bool) -> list[TaskRecord]:
    track = load_track(name, validation)
    if track.training:
        raise PegsError(f"{track.name} scores training runs, and has no tasks to answer")
    lines = []
    for size in track.sizes:
        for task_id, board in zip(track.ids(size), size.boards, strict=True):
            lines.append(task(task_id, size.puzzle, board))
    return lines


def _puzzle_tasks(
    puzzles: list[Puzzle], starts: Any, count: int | None, seed: int, choice: Choice
) -> list[TaskRecord]:
    if starts == "shuffled" and count is None:
        count = _DEFAULT_COUNT
    if count is not None:
        cells = sum(puzzle.cells for puzzle in puzzles)
        whole_number("count", count, 1, min(_MAX_TASKS // len(puzzles), _MAX_CELLS_IN_ALL // cells))
    if starts == "standard" and choice.split:
        raise PegsError("a puzzle has one standard start, so there is nothing to split")
    given = _given_boards(puzzles, starts)

    lines = []
    for index, puzzle in enumerate(puzzles):
        activity.report(f"Setting {puzzle}", index / len(puzzles))
        if given is None:
            boards = shuffled_boards(puzzle, count or _DEFAULT_COUNT, seed, choice)
        else:
            boards = chosen_among(puzzle, given.get(puzzle, []), choice)
        if not boards:
            if len(puzzles) > 1:
                print(f"{puzzle} has no such board, and is left out.", file=sys.stderr)
            continue

        wanted = count or len(boards)
        if len(boards) < wanted and starts != "standard":
            print(
                f"{puzzle} has only {counted(len(boards), 'such board')}; they repeat.",
                file=sys.stderr,
            )
        kind = starts if given is None or starts == "standard" else "given"
        prefix = f"{puzzle}/{kind}/{choice}/seed{seed}"
        for number in range(wanted):
            board = boards[number % len(boards)]
            lines.append(task_with_distance(f"{prefix}/{number}", puzzle, board))

    if not lines:
        raise PegsError("there is no unsolved board with these starts, distances and split")
    return lines


def _given_boards(puzzles: list[Puzzle], starts: Any) -> dict[Puzzle, list[str]] | None:
    """Each puzzle's standard start or its boards in a file. None for shuffles."""
    if starts == "shuffled":
        return None
    if starts == "standard":
        return {puzzle: [puzzle.start] for puzzle in puzzles}
    return boards_by_puzzle(puzzles, starts)


def _distances(text: str | None) -> range | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*([0-9]{1,9})(?:\s*(?:-|\.\.)\s*([0-9]{1,9}))?\s*", text)
    if found is None or int(found[2] or found[1]) < int(found[1]):
        raise PegsError(f"--distance must look like 4 or 2-10, not {quoted(text)}")
    return range(int(found[1]), int(found[2] or found[1]) + 1)
