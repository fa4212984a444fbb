"""Potential-based shaping as a wrapper of the batched env. It counts the misplaced cells."""

from typing import Any

import gymnasium
import numpy as np

from jumping_pegs import Puzzle


class Shaped(gymnasium.vector.VectorWrapper):
    def __init__(self, envs: Any, puzzle: Puzzle, gamma: float) -> None:
        super().__init__(envs)
        self.goal, self.gamma = puzzle.batch(puzzle.goal), gamma
        self.ended = np.zeros(envs.num_envs, bool)

    def potential(self) -> np.ndarray:
        unwrapped: Any = self.unwrapped
        return -(unwrapped.boards != self.goal).sum(axis=1)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        before = self.potential()
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        shaping = self.gamma * self.potential() * ~terminated - before
        rewards = rewards + shaping * ~self.ended  # The step after an ending only resets.
        self.ended = terminated | truncated
        return observations, rewards, terminated, truncated, info


puzzle = Puzzle("1-1")
envs = Shaped(gymnasium.make_vec("jumping_pegs:JumpingPegs-v0", 1, puzzle=puzzle), puzzle, 1)
envs.reset()
print([float(envs.step([action])[1][0]) for action in (1, 3, 1)])  # [-2.0, 0.0, 1.0]
