"""Tabular Q-learning."""

from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.q_table.agent import TableAgent
from pegs_agents.algorithms.q_table.settings import QTableSettings

ALGORITHM = Algorithm(
    "q-table",
    QTableSettings,
    deferred(f"{__name__}.learner:QTableLearner"),
    lambda settings, puzzles, weights: TableAgent.load(puzzles, settings.encoder(puzzles), weights),
    steps=10_000_000,
)
