"""Run a beam search beside its control: the same beam with an untrained network."""

from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent, Attempt, Estimator
from pegs_agents.beam import BeamSearch
from pegs_experiments.evaluation.samples import Starts


class BeamTrial:
    """On a small puzzle a wide beam is just BFS. The control shows what learning added."""

    def __init__(self, agent: Agent, puzzle: Puzzle, width: int) -> None:
        if not isinstance(agent, Estimator):
            raise PegsError("a beam needs a value agent, which estimates the moves still to go")
        self._limit = puzzle.step_limit
        self._trained = BeamSearch(agent, puzzle, width)
        self._control = BeamSearch(agent.untrained(), puzzle, width)

    def search(self, board: bytes) -> tuple[Attempt, Attempt]:
        """Both attempts. The control may go twice as deep as the trained beam's solution."""
        trained = self._trained.run(board, self._limit)
        depth = self._limit if trained.failure else min(self._limit, 2 * len(trained.moves))
        return trained, self._control.run(board, depth)

    def rates(self, starts: Starts) -> dict[str, Any]:
        """The trained beam's rates from these starts, and the control's as `untrained_*`."""
        pairs = [self.search(bytes(board)) for board in starts.boards]
        trained, control = (
            starts.rates(starts.replay(attempts))
            | {"mean_nodes_expanded": float(np.mean([each.nodes_expanded for each in attempts]))}
            for attempts in ([pair[0] for pair in pairs], [pair[1] for pair in pairs])
        )
        compared = ("solved_rate", "optimal_rate", "mean_nodes_expanded")
        return trained | {f"untrained_{key}": control[key] for key in compared}
