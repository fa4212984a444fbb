"""Solve a puzzle exactly, by the cheapest method that can answer the question."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from jumping_pegs.errors import PegsError, TooLargeError, counted, quoted
from jumping_pegs.exact.construction import construct
from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.search.choice import Choice, Engine, choose_engine, forward_bfs
from jumping_pegs.exact.search.layers import LayeredSearch
from jumping_pegs.exact.search.limits import SearchWatcher, spare_memory, state_count
from jumping_pegs.exact.search.plain import PlainSearch
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.rules import Move, replay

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

    try:
        choice = choose_engine(puzzle, count=count, all_states=all_states, max_memory=max_memory)
    except TooLargeError as error:
        raise _with_bound(puzzle, str(error), 0) from None
    if choice.engine is Engine.TWO_WAY:
        return _from_both_ends(puzzle, choice, threads, progress, patient)

    search = _from_the_start(puzzle, choice, all_states, threads, progress)
    solvable = search.goal_depth is not None
    moves = search.path_to_goal() if solvable else None
    answer = _checked(puzzle, moves, "bfs")
    if count:
        answer = replace(answer, optimal_solutions=search.count_paths() if solvable else 0)
    if all_states:
        answer = replace(answer, states=search.visited, max_distance=search.depth)
    return answer


def _from_the_start(
    puzzle: Puzzle,
    choice: Choice,
    all_states: bool,
    threads: int | None,
    progress: SearchWatcher | None,
) -> LayeredSearch | PlainSearch:
    """A search that has run to the goal or, with `all_states`, to its end."""
    if choice.engine is Engine.PLAIN:
        return PlainSearch(puzzle)
    bfs = forward_bfs(puzzle, choice, all_states=all_states)
    search = LayeredSearch(puzzle, choice.spare, bfs)
    try:
        search.search(stop_at_goal=not all_states, threads=threads, progress=progress)
    except TooLargeError as error:
        proved = search.depth + 1 if search.goal_depth is None else search.goal_depth
        raise _with_bound(puzzle, choice.why_no_marks or str(error), proved) from None
    return search


def _from_both_ends(
    puzzle: Puzzle,
    choice: Choice,
    threads: int | None,
    progress: SearchWatcher | None,
    patient: bool,
) -> Solution:
    from jumping_pegs.exact.search.two_way import TwoWaySearch  # Loads Numba.

    try:
        moves = TwoWaySearch(choice.spare, threads, progress, patient).solve(puzzle)
    except TooLargeError as error:
        if choice.why_no_marks:
            cause = f"{choice.why_no_marks}; {error}"
        else:
            cause = f"too large to search: {error}"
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
