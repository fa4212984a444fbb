"""Agents, and the algorithms that train them.

The names in `__all__` are the public interface, with `pegs_agents.sb3_env.PegsVecEnv` for
Stable-Baselines3. Importing them loads no torch.
"""

from jumping_pegs._support import aliases
from pegs_agents.agent import Agent, ObservingAgent
from pegs_agents.algorithm import Algorithm, Learner
from pegs_agents.settings import EnvSettings, Settings
from pegs_agents.wrapping import as_agent

__all__ = [
    "Agent",
    "Algorithm",
    "EnvSettings",
    "Learner",
    "ObservingAgent",
    "Settings",
    "as_agent",
]

aliases.offer_released_paths(__name__)
