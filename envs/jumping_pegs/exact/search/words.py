"""A faster ranking for two colours and one hole, on a board of any shape.

The pegs in reading order, skipping the hole, are the bits of a *word*. A key is the word with
the hole's cell in its low six bits. A move rotates the bits between its two ends, and two table
look-ups rank the result.
"""

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils.jit import compiled

MAX_PEGS = 36

_ROUTE = np.dtype(
    [(name, np.int64) for name in ("source", "peg", "lands", "keep", "up", "down", "crossed")]
    + [("colours", np.int64)]
)


def fits(puzzle: Puzzle) -> bool:
    """Whether `WordRanking` can rank this puzzle."""
    return len(puzzle.colours) == 2 and puzzle.holes == 1 and puzzle.cells <= MAX_PEGS + 1


class WordRanking:
    """A board's rank is its word's place among the words, times the cells, plus its hole."""

    def __init__(self, puzzle: Puzzle, table: MoveTable) -> None:
        self._cells = puzzle.cells
        pegs, ones = puzzle.cells - 1, puzzle.start.count(puzzle.colours[1])
        self._split = pegs // 2
        low_ones = np.bitwise_count(np.arange(1 << self._split)).astype(np.int8)
        self._lows = np.argsort(low_ones, kind="stable")
        group_size = np.bincount(low_ones, minlength=pegs + 1)
        self._group_start = np.cumsum(group_size) - group_size
        self._low_rank = (np.argsort(self._lows) - self._group_start[low_ones]).astype(np.int32)
        self._missing = ones - np.bitwise_count(np.arange(1 << pegs - self._split)).astype(int)
        endings = np.where(self._missing >= 0, group_size[self._missing], 0)
        self._high_rank = np.cumsum(endings) - endings
        routes = [_routes_into(hole, table) for hole in range(puzzle.cells)]
        self._first_route = np.cumsum([0, *map(len, routes)]).astype(np.uint32)
        self._routes = np.array([route for some in routes for route in some], _ROUTE)

    def keys(self, boards: np.ndarray) -> np.ndarray:
        bits = boards[boards > 0].reshape(-1, self._cells - 1) - 1
        return bits @ (64 << np.arange(self._cells - 1)) | boards.argmin(axis=1)

    def ranks(self, boards: np.ndarray) -> np.ndarray:
        words, holes = np.divmod(self.keys(boards), 64)
        high, low = np.divmod(words, 1 << self._split)
        return (self._high_rank[high] + self._low_rank[low]) * self._cells + holes

    def boards(self, ranks: np.ndarray) -> np.ndarray:
        places, holes = np.divmod(ranks, self._cells)
        high = np.searchsorted(self._high_rank, places, side="right") - 1
        low = self._lows[self._group_start[self._missing[high]] + places - self._high_rank[high]]
        words, cells = high << self._split | low, np.arange(self._cells)
        bits = words[:, None] >> (cells - (cells > holes[:, None])) & 1
        return np.where(cells == holes[:, None], 0, bits + 1).astype(np.uint8)

    def expand(self, frontier: np.ndarray, keys: np.ndarray, ranks: np.ndarray) -> int:
        tables = (self._routes, self._first_route, self._high_rank, self._low_rank)
        return _expand(*tables, self._split, frontier, keys, ranks)


def _routes_into(hole: int, table: MoveTable) -> list[tuple[int, ...]]:
    """The table's moves into one cell, as rows of `_ROUTE`."""
    sources: list[int] = table.source[hole].tolist()
    bit = [source - (source > hole) for source in sources]
    routes: list[tuple[int, ...]] = []
    for slot, source in enumerate(sources):
        crossed = sum(1 << bit[over] for over in range(*table.crossed[slot]) if source >= 0)
        if source < 0 or (crossed and not table.may_cross[1, 2]):
            continue
        peg, lands = bit[slot], hole - (hole > source)
        span = (2 << max(peg, lands)) - (1 << min(peg, lands))
        between = span ^ 1 << peg
        up, down = (between, 0) if lands < peg else (0, between)
        must_differ = 0 if table.may_cross[1, 1] else crossed
        colours = int(table.allowed[slot, 1]) | int(table.allowed[slot, 2]) << 1
        routes.append((source, peg, lands, ~span, up, down, must_differ, colours))
    return routes


@compiled
def _expand(
    routes: np.ndarray,
    first_route: np.ndarray,
    high_rank: np.ndarray,
    low_rank: np.ndarray,
    split: int,
    frontier: np.ndarray,
    keys: np.ndarray,
    ranks: np.ndarray,
) -> int:
    # Unsigned indices spare Numba's test for negative ones. An illegal move is written too and
    # then overwritten, which is cheaper than a mispredicted branch.
    cells, low_mask, found = len(first_route) - 1, (1 << split) - 1, 0
    for key in frontier:
        word, hole = key >> 6, key & 63
        for i in range(first_route[hole], first_route[hole + 1]):
            route = routes[i]
            peg = word >> route.peg & 1
            moved = word & route.keep | (word & route.up) << 1 | (word & route.down) >> 1
            moved |= peg << route.lands
            place = high_rank[np.uint64(moved >> split)] + low_rank[np.uint64(moved & low_mask)]
            keys[np.uint64(found)] = moved << 6 | route.source
            ranks[np.uint64(found)] = place * cells + route.source
            found += route.colours >> peg & ((word ^ peg - 1) & route.crossed == 0)
    return found
