"""Names of earlier releases that nothing here uses any more."""

from collections.abc import Sequence
from typing import Any

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent, Weights
from pegs_agents.algorithm import Algorithm, Learner
from pegs_agents.algorithms import BUILT_IN
from pegs_agents.settings import Settings


def make_learner(settings: Settings, puzzles: Sequence[Puzzle]) -> Learner:
    return _algorithm(settings).learner(settings, puzzles)


def make_agent(
    settings: Settings, puzzles: Sequence[Puzzle], weights: Weights, device: str = "cpu"
) -> Agent:
    on_device = settings.model_copy(update={"device": device})
    return _algorithm(settings).agent(on_device, puzzles, weights)


def _algorithm(settings: Settings) -> Algorithm:
    return next(each for each in BUILT_IN.values() if isinstance(settings, each.settings))


def restore_games(batch: Any, saved: Sequence[Any]) -> None:
    batch.restore(saved)
