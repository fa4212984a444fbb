"""Masked DQN, from Stable-Baselines3."""

from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.dqn.agent import QNetworkAgent
from pegs_agents.algorithms.dqn.settings import DQNSettings

ALGORITHM = Algorithm(
    name="dqn",
    settings=DQNSettings,
    learner=deferred(f"{__name__}.learner:DQNLearner"),
    agent=QNetworkAgent,
    steps=2_000_000,
)
