"""Masked PPO, from sb3-contrib."""

from collections.abc import Sequence

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.ppo.agent import ActorAgent
from pegs_agents.algorithms.ppo.settings import PPOSettings


def _make_agent(settings: PPOSettings, puzzles: Sequence[Puzzle], weights: Weights) -> ActorAgent:
    return ActorAgent(puzzles, settings.encoder(puzzles), weights, settings)


ALGORITHM = Algorithm(
    name="ppo",
    settings=PPOSettings,
    learner=deferred(f"{__name__}.learner:PPOLearner"),
    agent=_make_agent,
)
