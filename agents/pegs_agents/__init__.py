"""Agents, and the algorithms that train them.

The names in `__init__.pyi` are the public interface, with `pegs_agents.sb3_env.PegsVecEnv` for
Stable-Baselines3. Importing them loads no torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
