"""The curves of the episodes that a learner plays in training: return, regret and coverage."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jumping_pegs.env.batch import Batch
from jumping_pegs.env.kernels import Outcome
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.algorithm import State
from pegs_experiments.diagnosis.truth import Truth
from pegs_experiments.runs.metrics import Row

_MOST_CELLS_KEPT = 2**22
"""Boards are looked up in bulk, once they have this many cells in all."""

_Positions = tuple[np.ndarray, np.ndarray]
"""`[game]` indices of puzzles, and `[game, cell]` boards."""


class EpisodeTally:
    """Watches a learner's games. It reads them, and changes nothing.

    Args:
        env: what `Learner.training_env` gave.
        truths: those of the training puzzles. Without them, it tallies only the returns.
    """

    def __init__(self, env: Any, truths: Mapping[Puzzle, Truth]) -> None:
        batch = _batch_of(env)
        batch.watcher = self
        self._batch = batch

        puzzles = batch.task.puzzles
        self._truths = []
        if all(puzzle in truths for puzzle in puzzles):
            self._truths = [truths[puzzle] for puzzle in puzzles]

        # Since the previous evaluation:
        self._episodes = 0
        self._total_return = 0.0

        # Since step 0. `after_step` subtracts each episode's return from the regret, and `_look_up`
        # later adds the best return from its start.
        self._regret = 0.0
        self._visited = [np.zeros(len(truth.mdp), bool) for truth in self._truths]
        self._start_boards = batch.games.boards.copy()

        # Not looked up yet:
        self._met: list[_Positions] = []
        self._starts_of_ended: list[_Positions] = []

    def before_step(self) -> None:
        if not self._truths:
            return
        games = self._batch.games
        np.copyto(self._start_boards, games.boards, where=(games.steps == 0)[:, None])
        self._met.append((games.puzzle.copy(), games.boards.copy()))
        if len(self._met) * games.boards.size > _MOST_CELLS_KEPT:
            self._look_up()

    def after_step(self, outcome: Outcome) -> None:
        (ended,) = (outcome.terminated | outcome.truncated).nonzero()
        if len(ended) == 0:
            return

        # Every step but the last earned the plain step reward.
        games = self._batch.games
        earlier_steps = games.steps[ended].sum() - len(ended)
        returns = float(outcome.reward[ended].sum() + earlier_steps * self._batch.reward.step)
        self._episodes += len(ended)
        self._total_return += returns

        if self._truths:
            self._regret -= returns
            puzzles = games.puzzle[ended]
            self._starts_of_ended.append((puzzles, self._start_boards[ended]))
            self._met.append((puzzles, games.boards[ended]))

    def take_curves(self) -> Row:
        """The curves now. The next mean return will be of the episodes that end from now on."""
        curves = {}
        if self._episodes:
            curves["episodes/return"] = self._total_return / self._episodes
        self._episodes = 0
        self._total_return = 0.0

        if self._truths:
            self._look_up()
            curves["episodes/regret"] = self._regret
            curves["episodes/visited"] = float(np.concatenate(self._visited).mean())
        return curves

    def state(self) -> State:
        self._look_up()
        return {
            "episodes": self._episodes,
            "total_return": self._total_return,
            "regret": self._regret,
            "visited": self._visited,
            "start_boards": self._start_boards,
        }

    def restore(self, state: State | None) -> None:
        """Without a saved tally, the regret and the visits since step 0 cannot be known."""
        if state is None or not state["visited"]:
            self._truths = []
            self._visited = []
        if state is None:
            return

        self._episodes = state["episodes"]
        self._total_return = state["total_return"]
        if self._truths:
            self._regret = state["regret"]
            self._visited = state["visited"]
            self._start_boards = state["start_boards"]

    def _look_up(self) -> None:
        """Mark the boards that were met, and add the best return of each episode that ended."""
        for visited, states in zip(self._visited, self._states(self._met), strict=False):
            visited[states] = True

        for truth, states in zip(self._truths, self._states(self._starts_of_ended), strict=False):
            self._regret += float(truth.best_returns[states].sum())
        self._met = []
        self._starts_of_ended = []

    def _states(self, positions: list[_Positions]) -> list[np.ndarray]:
        """For each puzzle, the states of its boards among these. Without positions, no list."""
        if not positions:
            return []
        all_puzzles, all_boards = map(np.concatenate, zip(*positions, strict=True))

        states = []
        for index, truth in enumerate(self._truths):
            boards = all_boards[all_puzzles == index, : truth.mdp.puzzle.cells]
            states.append(truth.mdp.unchecked_index(boards))
        return states


def _batch_of(env: Any) -> Batch:
    unwrapped = getattr(env, "unwrapped", env)
    batch = getattr(unwrapped, "batch", unwrapped)
    if not isinstance(batch, Batch):
        raise PegsError(
            "training_env must return a PegsVecEnv or our env from gymnasium.make_vec, not a "
            f"{type(unwrapped).__name__}"
        )
    return batch
