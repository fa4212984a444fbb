"""Peg-swapping puzzles: the rules, exact search and Gymnasium environments.

The names in `__init__.pyi` and the id `JumpingPegs-v0` are the public interface.
"""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register(
    "JumpingPegs-v0",
    entry_point="jumping_pegs.env:JumpingPegsEnv",
    vector_entry_point="jumping_pegs.env.vector:JumpingPegsVectorEnv",
)
