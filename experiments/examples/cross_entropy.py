"""Be an algorithm: the cross-entropy method, with a table of action probabilities.

pegs train --algo experiments/examples/cross_entropy.py:CEM --up-to 3 --elite 0.2
"""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from pydantic import Field

from jumping_pegs import Puzzle
from pegs_agents import Algorithm, EnvSettings, Learner, ObservingAgent


class CEMSettings(EnvSettings):
    """Each field becomes a flag and a config key."""

    games: int = Field(512, ge=2, description="Games in each round.")
    elite: float = Field(0.1, gt=0, le=1, description="The share of games that is imitated.")
    rows: int = Field(4093, ge=1, description="Rows in the table, which observations hash to.")


def rows_of(observations: np.ndarray, table: np.ndarray) -> np.ndarray:
    flat = observations.reshape(len(observations), -1).astype(int)
    return flat @ np.random.default_rng(0).integers(len(table), size=flat.shape[1]) % len(table)


class CEMAgent(ObservingAgent):
    def __init__(self, settings: CEMSettings, puzzles: Sequence[Puzzle], weights: Any) -> None:
        super().__init__(puzzles, settings.encoder(puzzles))
        self.table = weights["table"]

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self.table[rows_of(observations, self.table)]


class CEMLearner(Learner):
    def __init__(self, settings: CEMSettings, puzzles: Sequence[Puzzle]) -> None:
        self.settings, self.rng = settings, np.random.default_rng(settings.seed)
        self.envs = gymnasium.make_vec(
            "jumping_pegs:JumpingPegs-v0", settings.games, puzzle=puzzles, **settings.env_options()
        )
        self.table = np.full((settings.rows, puzzles[0].actions), 1 / puzzles[0].actions)

    def advance(self, progress: float) -> dict[str, float]:
        """Play one game in each env, then favour the moves of each puzzle's shortest solutions."""
        observations, info = self.envs.reset(seed=int(self.rng.integers(2**31)))
        puzzle, length = info["puzzle_index"], np.full(self.settings.games, np.inf)
        going, history = np.ones(len(length), bool), []
        while going.any():
            rows = rows_of(observations, self.table)
            odds = (self.table[rows] + 0.02) * info["action_mask"]
            actions = (odds / self.rng.exponential(size=odds.shape)).argmax(axis=1)
            history.append((rows, actions, going.copy()))
            observations, _, ended, cut_off, info = self.envs.step(actions)
            length[going & info["is_success"]] = len(history)
            self.steps += int(going.sum())
            going &= ~(ended | cut_off)

        rank = np.array(
            [np.mean(length[puzzle == p] < n) for p, n in zip(puzzle, length, strict=True)]
        )
        best, counts = np.isfinite(length) & (rank < self.settings.elite), np.zeros_like(self.table)
        for rows, actions, played in history:
            np.add.at(counts, (rows[played & best], actions[played & best]), 1)
        met = counts.any(axis=1)
        shares = counts[met] / counts[met].sum(axis=1, keepdims=True)
        self.table[met] += 0.3 * (shares - self.table[met])
        return {"solved_in_training": float(np.isfinite(length).mean())}

    def weights(self) -> dict[str, np.ndarray]:
        return {"table": self.table.copy()}

    def state(self) -> dict[str, Any]:
        """All that a resumed run needs. The games are not here, as each round deals new ones."""
        return {"table": self.table, "rng": self.rng.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        self.table, self.rng.bit_generator.state = state["table"], state["rng"]


CEM = Algorithm("cem", CEMSettings, CEMLearner, CEMAgent, steps=2_000_000)
