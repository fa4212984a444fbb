"""Number the boards of any puzzle from 0, in lexicographic order of their colour codes."""

import itertools
from typing import NamedTuple, Protocol

import numpy as np

from jumping_pegs.exact.search.limits import arrangements
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import mover
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils.jit import compiled, inlined


class Ranking(Protocol):
    """A numbering of boards. A *key* is the form in which a board waits on the frontier."""

    def ranks(self, boards: np.ndarray) -> np.ndarray: ...

    def boards(self, ranks: np.ndarray) -> np.ndarray: ...

    def keys(self, boards: np.ndarray) -> np.ndarray: ...

    def expand(self, frontier: np.ndarray, keys: np.ndarray, ranks: np.ndarray) -> int:
        """Write the key and rank of each board one move away, and return how many there are."""


class _Counts(NamedTuple):
    """A *bag* is the pegs and holes still to be placed, as one mixed-radix number."""

    before: np.ndarray
    """`[bag, colour]`: how many arrangements of the bag begin with a lower colour."""
    weight: np.ndarray
    """`[colour]`: what taking one out subtracts from a bag."""


class GeneralRanking:
    """Ranks for any number of colours and holes. A board's key is its rank."""

    def __init__(self, puzzle: Puzzle, table: MoveTable) -> None:
        self._table, self._cells = table, puzzle.cells
        counts = np.bincount(puzzle.batch(puzzle.start)[0])
        bags = list(itertools.product(*(range(count + 1) for count in counts)))
        ways = np.array([arrangements(bag) for bag in bags])
        weight = len(bags) // np.cumprod(counts + 1)
        beginning = np.where(bags, ways[np.arange(len(bags))[:, None] - weight], 0)
        self._counts = _Counts(np.cumsum(beginning, axis=1) - beginning, weight)

    def ranks(self, boards: np.ndarray) -> np.ndarray:
        before, weight = self._counts
        taken = weight[boards]
        bags = len(before) - 1 - (np.cumsum(taken, axis=1) - taken)
        return before[bags, boards].sum(axis=1)

    keys = ranks

    def boards(self, ranks: np.ndarray) -> np.ndarray:
        boards = np.empty((len(ranks), self._cells), np.uint8)
        _unrank_all(self._counts, ranks, boards, np.empty((2, self._cells + 1), np.int64))
        return boards

    def expand(self, frontier: np.ndarray, keys: np.ndarray, ranks: np.ndarray) -> int:
        board, trail = np.empty(self._cells, np.uint8), np.empty((2, self._cells + 1), np.int64)
        return _expand(self._table, self._counts, frontier, keys, ranks, board, trail)


@inlined
def _unrank(counts: _Counts, rank: int, board: np.ndarray, trail: np.ndarray) -> None:
    """Fill `board`, and `trail` with the bag and the rank that remain at each cell."""
    bag = len(counts.before) - 1
    for cell in range(len(board)):
        trail[0, cell], trail[1, cell] = bag, rank
        colour = 0
        for later in range(1, len(counts.weight)):
            colour += counts.before[bag, later] <= rank
        board[cell] = colour
        rank -= counts.before[bag, colour]
        bag -= counts.weight[colour]
    trail[1, len(board)] = 0


@compiled
def _unrank_all(counts: _Counts, ranks: np.ndarray, boards: np.ndarray, trail: np.ndarray) -> None:
    for i in range(len(ranks)):
        _unrank(counts, ranks[i], boards[i], trail)


@compiled
def _expand(
    table: MoveTable,
    counts: _Counts,
    frontier: np.ndarray,
    keys: np.ndarray,
    ranks: np.ndarray,
    board: np.ndarray,
    trail: np.ndarray,
) -> int:
    found = 0
    for i in range(len(frontier)):
        _unrank(counts, frontier[i], board, trail)
        for hole in range(len(board)):
            if board[hole]:
                continue
            for slot in range(table.source.shape[1]):
                source = mover(table, board, hole, slot)
                if source < 0:
                    continue
                # Only the cells from one end of the move to the other change their terms.
                first, end = min(source, hole), max(source, hole) + 1
                bag, rank = trail[0, first], frontier[i] - trail[1, first] + trail[1, end]
                board[hole], board[source] = board[source], 0
                for cell in range(first, end):
                    rank += counts.before[bag, board[cell]]
                    bag -= counts.weight[board[cell]]
                board[source], board[hole] = board[hole], 0
                keys[found] = ranks[found] = rank
                found += 1
    return found
