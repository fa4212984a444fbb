"""The interface of everything that learns, and what several learners share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from pegs_agents.agent import Agent, Weights

if TYPE_CHECKING:
    from jumping_pegs.env.batch import Batch

State = dict[str, Any]
"""A tree of dicts, lists, arrays, numbers and strings, which can be saved without pickle."""


class Learner(ABC):
    """Trains in short rounds, so that its caller can score, save or stop between them."""

    steps: int = 0
    """Environment steps taken so far."""

    @abstractmethod
    def advance(self, progress: float) -> dict[str, float]:
        """Train for one round and return its metrics. `progress` is the share of budget spent."""

    @abstractmethod
    def agent(self) -> Agent:
        """The agent as it plays now. It holds only until the next round."""

    @abstractmethod
    def weights(self) -> Weights:
        """A copy of what the agent needs in order to play."""

    @abstractmethod
    def state(self) -> State:
        """Everything needed to go on exactly as if training had never stopped."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Take up a saved `state`."""


def explore(
    values: np.ndarray, legal: np.ndarray, epsilon: float, rng: np.random.Generator
) -> np.ndarray:
    """The best legal action in each row or, with chance `epsilon`, a random legal one."""
    at_random = rng.random((len(legal), 1)) < epsilon
    return np.where(legal, np.where(at_random, rng.random(legal.shape), values), -np.inf).argmax(1)


def exploration_metrics(legal: np.ndarray, epsilon: float) -> dict[str, float]:
    """The exploration rate, and the mean entropy of `explore` on these masks."""
    options = np.maximum(legal.sum(axis=1), 1)
    other = max(epsilon, 1e-12) / options
    best = 1 - other * (options - 1)
    entropy = -best * np.log(best) - (options - 1) * other * np.log(other)
    return {"exploration": epsilon, "entropy": float(entropy.mean())}


def restore_games(batch: "Batch", saved: list[np.ndarray]) -> None:
    """Put back games that were saved as `list(batch.games)`."""
    for array, values in zip(batch.games, saved, strict=True):
        array[...] = values
