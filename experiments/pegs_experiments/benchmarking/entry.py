"""One agent's games on one track, from which its score is derived."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from jumping_pegs.utils.writing import write_bytes
from pegs_experiments.benchmarking.track import VERSION, BoardSet, Track
from pegs_experiments.evaluation.outcomes import Outcomes, Shorter
from pegs_experiments.formatting import html_table, percent
from pegs_experiments.intervals import wilson_interval
from pegs_experiments.runs.layout import output_path

KIND = "jumping-pegs benchmark entry"
FORMAT = 1

Play = Literal["greedy", "search", "undeclared", "reference"]
"""The classes of entry, which are ranked apart."""


@dataclass(frozen=True, eq=False)
class SizeScore:
    """The games on the boards of one size. `unreadable` says why the agent could play none."""

    boards: BoardSet = field(repr=False)
    outcomes: Outcomes = field(repr=False)
    unreadable: str | None = None

    @property
    def puzzle(self) -> str:
        return self.boards.name

    @property
    def starts(self) -> int:
        return len(self.boards.boards)

    @property
    def steps(self) -> list[int | None]:
        """For each board, the actions that solved it, illegal ones included, or None."""
        return self.outcomes.lengths

    @property
    def solved_rate(self) -> float:
        return self.outcomes.solved_rate() or 0.0

    @property
    def best_rate(self) -> float:
        return self.outcomes.best_rate() or 0.0

    @property
    def mean_excess(self) -> float | None:
        return self.outcomes.mean_excess()

    def to_dict(self) -> dict[str, Any]:
        return {
            "puzzle": self.puzzle,
            "starts": self.starts,
            "basis": self.boards.basis,
            "solved_rate": self.solved_rate,
            "best_rate": self.best_rate,
            "mean_excess": self.mean_excess,
            "unreadable": self.unreadable,
        }

    def summary(self) -> dict[str, Any]:
        """A row of a table for people."""
        return {
            "puzzle": self.puzzle,
            "starts": self.starts,
            "reference": self.boards.basis,
            "in that length": percent(self.best_rate),
            "solved": percent(self.solved_rate),
            "mean excess": self.mean_excess,
        }


@dataclass(frozen=True)
class Training:
    """How a saved run was trained."""

    config: dict[str, Any]
    steps: int
    seconds: float


@dataclass(frozen=True, repr=False)
class Entry:
    """What `benchmark` returns: one agent's games on one track, and its score.

    Attributes:
        track: the boards that were played.
        name: what tables call the method.
        seed: the seed that the agent was trained with.
        play: `"greedy"`, `"search"`, `"reference"` for a baseline that does not learn, or
            `"undeclared"` for a file of answers of which nobody has said. They are ranked apart.
        search: the search and its settings, such as `"a beam of 16"`, or None.
        sizes: for each size, its `puzzle`, `starts`, `solved_rate`, `best_rate` and `mean_excess`.
        trained_outside: the agent's training puzzles that the track does not allow. None if
            nobody has said what it trained on.
        training: for a saved run, its `config`, `steps` and `seconds`. Otherwise None.
        shorter_than_best_known: each game that beat a best known length, with its moves.
        notes: what was wrong with the lines of a file of answers, or that slips were left out.
        is_named: whether the user chose `name`, which may then pool it with other seeds.
    """

    track: Track
    name: str
    seed: int
    play: Play
    search: str | None
    sizes: list[SizeScore]
    trained_outside: list[str] | None
    training: Training | None = None
    shorter_than_best_known: list[Shorter] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_named: bool = True

    def __repr__(self) -> str:
        return f"<Entry {self.name!r} on {self.track.title}: {percent(self.score)}>"

    @property
    def score(self) -> float:
        """The share of games played in the reference length, averaged over the sizes."""
        return fmean(size.best_rate for size in self.sizes)

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval for `score`, which allows for the choice of boards and not of seeds."""
        return interval(self.score, self.track)

    @property
    def solved_rate(self) -> float:
        """The share of games solved, averaged over the sizes."""
        return fmean(size.solved_rate for size in self.sizes)

    @property
    def mean_excess(self) -> float | None:
        """The mean excess of the solved games, averaged over the sizes that have any."""
        means = [size.mean_excess for size in self.sizes if size.mean_excess is not None]
        return fmean(means) if means else None

    @property
    def why_not_comparable(self) -> str | None:
        """Why `score` may not stand beside other scores of this track, or None if it may."""
        if self.track.quick:
            return "quick mode plays only a few small boards"
        if self.track.validation:
            return "these are the validation boards"
        if self.trained_outside:
            first, *others = self.trained_outside
            more = f" and {len(others)} more" if others else ""
            return f"it trained outside the track, on {first}{more}"
        return None

    @property
    def comparable(self) -> bool:
        """Whether it played the whole test set, and is not known to have trained outside."""
        return self.why_not_comparable is None

    def to_dict(self) -> dict[str, Any]:
        """The entry as `pegs benchmark --json` gives it."""
        return {
            "track": self.track.name,
            "version": VERSION,
            "checksum": self.track.checksum,
            "validation": self.track.validation,
            "quick": self.track.quick,
            "name": self.name,
            "is_named": self.is_named,
            "seed": self.seed,
            "play": self.play,
            "search": self.search,
            "score": self.score,
            "interval": list(self.interval),
            "solved_rate": self.solved_rate,
            "mean_excess": self.mean_excess,
            "comparable": self.comparable,
            "why_not_comparable": self.why_not_comparable,
            "trained_outside": self.trained_outside,
            "training": vars(self.training) if self.training else None,
            "sizes": [size.to_dict() for size in self.sizes],
            "shorter_than_best_known": [vars(game) for game in self.shorter_than_best_known],
            "notes": self.notes,
        }

    def save(self, file: str | Path) -> None:
        """Write a JSON file for `pegs leaderboard` and `pegs report`.

        Args:
            file: the file to write.

        Raises:
            PegsError: if `file` is a folder or one of a run's own files.
        """
        write_bytes(output_path(file), self.as_bytes())

    def as_bytes(self) -> bytes:
        """The file: the entry's JSON, and the steps of each game."""
        record = {"kind": KIND, "format": FORMAT, **self.to_dict()}
        record["sizes"] = [size.to_dict() | {"steps": size.steps} for size in self.sizes]
        return json.dumps(record, separators=(",", ":")).encode() + b"\n"

    def _repr_html_(self) -> str:
        total = {"puzzle": self.track.title, "in that length": percent(self.score)}
        return html_table([*(size.summary() for size in self.sizes), total])


def interval(score: float, track: Track) -> tuple[float, float]:
    """Wilson's 95% interval for a score on this track.

    A mean of k shares, each from n[i] games, varies no more than one share of k**2 / sum(1 / n[i])
    games does.
    """
    games = len(track.sizes) ** 2 / sum(1 / len(size.boards) for size in track.sizes)
    return wilson_interval(score, games)
