"""Which of the six searches runs. That depends only on the puzzle, the question and the memory.

| Search | Used for | Memory |
|---|---|---|
| PLAIN | up to 15,000 arrangements, where it ends before Numba could load | |
| ARRAY | two colours, one hole and up to 19 cells | 2 bytes a bit pattern |
| ROW | classic rows with similar numbers of each colour | 4 bits an arrangement |
| FRONTIER | most others that fit | 2 bits an arrangement, or 16 if forward-only |
| SORTED, TWO_WAY | the rest | 8 bytes a board of the last layers |

The frontier also takes 8 bytes for each board on it. The sorted lists are preferred from 10^8
arrangements if the rules are forward-only or there are over three colours. Under forward-only rules
they take 12 bytes for every board met.
"""

from dataclasses import dataclass
from enum import Enum, auto

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.search import array_bfs
from jumping_pegs.exact.search.bfs import Bfs
from jumping_pegs.exact.search.limits import is_plain_row, spare_memory
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.rules import always_solvable
from jumping_pegs.utils.memory import available_memory

PLAIN_UP_TO = 15_000
"""States up to which plain Python is quick enough."""
MARKS_UP_TO = 10**8
"""States up to which a mark for every board is cheap, however few boards are met."""


class Engine(Enum):
    """The searches, each with the module that implements it."""

    PLAIN = auto()
    """`plain`: a Python dict of boards."""
    ARRAY = auto()
    """`array_bfs`: NumPy, with a mark for every board. It needs no compiled code."""
    ROW = auto()
    """`row_bfs`: bit operations on 64 boards at a time, for the classic row."""
    FRONTIER = auto()
    """`frontier_bfs`: a mark for every board and a list of the frontier, for any puzzle."""
    SORTED = auto()
    """`sorted_bfs`: sorted lists of only those boards that are met."""
    TWO_WAY = auto()
    """`two_way`: sorted lists from both ends. It finds one solution, and counts nothing."""


@dataclass(frozen=True)
class Choice:
    """The search to run, and the memory that it has."""

    engine: Engine
    spare: int = 0
    """The bytes that it may use, beyond any marks."""
    why_no_marks: str | None = None
    """Why marks for every board would not fit, if so. The error quotes it if this search fails."""


def choose_engine(
    puzzle: Puzzle, *, count: bool, all_states: bool, max_memory: int | None
) -> Choice:
    """The search for this question. The arguments are those of `solve`.

    Raises:
        TooLargeError: it is clear before starting that no search would fit.
    """
    if state_count(puzzle) <= PLAIN_UP_TO:
        return Choice(Engine.PLAIN)

    one_way = count or all_states  # A search from both ends cannot count.
    list_engine = Engine.SORTED if one_way else Engine.TWO_WAY
    try:
        spare = spare_memory(puzzle, max_memory)
    except TooLargeError as refusal:
        # Lists cost more than marks once nearly every board is met. A classic row's search meets
        # nearly every board before the goal.
        if puzzle.classic or (all_states and always_solvable(puzzle)):
            raise
        return Choice(list_engine, _memory_for_lists(max_memory), str(refusal))

    if _few_boards_matter(puzzle, one_way):
        return Choice(list_engine, _memory_for_lists(max_memory))
    if array_bfs.fits(puzzle):
        return Choice(Engine.ARRAY, spare)
    if is_plain_row(puzzle):
        return Choice(Engine.ROW, spare)
    return Choice(Engine.FRONTIER, spare)


def forward_bfs(puzzle: Puzzle, choice: Choice, *, all_states: bool) -> Bfs:
    """The chosen search from the start, for the four engines that `LayeredSearch` runs."""
    if choice.engine is Engine.ARRAY:
        return array_bfs.ArrayBfs(puzzle)

    # These load Numba.
    from jumping_pegs.exact.search.frontier_bfs import FrontierBfs
    from jumping_pegs.exact.search.row_bfs import RowBfs
    from jumping_pegs.exact.search.sorted_bfs import SortedBfs

    if choice.engine is Engine.ROW:
        return RowBfs(puzzle)
    if choice.engine is Engine.FRONTIER:
        return FrontierBfs(puzzle, choice.spare)
    return SortedBfs(puzzle, choice.spare, aimed=not all_states)


def _few_boards_matter(puzzle: Puzzle, one_way: bool) -> bool:
    """Whether a search of the boards met is likely to beat one with a mark for every board."""
    if state_count(puzzle) <= MARKS_UP_TO:
        return False
    if not puzzle.reversible:  # Most boards are then out of reach.
        return True
    # With many colours, two shallow searches meet long before one deep search would end.
    return len(puzzle.colours) > 3 and not one_way


def _memory_for_lists(max_memory: int | None) -> int:
    if max_memory is None:
        return available_memory() * 3 // 4
    return max_memory
