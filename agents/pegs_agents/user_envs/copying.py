"""Copy an env whole.

`copy.deepcopy` would not do: it shares functions, so a lambda that looks at the env would go on
looking at the original. cloudpickle copies what such a function refers to along with it.
"""

import inspect
import io
import pickle
import random
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from jumping_pegs.errors import PegsError, one_line
from pegs_agents.user_envs.classes import WAY_OUT, has_workers, is_a, library_class
from pegs_agents.user_envs.workers import rebuilt

_LEFT_BEHIND = {
    "Monitor": ["results_writer"],
    "VecMonitor": ["results_writer"],
    "SyncVectorEnv": ["env_fns"],
    "HumanRendering": ["window", "clock"],
    "VecEnvWrapper": ["class_attributes"],
}
"""By class: attributes that may not be copyable and that playing does not need."""


def copier(env: Any) -> Callable[[], Any]:
    """A function that makes copies of the env as it is now, with no worker processes."""
    stream = io.BytesIO()
    pickler = _EnvPickler(stream)
    try:
        pickler.dump(env)
    except PegsError:
        raise
    except Exception as error:
        cause = one_line(error)
        raise PegsError(f"that env cannot be copied for scoring ({cause}); {WAY_OUT}") from None
    return lambda: _EnvUnpickler(stream.getvalue(), pickler.classes).load()


def generators_in(env: Any) -> list[Any] | None:
    """Every random generator that an env can reach, or None if the env cannot be pickled."""
    finder = _GeneratorFinder()
    try:
        finder.dump(env)
    except Exception:
        return None
    return finder.found


def reseed(generator: Any, seed: int) -> None:
    """Seed a generator that `generators_in` found, in place."""
    if isinstance(generator, np.random.Generator):
        bit_generator_class = type(generator.bit_generator)
        generator.bit_generator.state = bit_generator_class(seed).state
    elif hasattr(generator, "manual_seed"):  # One of torch's.
        generator.manual_seed(seed)
    else:
        generator.seed(seed)


def in_one_process(sub_envs: list[Any], like_sb3: bool, options: dict[str, Any]) -> Any:
    """A vector env of these single envs: SB3's `DummyVecEnv`, or Gymnasium's `SyncVectorEnv`.

    `options` are keyword arguments for the latter.
    """
    # `env=env` binds each env now. Without it, every lambda would return the last one.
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
    """Pickles each layer of an env by its attributes, and ignores the layer's own pickling.

    A layer's own pickling is meant for saving to a file, and loses too much: `VecNormalize` drops
    the env within it, and `EzPickle` drops all that has happened since the constructor.

    Classes are shared with the copy. cloudpickle would otherwise copy those of a script, and then
    write the copied methods over the user's own.
    """

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.classes: list[type] = []

    def persistent_id(self, thing: Any) -> int | None:
        if not isinstance(thing, type):
            return None
        self.classes.append(thing)
        return len(self.classes) - 1

    def reducer_override(self, thing: Any) -> Any:
        if not is_a(thing, "Env", "VectorEnv", "VecEnv"):
            return super().reducer_override(thing)
        if has_workers(thing):
            return _reduce_workers(thing)
        return _reduce_layer(thing)


class _EnvUnpickler(pickle.Unpickler):
    def __init__(self, saved: bytes, classes: list[type]) -> None:
        super().__init__(io.BytesIO(saved))
        self._classes = classes

    def persistent_load(self, index: int) -> type:
        return self._classes[index]


class _GeneratorFinder(_EnvPickler):
    """Collects the random generators that it meets while it pickles an env.

    Pickling visits all that the env refers to, even inside closures. The pickle is thrown away.
    """

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.found: list[Any] = []
        self._kinds: tuple[type, ...] = (np.random.Generator, np.random.RandomState, random.Random)
        torch = sys.modules.get("torch")
        if torch:
            self._kinds += (torch.Generator,)

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, self._kinds):
            self.found.append(thing)
            return tuple, ()  # `tuple()` stands in for the generator in the pickle.
        return super().reducer_override(thing)


def _reduce_workers(env: Any) -> tuple[Any, ...]:
    """Tell pickle to rebuild a vector env with worker processes as one without."""
    is_users_subclass = library_class(type(env)) is None
    if is_users_subclass:  # The rebuilt env would lack whatever the subclass adds.
        raise TypeError(f"{type(env).__name__} has worker processes")
    return in_one_process, (rebuilt(env), is_a(env, "VecEnv"), container_options(env))


def _reduce_layer(layer: Any) -> tuple[Any, ...]:
    """Tell pickle to rebuild a layer as an empty object, and then to fill in its attributes."""
    state = dict(vars(layer))
    for class_name, attributes in _LEFT_BEHIND.items():
        if is_a(layer, class_name):
            for attribute in attributes:
                state[attribute] = None

    # Pickle reads: a constructor, its arguments, the state, two unused items, the state's setter.
    return object.__new__, (type(layer),), state, None, None, _set_state


def _set_state(layer: Any, state: dict[str, Any]) -> None:
    vars(layer).update(state)
    if is_a(layer, "VecEnvWrapper"):  # Rebuild what `_LEFT_BEHIND` dropped, as SB3 builds it.
        layer.class_attributes = dict(inspect.getmembers(type(layer)))
