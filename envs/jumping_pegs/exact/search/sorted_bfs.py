"""BFS that keeps sorted lists of the boards that it meets, so its cost follows their number.

The visited boards are held in a few runs (see `packing`). To make the next layer, each block of the
frontier is expanded, and the children that are in any run are dropped. What is left of all the
blocks is sorted into one more run, which is the new frontier.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jumping_pegs.exact.search.bfs import Mapper
from jumping_pegs.exact.search.limits import require_room
from jumping_pegs.exact.search.packing import Packing, as_run, order_of, places_in
from jumping_pegs.puzzle.definition import Puzzle

_BLOCK = 2**19
"""Words of children that one block may make."""
_BLOCKS_AT_ONCE = 8
_WORD_BYTES = 8
_MERGE_COST = 6
"""The bytes set aside to merge two runs, for each byte of their keys."""


class _Run(NamedTuple):
    """Visited boards, of one layer or of several."""

    keys: np.ndarray
    """`[board, word]`, in ascending order."""
    depths: np.ndarray
    """`[board]`: the depth at which it was first met."""


class SortedBfs:
    """Marks boards with their whole depth, from the start or, with `backward`, from the goal.

    Args:
        spare: the bytes that it may use. The caller may change this between layers.
        aimed: leave unexpanded the boards that provably cannot reach the other end.
        forgetful: keep only the last two layers, which is enough where moves can be undone.
    """

    period = 2**31

    def __init__(
        self,
        puzzle: Puzzle,
        spare: int,
        *,
        backward: bool = False,
        aimed: bool = False,
        forgetful: bool = False,
    ) -> None:
        self.packing = Packing(puzzle)
        self.spare = spare
        self._forgetful = forgetful
        self._block_size = max(1, _BLOCK // (puzzle.actions * self.packing.words))

        if backward:
            self._table = puzzle.backward_table
            root, target = puzzle.batch(puzzle.goal, puzzle.start)
        else:
            self._table = puzzle.table
            root, target = puzzle.batch(puzzle.start, puzzle.goal)

        # Where moves can be undone, a peg that is stuck on any board is stuck on the root too, so
        # testing each board is not worth while. An empty target turns the test off.
        if aimed and not puzzle.reversible:
            self._target = target.copy()
        else:
            self._target = np.empty(0, np.uint8)

        self.frontier = self.packing.keys(root[None])
        self.depth = 0
        self._runs = [_Run(self.frontier, np.zeros(1, np.int32))]

    @property
    def nbytes(self) -> int:
        """The memory that the visited boards take."""
        total = sum(run.keys.nbytes for run in self._runs)
        # A forgetful search never merges runs, so each run's depths stay one broadcast number.
        if not self._forgetful:
            total += sum(run.depths.nbytes for run in self._runs)
        return total

    def depths(self, boards: np.ndarray) -> np.ndarray:
        keys = self.packing.keys(boards)
        order = order_of(keys)
        ascending = keys[order]

        depths = np.full(len(boards), -1)
        for run in self._runs:
            places = places_in(run.keys, ascending)
            in_run = places >= 0
            depths[order[in_run]] = run.depths[places[in_run]]
        return depths

    def advance(self, depth: int, each: Mapper) -> Iterator[int]:
        for _ in self.fresh_blocks(each):
            yield 0  # Blocks overlap, so the count is known only at the end.
        yield len(self.frontier)

    def fresh_blocks(self, each: Mapper) -> Iterator[np.ndarray]:
        """Make the next layer, yielding runs of its keys on the way. They may share keys."""
        layer = _GrowingLayer(
            words=self.packing.words,
            spare=self.spare - self.nbytes,
            expected_keys=len(self.frontier) * 3 // 2,
        )
        block_count = len(self.frontier) // self._block_size + 1
        blocks = np.array_split(self.frontier, block_count)
        for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
            batch = blocks[first : first + _BLOCKS_AT_ONCE]
            mapper = each if len(batch) > 1 else map
            for fresh in mapper(self._unvisited_children, batch):
                yield fresh
                layer.add(fresh)

        self.frontier = layer.finish()
        self.depth += 1
        self._remember(self.frontier)

    def _unvisited_children(self, block: np.ndarray) -> np.ndarray:
        children = self.packing.expand(block, self._table, self._target)
        for run in self._runs:
            unvisited = places_in(run.keys, children) < 0
            children = children[unvisited]
        return children

    def _remember(self, layer: np.ndarray) -> None:
        """Add the newest layer to the visited boards."""
        depths = np.broadcast_to(np.int32(self.depth), len(layer))
        self._runs.append(_Run(layer, depths))
        if self._forgetful:
            del self._runs[:-2]
        else:
            require_room(self.nbytes, self.spare)
            self._merge_runs()

    def _merge_runs(self) -> None:
        """Merge runs of like size while there is room, so that a look-up needs few.

        The last run is the frontier, and is left alone. The two before it are merged unless the
        older is at least twice as long. So runs of 100, 30, 20 and 25 keys become 100, 50 and 25.
        """
        while len(self._runs) > 2:
            older, newer = self._runs[-3:-1]
            if len(older.keys) >= 2 * len(newer.keys):
                return
            merge_bytes = _MERGE_COST * (older.keys.nbytes + newer.keys.nbytes)
            if self.nbytes + merge_bytes > self.spare:
                return
            self._runs[-3:-1] = [_merged(older, newer)]


def _merged(older: _Run, newer: _Run) -> _Run:
    keys = np.concatenate([older.keys, newer.keys])
    depths = np.concatenate([older.depths, newer.depths])
    order = order_of(keys)
    return _Run(keys[order], depths[order])


class _GrowingLayer:
    """Collects keys in one buffer. When that is full it drops the repeats, and grows if need be.

    Args:
        words: the length of a key.
        spare: the bytes that it may use, sorting included.
        expected_keys: the size that the buffer takes at once, if there is room.
    """

    def __init__(self, words: int, spare: int, expected_keys: int) -> None:
        self._words = words
        self._key_bytes = words * _WORD_BYTES
        # Keys of one word are sorted in place. Sorting longer ones takes an index and a copy.
        peak_bytes_per_key = self._key_bytes
        if words > 1:
            peak_bytes_per_key += self._key_bytes + 2 * _WORD_BYTES
        self._max_keys = spare // peak_bytes_per_key
        self._expected_keys = min(expected_keys, self._max_keys)
        self._buffer = np.empty((0, words), np.int64)
        self._size = 0

    def add(self, keys: np.ndarray) -> None:
        """Append keys, or raise `TooLargeError` if there is no room for them."""
        if self._size + len(keys) > len(self._buffer):
            self._drop_repeats()
            needed = (self._size + len(keys)) * 5 // 4  # A quarter more, to sort less often.
            require_room(needed * self._key_bytes, self._max_keys * self._key_bytes)
            self._resize(max(needed, self._expected_keys, len(self._buffer)))

        end = self._size + len(keys)
        self._buffer[self._size : end] = keys
        self._size = end

    def finish(self) -> np.ndarray:
        """All the keys, as a run."""
        self._drop_repeats()
        self._resize(self._size)
        return self._buffer

    def _drop_repeats(self) -> None:
        self._size = len(as_run(self._buffer[: self._size]))

    def _resize(self, capacity: int) -> None:
        # Resizing in place avoids a second copy. It is safe because no view of the buffer is kept.
        self._buffer.resize((capacity, self._words), refcheck=False)
