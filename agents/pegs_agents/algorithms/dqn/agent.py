"""The agent that DQN learns."""

import numpy as np

from pegs_agents.networks import NetworkAgent


class QNetworkAgent(NetworkAgent):
    """Plays the action of the highest value."""

    score_name = "Q-value"

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self.forward(observations, _relu)


def _relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0)
