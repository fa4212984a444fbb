"""The record of games from which every number is derived."""

from dataclasses import dataclass, field

import numpy as np

from jumping_pegs.exact.references import References
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Move
from pegs_agents.planners.games import SOLVED

KEPT_MOVES = 12_000
"""The most moves of one game that its outcome keeps."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One planner's games on one puzzle. Each array has an entry for each game.

    The game from a puzzle's start is recorded as a set of one, so it is scored as any other is.
    """

    puzzle: Puzzle
    sampling: str
    """How the boards were chosen: `standard`, `given`, `all`, `uniform` or `random walks`."""
    boards: np.ndarray
    """`[game, cell]`: the coded start boards."""
    references: References
    steps: np.ndarray
    """The actions taken, legal or not."""
    illegal_actions: np.ndarray
    endings: np.ndarray
    """How each game ended, as an index into `pegs_agents.planners.games.ENDINGS`."""
    nodes_expanded: np.ndarray
    began_well: np.ndarray | None
    """Whether the first action was on a shortest path, if that is known."""
    opening: np.ndarray | None = None
    """`[move, (from, to)]`: if there is only one game, its first `KEPT_MOVES`, solved or not."""
    shorter_solutions: dict[int, list[Move]] = field(default_factory=dict)
    """By the game's index, the moves of those that are `shorter_than_best_known`."""

    @property
    def solved(self) -> np.ndarray:
        return self.endings == SOLVED

    @property
    def excess(self) -> np.ndarray:
        """The steps beyond the fewest, illegal actions included.

        It is NaN for a game that was not solved, or whose optimum is not proved.
        """
        has_excess = self.solved & self.references.proved
        return np.where(has_excess, self.steps - self.references.moves, np.nan)

    @property
    def over_best_known(self) -> np.ndarray:
        """The steps beyond the best known solution. A game that beats it counts as reaching it.

        It is NaN for a game that was not solved, or if the references have no best known lengths.
        """
        lengths = self.references.best_known
        if lengths is None:
            return np.full(len(self.steps), np.nan)
        return np.where(self.solved, np.maximum(self.steps - lengths, 0), np.nan)

    @property
    def shorter_than_best_known(self) -> list[int]:
        """The indices of the games whose legal moves are a solution shorter than the best known."""
        lengths = self.references.best_known
        if lengths is None:
            return []
        legal_moves = self.steps - self.illegal_actions
        return np.flatnonzero(self.solved & (legal_moves < lengths)).tolist()

    @property
    def opening_moves(self) -> list[Move]:
        """`opening` as a list of moves. It is empty if none were kept."""
        if self.opening is None:
            return []
        return [(source, target) for source, target in self.opening.tolist()]
