"""Names of earlier releases that nothing here uses any more."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent, Attempt, Estimator, Weights
from pegs_agents.algorithm import Algorithm, Learner
from pegs_agents.algorithms import BUILT_IN
from pegs_agents.planners.choice import choose_search
from pegs_agents.planners.search import Searcher
from pegs_agents.settings import Settings
from pegs_agents.user_envs.copying import restore, snapshot
from pegs_agents.user_envs.layers import inside
from pegs_agents.user_envs.sources import GivenEnv

Transform = Callable[[np.ndarray], np.ndarray]


def make_learner(settings: Settings, puzzles: Sequence[Puzzle]) -> Learner:
    return _algorithm(settings).learner(settings, puzzles)


def make_agent(
    settings: Settings, puzzles: Sequence[Puzzle], weights: Weights, device: str = "cpu"
) -> Agent:
    on_device = settings.model_copy(update={"device": device})
    return _algorithm(settings).agent(on_device, puzzles, weights)


def _algorithm(settings: Settings) -> Algorithm:
    """The built-in algorithm that takes these settings."""
    matches = (each for each in BUILT_IN.values() if isinstance(settings, each.settings))
    return next(matches)


def restore_games(batch: Any, saved: Sequence[Any]) -> None:
    batch.restore(saved)


class BeamSearch:
    def __init__(self, agent: Estimator, puzzle: Puzzle, width: int) -> None:
        search = choose_search(width)
        assert search
        self._puzzle = puzzle
        self._searcher = Searcher(agent, search)

    def run(self, board: bytes, depth: int) -> Attempt:
        return self._searcher.attempt(self._puzzle, board, depth)


class EnvView(GivenEnv):
    def show(self, observations: np.ndarray) -> np.ndarray:
        """Pass observations through each of the env's wrappers that has a method for it."""
        if self._layout.plain:
            return observations

        env_copy = restore(snapshot(self.env))
        layers = [env_copy]
        while inner := inside(layers[-1]):
            layers.append(inner[0])

        for layer in reversed(layers):
            observations = _apply_wrapper(layer, observations)
        return observations


def _apply_wrapper(layer: Any, observations: np.ndarray) -> np.ndarray:
    """Transform a batch as one wrapper would, with its running statistics frozen."""
    if getattr(type(layer), "update_running_mean", None):
        layer.update_running_mean = False

    if isinstance(layer, gymnasium.ObservationWrapper):
        return np.array([layer.observation(observation) for observation in observations])
    if isinstance(layer, gymnasium.vector.VectorObservationWrapper):
        return layer.observations(observations)
    if hasattr(type(layer), "normalize_obs"):
        return layer.normalize_obs(observations)
    return observations
