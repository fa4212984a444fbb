"""Which crossing lists may stand at two neighbouring cuts.

Position `i` lies between cut `i - 1`, the left one, and cut `i`, the right one. All that matters
there is a *state*: whether the hole is left of the position, on it or right of it, and the colour
of peg `i`. A *step* changes the state, and uses up the next symbol of one list or of both. Two
lists *fit* if some steps use up both, and lead from the start's state to the goal's.

To find all fitting pairs at once, each cut's lists are put into a trie, and the steps are followed
through both tries together.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from jumping_pegs.exact.crossings.lists import SYMBOLS, ListFamily, shapes_at
from jumping_pegs.utils.jit import compiled

LEFT, ON, RIGHT = range(3)
"""The hole's places. In this order, `place - ON` is -1 on the left and +1 on the right."""
WHITE, BLACK = range(2)
STATES = 6
"""A state is numbered `2 * place + colour`."""
NO_SYMBOL = -1
_NONE = -1

_JUMPS_AT_RIGHT_CUT = (("X", WHITE, BLACK), ("w", WHITE, WHITE), ("b", BLACK, BLACK))
"""Each jump's symbol, with peg `i` before and after it. These pass the pegs `i` and `i + 1`."""
_JUMPS_AT_LEFT_CUT = (("X", BLACK, WHITE), ("w", WHITE, WHITE), ("b", BLACK, BLACK))
"""The same for the jumps that pass the pegs `i - 1` and `i`."""


class _Move(NamedTuple):
    """A move of the hole between two places. Either direction does the same to peg `i`."""

    places: tuple[int, int]
    left_symbol: str | None
    right_symbol: str | None
    colour_before: int
    colour_after: int


def _each_move() -> Iterator[_Move]:
    for colour in (WHITE, BLACK):
        yield _Move((LEFT, ON), "P", None, colour, colour)
        yield _Move((ON, RIGHT), None, "P", colour, colour)
    for jump, before, after in _JUMPS_AT_LEFT_CUT:
        yield _Move((LEFT, ON), jump, None, before, after)
    for jump, before, after in _JUMPS_AT_RIGHT_CUT:
        yield _Move((LEFT, RIGHT), "P", jump, before, after)


def _each_step() -> Iterator[tuple[int, int, int, int]]:
    """Each step, as its state, its left symbol, its right symbol and its next state."""
    for move in _each_move():
        left = NO_SYMBOL if move.left_symbol is None else SYMBOLS.index(move.left_symbol)
        right = NO_SYMBOL if move.right_symbol is None else SYMBOLS.index(move.right_symbol)
        for place, next_place in (move.places, move.places[::-1]):
            yield 2 * place + move.colour_before, left, right, 2 * next_place + move.colour_after


STEPS = np.array(sorted(_each_step()))
"""`[step, (state, left symbol, right symbol, next state)]`, in order of state."""
FIRST_STEP = np.searchsorted(STEPS[:, 0], np.arange(STATES + 1))
"""The steps from a state are those from `FIRST_STEP[state]` up to `FIRST_STEP[state + 1]`."""

_TO_NUMBERS = bytes.maketrans(SYMBOLS.encode(), bytes(range(len(SYMBOLS))))


def as_numbers(crossings: str) -> np.ndarray:
    """Each symbol's index in `SYMBOLS`."""
    return np.frombuffer(crossings.encode().translate(_TO_NUMBERS), np.uint8)


class _Trie(NamedTuple):
    """The lists of one cut. A node stands for a prefix, and node 0 for the empty one."""

    child: np.ndarray
    """`[node, symbol]`: the node that is one symbol longer, or `_NONE`."""
    list_ending: np.ndarray
    """`[node]`: the number of the list that ends here, or `_NONE`."""
    surplus: np.ndarray
    """`[list]`: its `P` less its `X`."""
    longest: int


@cache
def fitting_pairs(family: ListFamily, left_traffic: int, first: int, last: int) -> np.ndarray:
    """The lists that fit at a position whose state is `first` at the start and `last` at the goal.

    Returns:
        `[pair, (left list, right list, surplus)]`. The surplus is the right list's `P` less its
        `X`, which for one shape is the same in any traffic.
    """
    # A white peg of the start adds to the traffic, and a white peg of the goal takes from it.
    right_traffic = left_traffic + int(first % 2 == WHITE) - int(last % 2 == WHITE)
    left = _trie(family, left_traffic)
    right = _trie(family, right_traffic)
    stack = np.empty((len(STEPS) * (left.longest + right.longest + 1), 3), np.int32)

    found = np.empty((4 * len(family.shapes), 2), np.int32)
    count = _find_pairs(left, right, first, last, stack, found)
    if count > len(found):
        found = np.empty((count, 2), np.int32)
        _find_pairs(left, right, first, last, stack, found)

    pairs = _distinct_rows(found[:count])  # Two lists may fit in several ways.
    surplus = right.surplus[pairs[:, 1]]
    return np.column_stack([pairs, surplus]).astype(np.int16)


def _distinct_rows(pairs: np.ndarray) -> np.ndarray:
    """Like `np.unique(pairs, axis=0)`, but far quicker: two int32 are sorted as one int64."""
    as_one_number = pairs.view(np.int64)
    return np.unique(as_one_number).view(np.int32).reshape(-1, 2)


@lru_cache(maxsize=4)
def _trie(family: ListFamily, traffic: int) -> _Trie:
    lists = [shape.written(traffic) for shape in shapes_at(family, traffic)]
    lengths = np.array([len(each) for each in lists])
    most_nodes = lengths.sum() + 1
    trie = _Trie(
        child=np.full((most_nodes, len(SYMBOLS)), _NONE, np.int32),
        list_ending=np.full(most_nodes, _NONE, np.int32),
        surplus=np.array([each.count("P") - traffic for each in lists]),
        longest=int(lengths.max()),
    )
    _insert(as_numbers("".join(lists)), lengths, trie)
    return trie


@compiled
def _insert(symbols: np.ndarray, lengths: np.ndarray, trie: _Trie) -> None:
    """Fill an empty trie with lists of these lengths, whose symbols stand one after another."""
    node_count = 1
    offset = 0
    for number, length in enumerate(lengths):
        node = 0
        for symbol in symbols[offset : offset + length]:
            if trie.child[node, symbol] == _NONE:
                trie.child[node, symbol] = node_count
                node_count += 1
            node = trie.child[node, symbol]
        trie.list_ending[node] = number
        offset += length


@compiled
def _find_pairs(
    left: _Trie, right: _Trie, first: int, last: int, stack: np.ndarray, found: np.ndarray
) -> int:
    """Search depth first, and count the ways in which lists fit. `found` takes as many as it can.

    A row of `stack` is a node of each trie, and the state after their symbols.
    """
    count = 0
    stack[0, 0] = 0
    stack[0, 1] = 0
    stack[0, 2] = first
    height = 1
    while height > 0:
        height -= 1
        left_node, right_node, state = stack[height]

        left_list = left.list_ending[left_node]
        right_list = right.list_ending[right_node]
        if state == last and left_list != _NONE and right_list != _NONE:
            if count < len(found):
                found[count, 0] = left_list
                found[count, 1] = right_list
            count += 1

        for step in range(FIRST_STEP[state], FIRST_STEP[state + 1]):
            _, left_symbol, right_symbol, next_state = STEPS[step]
            next_left = left_node
            if left_symbol != NO_SYMBOL:
                next_left = left.child[left_node, left_symbol]
            next_right = right_node
            if right_symbol != NO_SYMBOL:
                next_right = right.child[right_node, right_symbol]

            if next_left != _NONE and next_right != _NONE:
                stack[height, 0] = next_left
                stack[height, 1] = next_right
                stack[height, 2] = next_state
                height += 1
    return count
