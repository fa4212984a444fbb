"""Peg-swapping puzzles: the rules, exact search and Gymnasium environments.

The names in `__all__` and the id `JumpingPegs-v0` are the public interface.
"""

from typing import TYPE_CHECKING

from jumping_pegs._support.exports import export_lazily, when_imported

if TYPE_CHECKING:
    from jumping_pegs.drawing import solution_gif, solution_picture
    from jumping_pegs.env.observations import Encoder
    from jumping_pegs.env.single import JumpingPegsEnv
    from jumping_pegs.errors import PegsError, TooLargeError
    from jumping_pegs.exact.distances import Distances
    from jumping_pegs.exact.formulas import formula, paper_a, paper_b
    from jumping_pegs.exact.labelling import Dataset, dataset
    from jumping_pegs.exact.solver import Solution, solve
    from jumping_pegs.puzzle.definition import Puzzle
    from jumping_pegs.puzzle.family import Family
    from jumping_pegs.puzzle.loading import load_puzzle
    from jumping_pegs.puzzle.lookahead import successors
    from jumping_pegs.puzzle.rules import boards_along

__all__ = export_lazily(
    __name__,
    {
        "drawing": "solution_gif solution_picture",
        "env.observations": "Encoder",
        "env.single": "JumpingPegsEnv",
        "errors": "PegsError TooLargeError",
        "exact.distances": "Distances",
        "exact.formulas": "formula paper_a paper_b",
        "exact.labelling": "Dataset dataset",
        "exact.solver": "Solution solve",
        "puzzle.definition": "Puzzle",
        "puzzle.family": "Family",
        "puzzle.loading": "load_puzzle",
        "puzzle.lookahead": "successors",
        "puzzle.rules": "boards_along",
    },
)

when_imported(
    "gymnasium",
    lambda gymnasium: gymnasium.register(
        "JumpingPegs-v0",
        entry_point="jumping_pegs.env:JumpingPegsEnv",
        vector_entry_point="jumping_pegs.env.vector:JumpingPegsVectorEnv",
    ),
)
