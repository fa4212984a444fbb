"""The best values that any policy can have: V* and Q*."""

from typing import NamedTuple

import numpy as np

from jumping_pegs.utils import activity
from jumping_pegs.utils.jit import compiled, inlined

_TOLERANCE = 1e-13
"""Sweeps have converged when no value changes by more than this share of the largest."""


class Model(NamedTuple):
    """All that a Bellman backup needs."""

    next_state: np.ndarray
    legal: np.ndarray
    terminal: np.ndarray
    bonus: np.ndarray
    """`[state]`: what a step into it earns, beside `step_reward`."""
    step_reward: float
    slip: float
    gamma: float
    masked: bool
    """Whether only legal actions may be chosen."""


def action_values(model: Model, values: np.ndarray) -> np.ndarray:
    """`[state, action]`: the expected reward plus the discounted value of the next state."""
    q = np.zeros(model.next_state.shape)
    _fill_action_values(model, values, q)
    return q


def values_within(model: Model, horizon: int) -> np.ndarray:
    """`[state]`: the best expected return of at most this many steps."""
    values = np.zeros(len(model.terminal))
    new_values = values.copy()
    scratch = np.empty(model.next_state.shape[1])
    for step in range(horizon):
        activity.report("Finding the best values", step / horizon)
        change = _sweep(model, values, new_values, scratch)
        values, new_values = new_values, values
        if change == 0:
            break
    return values


def improve(model: Model, values: np.ndarray, most_sweeps: int) -> bool:
    """Gauss-Seidel value iteration on `values`, in place. Returns whether it has converged."""
    scratch = np.empty(model.next_state.shape[1])
    for sweep in range(most_sweeps):
        activity.report("Finding the best values", sweep / most_sweeps)
        if _sweep(model, values, values, scratch) <= _TOLERANCE:
            return True
    return False


@inlined
def _back_up(model: Model, values: np.ndarray, state: int, q: np.ndarray) -> float:
    """Fill `q[action]` for one state that is not terminal, and return the best that is allowed."""
    legal_total = 0.0
    legal_count = 0
    for action in range(len(q)):
        after = model.next_state[state, action]
        q[action] = model.step_reward + model.bonus[after]
        if model.gamma > 0:  # Zero times an infinite value would be NaN.
            q[action] += model.gamma * values[after]
        if model.legal[state, action]:
            legal_total += q[action]
            legal_count += 1

    best = -np.inf
    after_slip = legal_total / legal_count
    for action in range(len(q)):
        is_legal = model.legal[state, action]
        if is_legal and model.slip == 1:
            q[action] = after_slip
        elif is_legal and model.slip > 0:
            q[action] = (1 - model.slip) * q[action] + model.slip * after_slip
        if is_legal or not model.masked:
            best = max(best, q[action])
    return best


@compiled
def _sweep(model: Model, values: np.ndarray, out: np.ndarray, scratch: np.ndarray) -> float:
    """Back up every state into `out`, which may be `values` itself.

    Returns the largest change, as a share of the largest finite value.
    """
    change = 0.0
    largest = 0.0
    for state in range(len(values)):
        if model.terminal[state]:
            continue
        best = _back_up(model, values, state, scratch)
        if best != values[state]:
            change = max(change, abs(best - values[state]))
        if best > -np.inf:
            largest = max(largest, abs(best))
        out[state] = best
    return change / largest if change else 0.0


@compiled
def _fill_action_values(model: Model, values: np.ndarray, q: np.ndarray) -> None:
    for state in range(len(values)):
        if not model.terminal[state]:
            _back_up(model, values, state, q[state])
