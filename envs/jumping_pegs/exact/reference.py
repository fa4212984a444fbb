"""The fewest moves from some boards, and on what basis. Every score is measured against this.

`reference` answers for one start, and may search for it or prove it. `References.of_boards`
answers for many at once, from a puzzle's table of `distances` or else without any search.
"""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.crossings.rows import (
    best_known,
    has_best_known,
    is_shuffled_long_row,
    require_provable,
)
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.search.limits import searchable
from jumping_pegs.exact.solver import solve
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.rules import always_solvable
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import usable_cores

_TWO_WAY_BYTES = 2**28
"""The memory for an attempt at a puzzle that has no formula and is too large for a table."""
_FORMULA_CHECK = 2 * 10**9
"""A row that has a formula is searched as well while states * cells**2 is at most this."""
_LOW_WASTE_STATES = (10**6, 5 * 10**8)
"""With fewer states a whole search is as quick, and with more even `low_waste` takes seconds."""
_SHUFFLES_FOR_FORECAST = 8
_FAR = 1.5
"""A start is far if its lower bound is this many times a shuffle's."""
_KEY_BYTES = 8


class Basis(IntEnum):
    """What a board's reference length rests on."""

    UNKNOWN = 0
    SEARCH = 1
    FORMULA = 2
    BOUND = 3
    """The length is only a lower bound."""
    UNSOLVABLE = 4
    CERTIFICATE = 5
    """A solution by crossings, and a potential that shows that none is shorter."""


_PROOFS = (Basis.SEARCH, Basis.FORMULA, Basis.CERTIFICATE)


class Reference(NamedTuple):
    """What is known of the fewest moves from one board.

    Attributes:
        moves: a length, or -1 if there is none.
        basis: what that length is.
        best_known: that of the best known solution, on a classic row with no proof.
    """

    moves: int
    basis: Basis
    best_known: int | None = None

    @property
    def optimum(self) -> int | None:
        return self.moves if self.basis in _PROOFS else None

    @property
    def bfs(self) -> int | None:
        return self.moves if self.basis is Basis.SEARCH else None

    @property
    def certified(self) -> int | None:
        return self.moves if self.basis is Basis.CERTIFICATE else None

    @property
    def lower_bound(self) -> int | None:
        return self.moves if self.basis is Basis.BOUND else None


UNSOLVABLE = Reference(-1, Basis.UNSOLVABLE)
ReferenceOf = Callable[[Puzzle], Reference]


@dataclass(frozen=True, eq=False)
class References:
    """The `Reference` of each of many boards, as an array for each field."""

    moves: np.ndarray
    basis: np.ndarray
    best_known: np.ndarray | None = None

    @classmethod
    def of_each(cls, known: Sequence[Reference]) -> "References":
        """If only some have a best known length, the others' optima fill that array."""
        moves = np.array([each.moves for each in known])
        basis = np.array([each.basis for each in known], np.int8)
        if all(each.best_known is None for each in known):
            return cls(moves, basis)
        return cls(moves, basis, np.array([each.best_known or each.moves for each in known]))

    @classmethod
    def of_boards(cls, puzzle: Puzzle, boards: np.ndarray, table: Distances | None) -> "References":
        """The references of coded boards, from the puzzle's table of distances if it has one."""
        if table is not None:
            moves = table.of_batch(boards).astype(np.int64)
            basis = np.where(moves < 0, Basis.UNSOLVABLE, Basis.SEARCH)
            return cls(moves, basis.astype(np.int8))

        moves = np.full(len(boards), -1)
        basis = np.full(len(boards), Basis.UNKNOWN, np.int8)
        from_start = formula(puzzle)
        if from_start is not None:
            at_start = (boards == puzzle.batch(puzzle.start)).all(axis=1)
            moves[at_start] = from_start
            basis[at_start] = Basis.FORMULA

        lengths = best_known(puzzle, boards) if has_best_known(puzzle) else None
        return cls(moves, basis, lengths)

    def __getitem__(self, board: int) -> Reference:
        length = None if self.best_known is None else int(self.best_known[board])
        return Reference(int(self.moves[board]), Basis(self.basis[board]), length)

    @property
    def proved(self) -> np.ndarray:
        """`[board]`: whether `moves` is the optimum."""
        return np.isin(self.basis, _PROOFS)

    def with_bounds(self, puzzle: Puzzle, boards: np.ndarray, wanted: np.ndarray) -> "References":
        """These references, with a lower bound for each wanted board of which nothing is known."""
        missing = wanted & (self.basis == Basis.UNKNOWN)
        if not missing.any():
            return self
        from jumping_pegs.exact.bounds import lower_bounds  # Loads SciPy.

        moves = self.moves.copy()
        basis = self.basis.copy()
        moves[missing] = lower_bounds(puzzle, boards[missing])
        basis[missing] = np.where(moves[missing] < 0, Basis.UNSOLVABLE, Basis.BOUND)
        return References(moves, basis, self.best_known)


@lru_cache(maxsize=2**14)
def reference(puzzle: Puzzle, prove: bool | None = None) -> Reference:
    """Search where that is quick, and fall back on the formula or else on bounds.

    A shuffled board of a long classic row is solved by crossings. `prove` is as for `solve`.
    """
    if is_shuffled_long_row(puzzle):
        return _of_long_row(puzzle, prove)

    by_formula = formula(puzzle)
    if prove and by_formula is None and not searchable(puzzle):
        require_provable(puzzle)  # Refuses it, since it is no classic row.
    proved_by_search = 0
    if by_formula is None:
        moves = _by_low_waste(puzzle)
        if moves is not None:
            return Reference(moves, Basis.SEARCH)
        is_worth_searching = not _is_hopeless(puzzle)
    else:
        is_worth_searching = state_count(puzzle) * puzzle.cells**2 <= _FORMULA_CHECK

    if is_worth_searching:
        expected_to_fit = by_formula is not None or searchable(puzzle)
        max_memory = None if expected_to_fit else _TWO_WAY_BYTES
        try:
            moves = solve(puzzle, method="bfs", max_memory=max_memory).moves
            return UNSOLVABLE if moves is None else Reference(moves, Basis.SEARCH)
        except TooLargeError as error:
            proved_by_search = error.lower_bound or 0

    if by_formula is not None:
        return Reference(by_formula, Basis.FORMULA)

    start = puzzle.batch(puzzle.start)
    unsearched = References.of_boards(puzzle, start, table=None)
    known = unsearched.with_bounds(puzzle, start, wanted=np.array([True]))[0]
    if known.basis is Basis.UNSOLVABLE:
        return UNSOLVABLE
    return known._replace(moves=max(known.moves, proved_by_search))


def proved_references(puzzles: Sequence[Puzzle]) -> list[Reference]:
    """`reference` with `prove` for each puzzle, on all cores."""
    from joblib import Parallel, delayed

    processes = max(1, min(usable_cores(), len(puzzles)))
    in_parallel = Parallel(processes, return_as="generator")
    jobs = [delayed(reference)(puzzle, prove=True) for puzzle in puzzles]
    activity.report("Proving the boards", 0, headline=True)
    with _ignoring_ctrl_c():
        answers = in_parallel(jobs)

    found: list[Reference] = []
    for known in answers:
        found.append(known)
        activity.report("Proving the boards", len(found) / len(puzzles), headline=True)
    return found


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Processes that start meanwhile go on ignoring it, and leave it to this one to stop them."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _of_long_row(puzzle: Puzzle, prove: bool | None) -> Reference:
    answer = solve(puzzle, prove=prove)
    assert answer.moves is not None
    if answer.proved:
        return Reference(answer.moves, Basis.CERTIFICATE if answer.certificate else Basis.SEARCH)

    from jumping_pegs.exact.bounds import lower_bound  # Loads SciPy.

    bound = lower_bound(puzzle) or 0
    if answer.certificate:
        bound = max(bound, answer.certificate.lower_bound)
    return Reference(bound, Basis.BOUND, best_known=answer.moves)


def _by_low_waste(puzzle: Puzzle) -> int | None:
    """The optimum of a middling row that must be turned round, where little waste is possible."""
    least, most = _LOW_WASTE_STATES
    if puzzle.goal != puzzle.start[::-1] or not least <= state_count(puzzle) <= most:
        return None

    from jumping_pegs.exact.search import low_waste  # Loads Numba.

    return low_waste.fewest_moves(puzzle) if low_waste.applies_to(puzzle) else None


def _is_hopeless(puzzle: Puzzle) -> bool:
    """Whether searches from both ends would fill their memory long before they met.

    If the start is much farther from the goal than a shuffle is, they would meet most boards.
    Their largest layer then holds at least the mean, which is the boards over the distance.
    """
    if searchable(puzzle) or not always_solvable(puzzle):
        return False

    from jumping_pegs.exact.bounds import lower_bounds  # Loads SciPy.

    starts = np.repeat(puzzle.batch(puzzle.start), _SHUFFLES_FOR_FORECAST, axis=0)
    shuffles = np.random.default_rng(0).permuted(starts, axis=1)
    from_start, *from_shuffles = lower_bounds(puzzle, np.vstack([starts[:1], shuffles])).tolist()
    is_far = from_start > _FAR * fmean(from_shuffles)
    boards_in_a_layer = state_count(puzzle) // max(1, from_start)
    return is_far and _KEY_BYTES * boards_in_a_layer > _TWO_WAY_BYTES


@lru_cache(maxsize=8)
def distances(puzzle: Puzzle) -> Distances | None:
    """Every board's true distance, or None if the puzzle is too large for that."""
    try:
        return Distances(puzzle) if searchable(puzzle) else None
    except TooLargeError:
        return None
