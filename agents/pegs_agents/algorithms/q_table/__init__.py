"""Tabular Q-learning."""

from collections.abc import Sequence

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.q_table.agent import TableAgent
from pegs_agents.algorithms.q_table.settings import QTableSettings


def _make_agent(
    settings: QTableSettings, puzzles: Sequence[Puzzle], weights: Weights
) -> TableAgent:
    return TableAgent.load(puzzles, settings.encoder(puzzles), weights)


ALGORITHM = Algorithm(
    name="q-table",
    settings=QTableSettings,
    learner=deferred(f"{__name__}.learner:QTableLearner"),
    agent=_make_agent,
    steps=10_000_000,
)
