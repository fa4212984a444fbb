"""What is known of the libraries' envs and wrappers. They are named, so as to need no import."""

from collections.abc import Iterator
from typing import Any

from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.errors import PegsError

GIVE_EVAL_ENV = "give env= an evaluation env made in this process, or a function make_env(puzzle)"
"""The advice that ends a refusal of an env."""
BASE_ENVS = (JumpingPegsEnv, VectorEnvBase)
"""Our own env classes, one of which is inside all the wrappers."""

_LIBRARIES = ("gymnasium", "stable_baselines3", "jumping_pegs", "pegs_agents")
REWARD_CLASSES = ("TransformReward", "ClipReward", "NormalizeReward")
PLAIN_CLASSES = {
    # Our envs
    "JumpingPegsEnv",
    "JumpingPegsVectorEnv",
    "PegsVecEnv",
    # Containers of sub-envs
    "SyncVectorEnv",
    "AsyncVectorEnv",
    "DummyVecEnv",
    "SubprocVecEnv",
    # Checks, limits and resets
    "OrderEnforcing",
    "PassiveEnvChecker",
    "TimeLimit",
    "Autoreset",
    "VecCheckNan",
    # Statistics and infos
    "Monitor",
    "VecMonitor",
    "RecordEpisodeStatistics",
    "DictInfoToList",
    # Rewards
    *REWARD_CLASSES,
    # Rendering
    "RenderCollection",
    "HumanRendering",
    "RecordVideo",
    "VecVideoRecorder",
}
"""The libraries' own classes that change no observation, action or mask. Subclasses may."""
BINARY_OBSERVATION_CLASSES = {
    "DelayObservation",
    "DtypeObservation",
    "FlattenObservation",
    "FrameStackObservation",
    "ReshapeObservation",
    "RepeatAction",
    "StickyAction",
    "VecFrameStack",
}
"""Those that do change them, but still show only our zeros and ones."""
ANY_PUZZLE_CLASSES = {
    *BINARY_OBSERVATION_CLASSES,
    "NormalizeObservation",
    "RescaleObservation",
    "VecNormalize",
    "GoalConditioned",
    "TextPlay",
}
"""Those that change them in the same way for every puzzle whose observation fits."""


class ForeignEnvError(PegsError):
    """An env in which none of ours can be found."""


def inner_envs(env: Any) -> list[Any]:
    """The env that a wrapper wraps, or the sub-envs that a vector env has in this process."""
    if isinstance(env, BASE_ENVS):
        return []
    # Not `getattr`, which a wrapper may pass on to the env within it.
    attributes = getattr(env, "__dict__", {})
    for name in ("venv", "env"):
        if attributes.get(name) is not None:
            return [attributes[name]]
    return list(attributes.get("envs", ()))


def nested_envs(env: Any) -> Iterator[Any]:
    """An env and each wrapper and env within it in this process, from the outside in."""
    yield env
    for inner in inner_envs(env):
        yield from nested_envs(inner)


def library_name(cls: type) -> str | None:
    """The name of a class that is ours, Gymnasium's or Stable-Baselines3's; else None."""
    return cls.__name__ if is_library_module(cls.__module__) else None


def is_library_module(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def is_a(thing: Any, *names: str) -> bool:
    """`isinstance`, for the libraries' classes of these names."""
    return any(library_name(cls) in names for cls in type(thing).__mro__)


def has_workers(env: Any) -> bool:
    """Whether this is a vector env whose sub-envs run in other processes."""
    return is_a(env, "SubprocVecEnv", "AsyncVectorEnv")
