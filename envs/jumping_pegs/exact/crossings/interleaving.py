"""Turn a chain of fitting crossing lists into moves.

First each position gets its *visits*, in time order, from the steps by which its two lists fit. On
a visit the hole either passes over the position, or stands on it and then leaves to one side. The
hole then walks along the row, and does at each position what the next visit there says.
"""

import numpy as np

from jumping_pegs.exact.crossings.fitting import FIRST_STEP, NO_SYMBOL, ON, STEPS, as_numbers
from jumping_pegs.exact.crossings.path import Positions
from jumping_pegs.utils.jit import compiled, inlined

_PASS = 0
"""A visit is this, or the direction in which the hole leaves: -1 or +1."""


def moves_of(chain: list[str], positions: Positions, hole: int) -> np.ndarray:
    """`[move, (from, to)]`, for one board whose hole is in the cell `hole`."""
    lists = [as_numbers(each) for each in chain]
    visits = []
    for position in range(len(lists) - 1):
        left = lists[position]
        right = lists[position + 1]
        steps = np.empty(len(left) + len(right) + 1, np.int64)
        count = _fit(left, right, positions.first[0, position], positions.last[0, position], steps)
        visits.append(_visits(steps[:count]))

    ends = np.cumsum([len(each) for each in visits])
    next_visit = np.concatenate([[0], ends[:-1]])
    moves = np.empty((sum(each.count("P") for each in chain), 2), np.int64)
    _walk(np.concatenate(visits), next_visit, ends, hole, moves)
    return moves


def _visits(steps: np.ndarray) -> np.ndarray:
    """A step that arrives on the position is no visit; the one that leaves again is."""
    place = STEPS[steps, 0] // 2
    next_place = STEPS[steps, 3] // 2
    visits = np.where(place == ON, next_place - ON, _PASS)
    return visits[next_place != ON].astype(np.int8)


@compiled
def _fit(left: np.ndarray, right: np.ndarray, first: int, last: int, steps: np.ndarray) -> int:
    """Find by backtracking the steps by which two lists fit, and return how many there are."""
    count = 0
    left_used = 0
    right_used = 0
    state = first
    step = FIRST_STEP[state]  # The next step to try.
    while state != last or left_used < len(left) or right_used < len(right):
        if step == FIRST_STEP[state + 1]:  # No step is left, so take back the latest.
            if count == 0:
                raise AssertionError("two crossing lists do not fit")
            count -= 1
            state, left_symbol, right_symbol, _ = STEPS[steps[count]]
            left_used -= int(left_symbol != NO_SYMBOL)
            right_used -= int(right_symbol != NO_SYMBOL)
            step = steps[count] + 1
            continue

        _, left_symbol, right_symbol, next_state = STEPS[step]
        if _is_next(left, left_used, left_symbol) and _is_next(right, right_used, right_symbol):
            steps[count] = step
            count += 1
            left_used += int(left_symbol != NO_SYMBOL)
            right_used += int(right_symbol != NO_SYMBOL)
            state = next_state
            step = FIRST_STEP[state]
        else:
            step += 1
    return count


@inlined
def _is_next(symbols: np.ndarray, used: int, wanted: int) -> bool:
    if wanted == NO_SYMBOL:
        return True
    return used < len(symbols) and symbols[used] == wanted


@compiled
def _walk(
    visits: np.ndarray, next_visit: np.ndarray, ends: np.ndarray, hole: int, moves: np.ndarray
) -> None:
    """Fill `moves`. Position `p` has yet to see `visits[next_visit[p] : ends[p]]`."""
    for move in range(len(moves)):
        direction = visits[next_visit[hole]]
        next_visit[hole] += 1

        arrival = hole + direction
        is_jump = next_visit[arrival] < ends[arrival] and visits[next_visit[arrival]] == _PASS
        if is_jump:
            next_visit[arrival] += 1
            arrival += direction

        # A peg moves the other way: from where the hole arrives, to where it was.
        moves[move, 0] = arrival
        moves[move, 1] = hole
        hole = arrival
