"""A track of the benchmark, as its JSON file in `tracks/` gives it.

To add a track, write the keys down to `recipe`, and run `building.py` to fill in the rest:

- `track` and `version`, as in the file's name. `--track grid` is the latest version, and `--track
  grid-v1` an earlier one, which has no baselines.
- Its rules: `train_on` and `max_nodes`, or for an exploration track `rules` and `training`, which
  has the allowed values of each frozen setting.
- `recipe`: the episodes of each size in `validation` and `test`, and what they are `shuffled_by`.
  That is `philox`, which no seed of a command can repeat, `seed`, or null for the standard start.
- `validation` and `test`: each size's `name`, `basis`, `boards` and `lengths`.
- `checksum`, taken when the boards were first drawn. Entries keep it.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from jumping_pegs.errors import one_of
from jumping_pegs.exact.reference import Basis, References
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles
from pegs_experiments.evaluation.outcomes import Outcomes
from pegs_experiments.evaluation.start_boards import StartBoards

TRACK_FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("tracks/*.json"))}
"""By `Track.key`, such as `grid-v2`."""
TRACKS = {key.rpartition("-v")[0]: key for key in TRACK_FILES}
"""By name, the key of each track's latest version."""
_QUICK_BOARDS = 10
_QUICK_CELLS = 41
_QUICK_ROWS = 2


@dataclass(frozen=True)
class BoardSet:
    """The boards of one size. `lengths` has each one's fewest moves, and `basis` their proof."""

    name: str
    basis: Literal["search", "formula", "certificate"]
    boards: list[str]
    lengths: list[int]
    rules: dict[str, Any]

    @cached_property
    def puzzle(self) -> Puzzle:
        return Puzzle(self.name, **self.rules)

    @cached_property
    def starts(self) -> StartBoards:
        """The boards with their frozen references, so that nothing is searched again."""
        basis = np.full(len(self.lengths), Basis[self.basis.upper()], np.int8)
        references = References(np.array(self.lengths), basis)
        return StartBoards(self.puzzle, "given", self.puzzle.batch(*self.boards), references)

    @property
    def seeds(self) -> range:
        """On an exploration track, that of the run which plays each board."""
        return range(len(self.boards))

    def outcomes(self, steps: Sequence[int | None]) -> Outcomes:
        """The episodes that took these steps from each board, or that did not solve it."""
        return Outcomes.of_lengths(self.puzzle, self.starts.boards, self.starts.references, steps)

    def first(self, count: int) -> "BoardSet":
        return replace(self, boards=self.boards[:count], lengths=self.lengths[:count])


@dataclass(frozen=True)
class Track:
    """The boards that one entry plays, and its rules.

    Attributes:
        train_on: the puzzles on which the one agent that plays all boards may have trained.
        max_nodes: the boards that a search may expand in one episode.
        training: only on an exploration track, where each episode is played by a run of its own. By
            setting, the values that those runs may have. The first is the default.
    """

    name: str
    version: int
    checksum: str
    sizes: list[BoardSet]
    validation: bool
    quick: bool
    train_on: list[Puzzle]
    max_nodes: int | None
    training: dict[str, list[Any]] | None

    @property
    def key(self) -> str:
        return f"{self.name}-v{self.version}"

    @property
    def title(self) -> str:
        """Such as `size, version 1`, with any departure from the whole test set."""
        parts = [self.name, f"version {self.version}"]
        if self.validation:
            parts.append("validation boards")
        if self.quick:
            parts.append("quick mode")
        return ", ".join(parts)

    def ids(self, size: BoardSet) -> list[str]:
        """The `id` of each of a size's boards, as tasks and answers name it."""
        split = "validation" if self.validation else "test"
        return [f"{self.key}/{split}/{size.name}/{number}" for number in range(len(size.boards))]


def load_track(name: str, validation: bool = False, quick: bool = False) -> Track:
    """A track's test boards or its validation boards. `quick` keeps a few of the smaller ones.

    A name stands for the latest version, and a key such as `grid-v1` for that one.
    """
    is_key = isinstance(name, str) and name in TRACK_FILES
    key = name if is_key else TRACKS[one_of("track", name, TRACKS)]
    return _load_track(key, bool(validation), bool(quick))


@cache
def _load_track(key: str, validation: bool, quick: bool) -> Track:
    record = json.loads(TRACK_FILES[key].read_text())
    split = record["validation" if validation else "test"]
    sizes = [BoardSet(**size, rules=record.get("rules", {})) for size in split]
    if quick and "training" in record:
        sizes = [size.first(1) for size in sizes[:_QUICK_ROWS]]
    elif quick:
        sizes = [size.first(_QUICK_BOARDS) for size in sizes if size.puzzle.cells <= _QUICK_CELLS]

    return Track(
        name=record["track"],
        version=record["version"],
        checksum=record["checksum"],
        sizes=sizes,
        validation=validation,
        quick=quick,
        train_on=load_puzzles(record.get("train_on", [])),
        max_nodes=record.get("max_nodes"),
        training=record.get("training"),
    )
