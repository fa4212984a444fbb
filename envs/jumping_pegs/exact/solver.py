"""Solve a puzzle, by the cheapest method that can answer the question."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from jumping_pegs.errors import PegsError, TooLargeError, counted, quoted
from jumping_pegs.exact.certificates import Certificate, certify
from jumping_pegs.exact.construction import construct
from jumping_pegs.exact.crossings.rows import (
    best_known,
    best_known_moves,
    has_best_known,
    is_shuffled_long_row,
    require_best_known,
    require_provable,
)
from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.search.choice import Choice, Engine, choose_engine, forward_bfs
from jumping_pegs.exact.search.layers import LayeredSearch
from jumping_pegs.exact.search.limits import SearchWatcher, searchable, spare_memory
from jumping_pegs.exact.search.plain import PlainSearch
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.puzzle.rules import Move, reaches_goal

CONSTRUCT_ABOVE = 2 * 10**9
"""States times cells. Past this, a row with a formula is not searched unless that is asked."""

_PROVED_UNASKED = 61
"""The most cells of a board that gets a certificate by default, unless a search could do too."""
_NEAR_MOVES = 40
_NEAR_BYTES = 2**24
"""On a long row, a board that is this near the goal is searched, in at most this memory."""
_REPR_FIELD_LENGTH = 60

Method = Literal["bfs", "construction", "crossings"]


@dataclass(frozen=True, repr=False)
class Solution:
    """An answer, as `solve` gives it. In a notebook it shows the moves.

    Attributes:
        status: `"solved"`, or `"unsolvable"` if the goal is proved to be out of reach.
        moves: the length of `solution`, which is the fewest possible if `proved`; None if
            unsolvable.
        solution: the moves, as `(from, to)` pairs of cells counted from 0 in reading order; None
            if unsolvable.
        formula: the fewest moves by formula; None where no formula is known to hold.
        method: how the answer was found: `"bfs"`, `"construction"` or `"crossings"`.
        optimal_solutions: how many shortest solutions there are, which is 0 if unsolvable; None
            unless `count` was asked for.
        states: how many boards can be reached from the start, the start included; None unless
            `all_states` was asked for.
        max_distance: the fewest moves from the start to the farthest of those boards; None unless
            `all_states` was asked for.
        puzzle_keys: the puzzle, as `Puzzle.to_dict` gives it. `==` ignores this field.
        proved: whether the answer is exact. If not, it comes from crossings, and is the best known.
        certificate: if a proof by crossings was tried, its `moves`, `terms` and `lower_bound`.
    """

    status: Literal["solved", "unsolvable"]
    moves: int | None
    solution: list[Move] | None
    formula: int | None
    method: Method
    optimal_solutions: int | None = None
    states: int | None = None
    max_distance: int | None = None
    puzzle_keys: dict[str, Any] | None = field(default=None, compare=False)
    proved: bool = True
    certificate: Certificate | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        hidden = {"puzzle_keys", "certificate"}
        if self.proved:
            hidden.add("proved")
        shown = []
        for name, value in vars(self).items():
            if value is not None and name not in hidden:
                shown.append(f"{name}={quoted(value, _REPR_FIELD_LENGTH)}")
        return f"Solution({', '.join(shown)})"

    def _repr_html_(self) -> str | None:
        from jumping_pegs.drawing import episode_html  # Loads Pillow.

        if self.puzzle_keys is None:
            return None
        puzzle = Puzzle(**self.puzzle_keys)
        if self.moves is None:
            outcome = "unsolvable"
        else:
            outcome = f"{counted(self.moves, 'move')}, by {self.method}"
        if not self.proved:
            outcome += ", the best known"
        return episode_html(puzzle, self.solution or [], f"{puzzle}: {outcome}")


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
    wide: bool = False,
    prove: bool | None = None,
) -> Solution:
    """Find a shortest solution, or prove that there is none.

    An exact answer comes from breadth-first search or, for the standard start of a row too large
    to search, from a known construction. Any other board of such a row is solved by crossings, and
    a certificate proves that. Without one it is the best known, and `proved` is False. Every
    solution is replayed under the rules before it is returned.

    Args:
        puzzle: a `Puzzle`, or anything that `load_puzzle` accepts, such as `"4-3"` or `"WW_BB"`.
        count: also count the shortest solutions.
        all_states: also count the boards reachable from the start, and find how far away the
            farthest is.
        method: `"bfs"`, `"construction"`, `"crossings"` or `"auto"`. The construction solves only
            puzzles that have a `formula`, and crossings only those that `best_known` takes. Neither
            counts anything. `"auto"` constructs where it can and a search would be slow or would
            not fit. It uses crossings on a long row's other boards, unless `max_memory` or
            `patient` asks to try a search first. Otherwise it searches.
        max_memory: the bytes that the search may use. By default that is all that is free, or
            three quarters of it for a search that lists the boards that it meets. A search small
            enough for plain Python ignores it.
        threads: the threads that the search may use; by default one for each core, up to 8.
        progress: called now and then with the states visited and the most there can be. An
            exception that it raises stops the search. It is not called for the construction,
            for crossings or for the smallest puzzles.
        patient: let a search from both ends go on until its memory is full, even if its growth
            shows that it is unlikely to finish.
        wide: solve by crossings, with the wider family of `best_known`.
        prove: whether a solution by crossings gets a certificate, which has a limit of 201 cells.
            With None it does up to 61 cells, if `"auto"` chose crossings. With False, a long row's
            board is neither certified nor searched.

    Returns:
        A `Solution`. An unsolvable puzzle is not an error: its `status` is `"unsolvable"`.

    Raises:
        TooLargeError: the search does not fit in memory. The error's `lower_bound` is the number
            of moves that are proved to be needed.
        PegsError: the puzzle cannot be read, or `method` is unknown or does not apply.

    Example:
        >>> from jumping_pegs import Puzzle, solve
        >>> solve("1-1").solution
        [(0, 1), (2, 0), (1, 2)]
        >>> answer = solve("3-3", count=True, all_states=True)
        >>> answer.moves, answer.optimal_solutions, answer.states
        (15, 2, 140)
        >>> solve("100-100").method
        'construction'
        >>> shuffled = solve(Puzzle("50-50").starting_from("WB" * 50 + "_"))
        >>> shuffled.moves, shuffled.method, shuffled.proved
        (1325, 'crossings', False)
        >>> solve(Puzzle("50-50").starting_from("WB" * 50 + "_"), prove=True).proved
        True
        >>> solve(Puzzle("2-2", max_jump=0)).status
        'unsolvable'
    """
    puzzle = load_puzzle(puzzle)
    if method not in ("auto", *get_args(Method)):
        raise PegsError(
            f"method must be auto, bfs, construction or crossings, not {quoted(method)}"
        )
    counting = count or all_states

    if wide and method not in ("auto", "crossings"):
        raise PegsError(f"wide is for the method crossings, not {method}")
    if wide or method == "crossings":
        if counting:
            raise PegsError("crossings find one solution, and count nothing")
        if max_memory is not None or progress is not None:
            raise PegsError("max_memory and progress are for a search, and not for crossings")
        return _by_crossings(puzzle, wide, prove=bool(prove))

    constructible = formula(puzzle) is not None and not counting
    if method == "construction" and not constructible:
        raise PegsError("the construction solves only the classic row, and counts nothing")
    if method == "auto" and constructible and not _worth_searching(puzzle, max_memory):
        method = "construction"
    if method == "construction":
        assert puzzle.size
        return _checked(puzzle, construct(*puzzle.size), "construction")

    if method == "bfs" or counting or not has_best_known(puzzle):
        return _by_search(puzzle, count, all_states, max_memory, threads, progress, patient)

    # A classic row: search where that is quick or was asked for, and else turn to crossings.
    wants_search = max_memory is not None or patient or not is_shuffled_long_row(puzzle)
    with suppress(TooLargeError):
        if wants_search:
            return _by_search(puzzle, False, False, max_memory, threads, progress, patient)
        if prove is not False and best_known(puzzle, puzzle.start)[0] <= _NEAR_MOVES:
            return _by_search(puzzle, False, False, _NEAR_BYTES, threads, progress, patient)
    if prove is None:
        prove = puzzle.cells <= _PROVED_UNASKED or searchable(puzzle)
    return _by_crossings(puzzle, wide=False, prove=prove)


def _by_crossings(puzzle: Puzzle, wide: bool, prove: bool) -> Solution:
    if prove:
        require_provable(puzzle)
    require_best_known(puzzle)

    moves = best_known_moves(puzzle, puzzle.start, wide=wide)
    certificate = None
    lower_bound = formula(puzzle) or 0
    if prove:
        certificate = certify(puzzle, moves)
        moves = certificate.moves
        lower_bound = max(lower_bound, certificate.lower_bound)
    answer = _checked(puzzle, moves, "crossings")
    return replace(answer, proved=len(moves) == lower_bound, certificate=certificate)


def _by_search(
    puzzle: Puzzle,
    count: bool,
    all_states: bool,
    max_memory: int | None,
    threads: int | None,
    progress: SearchWatcher | None,
    patient: bool,
) -> Solution:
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
        optimal_solutions = search.count_paths() if solvable else 0
        answer = replace(answer, optimal_solutions=optimal_solutions)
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
    """The answer of a search from the start and the goal at once."""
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
    """An error that says how many moves are needed. The search itself has `proved` so many."""
    bound = formula(puzzle)
    if bound is None:
        from jumping_pegs.exact.bounds import lower_bound  # Loads SciPy.

        bound = max(proved, lower_bound(puzzle) or 0)

    error = TooLargeError(f"{cause}. Lower bound: at least {bound:,} moves are needed")
    error.lower_bound = bound
    return error


def _worth_searching(puzzle: Puzzle, max_memory: int | None) -> bool:
    """Whether a search would fit in memory and be quick."""
    try:
        spare_memory(puzzle, max_memory)
    except TooLargeError:
        return False
    return state_count(puzzle) * puzzle.cells <= CONSTRUCT_ABOVE


def _checked(puzzle: Puzzle, moves: list[Move] | None, method: Method) -> Solution:
    """The `Solution` with these moves, once a replay shows that they reach the goal."""
    if moves is None:
        return Solution(
            status="unsolvable",
            moves=None,
            solution=None,
            formula=None,
            method=method,
            puzzle_keys=puzzle.to_dict(),
        )

    if not reaches_goal(puzzle, moves):
        raise AssertionError(f"the {method} solution of {puzzle} does not reach the goal")
    return Solution(
        status="solved",
        moves=len(moves),
        solution=moves,
        formula=formula(puzzle),
        method=method,
        puzzle_keys=puzzle.to_dict(),
    )
