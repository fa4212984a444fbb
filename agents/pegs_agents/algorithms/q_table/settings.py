"""The settings of `q-table`, with their defaults and limits."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from jumping_pegs.puzzle import Puzzle
from pegs_agents.algorithms.shared.settings import BonusSettings
from pegs_agents.settings import Envs, Epsilon, Gamma, Observation, Rate


class QTableSettings(BonusSettings):
    resumable = ("max_rows",)

    observation: Observation = "board"
    n_envs: Envs = 32
    learning_rate: Rate = 1.0
    gamma: Gamma = 1.0
    epsilon: Epsilon = 0.1
    max_rows: int = Field(5 * 10**6, ge=1, le=10**8, description="The most rows in the table.")

    def automatic(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        values = super().automatic(puzzles)
        if self.reward == "sparse":
            # Without a discount, a sparse reward makes a long solution as good as a short one.
            values["gamma"] = 0.98
        if self.slip:
            values["learning_rate"] = 0.05  # At 1, each value would follow its latest slip.
        return values
