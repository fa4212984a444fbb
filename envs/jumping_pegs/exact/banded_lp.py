"""Maximise `gain @ x`, where each entry of `rows @ x` must lie between -1 and 1.

This is Mehrotra's predictor-corrector interior-point method. It beats a general solver here in two
ways. Each row joins only variables that are near each other, so a step needs only a banded
Cholesky factor. And every `x` on the way is feasible, so it can stop at the first that is enough.
"""

from contextlib import suppress

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csr_array, diags_array, tril

_MAX_STEPS = 50
_SIDES = np.array([[1.0], [-1.0]])
"""A row gives two inequalities, `side * row @ x <= 1`. Slacks and prices are `[side, row]`."""
_SHARE_OF_THE_WAY = 0.99
_RIDGE = 1e-10
"""Many changes of `x` change no row, so without this the equations would be singular."""
_TOLERANCE = 1e-3


def maximise(rows: csr_array, gain: np.ndarray, enough: float) -> np.ndarray:
    """An `x` whose gain is above `enough`, or else the best by the time that is ruled out."""
    x = np.zeros(len(gain))
    prices = np.ones((2, rows.shape[0]))
    with suppress(np.linalg.LinAlgError):  # Rounding errors have caught up with it.
        for _ in range(_MAX_STEPS):
            slacks = 1 - _SIDES * (rows @ x)
            if gain @ x > enough or _rules_out(rows, gain, prices, enough):
                break
            change_of_x, change_of_prices = _step(rows, gain, slacks, prices)
            x += change_of_x
            prices += change_of_prices
    return x


def _rules_out(rows: csr_array, gain: np.ndarray, prices: np.ndarray, enough: float) -> bool:
    """Prices at which the rows add up to `gain` solve the dual. No gain is above their sum."""
    shortfall = gain - rows.T @ (prices[0] - prices[1])
    return bool(np.abs(shortfall).max() < _TOLERANCE and prices.sum() < enough)


def _step(
    rows: csr_array, gain: np.ndarray, slacks: np.ndarray, prices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The changes of `x` and of the prices."""
    weights = (prices / slacks).sum(axis=0)
    factor = _banded_factor(rows.T @ diags_array(weights) @ rows)

    def newton(wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The changes of `x`, slacks and prices that aim at `slacks * prices == wanted`."""
        right_side = gain - rows.T @ (_SIDES * wanted / slacks).sum(axis=0)
        of_x = cho_solve_banded((factor, True), right_side, check_finite=False)
        of_slacks = -_SIDES * (rows @ of_x)
        of_prices = (wanted - prices * of_slacks) / slacks - prices
        return of_x, of_slacks, of_prices

    # Predict how far a step straight at the optimum would get.
    _, of_slacks, of_prices = newton(np.zeros_like(slacks))
    next_slacks = slacks + _length(slacks, of_slacks) * of_slacks
    next_prices = prices + _length(prices, of_prices) * of_prices
    gap = np.mean(slacks * prices)
    centring = (np.mean(next_slacks * next_prices) / gap) ** 3

    of_x, of_slacks, of_prices = newton(centring * gap - of_slacks * of_prices)
    return _length(slacks, of_slacks) * of_x, _length(prices, of_prices) * of_prices


def _length(values: np.ndarray, change: np.ndarray) -> float:
    """The share of a change, up to all of it, that keeps these values positive."""
    steepest_fall = float(np.max(-change / values))
    return _SHARE_OF_THE_WAY / max(_SHARE_OF_THE_WAY, steepest_fall)


def _banded_factor(matrix: csr_array) -> np.ndarray:
    """The Cholesky factor of a symmetric matrix, with a row for each diagonal, as in LAPACK."""
    lower = tril(matrix)
    diagonal = lower.row - lower.col
    bands = np.zeros((diagonal.max() + 1, matrix.shape[0]), order="F")
    bands[diagonal, lower.col] = lower.data
    bands[0] += _RIDGE * (1 + bands[0])
    return cholesky_banded(bands, lower=True, overwrite_ab=True, check_finite=False)
