"""What a puzzle is: its notation, geometry and rules."""

from jumping_pegs.puzzle.definition import Puzzle

__all__ = ["Puzzle"]
