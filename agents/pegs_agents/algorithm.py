"""The interface of everything that learns."""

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
    """Trains in short iterations, so that its caller can evaluate, save or stop in between.

    An iteration is typically one rollout and its update.

    A subclass defines `advance`, `weights`, `state` and `restore`. It may also define `agent`,
    `load_weights`, `has_converged` and `training_env`. `Algorithm` has an example.

    Attributes:
        steps: The environment steps taken so far. Every iteration must add to it. On resuming, the
            training loop sets it, so it need not be part of `state`.
    """

    steps: int = 0

    @abstractmethod
    def advance(self, progress: float) -> dict[str, float]:
        """Train for one iteration, and add the iteration's environment steps to `steps`.

        Args:
            progress: The share of the budget spent, from 0 to 1, for use in schedules. It never
                falls, even when a resumed run is given a larger budget.

        Returns:
            The iteration's metrics by name. Each evaluation logs the latest value of each. A `loss`
            that is not finite ends the run with an error.
        """

    def agent(self) -> Agent | None:
        """The current agent, as a shortcut that spares each evaluation a copy of the weights.

        Returns:
            An agent that need stay valid only until the next iteration, so it may share the
            learner's arrays. With None, the default, `Algorithm.agent` builds one from `weights()`.
        """
        return None

    def has_converged(self) -> bool | None:
        """Whether its own test shows it to be optimal from every board of its training puzzles.

        Returns:
            None, the default, if it has no such test. Otherwise the run stops early only after
            this is True and an evaluation of every board has confirmed it. Once it is True, the
            weights must change no more.
        """
        return None

    def training_env(self) -> Any:
        """The env in which it plays its episodes, so that the run can log their returns.

        Returns:
            One of ours, single or batched, which must stay the same object for the learner's
            life. With None, the default, the run has no curves of episodes.
        """
        return None

    @abstractmethod
    def weights(self) -> Weights:
        """A copy of what the agent needs in order to play.

        Returns:
            NumPy arrays by name. They are saved in checkpoints and passed to `Algorithm.agent`.
        """

    def load_weights(self, weights: Weights) -> None:
        """Begin from another run's weights, for `--init`.

        Args:
            weights: What `weights()` returned in that run.

        Raises:
            PegsError: Unless a subclass defines this method.
        """
        raise PegsError("this algorithm cannot begin from another run's weights")

    @abstractmethod
    def state(self) -> State:
        """Everything needed to go on exactly as if training had never stopped.

        That includes the weights, and any optimiser, replay buffer, random number generator and
        unfinished episode.

        Returns:
            A tree of dicts, lists, arrays, numbers and strings. It is saved without pickle.
        """

    @abstractmethod
    def restore(self, state: State) -> None:
        """Continue from a checkpoint. It is called on a newly made learner.

        Args:
            state: What `state()` returned when the checkpoint was saved.
        """


@dataclass(frozen=True)
class Algorithm:
    """All that `pegs train`, `sweep`, `evaluate` and `report` need to know of a learning method.

    Pass one to `train` as `algo=`, name it on the command line as `--algo MODULE:NAME`, or install
    it as an entry point in the group `jumping_pegs.algorithms`.

    Attributes:
        name: What runs and reports call it. It must not be a built-in algorithm's name.
        settings: A subclass of `Settings`. Each field becomes a flag and a config key.
        learner: Called as `learner(settings, training_puzzles)` to make a `Learner`.
        agent: Called as `agent(settings, training_puzzles, weights)` to make the `Agent` that
            plays with the learner's weights.
        steps: The budget, in environment steps, of a run that is given none.
        eval_every: The default number of environment steps between evaluations.

    Example:
        The least that an algorithm must define. This one learns nothing;
        `experiments/examples/cross_entropy.py` has one that does.

        >>> import numpy as np
        >>> from jumping_pegs import Puzzle
        >>> from pegs_agents import Agent, Algorithm, Learner, Settings
        >>> class IdleLearner(Learner):
        ...     def __init__(self, settings, puzzles):
        ...         self.preferences = np.zeros(puzzles[0].actions)
        ...
        ...     def advance(self, progress):
        ...         self.steps += 100
        ...         return {"loss": 0.0}
        ...
        ...     def weights(self):
        ...         return {"preferences": self.preferences.copy()}
        ...
        ...     def state(self):
        ...         return self.weights()
        ...
        ...     def restore(self, state):
        ...         self.preferences = state["preferences"]
        >>> class IdleAgent(Agent):
        ...     def __init__(self, settings, puzzles, weights):
        ...         self.preferences = weights["preferences"]
        ...
        ...     def scores(self, puzzle, boards, legal):
        ...         return np.broadcast_to(self.preferences, legal.shape)
        >>> idle = Algorithm("idle", Settings, IdleLearner, IdleAgent, steps=1000)
        >>> learner = idle.learner(Settings(), [Puzzle("2-2")])
        >>> learner.advance(0.0)
        {'loss': 0.0}
        >>> learner.steps
        100
    """

    name: str
    settings: type[Settings]
    learner: Callable[[Any, Sequence[Puzzle]], Learner]
    agent: Callable[[Any, Sequence[Puzzle], Weights], Agent]
    steps: int = 1_000_000
    eval_every: int = 8192

    def __repr__(self) -> str:
        return f"Algorithm({self.name!r}, settings={self.settings.__name__})"


def with_training_settings(agent: Agent, settings: Settings) -> Agent:
    """Tell an algorithm's agent the env and the discount that it was trained with."""
    agent.training_options = settings.env_options()
    if getattr(agent, "gamma", None) is None:
        agent.gamma = getattr(settings, "gamma", None)
    return agent


def deferred(target: str) -> Callable[..., Any]:
    """A function that imports `MODULE:NAME` only when it is called, and then calls it.

    This lets an algorithm's settings be read without loading torch.
    """

    def import_and_call(*arguments: Any) -> Any:
        function = pkgutil.resolve_name(target)
        return function(*arguments)

    return import_and_call
