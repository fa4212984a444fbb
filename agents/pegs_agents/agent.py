"""The interface of everything that plays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move

Weights = dict[str, np.ndarray]
Chooser = Callable[[dict[int, Move]], int]
"""Picks an action, given the legal moves by action number."""


@dataclass(frozen=True)
class Attempt:
    """The moves of one game, and why it did not reach the goal if it did not."""

    moves: list[Move]
    failure: Literal["loop", "dead end", "step limit"] | None
    illegal_actions: int = 0
    nodes_expanded: int = 0


class Agent(ABC):
    """Rates the actions on coded boards, and plays the legal one that it rates highest."""

    deterministic = True
    """Whether one board always gets one action, so that meeting a board twice is a loop."""
    score_name = "score"
    trained_on: Sequence[Puzzle] = ()

    @abstractmethod
    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """`[board, action]`: higher is better. Entries for illegal actions are ignored."""

    def act(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """One action for each board."""
        scores = np.nan_to_num(self.scores(puzzle, boards, legal))
        return np.where(legal, scores, -np.inf).argmax(axis=1)

    def chooser(self, game: Game) -> Chooser:
        """A function that picks each action of one game, as that game goes on."""
        return lambda moves: int(self.act(game.puzzle, *as_batch(game, moves))[0])

    def has_trained_on(self, puzzle: Puzzle) -> bool:
        """Whether this is a training puzzle, whatever its colours are called."""
        return any(puzzle.identity == known.identity for known in self.trained_on)

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        """Why the agent cannot play a puzzle, or None if it can."""
        if not self.trained_on or self.has_trained_on(puzzle):
            return None
        names = ", ".join(map(str, self.trained_on[:3])) + ", ..." * (len(self.trained_on) > 3)
        return f"it sees whole boards, so it reads only its training puzzles ({names})"


class Estimator(Agent):
    """An agent that estimates the moves still to go, and so can guide a beam."""

    @abstractmethod
    def cost_to_go(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """An estimate for each board, which is 0 for the goal and at least 1 otherwise."""

    @abstractmethod
    def untrained(self) -> "Estimator":
        """The same agent as it was before training."""


def as_batch(game: Game, moves: dict[int, Move]) -> tuple[np.ndarray, np.ndarray]:
    """One game's board and mask, as a batch of one."""
    legal = np.zeros((1, game.puzzle.actions), bool)
    legal[0, list(moves)] = True
    return np.array(game.codes, np.uint8)[None], legal
