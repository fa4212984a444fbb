"""Solve a chain's equations by taking out its states, joining each one's ways in to its ways out.

This is the method of Grassmann, Taksar and Heyman. It never subtracts, so it keeps every digit
even where an episode lasts 10**100 steps.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from jumping_pegs.errors import TooSlowError
from jumping_pegs.utils import activity

_MAX_SPARSE_ENTRIES = 2_000_000
_MAX_DENSE_STATES = 6000
_DENSE_SHARE = 0.03
"""Once this share of the entries is filled, dense arrays are quicker."""


class _Round(NamedTuple):
    """Some states that were taken out together, and their links to those that were kept."""

    is_out: np.ndarray
    """`[state]`, among those that earlier rounds kept."""
    stays: Any
    """`[out, out]`: the expected visits from one to another, before a move to any other state."""
    inward: Any
    """`[kept, out]`: the chances of moving to the states taken out."""
    onward: Any
    """`[out, kept]`: the chances of moving from them."""

    def transposed(self) -> "_Round":
        return _Round(self.is_out, self.stays.T, self.onward.T, self.inward.T)


class Elimination:
    """The equations of `Equations`, with its arguments, solved for any right-hand side.

    Raises:
        TooSlowError: if the states that are left become too many and too closely linked.
    """

    def __init__(self, moves: csr_array, leaving: np.ndarray) -> None:
        self._rounds: list[_Round] = []
        rng = np.random.default_rng(0)
        while len(leaving) > 0:
            activity.report(f"Solving the equations: {len(leaving):,} left")
            moves = moves - diags_array(moves.diagonal())  # The other chances imply the loop's.
            with np.errstate(all="ignore"):
                is_out, stays = _choose_states(moves, leaving, rng)
            if not np.isfinite(stays.sum()):
                raise TooSlowError("that policy's episodes last too long for a float to hold")

            from_kept = moves[~is_out]
            inward = from_kept[:, is_out]
            onward = moves[is_out][:, ~is_out]
            self._rounds.append(_Round(is_out, stays, inward, onward))

            moves = from_kept[:, ~is_out] + inward @ (stays @ onward)
            leaving = leaving[~is_out] + inward @ (stays @ leaving[is_out])

    def values(self, rewards: np.ndarray) -> np.ndarray:
        return _substituted(self._rounds, rewards)

    def visits(self, starts: np.ndarray) -> np.ndarray:
        return _substituted([each.transposed() for each in self._rounds], starts)


def _choose_states(
    moves: csr_array, leaving: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Any]:
    """The next round's `is_out` and `stays`: states that are not neighbours, or else all."""
    count = len(leaving)
    is_sparse = moves.nnz <= min(_MAX_SPARSE_ENTRIES, _DENSE_SHARE * count**2)
    if is_sparse:
        is_out = _far_apart(moves, rng)
        moving_on = moves[is_out].sum(axis=1) + leaving[is_out]
        return is_out, diags_array(1 / moving_on)

    if count > _MAX_DENSE_STATES:
        raise TooSlowError(
            "that policy's episodes end too rarely for an exact value on so many states; "
            "give a discount or a horizon"
        )
    return np.ones(count, bool), _all_visits(moves.toarray(), leaving)


def _far_apart(moves: csr_array, rng: np.random.Generator) -> np.ndarray:
    """`[state]`: whether it has fewer neighbours than each of its neighbours, with ties by lot."""
    neighbours = (moves + moves.T).tocoo()
    count = moves.shape[0]
    rank = np.bincount(neighbours.row, minlength=count) + rng.permutation(count) / count

    is_chosen = np.ones(count, bool)
    is_beaten = rank[neighbours.col] < rank[neighbours.row]
    is_chosen[neighbours.row[is_beaten]] = False
    return is_chosen


def _all_visits(moves: np.ndarray, leaving: np.ndarray) -> np.ndarray:
    """`[from, to]`: the expected visits until the states are left, found half by half."""
    if len(leaving) == 1:
        return 1 / leaving[None]

    first = slice(None, len(leaving) // 2)
    second = slice(len(leaving) // 2, None)
    leaving_first = leaving[first] + moves[first, second].sum(axis=1)
    within_first = _all_visits(moves[first, first], leaving_first)
    into_first = moves[second, first] @ within_first
    out_of_first = within_first @ moves[first, second]

    # For the second half, a passage through the first is one move.
    joined_moves = moves[second, second] + into_first @ moves[first, second]
    within_second = _all_visits(joined_moves, leaving[second] + into_first @ leaving[first])

    first_to_second = out_of_first @ within_second
    first_to_first = within_first + first_to_second @ into_first
    second_to_first = within_second @ into_first
    return np.block([[first_to_first, first_to_second], [second_to_first, within_second]])


def _substituted(rounds: list[_Round], constants: np.ndarray) -> np.ndarray:
    """Hand each state's constant back to the states that lead to it, and then undo the rounds."""
    own_constants = []
    for each in rounds:
        own = constants[each.is_out]
        own_constants.append(own)
        constants = constants[~each.is_out] + each.inward @ (each.stays @ own)

    x = np.empty(0)
    for each, own in zip(reversed(rounds), reversed(own_constants), strict=True):
        kept = x
        x = np.empty(len(each.is_out))
        x[~each.is_out] = kept
        x[each.is_out] = each.stays @ (own + each.onward @ kept)
    return x
