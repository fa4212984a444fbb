"""A few bits for each state, which several threads can set at once."""

import numpy as np

from jumping_pegs.utils.intrinsics import atomic_or
from jumping_pegs.utils.jit import compiled


class Marks:
    """Each visited state's depth modulo `period`, packed into `bits` (2 or 16) bits."""

    def __init__(self, states: int, bits: int) -> None:
        self.bits, self.period = bits, 2**bits - 1
        self.words = np.zeros(states * bits // 32 + 1, np.uint32)

    def depths(self, ranks: np.ndarray) -> np.ndarray:
        """The depths modulo `period`; -1 for a state that was not visited."""
        word, shift = np.divmod(ranks * self.bits, 32)
        return (self.words[word] >> shift & self.period) - 1

    def claim(self, keys: np.ndarray, ranks: np.ndarray, depth: int) -> np.ndarray:
        """Mark the states not yet visited and return their keys. Overwrites both arguments."""
        return keys[: _claim(self.words, self.bits, depth % self.period + 1, keys, ranks)].copy()


@compiled
def _claim(words: np.ndarray, bits: int, mark: int, keys: np.ndarray, ranks: np.ndarray) -> int:
    # The first pass only reads and has no branch, so its cache misses overlap.
    field, unseen, claimed = (1 << bits) - 1, 0, 0
    for i in range(len(ranks)):
        at = ranks[i] * bits
        keys[np.uint64(unseen)], ranks[np.uint64(unseen)] = keys[i], at
        unseen += words[np.uint64(at >> 5)] >> (at & 31) & field == 0
    for i in range(unseen):
        at = ranks[i]
        earlier = atomic_or(words, at >> 5, np.uint32(mark << (at & 31)))
        keys[np.uint64(claimed)] = keys[i]
        claimed += earlier >> (at & 31) & field == 0
    return claimed
