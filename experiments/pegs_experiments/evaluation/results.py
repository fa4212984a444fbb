"""What an evaluation finds. docs/evaluation.md describes the fields."""

from dataclasses import InitVar, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jumping_pegs.puzzle.rules import Move
from pegs_agents.planners.search import Search
from pegs_experiments.evaluation.outcomes import Outcomes
from pegs_experiments.formatting import html_table, percent

# An attribute that `replace` keeps, and that `asdict` leaves out because JSON cannot hold it.
if TYPE_CHECKING:
    KeptOutcomes = Outcomes | None
else:
    KeptOutcomes = InitVar[Outcomes | None]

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
    outcomes: KeptOutcomes = None
    """The games from which these rates are derived."""

    def __post_init__(self, outcomes: Outcomes | None = None) -> None:  # noqa: RUF033
        object.__setattr__(self, "outcomes", outcomes)

    def to_dict(self) -> dict[str, Any]:
        flat = {each.name: getattr(self, each.name) for each in fields(self)}
        if layers := flat.pop("by_distance"):
            flat["by_distance"] = [{"distance": d, **vars(rates)} for d, rates in layers.items()]
        if self.solutions is None:
            del flat["solutions"]
        return flat


@dataclass(frozen=True)
class BeamFigures:
    """The main figures of `Searched`, for a beam."""

    width: int
    greedy_moves: int | None
    nodes_expanded: int
    untrained_moves: int | None
    untrained_nodes_expanded: int | None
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
class Searched:
    """What stands beside a search's result: greedy play, and the same search before training.

    Nodes are counted from the start, and their means are over the scrambled boards.
    """

    search: Search
    greedy: "Result" = field(repr=False)
    untrained: "Result | None" = field(repr=False)
    nodes_expanded: int
    untrained_nodes_expanded: int | None
    mean_nodes_expanded: float | None
    untrained_mean_nodes_expanded: float | None

    def as_beam(self) -> BeamFigures | None:
        width = self.search.options.get("beam")
        if width is None:
            return None
        return BeamFigures(
            width=width,
            greedy_moves=self.greedy.moves,
            nodes_expanded=self.nodes_expanded,
            untrained_moves=self.untrained.moves if self.untrained else None,
            untrained_nodes_expanded=self.untrained_nodes_expanded,
            mean_nodes_expanded=self.mean_nodes_expanded,
            untrained_scrambled=self.untrained.scrambled if self.untrained else None,
            untrained_mean_nodes_expanded=self.untrained_mean_nodes_expanded,
        )

    def to_dict(self, with_rates: bool) -> dict[str, Any]:
        flat = self.search.options | {
            "greedy_moves": self.greedy.moves,
            "nodes_expanded": self.nodes_expanded,
            "untrained_moves": self.untrained.moves if self.untrained else None,
            "untrained_nodes_expanded": self.untrained_nodes_expanded,
        }
        if not with_rates:
            return flat
        flat["mean_nodes_expanded"] = self.mean_nodes_expanded
        flat["untrained_mean_nodes_expanded"] = self.untrained_mean_nodes_expanded
        for who, result in (("untrained", self.untrained), ("greedy", self.greedy)):
            rates = result.scrambled if result else None
            flat[f"{who}_solved_rate"] = rates.solved_rate if rates else None
            flat[f"{who}_optimal_rate"] = rates.optimal_rate if rates else None
        return flat


class _Details(dict[str, Any]):
    """`dataclasses.replace` passes the old details on. This tells which came from old parts."""

    derived: frozenset[str] = frozenset()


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
    """The steps beyond the fewest possible. An illegal action is a step."""
    failure: str | None
    lower_bound: int | None
    solvable: bool | None
    illegal_actions: int
    solution: list[Move] | None = field(repr=False)
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    """The fields of `search` and `scrambled`, flat, as the JSON has them."""
    start: str | None = None
    """The board played from, if it was not the puzzle's own start."""
    family: str | None = None
    conjectured: int | None = None
    """For a member of `family`: the minimum that its table suggests. It is never proved."""
    scrambled: Scrambled | None = None
    beam: BeamFigures | None = None
    search: Searched | None = None
    """Present if a search, and not greedy play, made these moves."""
    outcomes: KeptOutcomes = None
    """The game from which the fields are derived."""

    def __post_init__(self, outcomes: Outcomes | None = None) -> None:  # noqa: RUF033
        object.__setattr__(self, "outcomes", outcomes)
        if self.search and self.search.as_beam() and not self.beam:
            # `replace(result, beam=None)` must drop the search that `beam` sums up.
            object.__setattr__(self, "search", None)
        derived: dict[str, Any] = {}
        if self.search:
            derived |= self.search.to_dict(with_rates=self.scrambled is not None)
        elif self.beam:
            derived |= self.beam.to_dict()
        if self.scrambled:
            derived |= self.scrambled.to_dict()
        outdated = getattr(self.details, "derived", ())
        details = _Details({k: v for k, v in self.details.items() if k not in outdated} | derived)
        details.derived = frozenset(derived)
        object.__setattr__(self, "details", details)

    @property
    def steps(self) -> int | None:
        """The actions that a solution took, illegal ones included."""
        return None if self.moves is None else self.moves + self.illegal_actions

    @property
    def scrambled_outcomes(self) -> Outcomes | None:
        return self.scrambled.outcomes if self.scrambled else None

    @property
    def untrained(self) -> "Result | None":
        """A search's control: the same search, with the agent as it was before training."""
        return self.search.untrained if self.search else None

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
        hidden = {"details", "scrambled", "beam", "search"}
        hidden |= {"start"} if self.start is None else set()
        hidden |= {"family", "conjectured"} if self.family is None else set()
        flat = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in hidden}
        flat |= self.details
        return {k: v for k, v in flat.items() if solutions or k not in ("solution", "solutions")}

    def summary(self) -> dict[str, Any]:
        """The result as a row of a table for people."""
        row: dict[str, Any] = {"puzzle": self.puzzle}
        if self.start:
            row["from"] = self.start
        if beside := self.search:
            row["greedy"] = beside.greedy.moves
            row[beside.search.label] = self.moves
            row["nodes"] = beside.nodes_expanded
            if beside.untrained:
                row[f"untrained {beside.search.name}"] = beside.untrained.moves
                row["its nodes"] = beside.untrained_nodes_expanded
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
    """A list of results, which can be saved, and which a notebook shows as a table."""

    def __add__(self, other: list[Result]) -> "Results":  # type: ignore[override]
        return Results([*self, *other])

    def save(self, file: str | Path, name: str | None = None, seed: int = 0) -> None:
        """Write every game's outcome to a file that `pegs report` reads without your code.

        Args:
            name: what reports call the method; by default the file's own name. Files of one name
                are the seeds of one method.
            seed: the seed that the agent was trained with.
        """
        from pegs_experiments.evaluation.saved import save_results  # Loads pydantic.

        save_results(self, file, name, seed)

    def _repr_html_(self) -> str:
        rows = [result.summary() for result in self]
        for row, result in zip(rows, self, strict=True):
            if rates := result.scrambled:
                row["starts"], row["solved"] = rates.starts, percent(rates.solved_rate)
                row["optimal"] = percent(rates.optimal_rate)
        return html_table(rows)
