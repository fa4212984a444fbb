"""A track of the benchmark, as its data file gives it. docs/benchmark.md has the rules."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from jumping_pegs.errors import one_of
from jumping_pegs.exact.reference import Basis, References
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles
from pegs_experiments.evaluation.outcomes import Outcomes
from pegs_experiments.evaluation.start_boards import StartBoards

VERSION = 1
TRACKS = ("standard", "size", "two-holes", "grid")
_CERTIFIED_TRACKS = ("size",)
"""`python -m benchmarks.proofs` proves every length that their frozen files call best known."""
_QUICK_BOARDS = 10
_QUICK_CELLS = 41


@dataclass(frozen=True)
class BoardSet:
    """The boards of one size. `lengths` has each one's reference, and `basis` what those are."""

    name: str
    basis: Literal["search", "formula", "certificate", "best known"]
    boards: list[str]
    lengths: list[int]

    @cached_property
    def puzzle(self) -> Puzzle:
        return Puzzle(self.name)

    @cached_property
    def starts(self) -> StartBoards:
        """The boards with their frozen references, so that nothing is searched again."""
        lengths = np.array(self.lengths)
        if self.basis == "best known":
            unknown = np.full(len(lengths), Basis.UNKNOWN, np.int8)
            references = References(np.full(len(lengths), -1), unknown, best_known=lengths)
        else:
            basis = np.full(len(lengths), Basis[self.basis.upper()], np.int8)
            references = References(lengths, basis)
        return StartBoards(self.puzzle, "given", self.puzzle.batch(*self.boards), references)

    def outcomes(self, steps: Sequence[int | None]) -> Outcomes:
        """The games that took these steps from each board, or that did not solve it."""
        return Outcomes.of_lengths(self.puzzle, self.starts.boards, self.starts.references, steps)


@dataclass(frozen=True)
class Track:
    """The boards that one entry plays, and the puzzles that it may train on."""

    name: str
    checksum: str
    train_on: list[Puzzle]
    sizes: list[BoardSet]
    validation: bool
    quick: bool

    @property
    def title(self) -> str:
        """Such as `size, version 1`, with any departure from the whole test set."""
        parts = [self.name, f"version {VERSION}"]
        if self.validation:
            parts.append("validation boards")
        if self.quick:
            parts.append("quick mode")
        return ", ".join(parts)

    def ids(self, size: BoardSet) -> list[str]:
        """The `id` of each of a size's boards, as tasks and answers name it."""
        split = "validation" if self.validation else "test"
        prefix = f"{self.name}-v{VERSION}/{split}/{size.name}"
        return [f"{prefix}/{number}" for number in range(len(size.boards))]


def track_file(name: str) -> Path:
    return Path(__file__).parent / "tracks" / f"{name}-v{VERSION}.json"


def load_track(name: str, validation: bool = False, quick: bool = False) -> Track:
    """A track's test boards or its validation boards. `quick` keeps a few of the smaller ones."""
    return _load_track(one_of("track", name, TRACKS), bool(validation), bool(quick))


@cache
def _load_track(name: str, validation: bool, quick: bool) -> Track:
    text = track_file(name).read_text()
    record = json.loads(text)
    sizes = [BoardSet(**size) for size in record["validation" if validation else "test"]]
    if name in _CERTIFIED_TRACKS:
        sizes = [_certified(size) for size in sizes]
    if quick:
        sizes = [_first_few(size) for size in sizes if size.puzzle.cells <= _QUICK_CELLS]

    return Track(
        name=name,
        checksum=hashlib.sha256(text.encode()).hexdigest(),
        train_on=load_puzzles(record["train_on"]),
        sizes=sizes,
        validation=validation,
        quick=quick,
    )


def _certified(size: BoardSet) -> BoardSet:
    return replace(size, basis="certificate") if size.basis == "best known" else size


def _first_few(size: BoardSet) -> BoardSet:
    return replace(size, boards=size.boards[:_QUICK_BOARDS], lengths=size.lengths[:_QUICK_BOARDS])
