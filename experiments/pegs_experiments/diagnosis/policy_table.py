"""Ask an agent about every state of an MDP."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jumping_pegs.errors import PegsError, share
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent
from pegs_agents.values import Values

if TYPE_CHECKING:
    from jumping_pegs.exact.mdp.model import MDP

_CELLS_AT_ONCE = 2**19
_MIN_REPEATED_QUERIES = 2000
"""A policy that may be random is asked again this often, or once more on every board."""


def why_not_markov(agent: Agent, puzzle: Puzzle) -> str | None:
    """Why the agent's action may depend on more than the board, or None."""
    if agent.is_recurrent:
        return "it remembers earlier steps"
    if agent._has_wrappers(puzzle):
        return "its env has a wrapper, so its action may depend on more than the board"
    return None


class PolicyTable:
    """Puts every board that is not terminal to an agent. The terminal states get zeros."""

    def __init__(self, agent: Agent, mdp: "MDP") -> None:
        if why := why_not_markov(agent, mdp.puzzle):
            raise PegsError(f"that agent has no exact value, because {why}; use evaluate")
        self._agent = agent
        self._mdp = mdp
        self._states = np.flatnonzero(~mdp.terminal)

    def played_policy(self) -> np.ndarray:
        """`[state, action]`: the chance of each action, when it is played as `evaluate` does."""
        agent = self._agent
        may_sample = not agent.deterministic and type(agent).act is not Agent.act
        if may_sample and agent.score_name == "probability":
            return self.probabilities()

        actions = self._actions(self._states)
        if not agent.is_deterministic_markov:
            self._require_repeated(actions)
        policy = np.zeros(self._mdp.legal.shape)
        policy[self._states, actions] = 1
        return policy

    def probabilities(self) -> np.ndarray:
        """`[state, action]`: the scores of an agent whose scores are probabilities."""
        scores = np.concatenate(list(self._ask(self._agent.scores, self._states)))
        actions = self._mdp.puzzle.actions
        policy = self._by_state(scores, "scores", (actions,))

        policy[~self._mdp.legal] = 0  # The scores of illegal actions mean nothing.
        totals = policy.sum(axis=1, keepdims=True)
        return np.divide(policy, totals, out=policy, where=totals > 0)

    def values(self) -> Values | None:
        """Its `estimated_values`, with a row for each state."""
        parts = list(self._ask(self._agent.estimated_values, self._states))
        first = parts[0]
        if first is None:
            return None
        if not isinstance(first, Values):
            raise PegsError(f"estimated_values must return Values, not a {type(first).__name__}")

        per_action = (self._mdp.puzzle.actions,)
        estimates = np.concatenate([_array(part.estimates) for part in parts])
        row_shape = per_action if estimates.ndim > 1 else ()
        estimates = self._by_state(estimates, "values", row_shape)

        policy = None
        if first.policy is not None:
            policy = np.concatenate([_array(part.policy) for part in parts])
            policy = self._by_state(policy, "probabilities", per_action)
        return replace(first, estimates=estimates, policy=policy, gamma=share("gamma", first.gamma))

    def _actions(self, states: np.ndarray) -> np.ndarray:
        return np.concatenate(list(self._ask(self._agent.act, states)))

    def _require_repeated(self, actions: np.ndarray) -> None:
        """Refuse an agent that answers differently when it meets the boards in another order."""
        rng = np.random.default_rng(0)
        count = len(self._states)
        for _ in range(math.ceil(_MIN_REPEATED_QUERIES / count)):
            order = rng.permutation(count)
            if not np.array_equal(self._actions(self._states[order]), actions[order]):
                raise PegsError(
                    "that agent chose two actions on one board, so its exact value needs its "
                    'probabilities: make it an Agent whose score_name is "probability", and whose '
                    "act samples them"
                )

    def _ask(self, method: Callable[..., Any], states: np.ndarray) -> Iterator[Any]:
        """The answers of a method `(puzzle, boards, legal)`, for one batch after another."""
        mdp = self._mdp
        agent = self._agent
        batch_size = max(1, _CELLS_AT_ONCE // mdp.puzzle.cells)
        with agent._guarded():
            for first in range(0, len(states), batch_size):
                activity.report("Asking the agent", first / len(states))
                batch = states[first : first + batch_size]
                yield method(mdp.puzzle, mdp.boards[batch], mdp.legal[batch])

    def _by_state(self, rows: np.ndarray, name: str, row_shape: tuple[int, ...]) -> np.ndarray:
        expected = (len(self._states), *row_shape)
        if rows.shape != expected:
            raise PegsError(f"the agent's {name} must have the shape {expected}, not {rows.shape}")
        table = np.zeros((len(self._mdp), *row_shape))
        table[self._states] = rows
        return table


def _array(numbers: Any) -> np.ndarray:
    if hasattr(numbers, "detach"):  # A torch tensor.
        numbers = numbers.detach().cpu()
    return np.atleast_1d(np.asarray(numbers, np.float64))
