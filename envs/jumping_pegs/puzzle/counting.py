"""How many boards a puzzle has."""

import math
from collections import Counter
from collections.abc import Iterable

from jumping_pegs.puzzle.definition import Puzzle


def arrangements(counts: Iterable[int]) -> int:
    """How many ways there are to line up groups of identical things."""
    ways = 1
    placed = 0
    for count in counts:
        placed += count
        ways *= math.comb(placed, count)
    return ways


def state_count(puzzle: Puzzle) -> int:
    """How many boards hold the puzzle's pegs, reachable or not."""
    cells_by_code = Counter(puzzle.encode(puzzle.start))
    return arrangements(cells_by_code.values())
