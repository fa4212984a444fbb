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

from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.errors import PegsError, one_line
from pegs_agents.user_envs.classes import GIVE_EVAL_ENV, has_workers, is_a, nested_envs
from pegs_agents.user_envs.description import describe
from pegs_agents.user_envs.workers import worker_envs

_NOT_COPIED = {
    "Monitor": ["results_writer"],
    "VecMonitor": ["results_writer"],
    "SyncVectorEnv": ["env_fns"],
    "HumanRendering": ["window", "clock"],
    "VecEnvWrapper": ["class_attributes"],
}
"""By class: attributes that may not be copyable and that playing does not need."""


def local_stand_in(env: Any) -> Any:
    """If the env has worker processes, a vector env to replace theirs in a copy. Else None."""
    vector_env = next(filter(has_workers, nested_envs(env)), None)
    if vector_env is None:
        return None
    description = describe(vector_env)
    if not description.plain or description.reward_scale is None:
        wrapper = min(description.wrappers, default="a reward wrapper")
        raise PegsError(f"{wrapper} cannot be copied out of worker processes; {GIVE_EVAL_ENV}")

    sub_envs = []
    for task, _ in worker_envs(vector_env):
        encoder = task.encoder
        sub_env = JumpingPegsEnv(
            task.puzzles, encoder.kind, radius=encoder.radius, reward=task.reward
        )
        sub_env.task = task
        sub_envs.append(sub_env)
    return vector_env_like(vector_env, sub_envs)


def copier(env: Any, stand_in: Any) -> Callable[[], Any]:
    """A function that makes copies of the env as it is now, given its `local_stand_in`."""
    stream = io.BytesIO()
    pickler = _EnvPickler(stream, stand_in)
    try:
        pickler.dump(env)
    except Exception as error:
        raise PegsError(f"that env cannot be copied ({one_line(error)}); {GIVE_EVAL_ENV}") from None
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


def vector_env_like(vector_env: Any, sub_envs: list[Any]) -> Any:
    """SB3's `DummyVecEnv` or Gymnasium's `SyncVectorEnv`, to behave as this vector env does."""
    # `env=env` binds each env now. Without it, every lambda would return the last one.
    env_fns: list[Any] = [lambda env=env: env for env in sub_envs]
    if is_a(vector_env, "VecEnv"):
        from stable_baselines3.common.vec_env import DummyVecEnv

        return DummyVecEnv(env_fns)
    return gymnasium.vector.SyncVectorEnv(
        env_fns,
        observation_mode=vector_env.observation_mode,
        autoreset_mode=vector_env.autoreset_mode,
    )


class _EnvPickler(cloudpickle.Pickler):
    """Pickles each env and wrapper by its attributes, and ignores its own way of pickling.

    That way is meant for saving to a file, and loses too much: `VecNormalize` drops the env within
    it, and `EzPickle` drops all that has happened since the constructor.

    Classes are shared with the copy. cloudpickle would otherwise copy those of a script, and then
    write the copied methods over the user's own.
    """

    def __init__(self, stream: io.BytesIO, stand_in: Any = None) -> None:
        super().__init__(stream)
        self._stand_in = stand_in
        self.classes: list[type] = []

    def persistent_id(self, thing: Any) -> int | None:
        if not isinstance(thing, type):
            return None
        self.classes.append(thing)
        return len(self.classes) - 1

    def reducer_override(self, thing: Any) -> Any:
        if not is_a(thing, "Env", "VectorEnv", "VecEnv"):
            return super().reducer_override(thing)
        if has_workers(thing) and self._stand_in:
            return _reduce_env(self._stand_in)
        return _reduce_env(thing)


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


def _reduce_env(env: Any) -> tuple[Any, ...]:
    """Tell pickle to rebuild an env as an empty object, and then to fill in its attributes."""
    state = dict(vars(env))
    for class_name, attributes in _NOT_COPIED.items():
        if is_a(env, class_name):
            for attribute in attributes:
                state[attribute] = None

    # Pickle reads: a constructor, its arguments, the state, two unused items, the state's setter.
    return object.__new__, (type(env),), state, None, None, _set_state


def _set_state(env: Any, state: dict[str, Any]) -> None:
    vars(env).update(state)
    if is_a(env, "VecEnvWrapper"):  # Rebuild what `_NOT_COPIED` dropped, as SB3 builds it.
        env.class_attributes = dict(inspect.getmembers(type(env)))
