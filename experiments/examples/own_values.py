"""An `Agent` that gives its own values, which `diagnose` compares with the truth."""

import numpy as np

from jumping_pegs import Puzzle
from pegs_agents import Agent, Values
from pegs_experiments import diagnose


class Uniform(Agent):
    score_name = "probability"

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return legal / legal.sum(axis=1, keepdims=True)

    def estimated_values(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> Values:
        guesses = np.full(len(boards), -100.0)
        return Values(guesses, gamma=1, policy=self.scores(puzzle, boards, legal))


found = diagnose(Uniform(), "2-2")
print(f"{found.sampled_return:.1f}", found.compared_with)  # -122.5 its policy's own V
