"""Masked DQN, from Stable-Baselines3."""

from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.dqn.agent import QNetworkAgent
from pegs_agents.algorithms.dqn.settings import DQNSettings

ALGORITHM = Algorithm(
    "dqn",
    DQNSettings,
    deferred(f"{__name__}.learner:DQNLearner"),
    lambda settings, puzzles, weights: QNetworkAgent(puzzles, settings.encoder(puzzles), weights),
    steps=2_000_000,
)
