"""Baselines that do not learn: a random legal player and the exact player."""

import random
from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.crossings.rows import (
    best_known,
    is_shuffled_long_row,
    relies_on_best_known,
)
from jumping_pegs.exact.distances import Distances
from jumping_pegs.exact.formulas import formula
from jumping_pegs.exact.solver import solve
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import find_moves
from jumping_pegs.puzzle.rules import Game, Move
from pegs_agents.agent import Agent, EpisodePolicy, Trajectory

_LONG_EPISODE_CELLS = 32
"""From this size on, a baseline plays a whole episode at once where it can."""


class RandomAgent(Agent):
    """Picks a legal action uniformly."""

    deterministic = False
    learned = False
    score_name = "probability"

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        self._rng = np.random.default_rng(seed)

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        legal_counts = legal.sum(axis=1, keepdims=True)
        return legal / np.maximum(legal_counts, 1)

    def act(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self._random_actions(legal)

    def chooser(self, game: Game) -> EpisodePolicy:
        rng = random.Random(self._seed)
        return lambda moves: rng.choice(list(moves))

    def _whole_episode(self, game: Game, limit: int) -> Trajectory | None:
        """With one hole and no further rules, the legal moves depend on the hole's cell alone."""
        puzzle = game.puzzle
        is_unbroken_row = puzzle.cells == len(puzzle.start)
        if (
            puzzle.rules
            or puzzle.holes != 1
            or puzzle.cells < _LONG_EPISODE_CELLS
            or not is_unbroken_row
        ):
            return None
        if type(self) is not RandomAgent or game.solved:
            return None

        moves_into = []
        for cell, routes in enumerate(puzzle.geometry.routes):
            moves_into.append([(route.source, cell) for route in routes])
        choose = random.Random(self._seed).choice
        goal = puzzle.encode(puzzle.goal)
        goal_hole = goal.index(0)

        codes = bytearray(game.codes)
        (hole,) = game.holes
        moves = []
        for _ in range(limit):
            move = choose(moves_into[hole])
            moves.append(move)
            source = move[0]
            codes[hole] = codes[source]
            codes[source] = 0
            hole = source
            if hole == goal_hole and codes == goal:
                return Trajectory(moves, None)
        return Trajectory(moves, "step limit")

    def predict(
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, None]:
        if action_masks is None:
            raise PegsError("the random agent needs action_masks")
        legal = np.asarray(action_masks, bool)
        return np.asarray(self._random_actions(legal)), None

    def _random_actions(self, legal: np.ndarray) -> np.ndarray:
        """Draw a number for every action, and take the legal action with the highest."""
        draws = self._rng.random(legal.shape)
        return np.where(legal, draws, -1).argmax(axis=-1)


class ExactAgent(Agent):
    """Follows a shortest solution or, from a shuffled board of a long row, the best known one."""

    learned = False
    score_name = "-distance"

    def __init__(self) -> None:
        self._distances: Distances | None = None

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        rows, actions, next_boards = find_moves(puzzle, boards).successors()
        distances = self._lengths(puzzle, next_boards)
        unsolvable = distances < 0

        scores = np.zeros(legal.shape)
        scores[rows, actions] = np.where(unsolvable, -np.inf, -1 - distances)
        return scores

    def _lengths(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        if relies_on_best_known(puzzle):
            return best_known(puzzle, boards)
        if self._distances is None or self._distances.puzzle != puzzle:
            self._distances = Distances(puzzle)
        return self._distances.of_batch(boards)

    def _plans_whole_episodes(self, puzzle: Puzzle) -> bool:
        return relies_on_best_known(puzzle)

    def _whole_episode(self, game: Game, limit: int) -> Trajectory | None:
        puzzle = game.puzzle
        is_long_row = puzzle.cells >= _LONG_EPISODE_CELLS and formula(puzzle) is not None
        if type(self) is not ExactAgent or not is_long_row or game.board != puzzle.start:
            return None
        solution = solve(puzzle).solution
        return Trajectory(solution, None) if solution and len(solution) <= limit else None

    def chooser(self, game: Game) -> EpisodePolicy:
        has_distances = self._distances is not None and self._distances.puzzle == game.puzzle
        if has_distances and game.board != game.puzzle.start:
            return super().chooser(game)

        from_here = game.puzzle.starting_from(game.board)
        method = "crossings" if is_shuffled_long_row(from_here) else "auto"
        solution = solve(from_here, method=method).solution
        if solution is None:
            return min  # No action helps, so take the legal one with the lowest number.
        planned_moves = iter(solution)

        def next_planned_action(moves: dict[int, Move]) -> int:
            actions = list(moves)
            position = list(moves.values()).index(next(planned_moves))
            return actions[position]

        return next_planned_action
