"""How large a search is, and whether it fits."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal

from jumping_pegs.errors import TooLargeError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.memory import available_memory, size_text

MAX_STATES = 2**40

SearchWatcher = Callable[[int, int], None]
"""Called now and then with the states visited so far and the most there can be."""


def arrangements(counts: Iterable[int]) -> int:
    """How many ways there are to line up groups of identical things."""
    ways, placed = 1, 0
    for count in counts:
        placed += count
        ways *= math.comb(placed, count)
    return ways


def state_count(puzzle: Puzzle) -> int:
    """How many boards hold the puzzle's pegs, reachable or not."""
    return arrangements(Counter(puzzle.encode(puzzle.start)).values())


def is_plain_row(puzzle: Puzzle) -> bool:
    """Whether `RowBfs` applies. A very uneven row would leave its bit lines nearly empty."""
    straight = puzzle.geometry.height == 1 and puzzle.geometry.width == puzzle.cells
    return (
        straight
        and not puzzle.rules
        and (len(puzzle.colours), puzzle.holes) == (2, 1)
        and puzzle.cells >= 4
        and state_count(puzzle) >= 2 ** (puzzle.cells - 4)
    )


def spare_memory(puzzle: Puzzle, max_memory: int | None, *, backward: bool = False) -> int:
    """The bytes left beside a search's marks, or `TooLargeError` if it is not expected to fit.

    On a plain row a state takes half a byte. Elsewhere it takes `mark_bits`, and 8 bytes more
    while it is on the frontier, which is expected to hold a third of the states.
    """
    states = state_count(puzzle)
    if is_plain_row(puzzle) and not backward:
        estimate = marks = states // 2 + 16 * puzzle.cells * 2 ** (puzzle.cells // 2)
    else:
        marks = states * mark_bits(puzzle, backward) // 8
        estimate = marks + 8 * states // 3
    budget = available_memory() if max_memory is None else max_memory
    if estimate > budget or states > MAX_STATES:
        raise TooLargeError(
            f"too large to search: {_figure(states)} states need about "
            f"{size_text(estimate)} of memory, and {size_text(budget)} is available"
        )
    return budget - marks


def mark_bits(puzzle: Puzzle, backward: bool) -> int:
    """Where every move can be undone, neighbours' depths differ by at most one, so depths modulo
    3 are enough to retrace a path. Forward-only rules need whole depths, and so does a backward
    search, which exists to be asked about any board.
    """
    return 2 if puzzle.reversible and not backward else 16


def require_room(needed: int, spare: int) -> None:
    """Stop a search that has outgrown its estimate, before the system does."""
    if needed > spare:
        raise TooLargeError(
            f"too large to search: one layer outgrew the {size_text(spare)} left for it"
        )


def _figure(number: int) -> str:
    return f"{number:,}" if number < 10**12 else f"{Decimal(number):.2g}"
