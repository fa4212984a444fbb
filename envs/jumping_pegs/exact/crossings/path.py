"""The cheapest chain of fitting lists, one for each cut: a shortest path from left to right.

Boards are arrays of `WHITE`, `BLACK` and `HOLE`, and the goal is black, the hole, white. A row of
N pegs has the positions 0 to N. The chain begins with an empty list at cut -1, and ends with one at
cut N. Position 0 has no peg, so it is given a black one that nothing ever jumps.
"""

from typing import NamedTuple

import numpy as np

from jumping_pegs.exact.crossings.fitting import BLACK, ON, STATES, WHITE, fitting_pairs
from jumping_pegs.exact.crossings.lists import ListFamily, shapes_at
from jumping_pegs.utils.jit import compiled

HOLE = 2
_UNREACHED = 2**30
_EMPTY_LIST = 0


class Positions(NamedTuple):
    """What some boards ask of each position. Each array is `[board, position]`."""

    first: np.ndarray
    """The position's state at the start."""
    last: np.ndarray
    """Its state at the goal."""
    left_traffic: np.ndarray
    right_traffic: np.ndarray


def positions_of(boards: np.ndarray) -> Positions:
    """The positions of boards `[board, cell]`, which all have the same pegs."""
    count, cells = boards.shape
    position = np.arange(cells)
    hole = np.argmax(boards == HOLE, axis=1)
    goal_hole = np.count_nonzero(boards[0] == BLACK)

    colour = np.full((count, cells), BLACK)
    colour[:, 1:] = boards[boards != HOLE].reshape(count, -1)
    goal_colour = np.where(position <= goal_hole, BLACK, WHITE)

    place = ON + np.sign(hole[:, None] - position)
    goal_place = ON + np.sign(goal_hole - position)

    added_traffic = (colour == WHITE).astype(int) - (goal_colour == WHITE)
    right_traffic = added_traffic.cumsum(axis=1)
    return Positions(
        first=2 * place + colour,
        last=np.broadcast_to(2 * goal_place + goal_colour, boards.shape),
        left_traffic=right_traffic - added_traffic,
        right_traffic=right_traffic,
    )


class _Graph(NamedTuple):
    """The fitting pairs at each position of some boards. Many positions share one table of them."""

    table: np.ndarray
    """`[board, position]`: the number of its table."""
    first_pair: np.ndarray
    """Table `t` is `pairs[first_pair[t] : first_pair[t + 1]]`."""
    pairs: np.ndarray
    """`[pair, (left list, right list, surplus)]`."""


def _graph(family: ListFamily, positions: Positions) -> _Graph:
    # Where both cuts have heavy traffic, the same table serves with sweeps dropped from both.
    lighter = np.minimum(positions.left_traffic, positions.right_traffic)
    dropped_sweeps = np.maximum(lighter - family.heavy_traffic, 0)
    left_traffic = positions.left_traffic - dropped_sweeps

    most_traffic = family.heavy_traffic + 1  # The left cut may be the heavier, by one.
    key_shape = (most_traffic + 1, STATES, STATES)
    keys = np.ravel_multi_index((left_traffic, positions.first, positions.last), key_shape)
    distinct_keys, table = np.unique(keys, return_inverse=True)
    arguments = np.column_stack(np.unravel_index(distinct_keys, key_shape))

    tables = [fitting_pairs(family, *each) for each in arguments.tolist()]
    first_pair = np.cumsum([0, *map(len, tables)])
    return _Graph(table.reshape(keys.shape), first_pair, np.concatenate(tables))


def _empty_costs(family: ListFamily, cells: int) -> np.ndarray:
    """`[cut + 1, list]`: room for the least total surplus of a chain that ends with this list."""
    most_lists = len(shapes_at(family, family.heavy_traffic))
    return np.empty((cells + 1, most_lists), np.int32)


def lengths(family: ListFamily, boards: np.ndarray) -> np.ndarray:
    """`[board]`: the moves of the cheapest chain. Those are its `P`: its `X` plus its surplus."""
    positions = positions_of(boards)
    surpluses = np.empty(len(boards), np.int64)
    _least_surpluses(_graph(family, positions), _empty_costs(family, boards.shape[1]), surpluses)
    if (surpluses == _UNREACHED).any():
        raise AssertionError("no chain of crossing lists solves a board")
    return positions.right_traffic.sum(axis=1) + surpluses


def cheapest_chain(family: ListFamily, positions: Positions) -> list[str]:
    """The list at each cut from -1 to N, for the positions of one board."""
    graph = _graph(family, positions)
    (tables,) = graph.table
    (traffic,) = positions.right_traffic.tolist()
    costs = _empty_costs(family, len(tables))
    _fill_costs(graph, tables, costs)

    # Walk back from the last cut, each time along a pair that accounts for the cost.
    chain = []
    chosen = _EMPTY_LIST
    for position in reversed(range(len(tables))):
        shape = shapes_at(family, traffic[position])[chosen]
        chain.append(shape.written(traffic[position]))

        table = tables[position]
        left, right, surplus = graph.pairs[graph.first_pair[table] : graph.first_pair[table + 1]].T
        gives_the_cost = costs[position, left] + surplus == costs[position + 1, chosen]
        chosen = left[(right == chosen) & gives_the_cost][0]
    return ["", *reversed(chain)]


@compiled
def _least_surpluses(graph: _Graph, costs: np.ndarray, out: np.ndarray) -> None:
    for board in range(len(out)):
        _fill_costs(graph, graph.table[board], costs)
        out[board] = costs[-1, _EMPTY_LIST]


@compiled
def _fill_costs(graph: _Graph, tables: np.ndarray, costs: np.ndarray) -> None:
    """Fill `costs` cut by cut, for the board whose positions have these tables."""
    costs[0] = _UNREACHED
    costs[0, _EMPTY_LIST] = 0
    for position, table in enumerate(tables):
        left_costs = costs[position]
        right_costs = costs[position + 1]
        right_costs[:] = _UNREACHED
        for pair in range(graph.first_pair[table], graph.first_pair[table + 1]):
            left, right, surplus = graph.pairs[pair]
            if left_costs[left] != _UNREACHED:
                right_costs[right] = min(right_costs[right], left_costs[left] + surplus)
