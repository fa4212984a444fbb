"""Prove a board of a classic row: crossings give a solution, and a potential shows none shorter."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jumping_pegs.exact.crossings.rows import best_known_moves
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity


@dataclass(frozen=True, eq=False)
class Certificate:
    """A solution from a puzzle's start, and the terms of a potential with the bound that they give.

    The solution is a shortest one if its length is that bound.
    """

    puzzle: Puzzle
    moves: list[Move]
    terms: np.ndarray
    lower_bound: int

    def to_dict(self) -> dict[str, Any]:
        """All that somebody needs to check it, as `pegs solve --certificate` saves it."""
        return {
            "format": 1,
            "board": self.puzzle.start,
            "goal": self.puzzle.goal,
            "moves": self.moves,
            "terms": self.terms.tolist(),
        }


def certify(puzzle: Puzzle, moves: list[Move]) -> Certificate:
    """Seek a bound that meets these moves. If none is found, the wide family may have fewer."""
    from jumping_pegs.exact.potential_bound import Potentials  # Loads SciPy.

    activity.report(f"Proving that {len(moves):,} moves are the fewest")
    potentials = Potentials(puzzle)
    terms = potentials.terms_for(puzzle.start, len(moves))
    lower_bound = potentials.bound(puzzle.start, terms)
    if lower_bound < len(moves):
        moves = best_known_moves(puzzle, puzzle.start, wide=True)
    return Certificate(puzzle, moves, terms.reshape(potentials.shape), lower_bound)
