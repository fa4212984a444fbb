"""What `diagnose` finds."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from pegs_experiments.formatting import html_table


@dataclass(frozen=True)
class AtDistance:
    """Means over the `states` at one true distance from the goal. `Diagnosis` has the names."""

    states: int
    expected_return: float | None
    optimal_return: float
    value_bias: float | None
    value_error: float | None


@dataclass(frozen=True)
class Diagnosis:
    """An agent's exact returns and the errors of its values, on one puzzle.

    Returns are from the puzzle's start, with no discount and no step limit. Under the cost reward
    they are `-inf` if the episode has any chance of never ending. A figure that does not apply, or
    cannot be computed, is None, and `notes` says why.

    Attributes:
        puzzle: its name.
        slip: the chance of a slip.
        reward: `cost` or `sparse`, as in the agent's training.
        states: how many boards the puzzle has.
        expected_return: that of the agent as `evaluate` plays it, which is greedily unless it is
            not `deterministic`.
        optimal_return: the best that any policy can expect.
        sampled_return: for an agent with probabilities, the return if it samples its actions.
        solve_chance: the chance that it reaches the goal within the env's step limit.
        compared_with: what its values estimate: `Q*`, `V*`, or its policy's own values.
        gamma: the discount of those values.
        value_bias: the mean of its estimates less the truth, over the solvable boards and, for
            Q-values, their legal actions. Above 0, it is too optimistic.
        value_error: the mean absolute difference.
        by_distance: for each distance without slips, the `states` there and their mean
            `expected_return`, `optimal_return`, `value_bias` and `value_error`.
        notes: why figures are missing.

    Example:
        >>> from pegs_experiments import diagnose
        >>> diagnose("exact", "1-1").by_distance[3].optimal_return
        -3.0
    """

    puzzle: str
    slip: float
    reward: str
    states: int
    expected_return: float | None
    optimal_return: float
    sampled_return: float | None
    solve_chance: float
    compared_with: str | None
    gamma: float | None
    value_bias: float | None
    value_error: float | None
    by_distance: dict[int, AtDistance] = field(repr=False)
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """The fields as the JSON has them: `by_distance` is a list of rows, and `-inf` is None."""
        rows = [_without_infinities(row) for row in self.distance_rows()]
        return _without_infinities(asdict(self)) | {"by_distance": rows}

    def distance_rows(self) -> list[dict[str, Any]]:
        """`by_distance` as the rows of a table."""
        return [{"distance": distance, **vars(row)} for distance, row in self.by_distance.items()]

    def _repr_html_(self) -> str:
        summary = {name: value for name, value in vars(self).items() if name != "by_distance"}
        summary["notes"] = " ".join(self.notes)
        return html_table([summary]) + html_table(self.distance_rows())


def _without_infinities(row: dict[str, Any]) -> dict[str, Any]:
    return {name: None if value == -math.inf else value for name, value in row.items()}
