"""Make evaluation envs from what the user gave as `env=`: an env to copy, or a function."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import gymnasium
import numpy as np

from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, one_line
from jumping_pegs.puzzle import Puzzle
from pegs_agents.randomness import fork_rng
from pegs_agents.user_envs.classes import GIVE_EVAL_ENV, has_workers, nested_envs
from pegs_agents.user_envs.copying import copier, local_stand_in
from pegs_agents.user_envs.description import EnvDescription, describe
from pegs_agents.user_envs.eval_env import EvalEnv
from pegs_agents.user_envs.read_guard import guarding
from pegs_agents.user_envs.vector_api import spaces_of

_GIVE_ENV_FOR_PUZZLE = "give env= an evaluation env of that puzzle, or a function make_env(puzzle)"

EnvFn = Callable[[Puzzle], Any]
"""Makes a new env for a puzzle."""
Spaces = tuple[gymnasium.Space, gymnasium.Space]
"""The observation space and the action space of one sub-env."""


class EnvFactory(ABC):
    """Describes and makes the env in which a policy plays each puzzle.

    Attributes:
        puzzles: the puzzles that the policy is known to train on.
        task: the first sub-env's task, if that is the same whatever is played.
    """

    puzzles: list[Puzzle]
    task: Task | None

    @abstractmethod
    def description(self, puzzle: Puzzle) -> EnvDescription: ...

    @abstractmethod
    def spaces(self, puzzle: Puzzle) -> Spaces: ...

    @abstractmethod
    def snapshot(self) -> EnvFn:
        """A function that makes new envs, each as the user's is now."""

    @abstractmethod
    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        """Why the env cannot show this puzzle, or None if it can."""

    def guarded(self) -> AbstractContextManager[None]:
        """A context for playing, which refuses a policy that reads the user's own env."""
        return nullcontext()

    def _trial_step(self, puzzle: Puzzle) -> object:
        """Reset and step an evaluation env once. Return the shape of its observation."""
        with fork_rng():
            make_env = self.snapshot()
            env = EvalEnv(make_env(puzzle), puzzle, max_episodes=1)
            with self.guarded():
                env.reset([puzzle.encode(puzzle.start)], [puzzle.step_limit], seed=0)
                (index,) = env.indices
                shape = _shape_of(env.api.observation(index))
                if actions := env.api.allowed_actions():
                    env.step({index: actions[index]})
        return shape


class CopyFactory(EnvFactory):
    """Copies an env. A bare `Task` stands for a plain env. One that cannot be run is refused."""

    task: Task

    def __init__(self, env: Any) -> None:
        self.env = env
        self._description = describe(env)
        self.puzzles = self._description.puzzles
        self.task = self._description.tasks[0]
        self._reasons: dict[Puzzle, str | None] = {}

        if not self._description.plain:
            self._stand_in = local_stand_in(env)
            self._observation_shape = self._trial_step(self.puzzles[0])

    def description(self, puzzle: Puzzle) -> EnvDescription:
        return self._description

    def spaces(self, puzzle: Puzzle) -> Spaces:
        if isinstance(self.env, Task):
            return self.task.encoder.space(), gymnasium.spaces.Discrete(self.task.actions)
        return spaces_of(self.env)

    def snapshot(self) -> EnvFn:
        new_copy = copier(self.env, self._stand_in)
        return lambda puzzle: new_copy()

    def guarded(self) -> AbstractContextManager[None]:
        return nullcontext() if isinstance(self.env, Task) else guarding(self.env)

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if puzzle not in self._reasons:
            reason = self._find_reason(puzzle)
            self._reasons[puzzle] = f"{reason}; {_GIVE_ENV_FOR_PUZZLE}" if reason else None
        return self._reasons[puzzle]

    def _find_reason(self, puzzle: Puzzle) -> str | None:
        description = self._description
        if reason := description.task_for(puzzle).encoder.why_unreadable(puzzle):
            return reason
        if description.plain or description.has(puzzle):
            return None
        if description.puzzle_specific:
            return f"{min(description.puzzle_specific)} may have been built for {self.puzzles[0]}"

        # The wrappers have never met this puzzle, so see what they make of it.
        try:
            shape = self._trial_step(puzzle)
        except Exception as error:
            return f"its env fails on it ({one_line(error)})"
        if shape != self._observation_shape:
            return "its env's observations take another shape there"
        return None


class FunctionFactory(EnvFactory):
    """Calls a function `puzzle -> env`, which must make a new env each time."""

    def __init__(self, make_env: EnvFn) -> None:
        try:
            inspect.signature(make_env).bind(Puzzle("1-1"))
        except TypeError:
            raise PegsError("a function given as env must take one argument, the puzzle") from None
        self.puzzles = []
        self.task = None
        self._make_env = make_env
        self._descriptions: dict[Puzzle, EnvDescription] = {}
        self._spaces: dict[Puzzle, Spaces] = {}

    def description(self, puzzle: Puzzle) -> EnvDescription:
        if puzzle not in self._descriptions:
            self._examine(puzzle)
        return self._descriptions[puzzle]

    def spaces(self, puzzle: Puzzle) -> Spaces:
        self.description(puzzle)
        return self._spaces[puzzle]

    def snapshot(self) -> EnvFn:
        return self._make_env

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        description = self.description(puzzle)
        if description.has(puzzle):
            return None
        return f"the function given as env made one for {description.puzzles[0]}, not for {puzzle}"

    def _examine(self, puzzle: Puzzle) -> None:
        """Describe the function's env for a puzzle. The very first also gets a trial step."""
        with fork_rng():
            env = self._make_env(puzzle)
            description = describe(env)
            another = self._make_env(puzzle)
        *_, innermost = nested_envs(env)
        if any(each is innermost for each in nested_envs(another)):
            raise PegsError("the function given as env must make a new env at each call")
        env.close()
        another.close()
        if has_workers(innermost) and not description.plain:
            raise PegsError(f"the function given as env starts worker processes; {GIVE_EVAL_ENV}")

        is_first = not self._descriptions
        if is_first and description.has(puzzle) and not description.plain:
            self._trial_step(puzzle)
        self._descriptions[puzzle] = description
        self._spaces[puzzle] = spaces_of(env)


def env_factory(env: Any) -> EnvFactory:
    """The factory for a value of `env=`: an env, a `Task`, a function, or already a factory."""
    if isinstance(env, EnvFactory):
        return env
    return FunctionFactory(env) if callable(env) else CopyFactory(env)


def _shape_of(observation: Any) -> object:
    """The shape of an array, or the shapes of the parts of a dict or a tuple."""
    if isinstance(observation, Mapping):
        return {key: _shape_of(part) for key, part in observation.items()}
    if isinstance(observation, tuple):
        return tuple(_shape_of(part) for part in observation)
    return np.shape(observation)
