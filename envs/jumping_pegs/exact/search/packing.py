"""Boards packed into a few machine words each, and sorted sets of them.

A *key* is a row of words whose digits, in base colours + 1, are the cells' codes. The first cell is
the highest digit of the first word. If a word held three digits, the two-colour board `1 2 0 2 1`
would have the words 120 and 210 in base 3, and so the key `[15, 21]`. A real word holds 39 such
digits. Arrays of keys are `[key, word]`.

A *run* is an array of keys in ascending order, without repeats.
"""

import numpy as np

from jumping_pegs.puzzle.compiled_rules import mover
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils.jit import compiled, inlined

_WORD_LIMIT = 2**63
"""Words are signed, and stay below this."""


class Packing:
    """Converts between one puzzle's coded boards and keys."""

    def __init__(self, puzzle: Puzzle) -> None:
        self._base = len(puzzle.colours) + 1
        self._actions = puzzle.actions
        self._cells = puzzle.cells

        digits_per_word = 1
        while self._base ** (digits_per_word + 1) < _WORD_LIMIT:
            digits_per_word += 1

        # `[cell]`: the word that holds the cell's digit, and what that digit is multiplied by.
        self._word_of, digit = np.divmod(np.arange(puzzle.cells), digits_per_word)
        self.place_value = self._base ** (digits_per_word - 1 - digit)
        self.words = int(self._word_of[-1]) + 1

    def keys(self, boards: np.ndarray) -> np.ndarray:
        """The key of each coded board."""
        first_cells = np.searchsorted(self._word_of, range(self.words))
        return np.add.reduceat(boards * self.place_value, first_cells, axis=1)

    def boards(self, keys: np.ndarray) -> np.ndarray:
        """The coded board of each key."""
        words = keys[:, self._word_of]  # [key, cell]
        codes = words // self.place_value % self._base
        return codes.astype(np.uint8)

    def expand(self, keys: np.ndarray, table: MoveTable, target: np.ndarray) -> np.ndarray:
        """The run of the boards that are one move from these keys.

        `target` is a coded board, or else empty. Boards that provably cannot reach it are skipped.
        """
        children = np.empty((len(keys) * self._actions, self.words), np.int64)
        board = np.empty(self._cells, np.uint8)
        freed = np.empty(self._cells, np.uint8)
        stack = np.empty(self._cells, np.int64)
        count = _expand(
            table, self._word_of, self.place_value, keys, target, board, freed, stack, children
        )
        return as_run(children[:count])


def order_of(keys: np.ndarray) -> np.ndarray:
    """The indices that sort the keys."""
    return np.lexsort(keys.T[::-1])  # `lexsort` takes the most significant word last.


def as_run(keys: np.ndarray) -> np.ndarray:
    """Sort keys and drop the repeats, in place. The result is a view of the argument."""
    if keys.shape[1] == 1:
        keys[:, 0].sort()
    else:
        keys[:] = keys[order_of(keys)]
    distinct = _drop_repeats(keys)
    return keys[:distinct]


def places_in(run: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """Where each of some ascending keys is in a run, or -1."""
    places = np.empty(len(ascending), np.int64)
    _find(run, ascending, places)
    return places


@inlined
def _compare(left: np.ndarray, i: int, right: np.ndarray, j: int) -> int:
    """Negative, zero or positive, as the key `left[i]` is below, equal to or above `right[j]`."""
    last = left.shape[1] - 1
    for word in range(last):
        if left[i, word] != right[j, word]:
            return left[i, word] - right[j, word]
    return left[i, last] - right[j, last]


@compiled
def _drop_repeats(keys: np.ndarray) -> int:
    """Move one of each of these sorted keys to the front, and return how many that is."""
    if len(keys) == 0:
        return 0
    kept = 1
    for i in range(1, len(keys)):
        if _compare(keys, i, keys, kept - 1) != 0:
            for word in range(keys.shape[1]):
                keys[kept, word] = keys[i, word]
            kept += 1
    return kept


@compiled
def _find(run: np.ndarray, keys: np.ndarray, places: np.ndarray) -> None:
    """Fill `places` with the index in `run` of each of the ascending keys, or -1.

    This is a galloping search. It starts at the place of the key before, which is usually near.
    From place 10 it looks at 10, 11, 13, 17, 25 and so on until it reaches or passes the key, and
    then bisects the last step.
    """
    low = 0  # Everything in the run before `low` is smaller than the key.
    for i in range(len(keys)):
        high = low
        stride = 1
        while high < len(run) and _compare(run, high, keys, i) < 0:
            low = high + 1
            high += stride
            stride *= 2
        high = min(high, len(run))

        while low < high:
            middle = (low + high) >> 1
            if _compare(run, middle, keys, i) < 0:
                low = middle + 1
            else:
                high = middle

        is_present = low < len(run) and _compare(run, low, keys, i) == 0
        places[i] = low if is_present else -1


@inlined
def _is_dead(
    table: MoveTable, board: np.ndarray, target: np.ndarray, freed: np.ndarray, stack: np.ndarray
) -> bool:
    """Whether some peg is off its target and can never move.

    Call a cell *freed* if it is a hole, or if its peg could move into a freed cell, were that cell
    empty. The first peg ever to leave a cell that is not freed would land on a freed cell, and the
    first freed cell on its way would have been a legal landing too. So no such peg ever moves.

    For example, let `W` move only right and `B` only left, and let each jump only the other. In
    `_WWBB` no peg can enter the hole, so no other cell is freed, and the target `BB_WW` is out of
    reach.

    The freed cells are found by a flood fill from the holes. `freed` and `stack` are scratch space,
    with an entry for each cell.
    """
    # Every cell is pushed, but only a hole stays on the stack. That saves a branch.
    stack_size = 0
    for cell in range(len(board)):
        is_hole = board[cell] == 0
        freed[cell] = is_hole
        stack[stack_size] = cell
        stack_size += is_hole

    while stack_size:
        stack_size -= 1
        cell = stack[stack_size]
        for slot in range(table.source.shape[1]):
            source = mover(table, board, cell, slot)
            if source >= 0 and not freed[source]:
                freed[source] = True
                stack[stack_size] = source
                stack_size += 1

    stuck = False
    for cell in range(len(board)):
        stuck |= not freed[cell] and board[cell] != target[cell]
    return stuck


@inlined
def _unpack(
    word_of: np.ndarray, place_value: np.ndarray, keys: np.ndarray, i: int, board: np.ndarray
) -> None:
    """Fill `board` with the digits of `keys[i]`."""
    rest = np.uint64(0)
    for cell in range(len(board)):
        begins_word = cell == 0 or word_of[cell] != word_of[cell - 1]
        if begins_word:
            rest = np.uint64(keys[i, word_of[cell]])
        board[cell], rest = divmod(rest, np.uint64(place_value[cell]))


@compiled
def _expand(
    table: MoveTable,
    word_of: np.ndarray,
    place_value: np.ndarray,
    keys: np.ndarray,
    target: np.ndarray,
    board: np.ndarray,
    freed: np.ndarray,
    stack: np.ndarray,
    children: np.ndarray,
) -> int:
    """Write into `children` the key after each legal move from each key, and count them.

    A child is its parent's key with two digits changed: the peg's code is subtracted at the cell
    that it leaves, and added at the hole. `board`, `freed` and `stack` are scratch space.
    """
    count = 0
    for i in range(len(keys)):
        _unpack(word_of, place_value, keys, i, board)
        if len(target) > 0 and _is_dead(table, board, target, freed, stack):
            continue

        for hole in range(len(board)):
            if board[hole]:
                continue
            for slot in range(table.source.shape[1]):
                source = mover(table, board, hole, slot)
                if source < 0:
                    continue
                peg = board[source]
                for word in range(keys.shape[1]):
                    children[count, word] = keys[i, word]
                children[count, word_of[source]] -= peg * place_value[source]
                children[count, word_of[hole]] += peg * place_value[hole]
                count += 1
    return count
