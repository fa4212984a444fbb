"""Look through an env's wrappers, sub-envs and worker processes. Each object met is a *layer*."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.env.task import Task
from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.errors import PegsError, one_line
from jumping_pegs.puzzle import Puzzle

Answer = TypeVar("Answer")

WAY_OUT = "give env= a function that makes the env for a puzzle, with all its wrappers"
UNWRAPPED = (JumpingPegsEnv, VectorEnvBase)

_LIBRARIES = ("gymnasium", "stable_baselines3", "jumping_pegs", "pegs_agents")
_PLAIN = {
    *("JumpingPegsEnv", "JumpingPegsVectorEnv", "PegsVecEnv"),
    *("SyncVectorEnv", "AsyncVectorEnv", "DummyVecEnv", "SubprocVecEnv"),
    *("OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "Autoreset", "VecCheckNan"),
    *("Monitor", "VecMonitor", "RecordEpisodeStatistics", "DictInfoToList"),
    *("TransformReward", "ClipReward", "NormalizeReward"),
    *("RenderCollection", "HumanRendering", "RecordVideo", "VecVideoRecorder"),
}
"""The libraries' own classes that change no observation, action or mask. Subclasses may."""


class ForeignEnvError(PegsError):
    """An env in which none of ours can be found."""


@dataclass(frozen=True)
class Layout:
    """What an env is made of."""

    tasks: list[Task]
    """One for each unwrapped env."""
    plain: bool
    """Whether it is certain to show just what its tasks' encoders do, and to pass actions on."""
    tied: bool = False
    """Whether a wrapper was built around the env's only puzzle, and so may not suit another."""

    @property
    def puzzles(self) -> list[Puzzle]:
        return list(dict.fromkeys(puzzle for task in self.tasks for puzzle in task.puzzles))

    def has(self, puzzle: Puzzle) -> bool:
        return any(_has(task, puzzle) for task in self.tasks)

    def able_to_play(self, puzzle: Puzzle) -> list[int]:
        """The places in `tasks` of those that have this puzzle or, if none does, can show it."""
        owners = [place for place, task in enumerate(self.tasks) if _has(task, puzzle)]
        if owners:
            return owners
        encoders = [task.encoder for task in self.tasks]
        return [place for place, each in enumerate(encoders) if not each.why_unreadable(puzzle)]

    def task_for(self, puzzle: Puzzle) -> Task:
        places = self.able_to_play(puzzle) or [0]
        return self.tasks[places[0]]


def layout_of(env: Any) -> Layout:
    """Survey an env, or a bare `Task`. Raises `ForeignEnvError` for anything else."""
    if isinstance(env, Task):
        return Layout([env], plain=True)
    if isinstance(env, UNWRAPPED):
        was_read = vars(env).get("_read_by_wrapper", False)
        return Layout([env.task], _is_plain(env), tied=was_read and len(env.task.puzzles) == 1)
    parts = ask_workers(env, layout_of) if has_workers(env) else list(map(layout_of, inside(env)))
    if not parts:
        raise ForeignEnvError(f"env must be a jumping-pegs environment, not a {type(env).__name__}")
    tasks = [task for part in parts for task in part.tasks]
    keeps_puzzle = any(isinstance(value, Puzzle) for value in vars(env).values())
    tied_here = keeps_puzzle and len(tasks[0].puzzles) == 1
    return Layout(
        tasks,
        plain=_is_plain(env) and all(part.plain for part in parts),
        tied=tied_here or any(part.tied for part in parts),
    )


def inside(layer: Any) -> list[Any]:
    """The layers directly within this one, apart from those in other processes."""
    if isinstance(layer, UNWRAPPED):
        return []
    own = getattr(layer, "__dict__", {})
    for name in ("venv", "env"):
        if own.get(name) is not None:
            return [own[name]]
    return list(own.get("envs", ()))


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
    """`isinstance`, for the libraries' classes by name."""
    return any(library_class(kind) in names for kind in type(layer).__mro__)


def has_workers(layer: Any) -> bool:
    return is_a(layer, "SubprocVecEnv", "AsyncVectorEnv")


def ask_workers(env: Any, question: Callable[[Any], Answer]) -> list[Answer]:
    """Call a module-level function in each worker process, with that worker's env."""
    if env.closed:
        raise PegsError(f"that {type(env).__name__} is closed; {WAY_OUT}")
    if vars(env).get("waiting"):
        raise PegsError(f"that {type(env).__name__} is in the middle of a step")
    call = env.env_method if is_a(env, "SubprocVecEnv") else env.call
    # Any error in a worker would end it, so first ask what cannot fail.
    if not all(call("has_wrapper_attr", "_ask_in_worker")):
        raise ForeignEnvError("env must be a jumping-pegs environment, and its workers' are not")
    answers = list(call("_ask_in_worker", partial(_answer_or_error, question)))
    for answer in answers:
        if isinstance(answer, PegsError):
            raise answer
    return answers


def _answer_or_error(question: Callable[[Any], Answer], env: Any) -> Answer | PegsError:
    try:
        return question(env)
    except PegsError as error:
        return error
    except Exception as error:
        return PegsError(f"a worker's env cannot be read ({one_line(error)}); {WAY_OUT}")


def _is_plain(layer: Any) -> bool:
    replaced_methods = [name for name in vars(layer) if callable(getattr(type(layer), name, None))]
    return library_class(type(layer)) in _PLAIN and not replaced_methods


def _has(task: Task, puzzle: Puzzle) -> bool:
    twin, _ = task.encoder.match(puzzle)
    return twin is not None
