"""The shipped agent as a plain function, and envs with the observation that it reads."""

import gymnasium

from pegs_experiments import load_agent
from support import ENV_ID

SHIPPED = load_agent("pretrained")
WINDOW = {"puzzle": "2-2", "observation": "window"}


def good(observation, mask):
    return SHIPPED.predict(observation, action_masks=mask)[0]


def make(puzzle="2-2", **options):
    return gymnasium.make(ENV_ID, puzzle=puzzle, observation="window", **options)
