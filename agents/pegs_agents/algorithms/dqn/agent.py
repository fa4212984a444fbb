"""The agent that DQN learns."""

from typing import Any

import numpy as np

from pegs_agents.networks import NetworkAgent


class QNetworkAgent(NetworkAgent):
    """Plays the action of the highest value. Its network learned rewards times `reward_scale`."""

    score_name = "Q-value"
    torch_activation = "ReLU"

    @staticmethod
    def activation(x: np.ndarray) -> np.ndarray:
        return np.maximum(x, 0)

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        # In float32, the division could round two close values into a tie.
        scaled_values = self._network(observations).astype(np.float64)
        return scaled_values / self._settings.reward_scale

    def _stock_model(self, env: Any) -> Any:
        from pegs_agents.algorithms.dqn.export import stock_model  # Loads torch.

        return stock_model(self._settings, env, self._as_module(self._network))
