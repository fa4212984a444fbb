"""Rebuild the tracks' files: `python -m pegs_experiments.benchmarking.building`.

A track is frozen, so this must write the files as they are. A change needs a new version.
"""

import json
from dataclasses import asdict, dataclass

from jumping_pegs.exact.crossings.rows import best_known
from jumping_pegs.exact.formulas import formula
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import sizes_up_to
from pegs_experiments.benchmarking.track import TRACKS, VERSION, BoardSet, track_file
from pegs_experiments.evaluation.start_boards import StartBoards

_VALIDATION_SEED = 777
_TEST_SEED = 1


@dataclass(frozen=True)
class _Recipe:
    """Each split gives its puzzles' numbers of shuffles. None stands for the standard start."""

    train_on: list[str]
    validation: dict[str, int | None]
    test: dict[str, int | None]


def _two_holes(white: int, black: int) -> str:
    return f"W{{{white}}}__B{{{black}}}"


_BALANCED_ROWS = [f"{n}-{n}" for n in (6, 7, 8, 9, 10, 12, 15, 20, 30, 50, 100)]
_LOPSIDED_ROWS = ["9-6", "6-9", "21-10", "10-21", "60-35", "35-60"]
_THIN_ROWS = ["12-1", "1-12", "25-2", "2-25", "50-3", "3-50", "100-1", "1-100"]

_RECIPES = {
    "standard": _Recipe(
        train_on=list(sizes_up_to(5)),
        validation=dict.fromkeys(["7-6", "11-11", "8-13", "25-25", "18-1", "2-18", "40-4"]),
        test=dict.fromkeys([*_BALANCED_ROWS, *_LOPSIDED_ROWS, *_THIN_ROWS]),
    ),
    "size": _Recipe(
        train_on=list(sizes_up_to(8)),
        validation={"11-11": 100, "16-16": 100, "24-8": 50, "25-25": 60, "40-40": 30},
        test={
            "10-10": 200,
            "12-12": 200,
            "20-20": 100,
            "30-10": 100,
            "10-30": 100,
            "30-30": 100,
            "50-50": 100,
        },
    ),
    "two-holes": _Recipe(
        train_on=[_two_holes(n, n) for n in range(1, 7)],
        validation={_two_holes(8, 6): 100, _two_holes(7, 9): 100, _two_holes(10, 8): 100},
        test={_two_holes(n, n): 200 for n in range(7, 11)},
    ),
    "grid": _Recipe(train_on=["square-5"], validation={"square-5": 500}, test={"square-5": 1000}),
}


def build(name: str) -> str:
    """The text of a track's file."""
    recipe = _RECIPES[name]
    record = {
        "track": name,
        "version": VERSION,
        "train_on": recipe.train_on,
        "validation": _split(recipe.validation, _VALIDATION_SEED),
        "test": _split(recipe.test, _TEST_SEED),
    }
    return json.dumps(record, separators=(",", ":")) + "\n"


def _split(counts: dict[str, int | None], seed: int) -> list[dict[str, object]]:
    return [asdict(_board_set(name, count, seed)) for name, count in counts.items()]


def _board_set(name: str, count: int | None, seed: int) -> BoardSet:
    puzzle = Puzzle(name)
    if count is None:
        length = formula(puzzle)
        assert length is not None
        return BoardSet(name, "formula", [puzzle.start], [length])

    starts = StartBoards.several(puzzle, count, seed)
    boards = puzzle.texts(starts.boards).tolist()
    if starts.table is not None:
        return BoardSet(name, "search", boards, starts.references.moves.tolist())
    return BoardSet(name, "best known", boards, best_known(puzzle, boards, wide=True).tolist())


if __name__ == "__main__":
    for track in TRACKS:
        track_file(track).write_text(build(track))
        print(f"Wrote {track_file(track)}")
