"""What is known of an env's layers from their classes, which are named so as to need no import."""

from collections.abc import Iterator
from typing import Any

from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.errors import PegsError

WAY_OUT = "give env=make_env, a function that makes the env for a puzzle, with all its wrappers"
"""The advice that ends a refusal of an env."""
UNWRAPPED = (JumpingPegsEnv, VectorEnvBase)
"""Our own env classes, one of which lies beneath all the wrappers."""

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
VALUE_KEEPING_CLASSES = {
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
    *VALUE_KEEPING_CLASSES,
    "NormalizeObservation",
    "RescaleObservation",
    "VecNormalize",
    "GoalConditioned",
    "TextPlay",
}
"""Those that change them in the same way for every puzzle whose observation fits."""


class ForeignEnvError(PegsError):
    """An env in which none of ours can be found."""


def inside(layer: Any) -> list[Any]:
    """The layers directly within this one, apart from those in other processes."""
    if isinstance(layer, UNWRAPPED):
        return []
    # Not `getattr`, which a wrapper may pass on to the layers within it.
    attributes = getattr(layer, "__dict__", {})
    for name in ("venv", "env"):
        if attributes.get(name) is not None:
            return [attributes[name]]
    return list(attributes.get("envs", ()))


def layers_of(env: Any) -> Iterator[Any]:
    """An env and all within it in this process, from the outside in."""
    yield env
    for inner in inside(env):
        yield from layers_of(inner)


def library_class(kind: type) -> str | None:
    """The name of a class that is ours, Gymnasium's or Stable-Baselines3's; else None."""
    return library_name(f"{kind.__module__}:{kind.__name__}")


def library_name(entry_point: str) -> str | None:
    """`library_class`, for a class that is given as `MODULE:NAME`."""
    module, _, name = entry_point.partition(":")
    return name if module.partition(".")[0] in _LIBRARIES else None


def is_a(layer: Any, *names: str) -> bool:
    """`isinstance` for the libraries' classes, given by name so that they need no import."""
    return any(library_class(kind) in names for kind in type(layer).__mro__)


def has_workers(layer: Any) -> bool:
    """Whether this is a vector env whose sub-envs run in other processes."""
    return is_a(layer, "SubprocVecEnv", "AsyncVectorEnv")
