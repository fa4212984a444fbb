"""The exact values that an agent's estimates stand for, and how far the two are apart."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jumping_pegs.env.rewards import DEFAULT_REWARD
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.values import Values
from pegs_experiments.diagnosis.policy_table import PolicyTable

if TYPE_CHECKING:
    from jumping_pegs.exact.mdp.model import MDP, OptimalValues


@dataclass(frozen=True)
class Comparison:
    """Estimates beside the exact values.

    Attributes:
        target: what they estimate, such as `Q*`.
        estimates: `[state]` or `[state, action]`.
        exact: the exact values, in the same shape.
        counted: likewise, whether an entry is compared. Those left out are of terminal or
            unsolvable states, of illegal actions, or exactly infinite.
        gamma: the discount of both.
    """

    target: str
    estimates: np.ndarray
    exact: np.ndarray
    counted: np.ndarray
    gamma: float

    @cached_property
    def _differences(self) -> np.ndarray:
        """`[state, entry]`: the estimate less the exact value, or 0 where that is not counted."""
        differences = np.zeros(self.exact.shape)
        np.subtract(self.estimates, self.exact, out=differences, where=self.counted)
        return differences.reshape(len(differences), -1)

    def bias_and_error(self, states: slice = slice(None)) -> tuple[float | None, float | None]:
        """The mean difference and the mean absolute difference, over the entries of some states."""
        count = np.count_nonzero(self.counted[states])
        if count == 0:
            return None, None
        differences = self._differences[states]
        return float(differences.sum() / count), float(np.abs(differences).sum() / count)


class ExactValues:
    """An MDP's optimal values, each solved once however often an agent is compared with them."""

    def __init__(self, mdp: "MDP") -> None:
        self.mdp = mdp
        self._solved: dict[tuple[float, int | None, bool], OptimalValues] = {}
        self._by_reward: dict[str, ExactValues] = {}

    @classmethod
    def of(cls, puzzle: Puzzle, env_options: Mapping[str, Any]) -> "ExactValues":
        """Those of a puzzle under the slip, the reward and the step limit of an env."""
        from jumping_pegs.exact.mdp.model import MDP  # Loads SciPy.

        slip = env_options.get("slip", 0.0)
        reward = env_options.get("reward", DEFAULT_REWARD)
        return cls(MDP(puzzle, slip, reward, max_steps=env_options.get("max_steps")))

    def under(self, reward: str) -> "ExactValues":
        """Those of the same states and slips under this reward."""
        if reward == self.mdp.reward:
            return self
        if reward not in self._by_reward:
            self._by_reward[reward] = ExactValues(self.mdp.with_reward(reward))
        return self._by_reward[reward]

    def optimal(
        self, gamma: float = 1.0, horizon: int | None = None, masked: bool = False
    ) -> "OptimalValues":
        key = (gamma, horizon, masked)
        if key not in self._solved:
            self._solved[key] = self.mdp.solve(gamma, horizon, masked=masked)
        return self._solved[key]

    @property
    def best_returns(self) -> np.ndarray:
        """`[state]`: the best expected return of legal play within the step limit."""
        return self.optimal(horizon=self.mdp.step_limit, masked=True).v

    def compare(self, values: Values) -> Comparison:
        """Set an agent's values, which have a row for each state, beside what they estimate."""
        mdp = self.mdp
        are_q_values = values.estimates.ndim == 2
        if values.policy is None:
            optimal = self.optimal(values.gamma, masked=values.masked)
            target = "Q*" if are_q_values else "V*"
            exact = optimal.q if are_q_values else optimal.v
        else:
            target = "its policy's own Q" if are_q_values else "its policy's own V"
            exact = mdp.value_of(values.policy, values.gamma)
            if are_q_values:
                exact = mdp.action_values(exact, values.gamma)

        counted = mdp.distance > 0
        if are_q_values:
            counted = counted[:, None] & mdp.legal
        counted &= np.isfinite(exact)
        if not np.isfinite(values.estimates[counted]).all():
            raise PegsError(f"the agent's values on {mdp.puzzle} are not all finite")
        return Comparison(target, values.estimates, exact, counted, values.gamma)


def compare_if_possible(policy_table: PolicyTable, exact: ExactValues) -> Comparison | None:
    """None if the agent has no values that can be compared. `diagnose` says why."""
    try:
        values = policy_table.values()
        return exact.compare(values) if values else None
    except PegsError:
        return None
