"""The curves that come from a training puzzle's MDP: exact returns, and the errors of values.

With slips, the `eval/` curves are computed and not sampled. `solve_rate` is the chance to finish
within the step limit, `optimal_moves` the best expected length, and `excess_moves` what the agent's
choices are expected to lose within the limit. `learned_moves` is the sum of those two: the agent's
expected length if it ends in time, and otherwise a lower bound. A dead end adds the step limit to a
length.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from pegs_agents.agent import Agent
from pegs_experiments.diagnosis.exact_values import Comparison, ExactValues, compare_if_possible
from pegs_experiments.diagnosis.policy_table import PolicyTable, why_not_markov
from pegs_experiments.diagnosis.state_map import Snapshot, choose_puzzle, snapshot_of
from pegs_experiments.evaluation.start_boards import StartBoards, StartSpec
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row

_NEGLIGIBLE_EXCESS = 1e-6
"""With slips, a policy is optimal if it is expected to waste fewer moves than this."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Examined:
    """What one evaluation found. `snapshot` is for the report's map."""

    curves: Row
    snapshot: Snapshot | None = None


class ExactCurves:
    """Examines agents on every board of a run's largest training puzzle, and of its map's.

    Attributes:
        exact_values: one for each training puzzle, or none if they have over `exact_states` boards.
    """

    def __init__(self, config: Config) -> None:
        puzzles = list(dict.fromkeys(config.training_puzzles))
        self._config = config
        self._has_failed = False

        self.exact_values: dict[Puzzle, ExactValues] = {}
        if _fit_within(puzzles, config.exact_states):
            self.exact_values = {puzzle: self._solve(puzzle) for puzzle in puzzles}

        self._largest = config.largest_puzzle if self.exact_values else None
        self._map_puzzle = choose_puzzle(puzzles) if config.exact_states else None

        # Each puzzle costs about as much as a training iteration, so only slips warrant them all.
        self._examined = dict(self.exact_values) if config.has_slips else {}
        for puzzle in (self._largest, self._map_puzzle):
            if puzzle:
                self._examined[puzzle] = self.exact_values.get(puzzle) or self._solve(puzzle)

    def examine(self, agent: Agent, only: Puzzle | None = None) -> Examined:
        """An agent whose action does not follow from the board alone gets no curves."""
        is_markov = all(why_not_markov(agent, puzzle) is None for puzzle in self._examined)
        if self._has_failed or not (agent.is_deterministic_markov and is_markov):
            return Examined({})

        try:
            return self._examine(agent, only)
        except Exception as error:  # A user's agent may know only the boards that it has met.
            _log.warning("No exact curves: the agent cannot rate every board (%r)", error)
            self._has_failed = True
            return Examined({})

    def snapshot(self, current_agent: Callable[[], Agent]) -> Snapshot | None:
        """The map's snapshot alone. The agent is made only if there is a map."""
        puzzle = self._map_puzzle
        return self.examine(current_agent(), only=puzzle).snapshot if puzzle else None

    def lengths_with_slips(self, agent: Agent, starts: Mapping[Puzzle, StartSpec]) -> Row:
        """The `eval/` curves from these starts, as means over their puzzles. It may be empty."""
        if not self.exact_values or not self.examine(agent).curves:
            return {}
        rows = []
        for puzzle, wanted in starts.items():
            values = self.exact_values[puzzle].under("cost")
            states = values.mdp.index(StartBoards.several(puzzle, wanted).boards)
            states = states[values.mdp.distance[states] > 0]
            if len(states) > 0:
                policy = PolicyTable(agent, values.mdp).played_policy()
                rows.append(_expected_lengths(values, policy, states))
        return _means(rows)

    def _examine(self, agent: Agent, only: Puzzle | None) -> Examined:
        curves: Row = {}
        snapshot = None
        lengths = []
        for puzzle, values in self._examined.items():
            if only not in (None, puzzle):
                continue
            policy_table = PolicyTable(agent, values.mdp)
            policy = policy_table.played_policy()
            if self._config.has_slips and self.exact_values:
                lengths.append(_expected_lengths(values.under("cost"), policy, [values.mdp.start]))
            if puzzle not in (self._largest, self._map_puzzle):
                continue

            comparison = compare_if_possible(policy_table, values)
            if puzzle == self._largest:
                curves = _exact_curves(values, policy, comparison)
            if puzzle == self._map_puzzle:
                snapshot = snapshot_of(policy, comparison)
        return Examined(_means(lengths) | curves, snapshot)

    def _solve(self, puzzle: Puzzle) -> ExactValues:
        return ExactValues.of(puzzle, self._config.training_options())


def _fit_within(puzzles: Sequence[Puzzle], max_states: int) -> bool:
    total = 0
    for puzzle in puzzles:
        total += state_count(puzzle)
        if total > max_states:
            return False
    return True


def _exact_curves(values: ExactValues, policy: np.ndarray, comparison: Comparison | None) -> Row:
    """Returns are within the step limit, so that the curves are finite from step 0."""
    mdp = values.mdp
    limit = mdp.step_limit
    curves = {
        "exact/expected_return": mdp.value_of(policy, horizon=limit)[mdp.start],
        "exact/optimal_return": values.best_returns[mdp.start],
    }

    bias, error = comparison.bias_and_error() if comparison else (None, None)
    if bias is not None and error is not None:
        curves["exact/value_bias"] = bias
        curves["exact/value_error"] = error
    return {tag: float(value) for tag, value in curves.items()}


def _expected_lengths(values: ExactValues, policy: np.ndarray, starts: Any) -> Row:
    """The `eval/` curves of a run with slips, in expectation, from one of these states.

    The excess is what the policy's actions are expected to lose against the best ones, within the
    step limit. So `learned_moves` is its expected length if it ends in time, and otherwise a lower
    bound, as it is without slips. A dead end adds the step limit to a length.
    """
    mdp = values.mdp
    limit = mdp.step_limit
    optimal = values.optimal()
    best_length = -optimal.v[starts].mean()
    solve_chance = mdp.with_reward("sparse").value_of(policy, horizon=limit)[starts].mean()
    if np.isinf(best_length):  # A slip may lead to boards from which no episode ends.
        return {}

    visits = mdp.occupancy(policy, horizon=limit, start=mdp.boards[starts])
    # A step to a board from which no episode ends loses the step limit, and later steps no more.
    visits[np.isinf(optimal.v)] = 0
    states, actions = np.nonzero(policy * visits[:, None])
    losses = optimal.v[states] - optimal.q[states, actions]
    excess = float(visits[states] @ losses.clip(0, limit))
    return {
        "eval/solve_rate": solve_chance,
        "eval/optimal_rate": float(excess < _NEGLIGIBLE_EXCESS),
        "eval/learned_moves": best_length + excess,
        "eval/optimal_moves": best_length,
        "eval/excess_moves": excess,
    }


def _means(rows: list[Row]) -> Row:
    """The mean over the puzzles of each curve that all of them have."""
    means = {}
    for tag in rows[0] if rows else ():
        if all(tag in row for row in rows):
            means[tag] = fmean(row[tag] for row in rows)
    return means
