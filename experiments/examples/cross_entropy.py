"""An algorithm of your own: the cross-entropy method, with a table of action probabilities.

pegs train --algo experiments/examples/cross_entropy.py:CEM --up-to 3 --elite 0.2
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from pydantic import Field

from jumping_pegs import Puzzle
from pegs_agents import Algorithm, EnvSettings, Learner, ObservingAgent

EXPLORATION = 0.02  # Added to every probability, so that each legal action is still tried.
STEP_SIZE = 0.3


class CEMSettings(EnvSettings):
    """Each field becomes a flag and a config key."""

    games: int = Field(512, ge=2, description="Episodes in each iteration.")
    elite: float = Field(0.1, gt=0, le=1, description="The share of episodes that is imitated.")
    rows: int = Field(4093, ge=1, description="Rows in the table, which observations hash to.")


def rows_of(observations: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Hash each observation to a row of the table, by a fixed random weighted sum."""
    flat = observations.reshape(len(observations), -1).astype(int)
    multipliers = np.random.default_rng(0).integers(len(table), size=flat.shape[1])
    return (flat @ multipliers) % len(table)


class CEMAgent(ObservingAgent):
    """Plays the legal action to which the table gives the highest probability."""

    def __init__(self, settings: CEMSettings, puzzles: Sequence[Puzzle], weights: Any) -> None:
        super().__init__(puzzles, settings.encoder(puzzles))
        self.table = weights["table"]

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self.table[rows_of(observations, self.table)]


class Step(NamedTuple):
    """One step of all the envs. Each array has an entry for each env."""

    rows: np.ndarray
    actions: np.ndarray
    playing: np.ndarray
    """Whether the env was still in its first episode, the only one that counts."""


class CEMLearner(Learner):
    """Learns `table[row, action]`, the policy's probabilities, by imitating its best episodes."""

    def __init__(self, settings: CEMSettings, puzzles: Sequence[Puzzle]) -> None:
        self.settings = settings
        self.rng = np.random.default_rng(settings.seed)
        self.envs = gymnasium.make_vec(
            "jumping_pegs:JumpingPegs-v0", settings.games, puzzle=puzzles, **settings.env_options()
        )
        action_count = puzzles[0].actions
        self.table = np.full((settings.rows, action_count), 1 / action_count)

    def advance(self, progress: float) -> dict[str, float]:
        """Play one episode in each env, then favour the moves of each puzzle's best solutions."""
        history, puzzle_indices, lengths = self._play()
        elite = self._find_elite(puzzle_indices, lengths)
        self._imitate(history, elite)

        solved = np.isfinite(lengths)
        return {"solved_in_training": float(solved.mean())}

    def _play(self) -> tuple[list[Step], np.ndarray, np.ndarray]:
        """Return the steps, each env's puzzle, and its solution's length (infinite if unsolved)."""
        seed = int(self.rng.integers(2**31))
        observations, info = self.envs.reset(seed=seed)
        puzzle_indices = info["puzzle_index"]
        lengths = np.full(self.settings.games, np.inf)
        playing = np.ones(self.settings.games, bool)

        history = []
        while playing.any():
            rows = rows_of(observations, self.table)
            actions = self._sample_actions(rows, info["action_mask"])
            history.append(Step(rows, actions, playing.copy()))

            observations, _, terminated, truncated, info = self.envs.step(actions)
            just_solved = playing & info["is_success"]
            lengths[just_solved] = len(history)
            self.steps += int(playing.sum())
            playing &= ~(terminated | truncated)
        return history, puzzle_indices, lengths

    def _sample_actions(self, rows: np.ndarray, masks: np.ndarray) -> np.ndarray:
        odds = np.where(masks, self.table[rows] + EXPLORATION, 0)
        # After division by exponential noise, an action is the largest in proportion to its odds.
        noise = self.rng.exponential(size=odds.shape)
        return (odds / noise).argmax(axis=1)

    def _find_elite(self, puzzle_indices: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Whether each episode is a solution, and among the shortest on its puzzle."""
        share_shorter = np.empty(len(lengths))
        for episode, length in enumerate(lengths):
            same_puzzle = puzzle_indices == puzzle_indices[episode]
            share_shorter[episode] = np.mean(lengths[same_puzzle] < length)
        return np.isfinite(lengths) & (share_shorter < self.settings.elite)

    def _imitate(self, history: list[Step], elite: np.ndarray) -> None:
        """Move each row towards the frequencies of the actions that elite episodes took there."""
        counts = np.zeros_like(self.table)
        for step in history:
            counted = step.playing & elite
            np.add.at(counts, (step.rows[counted], step.actions[counted]), 1)

        visited = counts.any(axis=1)
        frequencies = counts[visited] / counts[visited].sum(axis=1, keepdims=True)
        self.table[visited] += STEP_SIZE * (frequencies - self.table[visited])

    def weights(self) -> dict[str, np.ndarray]:
        return {"table": self.table.copy()}

    def state(self) -> dict[str, Any]:
        """All that a resumed run needs. The envs are not here, as each iteration resets them."""
        return {"table": self.table, "rng": self.rng.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        self.table = state["table"]
        self.rng.bit_generator.state = state["rng"]


CEM = Algorithm("cem", CEMSettings, CEMLearner, CEMAgent, steps=2_000_000)
