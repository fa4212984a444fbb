"""The agent that tabular Q-learning learns."""

from collections.abc import Sequence

import numpy as np

from jumping_pegs.env.observations import Encoder
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import ObservingAgent, Weights


class TableAgent(ObservingAgent):
    """A table with a row of action values for each observation met. Others count as all zeros."""

    score_name = "Q-value"

    def __init__(
        self,
        puzzles: Sequence[Puzzle],
        observer: Encoder,
        rows: dict[bytes, int],
        values: np.ndarray,
    ) -> None:
        super().__init__(puzzles, observer)
        self._rows, self._values = rows, values

    @classmethod
    def load(cls, puzzles: Sequence[Puzzle], observer: Encoder, weights: Weights) -> "TableAgent":
        keys, values = weights["keys"], weights["values"]
        if (keys.shape[1], values.shape) != (
            (observer.size + 7) // 8,
            (len(keys), puzzles[0].actions),
        ):
            raise ValueError("the table has the wrong shape")
        return cls(puzzles, observer, table_rows(keys), values)

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        rows = np.array([self._rows.get(key, -1) for key in table_keys(observations)])
        return np.where(rows[:, None] < 0, 0.0, self._values[rows])


def table_rows(keys: np.ndarray) -> dict[bytes, int]:
    """The row of each saved key."""
    return {key.tobytes(): row for row, key in enumerate(keys)}


def table_keys(observations: np.ndarray) -> list[bytes]:
    """One-hot observations, packed into hashable bits."""
    packed = np.packbits(observations.reshape(len(observations), -1) > 0, axis=1)
    return list(packed.view(f"V{packed.shape[1]}").ravel().tolist())
