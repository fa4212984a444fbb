"""The agent that PPO learns."""

import numpy as np

from pegs_agents.networks import NetworkAgent


class ActorAgent(NetworkAgent):
    """The actor, without the critic."""

    score_name = "probability"

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        logits = np.where(legal, self.forward(observations, np.tanh), -1e8)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
