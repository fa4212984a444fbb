"""How large a search is, and whether it fits.

A *mark* is the few bits in which a search records whether it has visited a state, and at what
depth. `RowBfs` keeps its marks in *lines* of bits. A line is for one place of the hole and one
pattern of the pegs in the hole's half of the row, and has a bit for each pattern of the other half.
"""

from collections.abc import Callable
from decimal import Decimal

from jumping_pegs.errors import TooLargeError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.utils.memory import available_memory, size_text

MAX_SEARCH_STATES = 10**8
_MAX_SEARCH_CELLS = 4 * 10**9
"""The most states * cells for which a table of distances is made."""
MAX_STATES = 2**40

_KEY_BYTES = 8
"""What a state takes while it is on the frontier."""
_MIN_ROW_CELLS = 4
"""`RowBfs` needs two cells in each half of the row."""
_MAX_ROW_SPARSENESS = 16
"""`RowBfs` is for rows whose states are at least one in this many of `2**cells`."""
_LINE_TABLE_BYTES = 16
"""About what `RowBfs` needs for each line beside its marks, to find the line and to skip it."""

SearchWatcher = Callable[[int, int], None]
"""Called now and then with the states visited so far and the most there can be."""


def is_plain_row(puzzle: Puzzle) -> bool:
    """Whether `RowBfs` applies."""
    straight = puzzle.geometry.height == 1 and puzzle.geometry.width == puzzle.cells
    if not straight or puzzle.rules:
        return False
    if len(puzzle.colours) != 2 or puzzle.holes != 1 or puzzle.cells < _MIN_ROW_CELLS:
        return False
    # A row with far more of one colour has few states, and would leave the lines nearly empty.
    return state_count(puzzle) >= 2**puzzle.cells // _MAX_ROW_SPARSENESS


def spare_memory(puzzle: Puzzle, max_memory: int | None, *, backward: bool = False) -> int:
    """The bytes left beside a search's marks, or `TooLargeError` if it is not expected to fit.

    On a plain row a state takes half a byte. Elsewhere it takes `mark_bits`, and 8 bytes more
    while it is on the frontier, which is expected to hold a third of the states.
    """
    states = state_count(puzzle)
    if is_plain_row(puzzle) and not backward:
        patterns_of_half = 2 ** (puzzle.cells // 2)  # At most, with two colours.
        lines = puzzle.cells * patterns_of_half
        line_bytes = _LINE_TABLE_BYTES * lines
        mark_bytes = states // 2 + line_bytes
        frontier_bytes = 0
    else:
        mark_bytes = states * mark_bits(puzzle, backward) // 8
        frontier_bytes = _KEY_BYTES * states // 3
    estimate = mark_bytes + frontier_bytes

    budget = available_memory() if max_memory is None else max_memory
    if estimate > budget or states > MAX_STATES:
        raise TooLargeError(
            f"too large to search: {_count_text(states)} states need about "
            f"{size_text(estimate)} of memory, and {size_text(budget)} is available"
        )
    return budget - mark_bytes


def mark_bits(puzzle: Puzzle, backward: bool) -> int:
    """The bits that a search keeps for each state's depth.

    Where every move can be undone, neighbours' depths differ by at most one, so depths modulo 3
    are enough to retrace a path. Forward-only rules need whole depths. So does a backward search,
    because `Distances` reads any board's distance to the goal straight from its mark.
    """
    if puzzle.reversible and not backward:
        return 2
    return 16


def require_room(needed: int, spare: int) -> None:
    """Raise `TooLargeError` if a search outgrows its estimate, before the system kills it."""
    if needed > spare:
        raise TooLargeError(
            f"too large to search: one layer outgrew the {size_text(spare)} left for it"
        )


def _count_text(number: int) -> str:
    """`67,603,900`, or `1.6e+15` for a number too long to read."""
    if number < 10**12:
        return f"{number:,}"
    return f"{Decimal(number):.2g}"


def searchable(puzzle: Puzzle) -> bool:
    """Whether the puzzle is small enough for a table of every board's distance."""
    max_states = min(MAX_SEARCH_STATES, _MAX_SEARCH_CELLS // puzzle.cells)
    return state_count(puzzle) <= max_states
