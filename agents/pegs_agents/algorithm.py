"""The interface of everything that learns. The built-in algorithms use nothing more."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent, Weights
from pegs_agents.settings import Settings

State = dict[str, Any]
"""A tree of dicts, lists, arrays, numbers and strings, which can be saved without pickle."""


class Learner(ABC):
    """Trains in short rounds, so that its caller can score, save or stop between them."""

    steps: int = 0
    """Environment steps taken so far."""

    @abstractmethod
    def advance(self, progress: float) -> dict[str, float]:
        """Train for one round and return its metrics. `progress` is the share of budget spent."""

    def agent(self) -> Agent | None:
        """A shortcut: the agent as it plays until the next round, without copying its weights."""
        return None

    @abstractmethod
    def weights(self) -> Weights:
        """A copy of what the agent needs in order to play."""

    def load_weights(self, weights: Weights) -> None:
        """Begin from another run's `weights`, for `--init`."""
        raise PegsError("this algorithm cannot begin from another run's weights")

    @abstractmethod
    def state(self) -> State:
        """Everything needed to go on exactly as if training had never stopped."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Take up a saved `state`."""


@dataclass(frozen=True)
class Algorithm:
    """All that `pegs train`, `sweep`, `evaluate` and `report` need to know of a method."""

    name: str
    settings: type[Settings]
    learner: Callable[[Any, Sequence[Puzzle]], Learner]
    """`(settings, training puzzles)`"""
    agent: Callable[[Any, Sequence[Puzzle], Weights], Agent]
    """`(settings, training puzzles, weights)`"""
    steps: int = 1_000_000
    """The budget of a run that is given none."""
    eval_every: int = 8192
    """The default steps between scorings."""

    def __repr__(self) -> str:
        return f"Algorithm({self.name!r}, settings={self.settings.__name__})"


def deferred(target: str) -> Callable[..., Any]:
    """Call `MODULE:NAME`, importing it only then. Reading settings should not load torch."""
    return lambda *arguments: pkgutil.resolve_name(target)(*arguments)
