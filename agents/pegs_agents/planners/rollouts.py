"""The results of playing one episode from each of several boards."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import get_args

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Move, reaches_goal, replay
from pegs_agents.agent import Failure, Trajectory

ENDINGS: tuple[Failure | None, ...] = (None, *get_args(Failure))
"""How an episode can end. Arrays store an ending as its index in this tuple."""
SOLVED = ENDINGS.index(None)


@dataclass(frozen=True, eq=False)
class Rollouts:
    """A batch of finished episodes. Each array has an entry for each episode."""

    steps: np.ndarray
    """The actions taken, legal or not."""
    illegal_actions: np.ndarray
    endings: np.ndarray
    """Indices into `ENDINGS`."""
    nodes_expanded: np.ndarray
    next_boards: np.ndarray
    """Each board after the first action."""
    moves: list[list[Move]] | None
    """Each episode's moves, solved or not, if they were recorded."""

    @classmethod
    def replaying(
        cls, puzzle: Puzzle, boards: np.ndarray, trajectories: Sequence[Trajectory]
    ) -> "Rollouts":
        """Gather one trajectory for each board. Each solution is replayed to check it."""
        next_boards = boards.copy()
        for row, trajectory in enumerate(trajectories):
            board = boards[row].tobytes()
            if trajectory.first_action_legal:
                next_boards[row] = replay(puzzle, trajectory.moves[:1], board).codes
            if not trajectory.failure and not reaches_goal(puzzle, trajectory.moves, board):
                raise AssertionError(f"a solution of {puzzle} does not reach the goal")

        return cls(
            steps=np.array([trajectory.steps for trajectory in trajectories], np.int64),
            illegal_actions=np.array(
                [trajectory.illegal_actions for trajectory in trajectories], np.int64
            ),
            endings=np.array(
                [ENDINGS.index(trajectory.failure) for trajectory in trajectories], np.int8
            ),
            nodes_expanded=np.array(
                [trajectory.nodes_expanded for trajectory in trajectories], np.int64
            ),
            next_boards=next_boards,
            moves=[trajectory.moves for trajectory in trajectories],
        )

    @classmethod
    def joined(cls, parts: Sequence["Rollouts"]) -> "Rollouts":
        names = [field.name for field in fields(cls) if field.name != "moves"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        moves = [moves for part in parts for moves in part.moves or ()]
        return cls(**arrays, moves=moves or None)

    @property
    def solved(self) -> np.ndarray:
        return self.endings == SOLVED

    @property
    def solutions(self) -> list[list[Move] | None] | None:
        """`moves`, with None for each episode that was not solved."""
        if self.moves is None:
            return None
        pairs = zip(self.moves, self.solved, strict=True)
        return [moves if solved else None for moves, solved in pairs]
