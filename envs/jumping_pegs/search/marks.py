"""A few bits for each state, which several threads can set at once."""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from jumping_pegs.jit import compiled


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


@intrinsic
def _atomic_or(_typing: Any, words: Any, index: Any, bits: Any) -> Any:
    """`words[index] |= bits` as one indivisible step, returning the earlier value."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        return builder.atomic_rmw(
            "or", cgutils.gep(builder, array.data, args[1]), args[2], "monotonic"
        )

    return types.uint32(words, types.int64, types.uint32), generate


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
        earlier = _atomic_or(words, at >> 5, np.uint32(mark << (at & 31)))
        keys[np.uint64(claimed)] = keys[i]
        claimed += earlier >> (at & 31) & field == 0
    return claimed
