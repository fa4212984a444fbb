"""One agent's episodes on one track, from which its score is derived."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal, NamedTuple

from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils.outputs import output_path
from jumping_pegs.utils.writing import write_bytes
from pegs_experiments.benchmarking.actions import as_actions
from pegs_experiments.benchmarking.track import BoardSet, Track
from pegs_experiments.evaluation.outcomes import Outcomes
from pegs_experiments.formatting import html_table, percent
from pegs_experiments.intervals import wilson_interval

KIND = "jumping-pegs benchmark entry"
FORMAT = 3
UNFINISHED = "its training did not finish"
NO_EPISODES = "its learner takes no env's settings, so it reads the rules or chooses its starts"

Play = Literal["greedy", "sampled", "search", "undeclared", "reference"]
"""The classes of entry, which are ranked apart."""


class Solved(NamedTuple):
    """A solved episode's legal moves, and its steps, which count the illegal actions too."""

    moves: list[Move]
    steps: int


@dataclass(frozen=True, eq=False)
class SizeScore:
    """The episodes on the boards of one size. Each list has an entry for each episode.

    Attributes:
        actions: a character for each step, or None if it was not solved. Format 1 has no such list.
        unreadable: why the agent could play none.
        nodes: the boards that our search expanded, if it played.
        first_successes: on an exploration track, the step of its run's first solved episode.
            There is no such list if the training of some run was not seen at all.
        first_optimals: likewise, of the run's first optimal evaluation.
    """

    boards: BoardSet = field(repr=False)
    outcomes: Outcomes = field(repr=False)
    actions: list[str | None] | None = field(repr=False)
    unreadable: str | None = None
    nodes: list[int] | None = field(default=None, repr=False)
    first_successes: list[int | None] | None = None
    first_optimals: list[int | None] | None = None

    @classmethod
    def of_episodes(
        cls, boards: BoardSet, episodes: Sequence[Solved | None], **further: Any
    ) -> "SizeScore":
        """From each board's solved episode, or None for a miss."""
        steps = [episode.steps if episode else None for episode in episodes]
        actions = [
            as_actions(boards.puzzle, board, *episode) if episode else None
            for board, episode in zip(boards.boards, episodes, strict=True)
        ]
        return cls(boards, boards.outcomes(steps), actions, **further)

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

    @property
    def first_success(self) -> int | None:
        return _median_step(self.first_successes)

    @property
    def first_optimal(self) -> int | None:
        return _median_step(self.first_optimals)

    def to_dict(self) -> dict[str, Any]:
        return {
            "puzzle": self.puzzle,
            "starts": self.starts,
            "basis": self.boards.basis,
            "solved_rate": self.solved_rate,
            "best_rate": self.best_rate,
            "mean_excess": self.mean_excess,
            "unreadable": self.unreadable,
            "mean_nodes": fmean(self.nodes) if self.nodes else None,
            "first_success": self.first_success,
            "first_optimal": self.first_optimal,
        }

    def episodes(self) -> dict[str, Any]:
        """The lists that a saved entry holds."""
        names = ("steps", "actions", "nodes", "first_successes", "first_optimals")
        return {name: getattr(self, name) for name in names}

    def summary(self) -> dict[str, Any]:
        """A row of a table for people."""
        is_of_runs = self.first_optimals is not None
        row = {
            "puzzle": self.puzzle,
            "runs" if is_of_runs else "starts": self.starts,
            "reference": self.boards.basis,
            "optimal": percent(self.best_rate),
            "solved": percent(self.solved_rate),
            "mean excess": self.mean_excess,
        }
        if self.nodes:
            row["mean nodes"] = round(fmean(self.nodes))
        if is_of_runs:
            row |= {"first success": self.first_success, "first optimal": self.first_optimal}
        return row


def _median_step(steps: list[int | None] | None) -> int | None:
    """A run that never got there counts as later than any other. None if the median run is one."""
    if steps is None:
        return None
    middle = median(math.inf if step is None else step for step in steps)
    return None if middle == math.inf else round(middle)


@dataclass(frozen=True)
class Training:
    """How a saved run was trained."""

    config: dict[str, Any]
    steps: int
    seconds: float


@dataclass(frozen=True, repr=False)
class Entry:
    """What `benchmark` returns: one agent's episodes on one track, and its score.

    Attributes:
        track: the boards that were played.
        name: what tables call the method.
        seed: the seed that the agent was trained with.
        play: `"greedy"`, `"search"`, `"sampled"` for a policy that does not repeat its episodes,
            `"reference"` for a baseline that does not learn, or `"undeclared"` for a file of
            answers of which nobody has said. They are ranked apart.
        search: the search and its settings, such as `"a beam of 16"`, or None.
        sizes: for each size, its `puzzle`, `starts`, `solved_rate`, `best_rate` and `mean_excess`,
            and on an exploration track `first_success` and `first_optimal`.
        trained_outside: the agent's training puzzles that the track does not allow. None if
            nobody has said what it trained on.
        training: for a saved run, its `config`, `steps` and `seconds`. Otherwise None.
        notes: what made misses of some answers, runs or episodes, or that slips were left out.
        is_named: whether the user chose `name`, which may then pool it with other seeds.
        tuned: whether a shipped baseline's settings were tuned on the validation boards.
        is_watched: False if it is made of runs, some of whose steps of training were not seen.
        broken_rule: a rule of the track that its training broke, if there is one.
    """

    track: Track
    name: str
    seed: int
    play: Play
    search: str | None
    sizes: list[SizeScore]
    trained_outside: list[str] | None
    training: Training | None = None
    notes: list[str] = field(default_factory=list)
    is_named: bool = True
    tuned: bool = False
    is_watched: bool = True
    broken_rule: str | None = None

    def __repr__(self) -> str:
        return f"<Entry {self.name!r} on {self.track.title}: {percent(self.score)}>"

    @property
    def score(self) -> float:
        """The share of episodes played in the fewest moves, averaged over the sizes."""
        return fmean(size.best_rate for size in self.sizes)

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval for `score`. It allows for the choice of boards, or else of runs."""
        return interval(self.score, self.track)

    @property
    def solved_rate(self) -> float:
        """The share of episodes solved, averaged over the sizes."""
        return fmean(size.solved_rate for size in self.sizes)

    @property
    def mean_excess(self) -> float | None:
        """The mean excess of the solved episodes, averaged over the sizes that have any."""
        means = [size.mean_excess for size in self.sizes if size.mean_excess is not None]
        return fmean(means) if means else None

    @property
    def seed_scores(self) -> dict[int, float]:
        """By seed, the score. Only on an exploration track does an entry have several."""
        if not self.track.training:
            return {self.seed: self.score}
        seeds = self.track.sizes[0].seeds
        return {seed: fmean(s.outcomes.excess[seed] == 0 for s in self.sizes) for seed in seeds}

    @property
    def checked(self) -> bool:
        """Whether it holds its moves, which are replayed when it is read, and `is_watched`."""
        return self.is_watched and all(size.actions is not None for size in self.sizes)

    @property
    def why_not_comparable(self) -> str | None:
        """Why `score` may not stand beside other scores of this track, or None if it may."""
        if self.track.training and self.training:
            takes_env_settings = "reward" in self.training.config
            if not takes_env_settings:
                return NO_EPISODES
        if self.broken_rule:
            return self.broken_rule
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
        """Whether it played the whole test set, and is not known to have broken a rule."""
        return self.why_not_comparable is None

    def to_dict(self) -> dict[str, Any]:
        """The entry as `pegs benchmark --json` gives it."""
        return {
            "track": self.track.name,
            "version": self.track.version,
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
            "broken_rule": self.broken_rule,
            "trained_outside": self.trained_outside,
            "training": vars(self.training) if self.training else None,
            "sizes": [size.to_dict() for size in self.sizes],
            "checked": self.checked,
            "tuned": self.tuned,
            "notes": self.notes,
        }

    def save(self, file: str | Path, *, force: bool = False) -> None:
        """Write a JSON file for `pegs leaderboard` and `pegs report`.

        Args:
            file: the file to write.
            force: replace the file if it exists.

        Raises:
            PegsError: if `file` exists and `force` is not given, or it belongs to a run.
        """
        write_bytes(output_path(file, force=force), self.as_bytes())

    def as_bytes(self) -> bytes:
        """The file: the entry's JSON, and each episode."""
        record = {"kind": KIND, "format": FORMAT, **self.to_dict()}
        record["sizes"] = [size.to_dict() | size.episodes() for size in self.sizes]
        return json.dumps(record, separators=(",", ":")).encode() + b"\n"

    def _repr_html_(self) -> str:
        total = {"puzzle": self.track.title, "optimal": percent(self.score)}
        return html_table([*(size.summary() for size in self.sizes), total])


def interval(score: float, track: Track) -> tuple[float, float]:
    """Wilson's 95% interval for a score on this track.

    A mean of k shares, each from n[i] episodes, varies no more than one share of k**2 / sum(1 /
    n[i]) episodes does.
    """
    episodes = len(track.sizes) ** 2 / sum(1 / len(size.boards) for size in track.sizes)
    return wilson_interval(score, episodes)
