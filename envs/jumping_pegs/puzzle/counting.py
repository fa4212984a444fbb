"""How many boards a puzzle has."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from jumping_pegs.puzzle.definition import Puzzle

MAX_LISTED_BOARDS = 5_000_000
_MAX_LISTED_CELLS = 2**29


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


def can_list_boards(puzzles: Sequence[Puzzle]) -> bool:
    """Whether all the boards of these puzzles are few enough for a learner to hold in memory."""
    boards = sum(map(state_count, puzzles))
    cells = max(puzzle.cells for puzzle in puzzles)
    return boards <= MAX_LISTED_BOARDS and boards * cells <= _MAX_LISTED_CELLS
