"""Refuse a policy that looks at the user's own env, while its episode is played in a copy."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError
from pegs_agents.user_envs.classes import is_a, nested_envs
from pegs_agents.user_envs.vector_api import spaces_of

_WAY_TO_THE_BOARD = {
    "JumpingPegsEnv": "episode_state",
    "VectorEnvBase": "batch",
    "SubprocVecEnv": "remotes",
    "AsyncVectorEnv": "parent_pipes",
}
"""By class: the attribute through which anything about the current episode must be read."""


class _ReadDetector:
    """Stands in for an object, and notes whether it was used or copied."""

    def __init__(self, target: Any) -> None:
        self._target = target
        self.was_read = False

    def __getattr__(self, name: str) -> Any:
        self.was_read = True
        return getattr(self._target, name)

    def __getitem__(self, index: int) -> Any:
        return self.__getattr__("__getitem__")(index)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.__getattr__("__reduce__")()


@contextmanager
def guarding(env: Any) -> Iterator[None]:
    """In this block, the env's boards may not be read. Its random generators may be drawn from."""
    _, action_space = spaces_of(env)
    with ExitStack() as stack:
        stack.enter_context(_preserving(action_space.np_random))
        for each in nested_envs(env):
            for class_name, attribute in _WAY_TO_THE_BOARD.items():
                if is_a(each, class_name):
                    stack.enter_context(_refusing_reads(each, attribute))
            if is_a(each, "JumpingPegsEnv"):
                stack.enter_context(_preserving(each.np_random))
        yield


@contextmanager
def _refusing_reads(env: Any, attribute: str) -> Iterator[None]:
    original = getattr(env, attribute)
    detector = _ReadDetector(original)
    setattr(env, attribute, detector)
    try:
        yield
    finally:
        was_reset = getattr(env, attribute) is not detector
        if not was_reset:
            setattr(env, attribute, original)
    if detector.was_read or was_reset:
        raise PegsError(
            "the policy or a wrapper reads the original env, and evaluation plays in a copy; use "
            "only the observation and the mask, and in a wrapper only self.env"
        )


@contextmanager
def _preserving(rng: np.random.Generator) -> Iterator[None]:
    state = rng.bit_generator.state
    try:
        yield
    finally:
        rng.bit_generator.state = state
