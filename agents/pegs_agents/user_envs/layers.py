"""Look through an env's wrappers, sub-envs and worker processes. Each object met is a *layer*."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.env.task import Task
from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.errors import PegsError, one_line
from jumping_pegs.puzzle import Puzzle

Answer = TypeVar("Answer")

WAY_OUT = "give env= a function that makes the env for a puzzle, with all its wrappers"
"""The advice that ends a refusal of an env."""
UNWRAPPED = (JumpingPegsEnv, VectorEnvBase)
"""Our own env classes, one of which lies beneath all the wrappers."""

_LIBRARIES = ("gymnasium", "stable_baselines3", "jumping_pegs", "pegs_agents")
_REWARD_CLASSES = ("TransformReward", "ClipReward", "NormalizeReward")
_PLAIN_CLASSES = {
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
    *_REWARD_CLASSES,
    # Rendering
    "RenderCollection",
    "HumanRendering",
    "RecordVideo",
    "VecVideoRecorder",
}
"""The libraries' own classes that change no observation, action or mask. Subclasses may."""

_last_answers: WeakKeyDictionary[Any, dict[Callable[..., Any], list[Any]]] = WeakKeyDictionary()
"""For each env that has workers, what they last answered to each question."""
_is_recalling = ContextVar("is_recalling", default=False)


class ForeignEnvError(PegsError):
    """An env in which none of ours can be found."""


@dataclass(frozen=True)
class Layout:
    """What an env is made of.

    Attributes:
        tasks: the task of each unwrapped env within it.
        tied: whether a wrapper was built around the env's only puzzle, and so may not suit another.
        reward_scale: in a plain env, what the rewards are multiplied by; None if a wrapper changes
            them in another way.
        wrappers: the class names of the layers that may change an observation, action or mask.
    """

    tasks: list[Task]
    tied: bool = False
    reward_scale: float | None = 1.0
    wrappers: frozenset[str] = frozenset()

    @property
    def plain(self) -> bool:
        """Whether it is certain that no layer changes an observation, an action or a mask."""
        return not self.wrappers

    @property
    def puzzles(self) -> list[Puzzle]:
        """The puzzles of all the tasks, each once."""
        puzzles = []
        for task in self.tasks:
            puzzles += task.puzzles
        return list(dict.fromkeys(puzzles))

    def has(self, puzzle: Puzzle) -> bool:
        """Whether some task has a puzzle with this goal and these rules."""
        return any(_has(task, puzzle) for task in self.tasks)

    def able_to_play(self, puzzle: Puzzle) -> list[int]:
        """The indices of the tasks that have this puzzle or, if none has it, that can show it."""
        owners = [index for index, task in enumerate(self.tasks) if _has(task, puzzle)]
        if owners:
            return owners
        return [index for index, task in enumerate(self.tasks) if _can_show(task, puzzle)]

    def task_for(self, puzzle: Puzzle) -> Task:
        """The first task that is able to play this puzzle, or else the first of all."""
        able = self.able_to_play(puzzle)
        index = able[0] if able else 0
        return self.tasks[index]


def layout_of(env: Any) -> Layout:
    """The layout of an env, or of a bare `Task`. Raises `ForeignEnvError` for anything else."""
    if isinstance(env, Task):
        return Layout([env])
    if isinstance(env, UNWRAPPED):
        was_read = vars(env).get("_read_by_wrapper", False)
        tied = was_read and len(env.task.puzzles) == 1
        reward_scale = vars(env).get("reward_scale", 1.0)
        return Layout([env.task], tied=tied, reward_scale=reward_scale, wrappers=_as_wrappers(env))
    return _layout_of_outer_layer(env)


def _layout_of_outer_layer(env: Any) -> Layout:
    """The layout of a wrapper or of a container of sub-envs, from the layouts of its parts."""
    if has_workers(env):
        parts = ask_workers(env, layout_of)
    else:
        parts = [layout_of(inner) for inner in inside(env)]
    if not parts:
        raise ForeignEnvError(f"env must be a jumping-pegs environment, not a {type(env).__name__}")

    tasks = []
    wrappers = _as_wrappers(env)
    for part in parts:
        tasks += part.tasks
        wrappers |= part.wrappers
    keeps_puzzle = any(isinstance(value, Puzzle) for value in vars(env).values())
    tied_here = keeps_puzzle and len(tasks[0].puzzles) == 1
    changes_rewards = is_a(env, *_REWARD_CLASSES) or any(
        part.reward_scale != parts[0].reward_scale for part in parts
    )
    return Layout(
        tasks,
        tied=tied_here or any(part.tied for part in parts),
        reward_scale=None if changes_rewards else parts[0].reward_scale,
        wrappers=wrappers,
    )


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
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package in _LIBRARIES else None


def is_a(layer: Any, *names: str) -> bool:
    """`isinstance` for the libraries' classes, given by name so that they need no import."""
    return any(library_class(kind) in names for kind in type(layer).__mro__)


def has_workers(layer: Any) -> bool:
    """Whether this is a vector env whose sub-envs run in other processes."""
    return is_a(layer, "SubprocVecEnv", "AsyncVectorEnv")


def ask_workers(env: Any, question: Callable[[Any], Answer]) -> list[Answer]:
    """Call a module-level function in each worker process, with that worker's env."""
    known_answers = _last_answers.setdefault(env, {})
    if _is_recalling.get() and question in known_answers:
        return known_answers[question]

    if env.closed:
        raise PegsError(f"that {type(env).__name__} is closed; {WAY_OUT}")
    if vars(env).get("waiting"):
        raise PegsError(f"that {type(env).__name__} is in the middle of a step")
    call_in_workers = env.env_method if is_a(env, "SubprocVecEnv") else env.call

    # Any error in a worker would end it, so first ask whether its env has the method at all.
    if not all(call_in_workers("has_wrapper_attr", "_ask_in_worker")):
        raise ForeignEnvError("env must be a jumping-pegs environment, and its workers' are not")

    safe_question = partial(_answer_or_error, question)
    answers = list(call_in_workers("_ask_in_worker", safe_question))
    for answer in answers:
        if isinstance(answer, PegsError):
            raise answer
    known_answers[question] = answers
    return answers


@contextmanager
def recalling_workers() -> Iterator[None]:
    """In this block, workers' last answers stand. A signal may have ended the workers too."""
    token = _is_recalling.set(True)
    try:
        yield
    finally:
        _is_recalling.reset(token)


def _answer_or_error(question: Callable[[Any], Answer], env: Any) -> Answer | PegsError:
    """Runs in a worker. An error is returned, because raising it would end the worker."""
    try:
        return question(env)
    except PegsError as error:
        return error
    except Exception as error:
        return PegsError(f"a worker's env cannot be read ({one_line(error)}); {WAY_OUT}")


def _as_wrappers(layer: Any) -> frozenset[str]:
    """What a layer adds to `Layout.wrappers`: its class name, unless it is plain."""
    if _is_plain(layer):
        return frozenset()
    return frozenset([type(layer).__name__])


def _is_plain(layer: Any) -> bool:
    """Whether a layer is of a plain class, and has had none of its methods replaced."""
    kind = type(layer)
    replaced_methods = [name for name in vars(layer) if callable(getattr(kind, name, None))]
    return library_class(kind) in _PLAIN_CLASSES and not replaced_methods


def _has(task: Task, puzzle: Puzzle) -> bool:
    twin, _ = task.encoder.match(puzzle)
    return twin is not None


def _can_show(task: Task, puzzle: Puzzle) -> bool:
    return not task.encoder.why_unreadable(puzzle)
