"""Number the boards of any puzzle from 0, in lexicographic order of their colour codes.

A board's *rank* is the number of boards that come before it. Read the board from the left, and call
the pegs and holes not yet read the *bag*. Each cell adds a term to the rank: the number of
arrangements of the bag that begin with a lower code than the cell's. For the board `2 0 1 1`:

    cell  code  bag      arrangements that begin lower
    0     2     0 1 1 2  9    (3 begin with 0, and 6 with 1)
    1     0     0 1 1    0
    2     1     1 1      0
    3     1     1        0

So its rank is 9. Only `2 1 0 1` and `2 1 1 0` come after it.
"""

import itertools
from typing import NamedTuple, Protocol

import numpy as np

from jumping_pegs.exact.search.limits import arrangements
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import mover
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils.jit import compiled, inlined

# The rows of a *trail*, which `_unrank` fills as it reads a board.
_BAG = 0
_RANK_LEFT = 1


class Ranking(Protocol):
    """A numbering of boards. A *key* is the form in which a board waits on the frontier."""

    def ranks(self, boards: np.ndarray) -> np.ndarray:
        """The rank of each coded board."""

    def boards(self, ranks: np.ndarray) -> np.ndarray:
        """The coded board of each rank."""

    def keys(self, boards: np.ndarray) -> np.ndarray:
        """The key of each coded board."""

    def expand(self, frontier: np.ndarray, keys: np.ndarray, ranks: np.ndarray) -> int:
        """Write the key and rank of each board one move away, and return how many there are."""


class _BagTables(NamedTuple):
    """A bag is one mixed-radix number, whose digits count the holes and each colour's pegs.

    So the empty bag is 0, and the full bag is the last.
    """

    before: np.ndarray
    """`[bag, colour]`: how many arrangements of the bag begin with a lower colour."""
    weight: np.ndarray
    """`[colour]`: what taking out one peg of this colour subtracts from a bag's number."""


class GeneralRanking:
    """Ranks for any number of colours and holes. A board's key is its rank."""

    def __init__(self, puzzle: Puzzle, table: MoveTable) -> None:
        self._table = table
        self._cells = puzzle.cells
        counts = np.bincount(puzzle.batch(puzzle.start)[0])
        self._bag_tables = _bag_tables(counts)

    def ranks(self, boards: np.ndarray) -> np.ndarray:
        before, weight = self._bag_tables
        full_bag = len(before) - 1

        # These arrays are `[board, cell]`.
        taken = weight[boards]
        taken_earlier = np.cumsum(taken, axis=1) - taken
        bags = full_bag - taken_earlier
        return before[bags, boards].sum(axis=1)

    keys = ranks

    def boards(self, ranks: np.ndarray) -> np.ndarray:
        boards = np.empty((len(ranks), self._cells), np.uint8)
        _unrank_all(self._bag_tables, ranks, boards, self._empty_trail())
        return boards

    def expand(self, frontier: np.ndarray, keys: np.ndarray, ranks: np.ndarray) -> int:
        board = np.empty(self._cells, np.uint8)
        trail = self._empty_trail()
        return _expand(self._table, self._bag_tables, frontier, keys, ranks, board, trail)

    def _empty_trail(self) -> np.ndarray:
        return np.empty((2, self._cells + 1), np.int64)


def _bag_tables(counts: np.ndarray) -> _BagTables:
    """The tables for boards that have `counts[code]` cells with each code."""
    digits = [range(count + 1) for count in counts]
    bags = list(itertools.product(*digits))
    weight = len(bags) // np.cumprod(counts + 1)
    ways = np.array([arrangements(bag) for bag in bags])

    # These arrays are `[bag, colour]`. The arrangements that begin with a colour are as many as
    # those of the bag with one such peg taken out.
    has_colour = np.array(bags) > 0
    smaller_bag = np.arange(len(bags))[:, None] - weight
    beginning_with = np.where(has_colour, ways[smaller_bag], 0)
    before = np.cumsum(beginning_with, axis=1) - beginning_with
    return _BagTables(before, weight)


@inlined
def _unrank(bags: _BagTables, rank: int, board: np.ndarray, trail: np.ndarray) -> None:
    """Fill `board` with the board of this rank, and `trail` with the steps on the way.

    `trail[_BAG, cell]` is the bag on reaching the cell. `trail[_RANK_LEFT, cell]` is the sum of the
    terms from that cell on, which is 0 past the last cell.
    """
    bag = len(bags.before) - 1
    for cell in range(len(board)):
        trail[_BAG, cell] = bag
        trail[_RANK_LEFT, cell] = rank

        # The cell has the highest colour whose term fits in the rank. Counting the colours that
        # fit finds it without a branch.
        colour = 0
        for candidate in range(1, len(bags.weight)):
            fits = bags.before[bag, candidate] <= rank
            colour += fits

        board[cell] = colour
        rank -= bags.before[bag, colour]
        bag -= bags.weight[colour]
    trail[_RANK_LEFT, len(board)] = 0


@compiled
def _unrank_all(bags: _BagTables, ranks: np.ndarray, boards: np.ndarray, trail: np.ndarray) -> None:
    """Fill `boards` with the board of each rank. `trail` is scratch space."""
    for i in range(len(ranks)):
        _unrank(bags, ranks[i], boards[i], trail)


@compiled
def _expand(
    table: MoveTable,
    bags: _BagTables,
    frontier: np.ndarray,
    keys: np.ndarray,
    ranks: np.ndarray,
    board: np.ndarray,
    trail: np.ndarray,
) -> int:
    """Write the rank of each board one move from the frontier, and count them.

    A move changes neither the codes nor the bags outside the cells from one of its ends to the
    other. So only the terms of those cells are computed again. `board` and `trail` are scratch
    space.
    """
    found = 0
    for i in range(len(frontier)):
        _unrank(bags, frontier[i], board, trail)
        for hole in range(len(board)):
            if board[hole]:
                continue
            for slot in range(table.source.shape[1]):
                source = mover(table, board, hole, slot)
                if source < 0:
                    continue

                first = min(source, hole)
                end = max(source, hole) + 1
                old_terms = trail[_RANK_LEFT, first] - trail[_RANK_LEFT, end]
                rank = frontier[i] - old_terms
                bag = trail[_BAG, first]

                # Make the move, add the new terms, and take the move back.
                board[hole] = board[source]
                board[source] = 0
                for cell in range(first, end):
                    rank += bags.before[bag, board[cell]]
                    bag -= bags.weight[board[cell]]
                board[source] = board[hole]
                board[hole] = 0

                keys[found] = rank
                ranks[found] = rank
                found += 1
    return found
