"""The Markov chain that a policy makes of a puzzle: its values, and where it spends its time."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from jumping_pegs.env.rewards import Reward
from jumping_pegs.exact.mdp.equations import Equations
from jumping_pegs.exact.mdp.states import States, graph_of, steps_from

_STEPS_BETWEEN_CHECKS = 32


class Chain:
    """A walk over the states, which ends at the goal or at a dead end.

    Args:
        states: the puzzle's states.
        chances: `[state, action]`: the chance that the action is carried out, slips included.
            A terminal state's row is zero.
        gamma: the discount.
    """

    def __init__(self, states: States, chances: np.ndarray, gamma: float) -> None:
        self._terminal = states.terminal
        self._gamma = gamma
        self._moves: csr_array = graph_of(states.next_state, chances)

    def values(self, reward: Reward, bonus: np.ndarray, horizon: int | None) -> np.ndarray:
        """`[state]`: the expected return, where a step into a state adds `bonus[state]`."""
        expected_bonus = self._moves @ bonus
        if horizon is not None:
            rewards = reward.step * ~self._terminal + expected_bonus
            return self._sum_over_steps(self._moves, rewards, horizon)

        values = np.zeros(len(bonus))
        among = np.flatnonzero(~self._terminal)
        if self._gamma == 1:
            among, may_never_end = self._states_with_finite_values(bool(reward.step))
            if reward.step:
                values[may_never_end] = reward.step * np.inf
        if len(among) == 0:
            return values

        equations = self._equations(among)
        if reward.step:
            values[among] += reward.step * equations.steps()
        if expected_bonus[among].any():
            values[among] += equations.values(expected_bonus[among])
        return values

    def visits(self, starts: np.ndarray, horizon: int | None) -> np.ndarray:
        """`[state]`: the expected discounted number of steps that are taken from it."""
        if horizon is not None:
            arrivals = self._sum_over_steps(self._moves.T, starts, horizon)
            return np.where(self._terminal, 0, arrivals)

        visits = np.zeros(len(starts))
        is_counted = np.isfinite(steps_from(self._moves, np.flatnonzero(starts))) & ~self._terminal
        if self._gamma == 1:
            is_endless = self._is_never_left()
            visits[is_counted & is_endless] = np.inf
            is_counted &= ~is_endless

        among = np.flatnonzero(is_counted)
        if len(among) > 0:
            visits[among] = self._equations(among).visits(starts[among])
        return visits

    def _sum_over_steps(self, moves: csr_array, first: np.ndarray, horizon: int) -> np.ndarray:
        """The sum of `(gamma * moves)**step @ first` for the steps within the horizon."""
        discounted = self._gamma * moves
        total = np.zeros(len(first))
        for step in range(horizon):
            earlier = total
            total = discounted @ total
            total += first
            if step % _STEPS_BETWEEN_CHECKS == 0 and np.array_equal(total, earlier):
                break  # No later step would change it either.
        return total

    def _states_with_finite_values(self, steps_cost: bool) -> tuple[np.ndarray, np.ndarray]:
        """The states whose undiscounted values need solving for, and a mask of those left out.

        The first are listed from the nearest to an ending to the farthest, which lets one sweep
        solve a deterministic policy. A state is left out if play from it never ends. If steps cost,
        any chance of that makes its value infinite, and is enough.
        """
        backward = self._moves.T.tocsr()
        steps_to_end = steps_from(backward, np.flatnonzero(self._terminal))
        never_ends = np.isinf(steps_to_end)
        left_out = never_ends
        if steps_cost and never_ends.any():
            left_out = np.isfinite(steps_from(backward, np.flatnonzero(never_ends)))

        among = np.flatnonzero(~left_out & ~self._terminal)
        nearest_first = np.argsort(steps_to_end[among], kind="stable")
        return among[nearest_first], left_out

    def _is_never_left(self) -> np.ndarray:
        """`[state]`: whether it is in a set of states that play, once there, visits for ever."""
        self._moves.sum_duplicates()
        _, component = connected_components(self._moves, connection="strong")
        edges = self._moves.tocoo()
        is_way_out = component[edges.row] != component[edges.col]
        has_way_out = np.isin(component, component[edges.row[is_way_out]])
        return ~has_way_out

    def _equations(self, among: np.ndarray) -> Equations:
        """The equations of these states, in this order. A move to any other leaves them."""
        is_elsewhere = np.ones(len(self._terminal))
        is_elsewhere[among] = 0
        rows = self._moves[among]
        leaving = (1 - self._gamma) + self._gamma * (rows @ is_elsewhere)
        return Equations(self._gamma * rows[:, among], leaving)
