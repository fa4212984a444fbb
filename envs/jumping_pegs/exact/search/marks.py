"""A few bits for each state, which several threads can set at once.

A state's *mark* is 0 until it is visited, and then its depth modulo `period`, plus one. The marks
lie end to end in 32-bit words, in order of rank. With 2 bits to a mark, the state of rank 17 has
bits 34 and 35, which are bits 2 and 3 of word 1. A visit at depth 4 sets them to 4 % 3 + 1 = 0b10.
"""

import numpy as np

from jumping_pegs.utils.intrinsics import atomic_or
from jumping_pegs.utils.jit import compiled

# The kernel divides by the length of a word with a shift and a mask.
_WORD_BITS = 32
_WORD_SHIFT = 5
_WORD_MASK = _WORD_BITS - 1


class Marks:
    """Each visited state's depth modulo `period`, packed into `bits` (2 or 16) bits."""

    def __init__(self, states: int, bits: int) -> None:
        self.bits = bits
        self.period = 2**bits - 1
        self.words = np.zeros(states * bits // _WORD_BITS + 1, np.uint32)

    def depths(self, ranks: np.ndarray) -> np.ndarray:
        """The depths modulo `period`; -1 for a state that was not visited."""
        word, shift = np.divmod(ranks * self.bits, _WORD_BITS)
        mark_mask = (1 << self.bits) - 1
        marks = (self.words[word] >> shift) & mark_mask
        return marks - 1

    def claim(self, keys: np.ndarray, ranks: np.ndarray, depth: int) -> np.ndarray:
        """Mark the states not yet visited and return their keys. Overwrites both arguments."""
        mark = depth % self.period + 1
        claimed = _claim(self.words, self.bits, mark, keys, ranks)
        return keys[:claimed].copy()


@compiled
def _claim(words: np.ndarray, bits: int, mark: int, keys: np.ndarray, ranks: np.ndarray) -> int:
    """Mark the unvisited states, move their keys to the front of `keys`, and count them.

    Both passes filter in place without a branch, for speed: each entry is copied to the end of
    those kept so far, and that end moves on only if the entry is wanted.
    """
    mark_mask = (1 << bits) - 1

    # Drop the states that are marked already. This pass only reads the marks, so its cache misses
    # overlap. It reuses `ranks` for the bit position of each kept state's mark.
    positions = ranks
    candidates = 0
    for i in range(len(ranks)):
        position = ranks[i] * bits
        keys[np.uint64(candidates)] = keys[i]
        positions[np.uint64(candidates)] = position
        word = words[np.uint64(position >> _WORD_SHIFT)]
        old_mark = (word >> (position & _WORD_MASK)) & mark_mask
        unvisited = old_mark == 0
        candidates += unvisited

    # A state may be here twice, or in another thread's list too. Only the first to mark it finds
    # that it had no mark. The others write the same mark again, which changes nothing.
    claimed = 0
    for i in range(candidates):
        position = positions[i]
        shift = position & _WORD_MASK
        old_word = atomic_or(words, position >> _WORD_SHIFT, np.uint32(mark << shift))
        keys[np.uint64(claimed)] = keys[i]
        old_mark = (old_word >> shift) & mark_mask
        was_first = old_mark == 0
        claimed += was_first
    return claimed
