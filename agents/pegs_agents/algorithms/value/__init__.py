"""Approximate value iteration, after DeepCubeA (Agostinelli and others, 2019)."""

from pegs_agents.algorithm import Algorithm, deferred
from pegs_agents.algorithms.value.settings import ValueSettings

ALGORITHM = Algorithm(
    name="value",
    settings=ValueSettings,
    learner=deferred(f"{__name__}.learner:ValueLearner"),
    agent=deferred(f"{__name__}.agent:ValueAgent"),
    steps=5_000_000,
    eval_every=262_144,
)
