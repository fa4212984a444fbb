"""The agent that PPO learns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jumping_pegs.env.observations import Encoder
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithms.ppo.settings import PPOSettings
from pegs_agents.networks import NetworkAgent
from pegs_agents.values import NoValuesError, Values

ILLEGAL_LOGIT = -1e8
"""The logit of a masked action, as in sb3-contrib. Its probability rounds to zero."""
CRITIC = "critic."
"""What the names of the critic's weights begin with. Runs of formats 1 and 2 have none."""


class ActorAgent(NetworkAgent):
    """Plays with the actor. The critic only gives its `estimated_values`."""

    score_name = "probability"
    activation = np.tanh
    torch_activation = "Tanh"

    def __init__(
        self,
        settings: PPOSettings,
        puzzles: Sequence[Puzzle],
        weights: Weights,
        encoder: Encoder | None = None,
    ) -> None:
        actor_weights, critic_weights = split_weights(weights)
        super().__init__(settings, puzzles, actor_weights, encoder)
        self._critic = self._load_network(critic_weights, outputs=1) if critic_weights else None

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """The policy's probabilities: a softmax over the legal actions."""
        logits = self._network(observations)
        logits = np.where(legal, logits, ILLEGAL_LOGIT)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def estimated_values(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> Values:
        """The critic's values, and the policy that was sampled in training."""
        settings = self._settings
        if self._critic is None:
            raise NoValuesError("its checkpoint has no critic, as in all runs before format 3")

        observations = self.encoder.encode(puzzle, boards)
        scaled_values = self._critic(observations)[:, 0]
        allowed = legal if settings.masks else np.ones_like(legal)
        policy = self.rate(observations, allowed)
        return Values(scaled_values / settings.reward_scale, settings.gamma, policy)

    def _stock_model(self, env: Any) -> Any:
        from pegs_agents.algorithms.ppo.export import stock_model  # Loads torch.

        critic = self._as_module(self._critic) if self._critic else None
        return stock_model(self._settings, env, self._as_module(self._network), critic)


def split_weights(weights: Weights) -> tuple[Weights, Weights]:
    """The actor's weights and the critic's."""
    actor = {}
    critic = {}
    for name, array in weights.items():
        if name.startswith(CRITIC):
            critic[name.removeprefix(CRITIC)] = array
        else:
            actor[name] = array
    return actor, critic
