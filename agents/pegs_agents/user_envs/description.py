"""What an env consists of, through its wrappers, sub-envs and worker processes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from jumping_pegs.env.spec import ENTRY_POINT
from jumping_pegs.env.task import Task
from jumping_pegs.puzzle import Puzzle
from pegs_agents.user_envs.classes import (
    ANY_PUZZLE_CLASSES,
    BASE_ENVS,
    PLAIN_CLASSES,
    REWARD_CLASSES,
    ForeignEnvError,
    has_workers,
    inner_envs,
    is_a,
    is_library_module,
    library_name,
)
from pegs_agents.user_envs.workers import WorkerEnv, worker_envs


@dataclass(frozen=True)
class EnvDescription:
    """The tasks of an env, and the wrappers that matter to a policy.

    Attributes:
        tasks: the task of each of our envs within it, under any outer step limit.
        reward_scale: in a plain env, what the rewards are multiplied by; None if a wrapper changes
            them in another way.
        wrappers: the names of the classes that may change an observation, an action or a mask.
        puzzle_specific: those of them that are not known to suit other puzzles too.
    """

    tasks: list[Task]
    reward_scale: float | None = 1.0
    wrappers: frozenset[str] = frozenset()
    puzzle_specific: frozenset[str] = frozenset()

    @property
    def plain(self) -> bool:
        """Whether it is certain that nothing changes an observation, an action or a mask."""
        return not self.wrappers

    @property
    def puzzles(self) -> list[Puzzle]:
        """The puzzles of all the tasks, each once."""
        return list(dict.fromkeys(puzzle for task in self.tasks for puzzle in task.puzzles))

    def has(self, puzzle: Puzzle) -> bool:
        """Whether some task has a puzzle with this goal and these rules."""
        return any(_has(task, puzzle) for task in self.tasks)

    def indices_for(self, puzzle: Puzzle) -> list[int]:
        """The indices of the tasks that have this puzzle or, if none has it, that can show it."""
        indexed = list(enumerate(self.tasks))
        if self.has(puzzle):
            return [index for index, task in indexed if _has(task, puzzle)]
        return [index for index, task in indexed if not task.encoder.why_unreadable(puzzle)]

    def task_for(self, puzzle: Puzzle) -> Task:
        """The first task that can play this puzzle, or else the first of all."""
        indices = self.indices_for(puzzle) or [0]
        return self.tasks[indices[0]]

    def with_time_limit(self, steps: int | None) -> "EnvDescription":
        return replace(self, tasks=[task.with_time_limit(steps) for task in self.tasks])

    def wrapped_in(self, name: str, is_known_class: bool) -> "EnvDescription":
        """With one more wrapper. Nothing is known of one that is not a library's."""
        if is_known_class and name in REWARD_CLASSES:
            return replace(self, reward_scale=None)
        if is_known_class and name in PLAIN_CLASSES:
            return self
        wrapped = replace(self, wrappers=self.wrappers | {name})
        if is_known_class and name in ANY_PUZZLE_CLASSES:
            return wrapped
        return replace(wrapped, puzzle_specific=self.puzzle_specific | {name})


def describe(env: Any) -> EnvDescription:
    """Describe an env or a bare `Task`. Raises `ForeignEnvError` for anything else."""
    if isinstance(env, Task):
        return EnvDescription([env])

    if isinstance(env, BASE_ENVS):
        description = EnvDescription([env.task], vars(env).get("reward_scale", 1.0))
        description = description.with_time_limit(vars(env).get("max_episode_steps"))
    elif has_workers(env):
        description = _joined([_describe_worker(worker) for worker in worker_envs(env)])
    elif inner_envs(env):
        description = _joined([describe(inner) for inner in inner_envs(env)])
    else:
        raise ForeignEnvError(f"env must be a jumping-pegs environment, not a {type(env).__name__}")

    if is_a(env, "TimeLimit"):
        description = description.with_time_limit(env._max_episode_steps)
    cls = type(env)
    # After `env.step = ...`, say, an env no longer behaves as its class does.
    has_replaced_method = any(callable(getattr(cls, name, None)) for name in vars(env))
    is_known_class = library_name(cls) is not None and not has_replaced_method
    return description.wrapped_in(cls.__name__, is_known_class)


def _describe_worker(worker: WorkerEnv) -> EnvDescription:
    description = EnvDescription([worker.task])
    if worker.spec is None or worker.spec.entry_point != ENTRY_POINT:
        return description.wrapped_in("a subclass of the env", is_known_class=False)
    for wrapper in worker.spec.additional_wrappers:
        module, _, name = wrapper.entry_point.partition(":")
        description = description.wrapped_in(name, is_library_module(module))
    return description.with_time_limit(worker.spec.max_episode_steps)


def _joined(sub_envs: Sequence[EnvDescription]) -> EnvDescription:
    scales = {each.reward_scale for each in sub_envs}
    return EnvDescription(
        tasks=[task for each in sub_envs for task in each.tasks],
        reward_scale=scales.pop() if len(scales) == 1 else None,
        wrappers=frozenset().union(*(each.wrappers for each in sub_envs)),
        puzzle_specific=frozenset().union(*(each.puzzle_specific for each in sub_envs)),
    )


def _has(task: Task, puzzle: Puzzle) -> bool:
    equivalent, _ = task.encoder.match(puzzle)
    return equivalent is not None
