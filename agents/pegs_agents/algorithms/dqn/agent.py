"""The agent that DQN learns."""

from collections.abc import Sequence

import numpy as np

from jumping_pegs.env.observations import Encoder
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.networks import NetworkAgent


class QNetworkAgent(NetworkAgent):
    """Plays the action of the highest value. Its network learned rewards times `reward_scale`."""

    score_name = "Q-value"

    def __init__(
        self,
        puzzles: Sequence[Puzzle],
        observer: Encoder,
        weights: Weights,
        reward_scale: float = 1.0,
    ) -> None:
        super().__init__(puzzles, observer, weights)
        self._reward_scale = reward_scale

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        # In float32, the division could round two close values into a tie.
        scaled_values = self.forward(observations, _relu).astype(np.float64)
        return scaled_values / self._reward_scale


def _relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0)
