"""Ask a vector env's worker processes what they hold, and make the same envs in this process."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, NoReturn
from weakref import WeakKeyDictionary

import gymnasium
from gymnasium.envs.registration import EnvSpec, WrapperSpec, load_env_creator

from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.env.spec import ENTRY_POINT
from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, one_line
from pegs_agents.user_envs.classes import (
    PLAIN_CLASSES,
    REWARD_CLASSES,
    WAY_OUT,
    ForeignEnvError,
    is_a,
    library_name,
)


class Worker(NamedTuple):
    """What one worker's env says of itself."""

    task: Task
    spec: EnvSpec | None

    @property
    def wrappers(self) -> tuple[WrapperSpec, ...] | None:
        """From the inside out. None if the env is of a subclass, or has no spec to tell."""
        if self.spec is None or self.spec.entry_point != ENTRY_POINT:
            return None
        return self.spec.additional_wrappers


_OF_EVERY_WRAPPER = {"env", "_action_space", "_observation_space", "_cached_spec", "_saved_kwargs"}
_last_answers: WeakKeyDictionary[Any, dict[str, list[Any]]] = WeakKeyDictionary()
_is_recalling = ContextVar("is_recalling", default=False)


def ask_workers(env: Any) -> list[Worker]:
    tasks = _ask(env, "pegs_task")
    if not all(tasks):
        raise ForeignEnvError("env must be a jumping-pegs environment, and its workers' are not")
    return list(map(Worker, tasks, _ask(env, "spec")))


def _ask(env: Any, name: str) -> list[Any]:
    """Each worker's attribute of this name. All are None unless every worker has it."""
    answers = _last_answers.setdefault(env, {})
    if _is_recalling.get() and name in answers:
        return answers[name]
    if env.closed:
        raise PegsError(f"that {type(env).__name__} is closed; {WAY_OUT}")
    if vars(env).get("waiting"):
        raise PegsError(f"that {type(env).__name__} is in the middle of a step")

    # Any error in a worker would end it, so first ask whether its env has the attribute at all.
    call = env.env_method if is_a(env, "SubprocVecEnv") else env.call
    if all(call("has_wrapper_attr", name)):
        answers[name] = list(env.get_attr(name))
    else:
        answers[name] = [None] * env.num_envs
    return answers[name]


def times_read_in_workers(env: Any) -> int:
    if env.closed or _is_recalling.get():
        return 0
    return sum(env.get_attr("times_read"))


@contextmanager
def recalling_workers() -> Iterator[None]:
    """In this block, workers' last answers stand. A signal may have ended the workers too."""
    token = _is_recalling.set(True)
    try:
        yield
    finally:
        _is_recalling.reset(token)


def rebuilt(env: Any) -> list[gymnasium.Env]:
    """Each worker's env, made again in this process."""
    return [_rebuilt(env, lane, worker) for lane, worker in enumerate(ask_workers(env))]


def _rebuilt(vector_env: Any, lane: int, worker: Worker) -> gymnasium.Env:
    """One worker's env, from its spec. Monitors and recorders are left out."""
    if worker.spec is None or worker.wrappers is None:
        _refuse("a worker's env")
    env: gymnasium.Env = JumpingPegsEnv.of_task(worker.task)
    if worker.spec.max_episode_steps:
        env = gymnasium.wrappers.TimeLimit(env, worker.spec.max_episode_steps)

    statistics = _ask(vector_env, "obs_rms")[lane]
    for wrapper in worker.wrappers:
        name = library_name(wrapper.entry_point)
        if name in PLAIN_CLASSES and name not in REWARD_CLASSES:
            continue
        env = _wrapped(env, wrapper)
        if name is None:
            _require_unchanged(env, vector_env, lane)
        elif name == "NormalizeObservation" and statistics is not None:
            vars(env)["obs_rms"] = statistics
            statistics = None
        elif name not in REWARD_CLASSES and hasattr(env, "update_running_mean"):
            _refuse(f"the statistics of {wrapper.name} in a worker")
    return env


def _require_unchanged(wrapper: gymnasium.Env, vector_env: Any, lane: int) -> None:
    """A spec has what the user's wrapper was made with, and nothing that has changed since."""
    for name, value in vars(wrapper).items():
        if name in _OF_EVERY_WRAPPER or isinstance(value, gymnasium.Env) or callable(value):
            continue
        if pickle.dumps(value) != pickle.dumps(_ask(vector_env, name)[lane]):
            _refuse(f"{type(wrapper).__name__}, whose {name} has changed in its worker,")


def _wrapped(env: gymnasium.Env, wrapper: WrapperSpec) -> gymnasium.Env:
    if wrapper.kwargs is None:
        _refuse(f"{wrapper.name} in a worker")
    try:
        make: Any = load_env_creator(wrapper.entry_point)
        return make(env=env, **wrapper.kwargs)
    except (ImportError, AttributeError, TypeError) as error:
        _refuse(f"{wrapper.name} in a worker ({one_line(error)})")


def _refuse(what: str) -> NoReturn:
    raise PegsError(f"{what} cannot be copied for scoring; {WAY_OUT} and no workers")
