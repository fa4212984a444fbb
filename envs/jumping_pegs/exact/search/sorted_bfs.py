"""A sweep that keeps sorted lists of the boards that it meets, so its cost follows their number."""

from collections.abc import Iterator

import numpy as np

from jumping_pegs.exact.search.bfs import Mapper
from jumping_pegs.exact.search.limits import require_room
from jumping_pegs.exact.search.packing import Packing, as_run, order_of, places_in
from jumping_pegs.puzzle.definition import Puzzle

_BLOCK = 2**19
"""Words of children that one block may make."""
_BLOCKS_AT_ONCE = 8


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
        self.packing, self.spare, self._forgetful = Packing(puzzle), spare, forgetful
        self._table = puzzle.backward_table if backward else puzzle.table
        root, target = puzzle.batch(puzzle.start, puzzle.goal)[:: -1 if backward else 1]
        # Where moves can be undone, no board is more stuck than the root.
        self._target = np.array(target if aimed and not puzzle.reversible else [], np.uint8)
        self._block = max(1, _BLOCK // (puzzle.actions * self.packing.words))
        self.frontier, self.depth = self.packing.keys(root[None]), 0
        self._runs = [(self.frontier, np.zeros(1, np.int32))]

    @property
    def nbytes(self) -> int:
        return sum(k.nbytes + d.nbytes * (not self._forgetful) for k, d in self._runs)

    def depths(self, boards: np.ndarray) -> np.ndarray:
        keys, found = self.packing.keys(boards), np.full(len(boards), -1)
        order = order_of(keys)
        for run, depths in self._runs:
            places = places_in(run, keys[order])
            found[order[places >= 0]] = depths[places[places >= 0]]
        return found

    def advance(self, depth: int, each: Mapper) -> Iterator[int]:
        for _ in self.fresh_blocks(each):
            yield 0  # Blocks overlap, so the count is known only at the end.
        yield len(self.frontier)

    def fresh_blocks(self, each: Mapper) -> Iterator[np.ndarray]:
        """Make the next layer, yielding runs of its keys on the way."""
        width, size = self.packing.words, 0
        # Sorting several words takes an index and a copy.
        room = (self.spare - self.nbytes) // (8 if width == 1 else 16 * width + 16)
        layer = np.empty((0, width), np.int64)
        blocks = np.array_split(self.frontier, len(self.frontier) // self._block + 1)
        for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
            some = blocks[first : first + _BLOCKS_AT_ONCE]
            for fresh in (each if len(some) > 1 else map)(self._fresh, some):
                yield fresh
                if size + len(fresh) > len(layer):
                    size = len(as_run(layer[:size]))
                    wanted = (size + len(fresh)) * 5 // 4
                    require_room(wanted * 8 * width, room * 8 * width)
                    roomy = max(wanted, min(len(self.frontier) * 3 // 2, room))
                    layer.resize((max(roomy, len(layer)), width), refcheck=False)
                layer[size : size + len(fresh)] = fresh
                size += len(fresh)
        layer.resize((len(as_run(layer[:size])), width), refcheck=False)
        self.frontier, self.depth = layer, self.depth + 1
        self._remember(layer)

    def _fresh(self, block: np.ndarray) -> np.ndarray:
        children = self.packing.expand(block, self._table, self._target)
        for run, _ in self._runs:
            children = children[places_in(run, children) < 0]
        return children

    def _remember(self, layer: np.ndarray) -> None:
        """Runs of like size are merged while there is room, so that a look-up needs few."""
        runs = self._runs
        runs.append((layer, np.broadcast_to(np.int32(self.depth), len(layer))))
        if self._forgetful:
            del runs[:-2]
            return
        require_room(self.nbytes, self.spare)
        while len(runs) > 2 and len(runs[-3][0]) < 2 * len(runs[-2][0]):
            if self.nbytes + 6 * (runs[-3][0].nbytes + runs[-2][0].nbytes) > self.spare:
                break
            keys, depths = (np.concatenate(parts) for parts in zip(*runs[-3:-1], strict=True))
            order = order_of(keys)
            runs[-3:-1] = [(keys[order], depths[order])]
