"""What an env is made of, through its wrappers, sub-envs and worker processes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from jumping_pegs.env.task import Task
from jumping_pegs.puzzle import Puzzle
from pegs_agents.user_envs.classes import (
    ANY_PUZZLE_CLASSES,
    PLAIN_CLASSES,
    REWARD_CLASSES,
    UNWRAPPED,
    ForeignEnvError,
    has_workers,
    inside,
    is_a,
    library_class,
    library_name,
)
from pegs_agents.user_envs.workers import Worker, ask_workers


@dataclass(frozen=True)
class Layout:
    """What an env is made of.

    Attributes:
        tasks: the task of each unwrapped env within it, under any outer step limit.
        reward_scale: in a plain env, what the rewards are multiplied by; None if a wrapper changes
            them in another way.
        wrappers: the class names of the layers that may change an observation, action or mask.
        unknown: those of them that are not known to suit other puzzles too.
    """

    tasks: list[Task]
    reward_scale: float | None = 1.0
    wrappers: frozenset[str] = frozenset()
    unknown: frozenset[str] = frozenset()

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

    def within(self, steps: int | None) -> "Layout":
        return replace(self, tasks=[task.within(steps) for task in self.tasks])

    def behind(self, name: str, known_as: str | None) -> "Layout":
        """With one more layer. `known_as` is the library class that it behaves as, if any."""
        if known_as in REWARD_CLASSES:
            return replace(self, reward_scale=None)
        if known_as in PLAIN_CLASSES:
            return self
        layout = replace(self, wrappers=self.wrappers | {name})
        if known_as in ANY_PUZZLE_CLASSES:
            return layout
        return replace(layout, unknown=self.unknown | {name})


def layout_of(env: Any) -> Layout:
    """The layout of an env, or of a bare `Task`. Raises `ForeignEnvError` for anything else."""
    if isinstance(env, Task):
        return Layout([env])

    if isinstance(env, UNWRAPPED):
        layout = Layout([env.task], vars(env).get("reward_scale", 1.0))
        layout = layout.within(vars(env).get("max_episode_steps"))
    elif has_workers(env):
        layout = _joined([_layout_of_worker(worker) for worker in ask_workers(env)])
    elif inside(env):
        layout = _joined([layout_of(inner) for inner in inside(env)])
    else:
        raise ForeignEnvError(f"env must be a jumping-pegs environment, not a {type(env).__name__}")

    if is_a(env, "TimeLimit") and env.spec:
        layout = layout.within(env.spec.max_episode_steps)
    kind = type(env)
    # After `env.step = ...`, say, a layer no longer behaves as its class does.
    has_replaced_method = any(callable(getattr(kind, name, None)) for name in vars(env))
    return layout.behind(kind.__name__, None if has_replaced_method else library_class(kind))


def _layout_of_worker(worker: Worker) -> Layout:
    layout = Layout([worker.task])
    if worker.spec is None or worker.wrappers is None:
        return layout.behind("a worker's env", None)
    for wrapper in worker.wrappers:
        layout = layout.behind(wrapper.name, library_name(wrapper.entry_point))
    return layout.within(worker.spec.max_episode_steps)


def _joined(parts: Sequence[Layout]) -> Layout:
    """The layout of several sub-envs side by side."""
    scales = {part.reward_scale for part in parts}
    return Layout(
        tasks=[task for part in parts for task in part.tasks],
        reward_scale=scales.pop() if len(scales) == 1 else None,
        wrappers=frozenset().union(*(part.wrappers for part in parts)),
        unknown=frozenset().union(*(part.unknown for part in parts)),
    )


def _has(task: Task, puzzle: Puzzle) -> bool:
    equivalent, _ = task.encoder.match(puzzle)
    return equivalent is not None


def _can_show(task: Task, puzzle: Puzzle) -> bool:
    return not task.encoder.why_unreadable(puzzle)
