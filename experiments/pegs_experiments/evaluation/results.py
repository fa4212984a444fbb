"""What an evaluation finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from jumping_pegs.errors import counted
from jumping_pegs.puzzle.rules import Move
from pegs_agents.planners.search import Search
from pegs_experiments.evaluation.outcomes import Outcomes, Shorter
from pegs_experiments.formatting import html_table, percent

EXPOSURE: dict[bool | None, str] = {True: "trained on", False: "held out"}
"""What tables call a puzzle, for each known value of `Result.trained_on`."""


@dataclass(frozen=True)
class Rates:
    """How the episodes from a set of boards went.

    A figure is None if there is no episode to average over. The last three are also None unless the
    fewest moves are proved for every board.

    Attributes:
        starts: the number of boards.
        solved_rate: the share of them that were solved.
        optimal_rate: the share that were solved in the fewest moves, with no illegal action.
        mean_excess: the mean steps beyond the fewest, over the solved episodes.
        optimal_actions: the share of episodes whose first action was on a shortest path. An episode
            that begins at the goal is left out.
    """

    starts: int
    solved_rate: float | None
    optimal_rate: float | None
    mean_excess: float | None
    optimal_actions: float | None


@dataclass(frozen=True)
class Scrambled(Rates):
    """The `Rates` over all the solvable shuffled boards, and how those boards were chosen.

    Attributes:
        mean_moves: the mean steps of the solved episodes, illegal actions included.
        sampling: how the boards were chosen: `all`, `uniform`, `random walks` or `given`.
        unsolvable_starts: the boards known not to reach the goal. Every rate leaves them out.
        mean_lower_bound: the mean lower bound of the solved boards, where their true distances
            are not known.
        by_distance: the rates for each true distance from the goal, where all are known.
        solutions: for `given` boards, the moves from each one, or None if it was not solved.
        outcomes: the episodes from which these rates are derived.
        best_known_rate: on a classic row too large to search, the share of the boards that were
            solved in at most the best known length. Otherwise None.
        mean_over_best_known: there, the mean steps beyond that length, over the solved episodes.
    """

    mean_moves: float | None
    sampling: str
    unsolvable_starts: int = 0
    mean_lower_bound: float | None = None
    by_distance: dict[int, Rates] | None = field(default=None, repr=False)
    solutions: list[list[Move] | None] | None = field(default=None, repr=False)
    outcomes: Outcomes | None = field(default=None, repr=False, compare=False)
    best_known_rate: float | None = None
    mean_over_best_known: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The fields as the JSON has them. There `by_distance` is a list of rows."""
        flat = _fields_as_dict(self)
        if self.solutions is None:
            del flat["solutions"]

        del flat["by_distance"]
        if self.by_distance:
            rows = []
            for distance, rates in self.by_distance.items():
                rows.append({"distance": distance, **vars(rates)})
            flat["by_distance"] = rows
        return flat


@dataclass(frozen=True)
class Searched:
    """What a search cost, and the two results that it is compared with.

    Attributes:
        search: the method of search, with its settings.
        greedy: the result of the same agent without a search.
        untrained: the control: the result of the same search with the agent as it was before
            training. None if the agent has no untrained version.
        nodes_expanded: the boards that the search expanded in the episode from the start.
        untrained_nodes_expanded: the same for the control.
        mean_nodes_expanded: the mean over the episodes from shuffled boards, if there were any.
        untrained_mean_nodes_expanded: the same for the control.
    """

    search: Search
    greedy: "Result" = field(repr=False)
    untrained: "Result | None" = field(repr=False)
    nodes_expanded: int
    untrained_nodes_expanded: int | None
    mean_nodes_expanded: float | None
    untrained_mean_nodes_expanded: float | None

    def to_dict(self, with_rates: bool) -> dict[str, Any]:
        """The figures as the JSON has them. `with_rates` adds those from shuffled boards."""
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
        compared = {"untrained": self.untrained, "greedy": self.greedy}
        for name, result in compared.items():
            rates = result.scrambled if result else None
            flat[f"{name}_solved_rate"] = rates.solved_rate if rates else None
            flat[f"{name}_optimal_rate"] = rates.optimal_rate if rates else None
            if rates and rates.best_known_rate is not None:
                flat[f"{name}_best_known_rate"] = rates.best_known_rate
        return flat


@dataclass(frozen=True)
class Result:
    """How an agent did on one puzzle. `evaluate` returns one for each.

    The fields describe the episode from the start, and `scrambled` any episodes from other boards.
    If a search was asked for, they are the search's episodes, and greedy play is in
    `search.greedy`.

    Attributes:
        puzzle: the puzzle's name, such as `"3-3"`.
        trained_on: whether a training puzzle has the same goal and rules, whatever its start and
            its colours' names. None if nobody has said what the agent trained on.
        solved: whether the episode reached the goal.
        moves: the legal moves that the solution took. None if the episode was not solved.
        bfs: the fewest moves, found by breadth-first search. None if the puzzle is too large to
            search, or has no solution.
        formula: the fewest moves, by the formula mn + m + n. None where that does not hold.
        excess: the steps beyond the fewest possible: `moves + illegal_actions - optimum`. So 0
            means an optimal episode. None if the episode was not solved, or the optimum is not
            known.
        failure: why the episode was not solved: `"loop"`, `"dead end"`, `"step limit"`, A*'s
            `"node limit"` or `"ended by a wrapper"`. None if it was solved.
        lower_bound: no solution has fewer moves than this. Given only if the optimum is not known.
        solvable: whether the goal can be reached from the start. None if that is not known.
        illegal_actions: the actions that the rules refused. Each costs a step and moves nothing.
        solution: the moves, as `(from, to)` cells counted from 0. None if the episode was not
            solved.
        start: the board played from, if one was given in place of the puzzle's own start.
        family: the template of the evaluated family, if the puzzle is one of its members.
        conjectured: for a member of `family`, the fewest moves by a formula that fits the members'
            known minima, if one does. It is never proved, and has no part in `excess`.
        scrambled: with `starts`, how the episodes from shuffled boards went: their `solved_rate`,
            `optimal_rate`, `mean_excess` and so on. Otherwise None.
        search: with a search, its `nodes_expanded`, and the results of `greedy` play and of the
            `untrained` agent's search. None if greedy play made these moves.
        outcomes: the record of the episode from the start, from which the fields are derived.
        best_known: the length of the best known solution, from a board of a classic row whose
            optimum is not known. Otherwise None.
        over_best_known: the steps beyond `best_known`; 0 if the episode reached or beat it. None if
            there is no such length, or the episode was not solved.
        shorter_than_best_known: each episode, from shuffled boards too, that beat the best known
            solution, with its `board`, `best_known`, `moves` and `solution`.
        training_slip: the chance of a slip in the agent's training. These episodes have none.
        opening: the first 12,000 moves of the episode, solved or not.
        certified: the fewest moves on a long classic row, if a certificate proves them.
        sampled: whether a model sampled its actions, and did not take the likeliest.

    Example:
        >>> from pegs_experiments import evaluate
        >>> (result,) = evaluate("pretrained", "3-3")
        >>> result.moves, result.optimum, result.excess, result.optimal
        (15, 15, 0, True)
        >>> result.to_dict()["bfs"]
        15
    """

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
    start: str | None = None
    family: str | None = None
    conjectured: int | None = None
    scrambled: Scrambled | None = None
    search: Searched | None = None
    outcomes: Outcomes | None = field(default=None, repr=False, compare=False)
    best_known: int | None = None
    over_best_known: int | None = None
    shorter_than_best_known: tuple[Shorter, ...] = ()
    training_slip: float = 0.0
    opening: list[Move] = field(default_factory=list, repr=False)
    certified: int | None = None
    sampled: bool = False

    @property
    def steps(self) -> int | None:
        """The actions that the solution took, illegal ones included. None if there is none."""
        if self.moves is None:
            return None
        return self.moves + self.illegal_actions

    @property
    def scrambled_outcomes(self) -> Outcomes | None:
        """The record of each episode from a shuffled board. None if none was played."""
        return self.scrambled.outcomes if self.scrambled else None

    @property
    def untrained(self) -> "Result | None":
        """The result of the same search with the agent as it was before training.

        None without a search, or if the agent has no untrained version.
        """
        return self.search.untrained if self.search else None

    @property
    def optimum(self) -> int | None:
        """The fewest moves from the start, by `bfs`, `formula` or `certified`, or else None."""
        proved = (self.bfs, self.formula, self.certified)
        return next((moves for moves in proved if moves is not None), None)

    @property
    def optimal_from_start(self) -> bool:
        """Whether the episode from the start is known to have wasted no step."""
        return self.excess == 0 and not self.illegal_actions

    @property
    def optimal(self) -> bool:
        """Whether every episode, from shuffled boards too, is known to have wasted no step."""
        if self.scrambled and self.scrambled.optimal_rate != 1:
            return False
        return self.optimal_from_start

    def to_dict(self, solutions: bool = False) -> dict[str, Any]:
        """The result as `pegs evaluate --json` gives it.

        Args:
            solutions: include the moves: `solution`, and the `solutions` from given boards.

        Returns:
            The plain fields, followed by those of `search` and `scrambled`. `start`, `family`,
            `conjectured`, `certified` and those on the best known solution are left out where they
            do not apply. A search's controls are flattened into `greedy_moves`,
            `greedy_solved_rate` and `greedy_optimal_rate`, and the same with `untrained_`.
        """
        flat = _fields_as_dict(self)
        for nested in ("scrambled", "search", "opening"):
            del flat[nested]
        if self.start is None:
            del flat["start"]
        if self.training_slip:
            flat["slip"] = 0.0
        else:
            del flat["training_slip"]
        if self.family is None:
            del flat["family"]
            del flat["conjectured"]
        if not self.sampled:
            del flat["sampled"]
        if self.certified is None:
            del flat["certified"]
        if self.best_known is None:
            del flat["best_known"]
            del flat["over_best_known"]
        flat["shorter_than_best_known"] = [
            vars(episode) for episode in self.shorter_than_best_known
        ]
        if not self.shorter_than_best_known:
            del flat["shorter_than_best_known"]

        if self.search:
            flat |= self.search.to_dict(with_rates=self.scrambled is not None)
        if self.scrambled:
            flat |= self.scrambled.to_dict()
        if not solutions:
            del flat["solution"]
            flat.pop("solutions", None)
        return flat

    def to_row(self, solutions: bool = False) -> dict[str, Any]:
        """`to_dict` for CSV: without `by_distance`, and with the number of any shorter episodes.

        Args:
            solutions: include the moves, as for `to_dict`.
        """
        row = self.to_dict(solutions)
        row.pop("by_distance", None)
        if self.shorter_than_best_known:
            row["shorter_than_best_known"] = len(self.shorter_than_best_known)
        return row

    def summary(self) -> dict[str, Any]:
        """The result as a row of the table that `pegs evaluate` prints, by column heading."""
        row: dict[str, Any] = {"puzzle": self.puzzle}
        if self.start:
            row["from"] = self.start
        row |= self._agent_columns()

        if self.solvable is False:
            row["BFS"] = "unsolvable"
        elif self.lower_bound is not None:
            row["BFS"] = f">= {self.lower_bound}"
        else:
            row["BFS"] = self.bfs
        row["formula"] = self.formula
        if self.certified is not None:
            row["certified"] = self.certified
        if self.family:
            row["conjecture"] = self.conjectured
        row["excess"] = self.excess
        if self.best_known is not None:
            row["best known"] = self.best_known
            row["over it"] = self.over_best_known
        row["split"] = EXPOSURE.get(self.trained_on, "unknown")
        if self.training_slip:
            row["slips"] = f"none, but {self.training_slip:g} in training"

        faults = []
        if self.failure:
            faults.append(self.failure)
        if self.illegal_actions:
            faults.append(counted(self.illegal_actions, "illegal action"))
        row["failure"] = ", ".join(faults)
        return row

    def _agent_columns(self) -> dict[str, Any]:
        """The agent's moves. With a search, also its nodes, greedy play and the control."""
        searched = self.search
        if searched is None:
            return {"sampled" if self.sampled else "learned": self.moves}

        columns = {
            "greedy": searched.greedy.moves,
            searched.search.label: self.moves,
            "nodes": searched.nodes_expanded,
        }
        if searched.untrained:
            columns[f"untrained {searched.search.name}"] = searched.untrained.moves
            columns["its nodes"] = searched.untrained_nodes_expanded
        return columns

    def _repr_html_(self) -> str:
        return results_html([self])


def results_html(results: Iterable[Result]) -> str:
    """The table that a notebook shows."""
    rows = []
    for result in results:
        row = result.summary()
        if result.scrambled:
            row["starts"] = result.scrambled.starts
            row["solved"] = percent(result.scrambled.solved_rate)
            row["optimal"] = percent(result.scrambled.optimal_rate)
            if result.scrambled.best_known_rate is not None:
                row["in best known length"] = percent(result.scrambled.best_known_rate)
        rows.append(row)
    return html_table(rows)


def _fields_as_dict(record: Scrambled | Result) -> dict[str, Any]:
    """The fields but for `outcomes`, with their values neither copied nor converted."""
    return {name: value for name, value in vars(record).items() if name != "outcomes"}
