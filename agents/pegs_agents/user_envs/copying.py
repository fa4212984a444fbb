"""Copy an env whole.

`copy.deepcopy` would not do: it shares functions, so a lambda that looks at the env would go on
looking at the original. cloudpickle copies what such a function refers to along with it.
"""

import inspect
import io
import pickle
import random
import sys
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from jumping_pegs.errors import PegsError, one_line
from pegs_agents.user_envs.layers import (
    WAY_OUT,
    ask_workers,
    has_workers,
    is_a,
    library_class,
)

_LEFT_BEHIND = {
    "Monitor": "results_writer",
    "VecMonitor": "results_writer",
    "SyncVectorEnv": "env_fns",
    "HumanRendering": "window clock",
    "VecEnvWrapper": "class_attributes",
}
"""Attributes that may not be copyable, and that playing does not need."""


def snapshot(env: Any) -> bytes:
    """The env as it is now. `restore` makes any number of copies from it."""
    stream = io.BytesIO()
    try:
        _EnvPickler(stream).dump(env)
    except PegsError:
        raise
    except Exception as error:
        cause = one_line(error)
        raise PegsError(f"that env cannot be copied for scoring ({cause}); {WAY_OUT}") from None
    return stream.getvalue()


def restore(saved: bytes) -> Any:
    """A new env from a snapshot. Sub-envs that were in workers are now in this process."""
    return _EnvUnpickler(io.BytesIO(saved)).load()


def generators_in(env: Any) -> list[Any] | None:
    """Every random generator that an env can reach, or None if it cannot be looked through."""
    finder = _GeneratorFinder()
    try:
        finder.dump(env)
    except Exception:
        return None
    return finder.found


def reseed(generator: Any, seed: int) -> None:
    """Seed one of `generators_in` anew, in place."""
    if isinstance(generator, np.random.Generator):
        kind = type(generator.bit_generator)
        generator.bit_generator.state = kind(seed).state
    elif hasattr(generator, "manual_seed"):
        generator.manual_seed(seed)
    else:
        generator.seed(seed)


def in_one_process(sub_envs: list[Any], like_sb3: bool, options: dict[str, Any]) -> Any:
    """A vector env of these single envs. `options` are those of Gymnasium's."""
    makers = [lambda env=env: env for env in sub_envs]
    if not like_sb3:
        return gymnasium.vector.SyncVectorEnv(makers, **options)
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv(makers)  # type: ignore[arg-type]


def container_options(env: Any) -> dict[str, Any]:
    """The `options` with which `in_one_process` behaves as this vector env does."""
    names = ("observation_mode", "autoreset_mode")
    return {name: vars(env)[name] for name in names if name in vars(env)}


class _EnvPickler(cloudpickle.Pickler):
    """Copies each layer by its attributes.

    A layer's own way of being pickled is meant for files. `VecNormalize` drops the env within it,
    and `EzPickle` drops all that has happened since the constructor.
    """

    def reducer_override(self, thing: Any) -> Any:
        if not is_a(thing, "Env", "VectorEnv", "VecEnv"):
            return super().reducer_override(thing)
        if has_workers(thing):
            if not library_class(type(thing)):
                raise TypeError(f"{type(thing).__name__} has worker processes")
            saved = ask_workers(thing, snapshot)
            return _from_workers, (saved, is_a(thing, "VecEnv"), container_options(thing))
        state = dict(vars(thing))
        for kind, names in _LEFT_BEHIND.items():
            if is_a(thing, kind):
                state.update(dict.fromkeys(names.split()))
        # Pickle's slots: a constructor, its arguments, the state, two unused, the state's setter.
        return object.__new__, (type(thing),), state, None, None, _fill


class _GeneratorFinder(_EnvPickler):
    """Pickling visits all that an env refers to, even inside closures."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.found: list[Any] = []
        self._kinds: tuple[type, ...] = (np.random.Generator, np.random.RandomState, random.Random)
        if torch := sys.modules.get("torch"):
            self._kinds += (torch.Generator,)

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, self._kinds):
            self.found.append(thing)
            return tuple, ()
        return super().reducer_override(thing)


def _from_workers(saved: list[bytes], like_sb3: bool, options: dict[str, Any]) -> Any:
    return in_one_process(list(map(restore, saved)), like_sb3, options)


def _fill(layer: Any, state: dict[str, Any]) -> None:
    vars(layer).update(state)
    if is_a(layer, "VecEnvWrapper"):
        layer.class_attributes = dict(inspect.getmembers(type(layer)))


class _EnvUnpickler(pickle.Unpickler):
    """Makes new classes for those that were copied by value, such as a script's own wrappers.

    cloudpickle would recognise each by a tracking id, and write the copied methods over those of
    the user's class. They would then see copies of the script's globals.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if (module, name) != ("cloudpickle.cloudpickle", "_make_skeleton_class"):
            return found

        def make_untracked(*arguments: Any) -> Any:
            bound = inspect.signature(found).bind(*arguments)
            return found(**bound.arguments | {"class_tracker_id": None})

        return make_untracked
