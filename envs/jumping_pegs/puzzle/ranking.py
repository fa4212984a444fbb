"""Number the boards of any puzzle from 0, in lexicographic order of their codes.

A cell's *code* is 0 for a hole, and 1, 2, ... for the colours.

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

from jumping_pegs.puzzle.compiled_rules import mover
from jumping_pegs.puzzle.counting import arrangements
from jumping_pegs.puzzle.definition import Puzzle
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
    """A bag is one mixed-radix number, with a digit for each code that counts its cells.

    For the board `2 0 1 1`, the counts of codes 0, 1 and 2 go up to 1, 2 and 1. So the digits have
    the radices 2, 3 and 2, and the place values 6, 2 and 1. The empty bag is 0, the bag `0 1 1` is
    6 + 2 * 2 = 10, and the full bag is 11, which is the last.
    """

    before: np.ndarray
    """`[bag, code]`: how many arrangements of the bag begin with a lower code."""
    weight: np.ndarray
    """`[code]`: its digit's place value, by which a bag's number falls when one is taken out."""


class GeneralRanking:
    """Ranks for any number of colours and holes. A board's key is its rank."""

    def __init__(self, puzzle: Puzzle, table: MoveTable) -> None:
        self._table = table
        self._cells = puzzle.cells
        counts = np.bincount(puzzle.batch(puzzle.start)[0])
        self._bag_tables = _bag_tables(counts)

    def ranks(self, boards: np.ndarray) -> np.ndarray:
        ranks = np.zeros(len(boards), np.int64)
        _rank_all(self._bag_tables, np.ascontiguousarray(boards, np.uint8), ranks)
        return ranks

    def keys(self, boards: np.ndarray) -> np.ndarray:
        return self.ranks(boards)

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
    weight = len(bags) // np.cumprod(counts + 1)  # Each digit's place value.
    ways = np.array([arrangements(bag) for bag in bags])

    # These arrays are `[bag, code]`. The arrangements that begin with a code are as many as those
    # of the bag with one such code taken out. Where the bag has none, `smaller_bag` is meaningless
    # and may be negative; `has_code` masks those entries.
    has_code = np.array(bags) > 0
    smaller_bag = np.arange(len(bags))[:, None] - weight
    beginning_with = np.where(has_code, ways[smaller_bag], 0)
    before = np.cumsum(beginning_with, axis=1) - beginning_with
    return _BagTables(before, weight)


@compiled
def _rank_all(tables: _BagTables, boards: np.ndarray, ranks: np.ndarray) -> None:
    """Add each board's terms to its entry of `ranks`."""
    for i in range(len(boards)):
        bag = len(tables.before) - 1
        for code in boards[i]:
            ranks[i] += tables.before[bag, code]
            bag -= tables.weight[code]


@inlined
def _unrank(tables: _BagTables, rank: int, board: np.ndarray, trail: np.ndarray) -> None:
    """Fill `board` with the board of this rank, and `trail` with the steps on the way.

    `trail[_BAG, cell]` is the bag on reaching the cell. `trail[_RANK_LEFT, cell]` is the sum of the
    terms from that cell on, which is 0 past the last cell.
    """
    bag = len(tables.before) - 1
    for cell in range(len(board)):
        trail[_BAG, cell] = bag
        trail[_RANK_LEFT, cell] = rank

        # The cell has the highest code whose term fits in the rank. Counting the codes that
        # fit finds it without a branch.
        code = 0
        for candidate in range(1, len(tables.weight)):
            fits = tables.before[bag, candidate] <= rank
            code += int(fits)

        board[cell] = code
        rank -= tables.before[bag, code]
        bag -= tables.weight[code]
    trail[_RANK_LEFT, len(board)] = 0


@compiled
def _unrank_all(
    tables: _BagTables, ranks: np.ndarray, boards: np.ndarray, trail: np.ndarray
) -> None:
    """Fill `boards` with the board of each rank. `trail` is scratch space."""
    for i in range(len(ranks)):
        _unrank(tables, ranks[i], boards[i], trail)


@compiled
def _expand(
    move_table: MoveTable,
    tables: _BagTables,
    frontier: np.ndarray,
    keys: np.ndarray,
    ranks: np.ndarray,
    board: np.ndarray,
    trail: np.ndarray,
) -> int:
    """Write the rank of each board one move from the frontier, and count them.

    A move changes only the terms of the cells between its two ends, inclusive. So only those are
    computed again. `board` and `trail` are scratch space.
    """
    found = 0
    for i in range(len(frontier)):
        _unrank(tables, frontier[i], board, trail)
        for cell in range(len(board)):
            if board[cell] != 0:
                continue
            hole = cell
            for slot in range(move_table.source.shape[1]):
                source = mover(move_table, board, hole, slot)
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
                for changed in range(first, end):
                    rank += tables.before[bag, board[changed]]
                    bag -= tables.weight[board[changed]]
                board[source] = board[hole]
                board[hole] = 0

                keys[found] = rank
                ranks[found] = rank
                found += 1
    return found
