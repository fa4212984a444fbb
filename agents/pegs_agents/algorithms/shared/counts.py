"""The bonus `count`: one over the square root of the visits to the board that a step reaches."""

import numpy as np

from jumping_pegs.utils.jit import compiled
from pegs_agents.algorithm import State

_SLOT_BITS = 24
"""There are 2**24 counters of four bytes, which is 64 MiB."""
_SLOT_SHIFT = np.uint64(64 - _SLOT_BITS)
_HALF_WORD = np.uint64(32)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing.
_MAX_VISITS = np.iinfo(np.uint32).max


class CountBonus:
    """Counts visits in a table of fixed size. Boards whose hashes collide share a counter."""

    def __init__(self) -> None:
        self._visits = np.zeros(2**_SLOT_BITS, np.uint32)

    def __call__(
        self,
        boards: np.ndarray,
        actions: np.ndarray,
        next_boards: np.ndarray,
        terminated: np.ndarray,
    ) -> np.ndarray:
        bonuses = np.empty(len(next_boards))
        _visit(next_boards, self._visits, bonuses)
        return bonuses

    def state(self) -> State:
        slots = np.flatnonzero(self._visits > 0)
        return {"slots": slots.astype(np.uint32), "visits": self._visits[slots]}

    def restore(self, state: State) -> None:
        self._visits[state["slots"]] = state["visits"]


@compiled
def _visit(boards: np.ndarray, visits: np.ndarray, bonuses: np.ndarray) -> None:
    """Count a visit to each board in turn, and write its bonus."""
    for env in range(len(boards)):
        digest = _MULTIPLIER
        for cell in range(boards.shape[1]):
            digest = (digest ^ np.uint64(boards[env, cell])) * _MULTIPLIER
            digest ^= digest >> _HALF_WORD

        slot = (digest * _MULTIPLIER) >> _SLOT_SHIFT
        if visits[slot] < _MAX_VISITS:
            visits[slot] += 1
        bonuses[env] = 1 / np.sqrt(visits[slot])
