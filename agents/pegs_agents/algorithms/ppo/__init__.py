"""Masked PPO, from sb3-contrib."""

from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.ppo.agent import ActorAgent
from pegs_agents.algorithms.ppo.settings import PPOSettings

ALGORITHM = Algorithm(
    "ppo",
    PPOSettings,
    deferred(f"{__name__}.learner:PPOLearner"),
    lambda settings, puzzles, weights: ActorAgent(puzzles, settings.encoder(puzzles), weights),
)
