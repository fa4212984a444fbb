"""Masked DQN, from Stable-Baselines3."""

from collections.abc import Sequence

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.dqn.agent import QNetworkAgent
from pegs_agents.algorithms.dqn.settings import DQNSettings


def _make_agent(
    settings: DQNSettings, puzzles: Sequence[Puzzle], weights: Weights
) -> QNetworkAgent:
    return QNetworkAgent(puzzles, settings.encoder(puzzles), weights, settings.reward_scale)


ALGORITHM = Algorithm(
    name="dqn",
    settings=DQNSettings,
    learner=deferred(f"{__name__}.learner:DQNLearner"),
    agent=_make_agent,
    steps=2_000_000,
)
