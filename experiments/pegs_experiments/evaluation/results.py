"""What an evaluation finds. docs/evaluation.md describes the fields."""

from dataclasses import dataclass, field, fields
from typing import Any

from jumping_pegs.puzzle.rules import Move
from pegs_experiments.formatting import html_table, percent

EXPOSURE: dict[bool | None, str] = {True: "trained on", False: "held out"}
"""What a board is called, by `Result.trained_on`."""


@dataclass(frozen=True)
class Rates:
    """How games from a set of boards went. None means not known, or that there is no such game."""

    starts: int
    solved_rate: float | None
    optimal_rate: float | None
    mean_excess: float | None
    optimal_actions: float | None


@dataclass(frozen=True)
class Scrambled(Rates):
    """The rates over all the solvable starts, and how those were chosen."""

    mean_moves: float | None
    sampling: str
    """`all`, `uniform`, `random walks` or `given`."""
    unsolvable_starts: int = 0
    mean_lower_bound: float | None = None
    """Over the solved starts, where their true distances are not known."""
    by_distance: dict[int, Rates] | None = field(default=None, repr=False)
    solutions: list[list[Move] | None] | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        flat = dict(vars(self))
        if layers := flat.pop("by_distance"):
            flat["by_distance"] = [{"distance": d, **vars(rates)} for d, rates in layers.items()]
        if self.solutions is None:
            del flat["solutions"]
        return flat


@dataclass(frozen=True)
class Beam:
    """What stands beside a beam's result: greedy play, and the same beam before training."""

    width: int
    greedy_moves: int | None
    nodes_expanded: int
    untrained_moves: int | None
    untrained_nodes_expanded: int
    mean_nodes_expanded: float | None = None
    untrained_scrambled: Scrambled | None = None
    untrained_mean_nodes_expanded: float | None = None

    def to_dict(self) -> dict[str, Any]:
        flat = {"beam": self.width} | vars(self)
        del flat["width"], flat["untrained_scrambled"]
        if control := self.untrained_scrambled:
            flat["untrained_solved_rate"] = control.solved_rate
            flat["untrained_optimal_rate"] = control.optimal_rate
            return flat
        return {key: value for key, value in flat.items() if "mean" not in key}


@dataclass(frozen=True)
class Result:
    """How an agent did on one puzzle."""

    puzzle: str
    trained_on: bool | None
    solved: bool
    moves: int | None
    bfs: int | None
    formula: int | None
    excess: int | None
    failure: str | None
    lower_bound: int | None
    solvable: bool | None
    illegal_actions: int
    solution: list[Move] | None = field(repr=False)
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    """The fields of `beam` and `scrambled`, flat, as the JSON has them."""
    start: str | None = None
    """The board played from, if it was not the puzzle's own start."""
    family: str | None = None
    conjectured: int | None = None
    """For a member of `family`: the minimum that its table suggests. It is never proved."""
    scrambled: Scrambled | None = None
    beam: Beam | None = None

    def __post_init__(self) -> None:
        for part in (self.beam, self.scrambled):
            self.details.update(part.to_dict() if part else {})

    @property
    def optimum(self) -> int | None:
        """The fewest moves, if search or the formula has given them."""
        return self.formula if self.bfs is None else self.bfs

    @property
    def optimal_from_start(self) -> bool:
        """Whether the game from the start is known to have wasted no step."""
        return self.excess == 0 and not self.illegal_actions

    @property
    def optimal(self) -> bool:
        """Whether every game played is known to have taken the fewest moves."""
        return self.optimal_from_start and self.details.get("optimal_rate", 1) == 1

    def to_dict(self, solutions: bool = False) -> dict[str, Any]:
        """The result as `pegs evaluate --json` gives it."""
        hidden = {"details", "scrambled", "beam"} | ({"start"} if self.start is None else set())
        hidden |= {"family", "conjectured"} if self.family is None else set()
        flat = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in hidden}
        flat |= self.details
        return {k: v for k, v in flat.items() if solutions or k not in ("solution", "solutions")}

    def summary(self) -> dict[str, Any]:
        """The result as a row of a table for people."""
        row: dict[str, Any] = {"puzzle": self.puzzle}
        if self.start:
            row["from"] = self.start
        if beam := self.beam:
            row |= {
                "greedy": beam.greedy_moves,
                f"beam {beam.width}": self.moves,
                "nodes": beam.nodes_expanded,
                "untrained beam": beam.untrained_moves,
                "its nodes": beam.untrained_nodes_expanded,
            }
        else:
            row["learned"] = self.moves
        exact = self.bfs if self.lower_bound is None else f">= {self.lower_bound}"
        illegal = f"{self.illegal_actions:,} illegal actions" if self.illegal_actions else None
        return row | {
            "BFS": "unsolvable" if self.solvable is False else exact,
            "formula": self.formula,
            **({"conjecture": self.conjectured} if self.family else {}),
            "excess": self.excess,
            "board": EXPOSURE.get(self.trained_on, "unknown"),
            "failure": ", ".join(filter(None, (self.failure, illegal))),
        }

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()


class Results(list[Result]):
    """A list of results, which a notebook shows as a table."""

    def _repr_html_(self) -> str:
        rows = [result.summary() for result in self]
        for row, result in zip(rows, self, strict=True):
            if rates := result.scrambled:
                row["starts"], row["solved"] = rates.starts, percent(rates.solved_rate)
                row["optimal"] = percent(rates.optimal_rate)
        return html_table(rows)
