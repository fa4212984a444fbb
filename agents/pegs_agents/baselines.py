"""The floor and the ceiling: a random legal player and the exact player. Neither learns."""

import random
from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.solver import solve
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import find_moves
from jumping_pegs.puzzle.rules import Game
from pegs_agents.agent import Agent, Chooser


class RandomAgent(Agent):
    """Picks a legal action uniformly."""

    deterministic = False
    learned = False
    score_name = "probability"

    def __init__(self, seed: int = 0) -> None:
        self._seed, self._rng = seed, np.random.default_rng(seed)

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return legal / np.maximum(legal.sum(axis=1, keepdims=True), 1)

    def act(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return np.where(legal, self._rng.random(legal.shape), -1).argmax(axis=1)

    def chooser(self, game: Game) -> Chooser:
        pick = random.Random(self._seed).choice
        return lambda moves: pick(list(moves))

    def predict(
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, None]:
        if action_masks is None:
            raise PegsError("the random player needs action_masks")
        legal = np.asarray(action_masks, bool)
        return np.asarray(np.where(legal, self._rng.random(legal.shape), -1).argmax(-1)), None


class ExactAgent(Agent):
    """Follows a shortest solution, from search or from the construction."""

    learned = False
    score_name = "-distance"

    def __init__(self) -> None:
        self._distances: Distances | None = None

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        if self._distances is None or self._distances.puzzle != puzzle:
            self._distances = Distances(puzzle)
        rows, actions, after = find_moves(puzzle, boards).successors()
        distance, scores = self._distances.of_batch(after), np.zeros(legal.shape)
        scores[rows, actions] = np.where(distance < 0, -np.inf, -1 - distance)
        return scores

    def chooser(self, game: Game) -> Chooser:
        known = self._distances is not None and self._distances.puzzle == game.puzzle
        if known and game.board != game.puzzle.start:
            return super().chooser(game)
        solution = solve(game.puzzle.starting_from(game.board)).solution
        if solution is None:
            return min
        plan = iter(solution)
        return lambda moves: list(moves)[list(moves.values()).index(next(plan))]
