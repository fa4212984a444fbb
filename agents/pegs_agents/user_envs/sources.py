"""Where private envs come from: copies of the user's env, or the user's function."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from jumping_pegs.env.task import Task
from jumping_pegs.errors import PegsError, one_line
from jumping_pegs.puzzle import Puzzle
from pegs_agents.randomness import fork_rng
from pegs_agents.user_envs.classes import UNWRAPPED, WAY_OUT, has_workers, layers_of
from pegs_agents.user_envs.copying import copier
from pegs_agents.user_envs.layout import Layout, layout_of
from pegs_agents.user_envs.private import PrivateEnv
from pegs_agents.user_envs.stepping import spaces_of
from pegs_agents.user_envs.workers import times_read_in_workers

Opener = Callable[[Puzzle, int], PrivateEnv]
"""`(puzzle, most lanes) -> a new private env`"""
Spaces = tuple[gymnasium.Space, gymnasium.Space]
"""The observation space and the action space of one lane."""


class EnvSource(ABC):
    """Makes private envs from what the user gave as `env=`."""

    def __init__(self) -> None:
        self.puzzles: list[Puzzle] = []
        """The puzzles that it is known to train on."""
        self.task: Task | None = None
        """The first sub-env's task, if that is the same whatever is played."""

    @abstractmethod
    def layout(self, puzzle: Puzzle) -> Layout:
        """The layout of the env in which this puzzle is played."""

    @abstractmethod
    def spaces(self, puzzle: Puzzle) -> Spaces:
        """The observation and action spaces of the env in which this puzzle is played."""

    @abstractmethod
    def opener(self) -> Opener:
        """A function that makes private envs, each in the state that the user's has now."""

    def guarded(self, puzzle: Puzzle) -> AbstractContextManager[None]:
        """A context for playing this puzzle, which refuses a policy that reads the user's env."""
        return nullcontext()

    @abstractmethod
    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        """Why the env cannot show this puzzle, or None if it can."""

    def _try_out(self, puzzle: Puzzle) -> object:
        """Reset and step a private env once. Returns the shape of its observation."""
        with fork_rng():
            open_env = self.opener()
            env = open_env(puzzle, 1)
            with self.guarded(puzzle):
                start = puzzle.encode(puzzle.start)
                (seat,) = env.begin([start], [puzzle.step_limit], seed=0)
                shape = _shape_of(seat.observation)

                space = env.stepper.action_space
                mask = seat.mask(as_sb3_asks=True)
                if isinstance(space, gymnasium.spaces.Discrete) and len(mask) == space.n:
                    first_allowed = space.start + mask.argmax()
                    env.step({seat: first_allowed})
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

        self._observation_shape: object = None
        if not self._layout.plain:
            self._observation_shape = self._try_out(self.puzzles[0])

    def layout(self, puzzle: Puzzle) -> Layout:
        return self._layout

    def spaces(self, puzzle: Puzzle) -> Spaces:
        return _spaces(self.env)

    def opener(self) -> Opener:
        new_copy = copier(self.env)

        def open_env(puzzle: Puzzle, most_lanes: int) -> PrivateEnv:
            return PrivateEnv(new_copy(), puzzle, most_lanes)

        return open_env

    @contextmanager
    def guarded(self, puzzle: Puzzle) -> Iterator[None]:
        _, action_space = self.spaces(puzzle)
        singles = [layer for layer in layers_of(self.env) if isinstance(layer, gymnasium.Env)]
        times_read = _times_read(self.env)
        with _undisturbed([action_space.np_random, *(env.np_random for env in singles)]):
            yield
        if _times_read(self.env) != times_read:
            raise PegsError(
                "the policy or a wrapper reads the original env, and scoring plays in a copy; use "
                "only the observation and the mask, and in a wrapper only self.env"
            )

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if puzzle not in self._refusals:
            self._refusals[puzzle] = self._find_refusal(puzzle)
        return self._refusals[puzzle]

    def _find_refusal(self, puzzle: Puzzle) -> str | None:
        layout = self._layout
        encoder = layout.task_for(puzzle).encoder
        why = encoder.why_unreadable(puzzle)
        if why:
            return f"{why}; if the policy can read it, {WAY_OUT}"
        if layout.plain or layout.has(puzzle):
            return None
        if layout.unknown:
            return f"{min(layout.unknown)} may have been built for {layout.puzzles[0]}; {WAY_OUT}"

        # The wrappers have never met this puzzle, so see what they make of it.
        try:
            shape = self._try_out(puzzle)
        except Exception as error:
            return f"its env fails on it ({one_line(error)}); {WAY_OUT}"
        if shape != self._observation_shape:
            return f"its env's observations take another shape there; {WAY_OUT}"
        return None


class _Survey(NamedTuple):
    """What is known about the env that a function makes for one puzzle."""

    layout: Layout
    spaces: Spaces


class MadeEnv(EnvSource):
    """A function `puzzle -> env`, which must make a new env each time."""

    def __init__(self, make: Callable[[Puzzle], Any]) -> None:
        super().__init__()
        try:
            inspect.signature(make).bind(Puzzle("1-1"))
        except TypeError:
            raise PegsError("a function given as env must take one argument, the puzzle") from None
        self._function = make
        self._surveys: dict[Puzzle, _Survey] = {}

    def layout(self, puzzle: Puzzle) -> Layout:
        return self._survey(puzzle).layout

    def spaces(self, puzzle: Puzzle) -> Spaces:
        return self._survey(puzzle).spaces

    def opener(self) -> Opener:
        # Starting workers is slow, so an env that has them is made once and then copied.
        copiers: dict[Puzzle, Callable[[], Any]] = {}

        def open_env(puzzle: Puzzle, most_lanes: int) -> PrivateEnv:
            if puzzle not in copiers:
                env = self._function(puzzle)
                if not any(has_workers(layer) for layer in layers_of(env)):
                    return PrivateEnv(env, puzzle, most_lanes)
                try:
                    copiers[puzzle] = copier(env)
                finally:
                    env.close()
            return PrivateEnv(copiers[puzzle](), puzzle, most_lanes)

        return open_env

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        layout = self.layout(puzzle)
        if layout.has(puzzle):
            return None
        return f"the function given as env made one for {layout.puzzles[0]}, and not for {puzzle}"

    def _survey(self, puzzle: Puzzle) -> _Survey:
        """Examine the function's env for a puzzle, once. The very first env is also tried out."""
        if puzzle in self._surveys:
            return self._surveys[puzzle]

        with fork_rng():
            env = self._function(puzzle)
            survey = _Survey(layout_of(env), _spaces(env))
            another = self._function(puzzle)
        if _innermost(env) is _innermost(another):
            raise PegsError("the function given as env must make a new env at each call")
        env.close()
        another.close()

        self._surveys[puzzle] = survey
        is_first_survey = len(self._surveys) == 1
        if is_first_survey and self.why_unreadable(puzzle) is None:
            self._try_out(puzzle)
        return survey


def source_of(env: Any) -> EnvSource:
    """The source for a value of `env=`: an env, a `Task`, a function, or already a source."""
    if isinstance(env, EnvSource):
        return env
    return MadeEnv(env) if callable(env) else GivenEnv(env)


def _times_read(env: Any) -> int:
    count = 0
    for layer in layers_of(env):
        if has_workers(layer):
            count += times_read_in_workers(layer)
        elif isinstance(layer, UNWRAPPED):
            count += layer.times_read
    return count


@contextmanager
def _undisturbed(generators: list[np.random.Generator]) -> Iterator[None]:
    """Put back generators from which a policy may draw, as by `action_space.sample`."""
    states = [generator.bit_generator.state for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.bit_generator.state = state


def _spaces(env: Any) -> Spaces:
    if isinstance(env, Task):
        return env.encoder.space(), gymnasium.spaces.Discrete(env.actions)
    return spaces_of(env)


def _innermost(env: Any) -> Any:
    """The first layer with nothing beneath it in this process."""
    return next(layer for layer in layers_of(env) if _is_innermost(layer))


def _is_innermost(layer: Any) -> bool:
    return isinstance(layer, UNWRAPPED) or has_workers(layer)


def _shape_of(observation: Any) -> object:
    """The shape of an array, or the shapes of the parts of a dict or a tuple."""
    if isinstance(observation, Mapping):
        return {key: _shape_of(part) for key, part in observation.items()}
    if isinstance(observation, tuple):
        return tuple(_shape_of(part) for part in observation)
    return np.shape(observation)
