"""The agent that PPO learns."""

import numpy as np

from pegs_agents.networks import NetworkAgent

ILLEGAL_LOGIT = -1e8
"""The logit of a masked action, as in sb3-contrib. Its probability rounds to zero."""


class ActorAgent(NetworkAgent):
    """The actor, without the critic."""

    score_name = "probability"

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """The policy's probabilities: a softmax over the legal actions."""
        logits = self.forward(observations, np.tanh)
        logits = np.where(legal, logits, ILLEGAL_LOGIT)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
