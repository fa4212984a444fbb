"""Solve a puzzle exactly, by the cheapest method that can answer the question."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from jumping_pegs.errors import PegsError, TooLargeError, counted, quoted
from jumping_pegs.exact.construction import construct
from jumping_pegs.exact.formulas import always_solvable, formula
from jumping_pegs.exact.search.layers import LayeredSearch
from jumping_pegs.exact.search.limits import SearchWatcher, spare_memory, state_count
from jumping_pegs.exact.search.plain import PlainSearch
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.rules import Move, replay
from jumping_pegs.utils.memory import available_memory

PLAIN_UP_TO = 15_000
MARKS_UP_TO = 10**8
CONSTRUCT_ABOVE = 2 * 10**9
"""States times cells. Past this, a row with a formula is not searched unless that is asked."""


@dataclass(frozen=True, repr=False)
class Solution:
    """An exact answer. Fields that were not asked for or do not apply are None."""

    status: Literal["solved", "unsolvable"]
    moves: int | None
    solution: list[Move] | None
    formula: int | None
    method: Literal["bfs", "construction"]
    optimal_solutions: int | None = None
    states: int | None = None
    max_distance: int | None = None
    puzzle_keys: dict[str, Any] | None = field(default=None, compare=False)
    """The puzzle, as `Puzzle.to_dict` gives it."""

    def __repr__(self) -> str:
        known = {key: value for key, value in vars(self).items() if value is not None}
        known = {k: quoted(v, 60) for k, v in known.items() if k != "puzzle_keys"}
        return f"Solution({', '.join(f'{key}={value}' for key, value in known.items())})"

    def _repr_html_(self) -> str | None:
        from jumping_pegs.drawing import game_html  # Loads Pillow.

        if self.puzzle_keys is None:
            return None
        puzzle = Puzzle(**self.puzzle_keys)
        outcome = (
            "unsolvable"
            if self.moves is None
            else f"{counted(self.moves, 'move')}, by {self.method}"
        )
        return game_html(puzzle, self.solution or [], f"{puzzle}: {outcome}")


def solve(
    puzzle: PuzzleLike,
    *,
    count: bool = False,
    all_states: bool = False,
    method: str = "auto",
    max_memory: int | None = None,
    threads: int | None = None,
    progress: SearchWatcher | None = None,
    patient: bool = False,
) -> Solution:
    """Find a shortest solution, or prove that there is none.

    Args:
        count: also count the shortest solutions.
        all_states: also count the boards reachable from the start, and the farthest's distance.
        method: `"bfs"`, `"construction"` (the classic row only) or `"auto"`.
        max_memory: bytes that the search may use; by default all that is free.
        threads: by default one for each core, up to 8.
        progress: called with the states visited and the most there can be.
        patient: search until the memory is full, even if that looks hopeless.

    Raises:
        TooLargeError: the search does not fit in memory. Its `lower_bound` is what was proved.
    """
    puzzle = load_puzzle(puzzle)
    if method not in ("auto", "bfs", "construction"):
        raise PegsError(f"method must be auto, bfs or construction, not {quoted(method)}")
    constructible = formula(puzzle) is not None and not count and not all_states
    if method == "construction" and not constructible:
        raise PegsError("the construction solves only the classic row, and counts nothing")
    if method == "construction" or (
        method == "auto" and constructible and not _worth_searching(puzzle, max_memory)
    ):
        assert puzzle.size
        return _checked(puzzle, construct(*puzzle.size), "construction")

    layers: LayeredSearch | PlainSearch
    if state_count(puzzle) <= PLAIN_UP_TO:
        layers = PlainSearch(puzzle)
    else:
        try:
            spare, refusal = spare_memory(puzzle, max_memory), None
        except TooLargeError as error:
            # A classic row's goal lies past nearly all of its boards.
            if puzzle.classic or (all_states and always_solvable(puzzle)):
                raise _with_bound(puzzle, str(error), 0) from None
            spare, refusal = 0, error
        sweep = None
        if refusal or _few_boards_matter(puzzle, one_way=count or all_states):
            from jumping_pegs.exact.search.sorted_bfs import SortedBfs

            spare = available_memory() * 3 // 4 if max_memory is None else max_memory
            if not count and not all_states:
                return _from_both_ends(puzzle, spare, threads, progress, patient, refusal)
            sweep = SortedBfs(puzzle, spare, aimed=not all_states)
        layers = LayeredSearch(puzzle, spare, sweep)
        try:
            layers.search(stop_at_goal=not all_states, threads=threads, progress=progress)
        except TooLargeError as error:
            proved = layers.depth + 1 if layers.goal_depth is None else layers.goal_depth
            raise _with_bound(puzzle, str(refusal or error), proved) from None
    solvable = layers.goal_depth is not None
    answer = _checked(puzzle, layers.path_to_goal() if solvable else None, "bfs")
    if count:
        answer = replace(answer, optimal_solutions=layers.count_paths() if solvable else 0)
    if all_states:
        answer = replace(answer, states=layers.visited, max_distance=layers.depth)
    return answer


def _few_boards_matter(puzzle: Puzzle, one_way: bool) -> bool:
    """Whether a search of the boards met is likely to beat one with a mark for every board.

    Forward-only rules leave most boards out of reach. With many colours, two shallow searches meet
    long before one deep search would end.
    """
    promising = puzzle.forward_only or (len(puzzle.colours) > 3 and not one_way)
    return promising and state_count(puzzle) > MARKS_UP_TO


def _from_both_ends(
    puzzle: Puzzle,
    budget: int,
    threads: int | None,
    progress: SearchWatcher | None,
    patient: bool,
    refusal: TooLargeError | None,
) -> Solution:
    from jumping_pegs.exact.search.two_way import TwoWaySearch

    try:
        moves = TwoWaySearch(budget, threads, progress, patient).solve(puzzle)
    except TooLargeError as error:
        cause = f"{refusal}; {error}" if refusal else f"too large to search: {error}"
        raise _with_bound(puzzle, cause, error.lower_bound or 0) from None
    return _checked(puzzle, moves, "bfs")


def _with_bound(puzzle: Puzzle, cause: str, proved: int) -> TooLargeError:
    """A refusal that says how many moves are known to be needed."""
    if (bound := formula(puzzle)) is None:
        from jumping_pegs.exact.bounds import lower_bound  # Loads SciPy.

        bound = max(proved, lower_bound(puzzle) or 0)
    error = TooLargeError(f"{cause}. Lower bound: at least {bound:,} moves are needed")
    error.lower_bound = bound
    return error


def _worth_searching(puzzle: Puzzle, max_memory: int | None) -> bool:
    try:
        spare_memory(puzzle, max_memory)
    except TooLargeError:
        return False
    return state_count(puzzle) * puzzle.cells <= CONSTRUCT_ABOVE


def _checked(
    puzzle: Puzzle, moves: list[Move] | None, method: Literal["bfs", "construction"]
) -> Solution:
    if moves is None:
        return Solution("unsolvable", None, None, None, method, puzzle_keys=puzzle.to_dict())
    if not replay(puzzle, moves).solved:
        raise AssertionError(f"the {method} solution of {puzzle} does not reach the goal")
    return Solution(
        "solved", len(moves), moves, formula(puzzle), method, puzzle_keys=puzzle.to_dict()
    )
