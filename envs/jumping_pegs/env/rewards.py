"""What a step earns."""

from typing import NamedTuple


class Reward(NamedTuple):
    """The three terms of a reward function."""

    step: float
    """Earned by every step, legal or not."""
    goal: float
    """Added when the step reaches the goal."""
    dead_end: float
    """Multiplied by the step limit, and added when the step reaches a dead end."""


REWARDS = {
    "cost": Reward(step=-1.0, goal=0.0, dead_end=-1.0),
    "sparse": Reward(step=0.0, goal=1.0, dead_end=0.0),
}
DEFAULT_REWARD = "cost"
