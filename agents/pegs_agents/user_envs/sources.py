"""Where private envs come from: copies of the user's env, or the user's function."""

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import gymnasium
import numpy as np

from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, one_line
from jumping_pegs.puzzle import Puzzle
from pegs_agents.user_envs.copying import restore, snapshot
from pegs_agents.user_envs.layers import (
    UNWRAPPED,
    WAY_OUT,
    Layout,
    has_workers,
    layers_of,
    layout_of,
)
from pegs_agents.user_envs.private import PrivateEnv
from pegs_agents.user_envs.sealing import sealed
from pegs_agents.user_envs.stepping import spaces_of
from pegs_agents.user_envs.untouched import undisturbed_generators, undisturbed_randomness

Opener = Callable[[Puzzle, int], PrivateEnv]
"""`(puzzle, most lanes) -> a new private env`"""
Spaces = tuple[gymnasium.Space, gymnasium.Space]


class EnvSource(ABC):
    """What `env=` stands for."""

    def __init__(self) -> None:
        self.puzzles: list[Puzzle] = []
        """The puzzles that it is known to train on."""
        self.task: Task | None = None
        """The first sub-env's task, if that is the same whatever is played."""

    @abstractmethod
    def layout(self, puzzle: Puzzle) -> Layout:
        """Of the env in which this puzzle is played."""

    @abstractmethod
    def spaces(self, puzzle: Puzzle) -> Spaces:
        """The observation and action spaces of that env."""

    @abstractmethod
    def opener(self) -> Opener:
        """Gives private envs that are as the user's is now."""

    def guarded(self, puzzle: Puzzle) -> AbstractContextManager[None]:
        """While this puzzle is played, the user's own env is neither read nor changed."""
        return nullcontext()

    @abstractmethod
    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        """Why the env cannot show this puzzle, or None if it can."""

    def _try_out(self, puzzle: Puzzle) -> object:
        """Reset and step a private env once. Returns the shape of its observation."""
        with undisturbed_randomness():
            env = self.opener()(puzzle, 1)
            with self.guarded(puzzle):
                (seat,) = env.begin([puzzle.encode(puzzle.start)], [puzzle.step_limit], seed=0)
                shape = _shape_of(seat.observation)
                space = env.stepper.action_space
                mask = seat.mask(as_sb3_asks=True)
                if isinstance(space, gymnasium.spaces.Discrete) and len(mask) == space.n:
                    env.step({seat: space.start + mask.argmax()})
        return shape


class GivenEnv(EnvSource):
    """An env of the user's, or a bare `Task`. One that cannot be run is refused here."""

    task: Task

    def __init__(self, env: Any) -> None:
        super().__init__()
        self.env = env
        self._layout = layout_of(env)
        self.puzzles = self._layout.puzzles
        self.task = self._layout.tasks[0]
        self._refusals: dict[Puzzle, str | None] = {}
        self._shape = None if self._layout.plain else self._try_out(self.puzzles[0])

    def layout(self, puzzle: Puzzle) -> Layout:
        return self._layout

    def spaces(self, puzzle: Puzzle) -> Spaces:
        return _spaces(self.env)

    def opener(self) -> Opener:
        saved = snapshot(self.env)
        return lambda puzzle, most_lanes: PrivateEnv(restore(saved), puzzle, most_lanes)

    @contextmanager
    def guarded(self, puzzle: Puzzle) -> Iterator[None]:
        _, action_space = self.spaces(puzzle)
        unwrapped = [layer for layer in layers_of(self.env) if isinstance(layer, UNWRAPPED)]
        with undisturbed_generators([action_space, *unwrapped]), sealed(self.env, puzzle):
            yield

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if puzzle not in self._refusals:
            self._refusals[puzzle] = self._find_refusal(puzzle)
        return self._refusals[puzzle]

    def _find_refusal(self, puzzle: Puzzle) -> str | None:
        layout = self._layout
        if why := layout.task_for(puzzle).encoder.why_unreadable(puzzle):
            return f"{why}; if the policy can read it, {WAY_OUT}"
        if layout.plain or layout.has(puzzle):
            return None
        if layout.tied:
            return f"a wrapper was built for {layout.puzzles[0]}; {WAY_OUT}"
        try:
            shape = self._try_out(puzzle)
        except Exception as error:
            return f"its env fails on it ({one_line(error)}); {WAY_OUT}"
        if shape != self._shape:
            return f"its env's observations take another shape there; {WAY_OUT}"
        return None


class MadeEnv(EnvSource):
    """A function `puzzle -> env`, which must make a new env each time."""

    def __init__(self, make: Callable[[Puzzle], Any]) -> None:
        super().__init__()
        try:
            inspect.signature(make).bind(Puzzle("1-1"))
        except TypeError:
            raise PegsError("a function given as env must take one argument, the puzzle") from None
        self._function = make
        self._surveys: dict[Puzzle, tuple[Layout, Spaces]] = {}

    def layout(self, puzzle: Puzzle) -> Layout:
        return self._survey(puzzle)[0]

    def spaces(self, puzzle: Puzzle) -> Spaces:
        return self._survey(puzzle)[1]

    def opener(self) -> Opener:
        saved: dict[Puzzle, bytes] = {}  # Starting workers is slow, so those envs are made once.

        def open_env(puzzle: Puzzle, most_lanes: int) -> PrivateEnv:
            if puzzle not in saved:
                env = self._make(puzzle)
                if not any(map(has_workers, layers_of(env))):
                    return PrivateEnv(env, puzzle, most_lanes)
                try:
                    saved[puzzle] = snapshot(env)
                finally:
                    env.close()
            return PrivateEnv(restore(saved[puzzle]), puzzle, most_lanes)

        return open_env

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        layout = self.layout(puzzle)
        if layout.has(puzzle):
            return None
        return f"the function given as env made one for {layout.puzzles[0]}, and not for {puzzle}"

    def _make(self, puzzle: Puzzle) -> Any:
        """A new `Monitor` would empty the file that training writes to, so it gets none."""
        monitor = sys.modules.get("stable_baselines3.common.monitor")
        if monitor is None:
            return self._function(puzzle)
        writer = monitor.ResultsWriter
        vars(monitor)["ResultsWriter"] = lambda *_, **__: None
        try:
            return self._function(puzzle)
        finally:
            vars(monitor)["ResultsWriter"] = writer

    def _survey(self, puzzle: Puzzle) -> tuple[Layout, Spaces]:
        if puzzle not in self._surveys:
            with undisturbed_randomness():
                env = self._make(puzzle)
                survey = (layout_of(env), _spaces(env))
                another = self._make(puzzle)
            if _innermost(env) is _innermost(another):
                raise PegsError("the function given as env must make a new env at each call")
            env.close()
            another.close()
            self._surveys[puzzle] = survey
            if len(self._surveys) == 1 and self.why_unreadable(puzzle) is None:
                self._try_out(puzzle)
        return self._surveys[puzzle]


def source_of(env: Any) -> EnvSource:
    if isinstance(env, EnvSource):
        return env
    return MadeEnv(env) if callable(env) else GivenEnv(env)


def _spaces(env: Any) -> Spaces:
    if isinstance(env, Task):
        return env.encoder.space(), gymnasium.spaces.Discrete(env.actions)
    return spaces_of(env)


def _innermost(env: Any) -> Any:
    return next(each for each in layers_of(env) if isinstance(each, UNWRAPPED) or has_workers(each))


def _shape_of(observation: Any) -> object:
    if isinstance(observation, Mapping):
        return {key: _shape_of(part) for key, part in observation.items()}
    if isinstance(observation, tuple):
        return tuple(map(_shape_of, observation))
    return np.shape(observation)
