"""The options that the single and the batched environments share."""

import copy
import difflib
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from jumping_pegs.env.observations import (
    DEFAULT_OBSERVATION,
    DEFAULT_RADIUS,
    Encoder,
    difference_in_kind,
)
from jumping_pegs.env.rewards import DEFAULT_REWARD, REWARDS
from jumping_pegs.env.starts import DEFAULT_SCRAMBLE, DEFAULT_STARTS, Position, Starts
from jumping_pegs.errors import (
    FixedOptionError,
    PegsError,
    UnknownOptionError,
    one_of,
    quoted,
    share,
    suggestion,
    whole_number,
)
from jumping_pegs.puzzle.definition import RULE_KEYS, Puzzle, shape_of
from jumping_pegs.puzzle.family import Family
from jumping_pegs.puzzle.loading import PuzzleLike, gather_puzzles, match_boards, split_family
from jumping_pegs.utils import activity

CHANGEABLE = ("starts", "scramble", "max_steps")
"""The options that can be set while an environment runs."""

_DEFAULT_PUZZLE = "3-3"
_LARGEST_STEP_LIMIT = 10**12
_PUZZLES_IN_REPR = 3
_PUZZLES_BEFORE_PROGRESS = 100
_MISSPELLING_SIMILARITY = 0.85


class Task:
    """The puzzles to play, what is seen of them, and how episodes begin and end.

    `JumpingPegsEnv` describes the arguments. A task never changes; `changed` makes another.

    Attributes:
        puzzles: the puzzles from which each episode draws one.
        family: the template of the family that `up_to` added, if one was named.
        encoder: turns boards into observations.
        actions: the number of actions.
        reward: the name of the reward function, a key of `REWARDS`.
        start_distribution: how the first board of an episode is chosen.
        max_steps: the step limit that was asked for, or None.
        limits: `[puzzle]`: the step limit in force.
        slip: the chance that a legal action is replaced by a random legal one.
        goals: None, unless a wrapper gives each episode one of these or, without any, any goal.
    """

    goals: list[str] | None = None

    def __init__(
        self,
        puzzle: PuzzleLike | Sequence[PuzzleLike] | None = None,
        observation: str = DEFAULT_OBSERVATION,
        *,
        up_to: int | None = None,
        family: str | None = None,
        radius: int = DEFAULT_RADIUS,
        starts: str | Sequence[str] = DEFAULT_STARTS,
        scramble: int = DEFAULT_SCRAMBLE,
        reward: str = DEFAULT_REWARD,
        max_steps: int | None = None,
        slip: float = 0.0,
        **rules: Any,
    ) -> None:
        _require_known_keys(rules)
        if puzzle is None and up_to is None:
            puzzle = _DEFAULT_PUZZLE
        self.puzzles = gather_puzzles(puzzle, family, up_to, **rules)
        self.family = _family_template(puzzle, family, rules.get("goal"))
        _require_one_kind(self.puzzles)

        self.encoder = Encoder(self.puzzles, observation, radius)
        _require_goals_told_apart(self.encoder)

        self.actions = self.puzzles[0].actions
        self.reward = one_of("reward", reward, REWARDS)
        self.start_distribution = Starts.read(self.puzzles, starts, scramble)
        self._set_step_limits(max_steps)
        self.slip = share("slip", slip)

    def __repr__(self) -> str:
        names = [str(puzzle) for puzzle in self.puzzles[:_PUZZLES_IN_REPR]]
        if len(self.puzzles) > _PUZZLES_IN_REPR:
            names.append("...")
        return f"{', '.join(names)}; {self.encoder.kind}, {self.reward} reward"

    @property
    def starts(self) -> str | list[str]:
        """`"standard"`, `"shuffled"`, or the listed start boards as text."""
        return self.start_distribution.described(self.puzzles)

    @property
    def scramble(self) -> int:
        """The most moves back from the goal at which an episode begins, or 0 for no scramble."""
        return self.start_distribution.scramble

    @property
    def varies(self) -> bool:
        """Whether episodes can begin in different ways."""
        return len(self.puzzles) > 1 or self.start_distribution != Starts()

    def options(self) -> dict[str, Any]:
        """The arguments, apart from the puzzles, that make this task."""
        return {
            "observation": self.encoder.kind,
            "radius": self.encoder.radius,
            "family": self.family,
            "reward": self.reward,
            "starts": self.starts,
            "scramble": self.scramble,
            "max_steps": self.max_steps,
            "slip": self.slip,
        }

    def options_for(self, puzzle: Puzzle) -> dict[str, Any]:
        """`options`, with the step limit that is in force in this puzzle, if it is one of ours."""
        equivalent, _ = self.encoder.match(puzzle)
        if equivalent is None:
            return self.options()
        return self.options() | {"max_steps": self.limits[self.puzzles.index(equivalent)]}

    def vary_goals(self, goals: list[str]) -> None:
        """Note that a wrapper gives each episode one of these goals or, without any, any goal."""
        self.goals = goals
        self.encoder._pairs_colours_by_name = True

    def has_episodes_towards(self, puzzle: Puzzle) -> bool:
        """Whether a wrapper gives some episodes this puzzle's goal."""
        if self.goals is None:
            return False
        own = self.puzzles[0]
        has_same_pegs = sorted(own.start) == sorted(puzzle.start)
        if (
            not has_same_pegs
            or shape_of(own.start) != shape_of(puzzle.start)
            or own.rules != puzzle.rules
        ):
            return False
        return not self.goals or puzzle.goal in self.goals

    def changed(self, name: str, value: Any) -> "Task":
        """A copy of this task with a new value for one of the `CHANGEABLE` options.

        Setting `starts` turns a scramble off, and setting a scramble replaces `starts`.
        """
        task = copy.copy(self)
        if name == "max_steps":
            task._set_step_limits(value)
        elif name == "starts":
            task.start_distribution = Starts.read(self.puzzles, starts=value, scramble=0)
        else:
            start_distribution = Starts.read(self.puzzles, starts="standard", scramble=value)
            # Setting a scramble of 0 where there was none leaves the starts as they are.
            if start_distribution.scramble or self.scramble:
                task.start_distribution = start_distribution
        return task

    def with_time_limit(self, steps: int | None) -> "Task":
        """This task under an outer step limit, which can shorten episodes but not lengthen them."""
        if steps is None or steps >= max(self.limits):
            return self
        task = copy.copy(self)
        task.max_steps = steps
        task.limits = [min(limit, steps) for limit in self.limits]
        return task

    def requested_start(self, options: Mapping[str, Any] | None) -> Position | None:
        """The position that the `options` of `reset` ask for, or None if they name no board."""
        if not options:
            return None
        for key in options:
            if key != "board":
                raise PegsError(f"unknown reset option {quoted(key)}; the only one is 'board'")

        board = options["board"]
        if board is None:
            return None
        return match_boards(self.puzzles, [board])[0]

    def _set_step_limits(self, max_steps: int | None) -> None:
        if max_steps is None:
            self.max_steps = None
            self.limits = [puzzle.step_limit for puzzle in self.puzzles]
        else:
            self.max_steps = whole_number("max_steps", max_steps, 1, _LARGEST_STEP_LIMIT)
            self.limits = [self.max_steps] * len(self.puzzles)


_NAMED_PARAMETERS = [name for name in inspect.signature(Task).parameters if name != "rules"]
_TASK_OPTIONS = (*_NAMED_PARAMETERS, *RULE_KEYS)
_FIXED_OPTIONS = [name for name in _TASK_OPTIONS if name not in CHANGEABLE]

OPTIONS = (*_TASK_OPTIONS, "render_mode")
"""The arguments that all three environments take."""
FIXED = (*_FIXED_OPTIONS, "board", "boards")
"""The attributes of an environment that cannot be set."""


def require_settable(name: str) -> None:
    """Refuse to set an attribute that looks like an option but would change nothing."""
    if name in CHANGEABLE:
        return
    if name in FIXED:
        changeable = ", ".join(CHANGEABLE)
        raise FixedOptionError(f"an env's {name} cannot be set; only {changeable} can change")
    if difflib.get_close_matches(name, CHANGEABLE, cutoff=_MISSPELLING_SIMILARITY):
        raise FixedOptionError(f"unknown option {quoted(name)}; {suggestion(name, CHANGEABLE)}")


def _require_known_keys(rules: Mapping[str, Any]) -> None:
    """Refuse a keyword argument that is neither an option nor a key of a puzzle."""
    for key in rules:
        if key != "start" and key not in RULE_KEYS:
            hint = suggestion(key, OPTIONS)
            raise UnknownOptionError(f"unexpected keyword argument {quoted(key)}; {hint}")


def _family_template(puzzle: Any, family: str | None, goal: str | None) -> str | None:
    """The family that was given, as `family` or among the puzzles, with `goal` written into it."""
    _, template = split_family(puzzle, family)
    if not template:
        return template
    return str(Family(template).with_goal(goal))


def _require_one_kind(puzzles: Sequence[Puzzle]) -> None:
    """Refuse puzzles that cannot share one action space and one set of rules."""
    first = puzzles[0]
    for number, other in enumerate(puzzles):
        if number > _PUZZLES_BEFORE_PROGRESS:
            activity.report("Laying out the puzzles", number / len(puzzles))
        why = difference_in_kind(first, other)
        if not why and first.peg_rules != other.peg_rules:
            why = "their rules differ"
        if why:
            raise PegsError(f"{first} and {other} cannot share an environment: {why}")


def _require_goals_told_apart(encoder: Encoder) -> None:
    """Refuse two puzzles whose boards look the same and must be taken to different goals."""
    if encoder.shows_goal:
        return

    first_with_look: dict[tuple[bytes, bytes], Puzzle] = {}
    for puzzle in encoder.puzzles:
        goal = puzzle.encode(puzzle.goal)
        pegs = bytes(sorted(goal))
        windows = encoder.windows(puzzle).tobytes()
        first = first_with_look.setdefault((pegs, windows), puzzle)
        if first.encode(first.goal) != goal:
            raise PegsError(
                f"{first} and {puzzle} cannot share an environment: their goals differ, and the "
                f"{encoder.kind} observation does not show the goal; planes does"
            )
