"""The interface of every planner."""

from abc import ABC, abstractmethod

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Attempt
from pegs_agents.planners.games import Games


class Planner(ABC):
    """Plays one agent. It may cache the agent's answers, so make a new one for each evaluation."""

    @abstractmethod
    def attempt(self, puzzle: Puzzle, board: bytes, limit: int) -> Attempt:
        """Play one game from a coded board, for at most `limit` steps."""

    def play(
        self, puzzle: Puzzle, boards: np.ndarray, limits: np.ndarray, keep_moves: bool = False
    ) -> Games:
        """Play from each coded board, up to its own step limit.

        `keep_moves` asks for the moves even where it would be quicker not to record them.
        """
        attempts = []
        for number, board in enumerate(boards):
            activity.report(f"Playing {puzzle.short_name} from each start", number / len(boards))
            attempts.append(self.attempt(puzzle, board.tobytes(), int(limits[number])))
        return Games.replaying(puzzle, boards, attempts)
