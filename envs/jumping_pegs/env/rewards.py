"""What a step earns."""

from typing import NamedTuple


class Reward(NamedTuple):
    step: float
    """For every step, legal or not."""
    goal: float
    """Added at the goal."""
    dead_end: float
    """Added at a dead end, for each step of the step limit."""


REWARDS = {"cost": Reward(-1.0, 0.0, -1.0), "sparse": Reward(0.0, 1.0, 0.0)}
