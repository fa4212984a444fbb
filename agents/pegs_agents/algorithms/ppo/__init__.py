"""Masked PPO, from sb3-contrib."""

from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.ppo.agent import ActorAgent
from pegs_agents.algorithms.ppo.settings import PPOSettings

ALGORITHM = Algorithm(
    name="ppo",
    settings=PPOSettings,
    learner=deferred(f"{__name__}.learner:PPOLearner"),
    agent=ActorAgent,
)
