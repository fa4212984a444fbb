"""Ask an estimator about each board only once, where episodes will visit most boards."""

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.ranking import GeneralRanking
from pegs_agents.agent import Agent, Estimator, checked_costs

_MAX_BOARDS_PER_EPISODE = 4
"""The cache has an entry for every board, which pays only if the episodes will meet most."""


class CachedEstimator(Estimator):
    """Plays one puzzle as another estimator does."""

    def __init__(self, agent: Estimator, puzzle: Puzzle) -> None:
        self._agent = agent
        self._ranking = GeneralRanking(puzzle, puzzle.table)
        self._costs = np.full(state_count(puzzle), np.nan)

    def cost_to_go(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        ranks = self._ranking.ranks(boards)
        is_new = np.isnan(self._costs[ranks])
        if is_new.any():
            new_ranks = np.unique(ranks[is_new])
            new_boards = self._ranking.boards(new_ranks)
            self._costs[new_ranks] = checked_costs(self._agent, puzzle, new_boards)
        return self._costs[ranks]


def with_cost_cache(agent: Agent, puzzle: Puzzle, episodes: int) -> Agent:
    """The agent behind a cache, if its estimates alone decide its moves and the cache would pay."""
    if not isinstance(agent, Estimator) or not agent.is_deterministic_markov:
        return agent
    overrides_play = type(agent).scores is not Estimator.scores or type(agent).act is not Agent.act
    if overrides_play:
        return agent
    if state_count(puzzle) > _MAX_BOARDS_PER_EPISODE * episodes:
        return agent
    return CachedEstimator(agent, puzzle)
