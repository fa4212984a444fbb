"""How large a search is, and whether it fits."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path

import psutil

from jumping_pegs.errors import TooLargeError
from jumping_pegs.puzzle import Puzzle

GIB = 2**30
MAX_STATES = 2**40

Progress = Callable[[int, int], None]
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


def available_memory() -> int:
    """Bytes free for this process, heeding a container's limit."""
    free: int = psutil.virtual_memory().available
    try:
        return min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return free


def frontier_allowance(puzzle: Puzzle, mark_bits: int, max_memory: int | None) -> int:
    """The bytes left for the frontier, or `TooLargeError` if the search is not expected to fit.

    A state takes `mark_bits`, and 8 bytes more while it is on the frontier. The classic row is
    deep, so its frontier is thin; other puzzles are allowed a third of their states.
    """
    states = state_count(puzzle)
    deep = puzzle.size is not None and puzzle.max_jump == 1 and not puzzle.ring
    marks = states * mark_bits // 8
    estimate = marks + 8 * states // (puzzle.cells if deep else 3)
    budget = available_memory() if max_memory is None else max_memory
    if estimate > budget or states > MAX_STATES:
        raise TooLargeError(
            f"too large to search: {_figure(states)} states need about "
            f"{Decimal(estimate) / GIB:.3g} GiB of memory, and {budget / GIB:.3g} GiB is available"
        )
    return budget - marks


def _figure(number: int) -> str:
    return f"{number:,}" if number < 10**12 else f"{Decimal(number):.2g}"
