"""What is known of the fewest moves from each of many boards, as arrays for scoring."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from jumping_pegs.exact.crossings.rows import best_known, has_best_known
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.reference import Reference
from jumping_pegs.puzzle import Puzzle


class Basis(IntEnum):
    """What a board's reference length rests on."""

    UNKNOWN = 0
    SEARCH = 1
    FORMULA = 2
    BOUND = 3
    """The length is only a lower bound."""
    UNSOLVABLE = 4


@dataclass(frozen=True, eq=False)
class References:
    """For each board: the fewest moves known, or -1, and the `Basis` of that number."""

    moves: np.ndarray
    basis: np.ndarray
    best_known: np.ndarray | None = None
    """The length of each board's best known solution, on a classic row too large to search."""

    @classmethod
    def of_one(cls, known: Reference) -> "References":
        """One board's `Reference`, as arrays of length 1."""
        if known.bfs is not None:
            moves = known.bfs
            basis = Basis.SEARCH
        elif known.formula is not None:
            moves = known.formula
            basis = Basis.FORMULA
        elif known.lower_bound is not None:
            moves = known.lower_bound
            basis = Basis.BOUND
        else:
            moves = -1
            basis = Basis.UNSOLVABLE

        lengths = None if known.best_known is None else np.array([known.best_known])
        return cls(np.array([moves]), np.array([basis], np.int8), lengths)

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

    @property
    def proved(self) -> np.ndarray:
        """`[board]`: whether `moves` is the optimum."""
        return (self.basis == Basis.SEARCH) | (self.basis == Basis.FORMULA)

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
