"""Peg-swapping puzzles: the rules, exact search and Gymnasium environments.

The names in `__all__` and the id `JumpingPegs-v0` are the public interface.
"""

import gymnasium

from jumping_pegs._support import aliases
from jumping_pegs.env.observations import Encoder
from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.formulas import formula, paper_a, paper_b
from jumping_pegs.exact.solver import Solution, solve
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.puzzle.rules import boards_along

__all__ = [
    "Distances",
    "Encoder",
    "JumpingPegsEnv",
    "PegsError",
    "Puzzle",
    "Solution",
    "TooLargeError",
    "boards_along",
    "formula",
    "load_puzzle",
    "paper_a",
    "paper_b",
    "solve",
]

aliases.offer_released_paths(__name__)
gymnasium.register(
    "JumpingPegs-v0",
    entry_point="jumping_pegs.env:JumpingPegsEnv",
    vector_entry_point="jumping_pegs.env.vector:JumpingPegsVectorEnv",
)
