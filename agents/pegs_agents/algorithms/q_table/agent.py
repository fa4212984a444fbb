"""The agent that tabular Q-learning learns."""

import math
from collections.abc import Sequence

import numpy as np

from jumping_pegs.env.observations import Encoder
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import ObservingAgent, Weights

_UNSEEN = -1


class TableAgent(ObservingAgent):
    """Plays from a table with a row of action values for each observation met in training.

    `rows` maps an observation's key to its row of `values[row, action]`. An observation that was
    never met has the value 0 for every action.
    """

    score_name = "Q-value"

    def __init__(
        self,
        puzzles: Sequence[Puzzle],
        observer: Encoder,
        rows: dict[bytes, int],
        values: np.ndarray,
    ) -> None:
        super().__init__(puzzles, observer)
        self._rows = rows
        self._values = values

    @classmethod
    def load(cls, puzzles: Sequence[Puzzle], observer: Encoder, weights: Weights) -> "TableAgent":
        """The agent of saved weights: `keys[row, byte]` and `values[row, action]`."""
        keys = weights["keys"]
        values = weights["values"]

        key_bytes = math.ceil(observer.size / 8)
        values_shape = (len(keys), puzzles[0].actions)
        if keys.shape[1] != key_bytes or values.shape != values_shape:
            raise ValueError("the table has the wrong shape")
        return cls(puzzles, observer, table_rows(keys), values)

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        keys = table_keys(observations)
        rows = np.array([self._rows.get(key, _UNSEEN) for key in keys])
        unseen = rows == _UNSEEN
        return np.where(unseen[:, None], 0.0, self._values[rows])


def table_rows(keys: np.ndarray) -> dict[bytes, int]:
    """The row of each saved key."""
    return {key.tobytes(): row for row, key in enumerate(keys)}


def table_keys(observations: np.ndarray) -> list[bytes]:
    """A hashable key for each one-hot observation: its entries, packed eight to a byte."""
    bits = observations.reshape(len(observations), -1) > 0
    packed = np.packbits(bits, axis=1)
    # With each row viewed as one opaque value, `tolist` makes all the `bytes` in one call.
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    return list(keys.tolist())
