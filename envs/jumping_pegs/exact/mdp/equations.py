"""Solve `x = b + M x`, where `M` holds the chances of moving among states that are left in the end.

These are the equations of a policy's values and, transposed, of its visits. How hard they are
depends on the policy, so there are three methods, each of which knows when it has succeeded:

- Gauss-Seidel sweeps suit a policy that makes headway, and any discount well below 1.
- BiCGSTAB suits one that wanders, as random play does.
- Elimination suits one that is caught in loops, which it leaves only by a long run of luck.
"""

import numpy as np
from scipy.sparse import csr_array

from jumping_pegs.exact.mdp.elimination import Elimination
from jumping_pegs.utils import activity
from jumping_pegs.utils.jit import compiled

TOLERANCE = 1e-14
"""An iteration has converged when nothing is off by more than this share of the largest value."""

_MAX_ITERATED_STEPS = 1e9
"""An iteration's relative error is at most `TOLERANCE` times the expected steps of an episode."""
_MAX_SWEEPS = 2000
_SWEEPS_BEFORE_FORECAST = 100
_ENTRIES_PER_CALL = 2**22
_KRYLOV_RESTARTS = 4
_KRYLOV_ITERATIONS = 500
_KRYLOV_REDUCTION = 1e-7


class Equations:
    """The equations of one chain. Sweeps are quickest if states mostly lead to earlier ones.

    Args:
        moves: `[state, next state]`: the discounted chances. It may not be empty.
        leaving: `[state]`: what each row lacks of 1. It is given, because finding a tiny chance by
            subtraction would lose it.
    """

    def __init__(self, moves: csr_array, leaving: np.ndarray) -> None:
        self._moves = moves
        self._leaving = leaving
        self._elimination: Elimination | None = None

        # Where every state leaks, no episode is too long for an iteration to be trusted.
        self._known_to_be_short = leaving.min() * _MAX_ITERATED_STEPS > 1
        self._steps: np.ndarray | None = None

    def steps(self) -> np.ndarray:
        """`[state]`: the expected discounted number of steps until the states are left."""
        if self._steps is None:
            ones = np.ones(len(self._leaving))
            steps = _iterated(self._moves, ones, backward=False)
            if steps is None or steps.max() > _MAX_ITERATED_STEPS:
                steps = self._eliminated().values(ones)
            self._steps = steps
        return self._steps

    def values(self, rewards: np.ndarray) -> np.ndarray:
        """`[state]`: the expected discounted sum of `rewards[state]` from each state."""
        values = None
        if self._can_iterate():
            values = _iterated(self._moves, rewards, backward=False)
        if values is None:
            values = self._eliminated().values(rewards)
        return values

    def visits(self, starts: np.ndarray) -> np.ndarray:
        """`[state]`: the expected discounted visits, given each state's chance to be the first."""
        visits = None
        if self._can_iterate():
            visits = _iterated(self._moves.T.tocsr(), starts, backward=True)
        if visits is None:
            visits = self._eliminated().visits(starts)
        return visits

    def _can_iterate(self) -> bool:
        if self._known_to_be_short:
            return True
        self.steps()
        return self._elimination is None

    def _eliminated(self) -> Elimination:
        if self._elimination is None:
            self._elimination = Elimination(self._moves, self._leaving)
        return self._elimination


def _iterated(moves: csr_array, constants: np.ndarray, backward: bool) -> np.ndarray | None:
    """The solution by sweeps or else by BiCGSTAB, or None if neither converges."""
    x = np.zeros(len(constants))
    if _sweep_until_converged(moves, constants, x, backward):
        return x
    if _refine_until_converged(moves, constants, x, backward):
        return x
    return None


def _sweep_until_converged(
    moves: csr_array, constants: np.ndarray, x: np.ndarray, backward: bool
) -> bool:
    """Improve `x` in place. Give up once its progress shows that it would take too many sweeps."""
    sweeps_per_call = min(_SWEEPS_BEFORE_FORECAST, 1 + _ENTRIES_PER_CALL // (1 + moves.nnz))
    arrays = (moves.indptr, moves.indices, moves.data)
    for done in range(sweeps_per_call, _MAX_SWEEPS, sweeps_per_call):
        activity.report("Solving the equations", done / _MAX_SWEEPS)
        change = _sweeps(*arrays, constants, x, sweeps_per_call, backward)
        if change <= TOLERANCE:
            return True

        # The change falls about geometrically, from 1 in the first sweep.
        forecast = change ** (_MAX_SWEEPS / done)
        if done > _SWEEPS_BEFORE_FORECAST and forecast > TOLERANCE:
            return False
    return False


def _refine_until_converged(
    moves: csr_array, constants: np.ndarray, x: np.ndarray, backward: bool
) -> bool:
    """Improve `x` in place by BiCGSTAB, with one sweep as its preconditioner.

    Each restart solves for the error that is left, which rounding would otherwise hide.
    """
    from scipy.sparse.linalg import LinearOperator, bicgstab  # Slow to import, and seldom needed.

    def one_sweep(residual: np.ndarray) -> np.ndarray:
        correction = np.zeros(len(residual))
        _sweeps(moves.indptr, moves.indices, moves.data, residual, correction, 1, backward)
        return correction

    left_side = LinearOperator(moves.shape, lambda vector: vector - moves @ vector, dtype=float)
    preconditioner = LinearOperator(moves.shape, one_sweep, dtype=float)

    residual = constants - left_side @ x
    for restart in range(_KRYLOV_RESTARTS):
        activity.report("Solving the equations", restart / _KRYLOV_RESTARTS)
        size = np.abs(residual).max()
        with np.errstate(all="ignore"):  # A breakdown gives NaN, which fails the tests below.
            correction, _ = bicgstab(
                left_side,
                residual / size,
                rtol=_KRYLOV_REDUCTION,
                maxiter=_KRYLOV_ITERATIONS,
                M=preconditioner,
            )
            x += size * correction
            residual = constants - left_side @ x

        new_size = np.abs(residual).max()
        if new_size <= TOLERANCE * np.abs(x).max() and new_size < np.abs(constants).max():
            return True
        if not new_size < size:
            break
    return False


@compiled
def _sweeps(
    row_starts: np.ndarray,
    columns: np.ndarray,
    chances: np.ndarray,
    constants: np.ndarray,
    x: np.ndarray,
    most_sweeps: int,
    backward: bool,
) -> float:
    """Gauss-Seidel sweeps over `x`. Returns the last change, as a share of the largest `x`."""
    count = len(x)
    relative_change = 0.0
    for _ in range(most_sweeps):
        change = 0.0
        largest = 0.0
        for place in range(count):
            state = count - 1 - place if backward else place
            total = constants[state]
            for entry in range(row_starts[state], row_starts[state + 1]):
                total += chances[entry] * x[columns[entry]]
            change = max(change, abs(total - x[state]))
            largest = max(largest, abs(total))
            x[state] = total

        relative_change = change / largest if change else 0.0
        if relative_change <= TOLERANCE:
            break
    return relative_change
