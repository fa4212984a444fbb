"""The interface of every planner."""

from abc import ABC, abstractmethod

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Trajectory
from pegs_agents.planners.rollouts import Rollouts


class Planner(ABC):
    """Plays one agent. It may cache the agent's answers, so make a new one for each evaluation."""

    @abstractmethod
    def trajectory(self, puzzle: Puzzle, board: bytes, limit: int) -> Trajectory:
        """Play one episode from a coded board, for at most `limit` steps."""

    def play(
        self, puzzle: Puzzle, boards: np.ndarray, limits: np.ndarray, keep_moves: bool = False
    ) -> Rollouts:
        """Play from each coded board, up to its own step limit.

        `keep_moves` asks for the moves even where it would be quicker not to record them.
        """
        trajectories = []
        for number, board in enumerate(boards):
            activity.report(f"Playing {puzzle.short_name} from each start", number / len(boards))
            trajectories.append(self.trajectory(puzzle, board.tobytes(), int(limits[number])))
        return Rollouts.replaying(puzzle, boards, trajectories)
