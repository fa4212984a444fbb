"""Peg-swapping puzzles: the rules, exact search and Gymnasium environments.

The names in `__all__` and the id `JumpingPegs-v0` are the public interface.
"""

import gymnasium

from jumping_pegs.env import JumpingPegsEnv
from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.formulas import formula, paper_a, paper_b
from jumping_pegs.loading import load_puzzle
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.rules import boards_along
from jumping_pegs.search.distances import Distances
from jumping_pegs.search.solver import Solution, solve

__all__ = [
    "Distances",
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

gymnasium.register(
    "JumpingPegs-v0",
    entry_point="jumping_pegs.env:JumpingPegsEnv",
    vector_entry_point="jumping_pegs.vector:JumpingPegsVectorEnv",
)
