"""Boards packed into a few machine words each, and sorted sets of them.

A *key* is a row of words whose digits, in base colours + 1, are the cells. A *run* is an array of
keys in ascending order, without repeats.
"""

import numpy as np

from jumping_pegs.puzzle.compiled_rules import mover
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils.jit import compiled, inlined


class Packing:
    """Converts between one puzzle's coded boards and keys."""

    def __init__(self, puzzle: Puzzle) -> None:
        self._base, self._actions = len(puzzle.colours) + 1, puzzle.actions
        digits = max(count for count in range(1, 64) if self._base**count < 2**63)
        self._word, place = np.divmod(np.arange(puzzle.cells), digits)
        self._worth = self._base ** (digits - 1 - place)
        self.words = int(self._word[-1]) + 1

    def keys(self, boards: np.ndarray) -> np.ndarray:
        firsts = np.searchsorted(self._word, range(self.words))
        return np.add.reduceat(boards * self._worth, firsts, axis=1)

    def boards(self, keys: np.ndarray) -> np.ndarray:
        return (keys[:, self._word] // self._worth % self._base).astype(np.uint8)

    def expand(self, keys: np.ndarray, table: MoveTable, target: np.ndarray) -> np.ndarray:
        """The run of boards one move on. With a `target`, boards that cannot reach it add none."""
        children = np.empty((len(keys) * self._actions, self.words), np.int64)
        board, freed = np.empty((2, len(self._word)), np.uint8)
        scratch = (board, freed, np.empty(len(board), np.int64))
        count = _expand(table, self._word, self._worth, keys, target, *scratch, children)
        return as_run(children[:count])


def order_of(keys: np.ndarray) -> np.ndarray:
    return np.lexsort(keys.T[::-1])


def as_run(keys: np.ndarray) -> np.ndarray:
    """Sort keys and drop the repeats, in place. The result is a view of the argument."""
    if keys.shape[1] == 1:
        keys[:, 0].sort()
    else:
        keys[:] = keys[order_of(keys)]
    return keys[: _drop_repeats(keys)]


def places_in(run: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """Where each of some ascending keys is in a run, or -1."""
    places = np.empty(len(ascending), np.int64)
    _find(run, ascending, places)
    return places


@inlined
def _compare(left: np.ndarray, i: int, right: np.ndarray, j: int) -> int:
    last = left.shape[1] - 1
    for word in range(last):
        if left[i, word] != right[j, word]:
            return left[i, word] - right[j, word]
    return left[i, last] - right[j, last]


@compiled
def _drop_repeats(keys: np.ndarray) -> int:
    kept = min(len(keys), 1)
    for i in range(1, len(keys)):
        if _compare(keys, i, keys, kept - 1):
            for word in range(keys.shape[1]):
                keys[kept, word] = keys[i, word]
            kept += 1
    return kept


@compiled
def _find(run: np.ndarray, keys: np.ndarray, places: np.ndarray) -> None:
    """Gallop on from the place of the key before, which is usually near."""
    low = 0
    for i in range(len(keys)):
        high, stride = low, 1
        while high < len(run) and _compare(run, high, keys, i) < 0:
            low, high, stride = high + 1, high + stride, 2 * stride
        high = min(high, len(run))
        while low < high:
            middle = (low + high) >> 1
            if _compare(run, middle, keys, i) < 0:
                low = middle + 1
            else:
                high = middle
        places[i] = low if low < len(run) and _compare(run, low, keys, i) == 0 else -1


@inlined
def _is_dead(
    table: MoveTable, board: np.ndarray, target: np.ndarray, freed: np.ndarray, stack: np.ndarray
) -> bool:
    """Whether some peg is off its target and can never move.

    Call a cell *freed* if it is a hole, or if its peg could move into a freed cell, were that cell
    empty. The first peg ever to leave a cell that is not freed would land on a freed cell, and the
    first freed cell on its way would have been a legal landing too. So no such peg ever moves.
    """
    size = 0
    for cell in range(len(board)):
        freed[cell], stack[size] = board[cell] == 0, cell
        size += board[cell] == 0
    while size:
        size -= 1
        cell = stack[size]
        for slot in range(table.source.shape[1]):
            source = mover(table, board, cell, slot)
            if source >= 0 and not freed[source]:
                freed[source], stack[size] = True, source
                size += 1
    stuck = False
    for cell in range(len(board)):
        stuck |= not freed[cell] and board[cell] != target[cell]
    return stuck


@compiled
def _expand(
    table: MoveTable,
    word: np.ndarray,
    worth: np.ndarray,
    keys: np.ndarray,
    target: np.ndarray,
    board: np.ndarray,
    freed: np.ndarray,
    stack: np.ndarray,
    children: np.ndarray,
) -> int:
    count, rest = 0, np.uint64(0)
    for i in range(len(keys)):
        for cell in range(len(board)):
            if cell == 0 or word[cell] != word[cell - 1]:
                rest = np.uint64(keys[i, word[cell]])
            board[cell], rest = divmod(rest, np.uint64(worth[cell]))
        if len(target) and _is_dead(table, board, target, freed, stack):
            continue
        for hole in range(len(board)):
            for slot in range(0 if board[hole] else table.source.shape[1]):
                source = mover(table, board, hole, slot)
                if source >= 0:
                    for each in range(keys.shape[1]):
                        children[count, each] = keys[i, each]
                    children[count, word[source]] -= board[source] * worth[source]
                    children[count, word[hole]] += board[source] * worth[hole]
                    count += 1
    return count
