"""From settings to a learner, and from saved weights to an agent. Torch loads only if needed."""

from collections.abc import Callable, Sequence
from importlib import import_module

from jumping_pegs.env.observations import Observer
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent, Weights
from pegs_agents.algorithm import Learner
from pegs_agents.policies import ActorAgent, QNetworkAgent, TableAgent
from pegs_agents.settings import (
    DQNSettings,
    EnvSettings,
    PPOSettings,
    QTableSettings,
    Settings,
    ValueSettings,
)

_LEARNERS = {
    PPOSettings: ("ppo", "PPOLearner"),
    DQNSettings: ("dqn", "DQNLearner"),
    QTableSettings: ("q_table", "QTableLearner"),
    ValueSettings: ("value", "ValueLearner"),
}
_AGENTS: dict[type, Callable[..., Agent]] = {
    PPOSettings: ActorAgent,
    DQNSettings: QNetworkAgent,
    QTableSettings: TableAgent.load,
}


def make_learner(settings: Settings, puzzles: Sequence[Puzzle]) -> Learner:
    module, name = next(where for kind, where in _LEARNERS.items() if isinstance(settings, kind))
    learner: Learner = getattr(import_module(f"pegs_agents.algorithms.{module}.learner"), name)(
        settings, puzzles
    )
    return learner


def make_agent(
    settings: Settings, puzzles: Sequence[Puzzle], weights: Weights, device: str = "cpu"
) -> Agent:
    if isinstance(settings, ValueSettings):
        from pegs_agents.algorithms.value.agent import ValueAgent

        return ValueAgent(settings, puzzles, weights, device)
    assert isinstance(settings, EnvSettings)
    agent = next(agent for kind, agent in _AGENTS.items() if isinstance(settings, kind))
    return agent(puzzles, Observer(puzzles, str(settings.observation), settings.radius), weights)
