"""Agents, and the algorithms that train them.

The names in `__all__` are the public interface, with `pegs_agents.sb3_env.PegsVecEnv` for
Stable-Baselines3. Importing them loads no torch.
"""

from typing import TYPE_CHECKING

from jumping_pegs._support.exports import export_lazily

if TYPE_CHECKING:
    from pegs_agents.agent import Agent, Estimator, ObservingAgent
    from pegs_agents.algorithm import Algorithm, Learner
    from pegs_agents.settings import EnvSettings, Settings
    from pegs_agents.wrapping import as_agent

__all__ = export_lazily(
    __name__,
    {
        "agent": "Agent Estimator ObservingAgent",
        "algorithm": "Algorithm Learner",
        "settings": "EnvSettings Settings",
        "wrapping": "as_agent",
    },
)
