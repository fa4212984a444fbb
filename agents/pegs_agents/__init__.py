"""Learners and baselines behind one interface.

Public: `Agent`, and `pegs_agents.sb3_env.PegsVecEnv` for use with Stable-Baselines3.
"""

from jumping_pegs._support import aliases
from pegs_agents.agent import Agent

__all__ = ["Agent"]

aliases.offer_released_paths(__name__)
