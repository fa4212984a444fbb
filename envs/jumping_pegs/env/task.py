"""The options that the single and the batched environments share."""

import copy
import difflib
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from jumping_pegs.env.observations import DEFAULT_RADIUS, Encoder, difference_in_kind
from jumping_pegs.env.rewards import REWARDS
from jumping_pegs.env.starts import Position, Starts
from jumping_pegs.errors import (
    FixedOptionError,
    PegsError,
    UnknownOptionError,
    one_of,
    quoted,
    suggestion,
    whole_number,
)
from jumping_pegs.puzzle.definition import RULE_KEYS, Puzzle
from jumping_pegs.puzzle.family import Family
from jumping_pegs.puzzle.loading import PuzzleLike, deal_boards, gather_puzzles, split_family
from jumping_pegs.utils import activity

CHANGEABLE = ("starts", "scramble", "max_steps")


class Task:
    """The puzzles to play, what is seen of them, and how episodes begin and end.

    `JumpingPegsEnv` describes the arguments. A task never changes; `changed` makes another.
    """

    def __init__(
        self,
        puzzle: PuzzleLike | Sequence[PuzzleLike] | None = None,
        observation: str = "board",
        *,
        up_to: int | None = None,
        family: str | None = None,
        radius: int = DEFAULT_RADIUS,
        starts: str | Sequence[str] = "standard",
        scramble: int = 0,
        reward: str = "cost",
        max_steps: int | None = None,
        **rules: Any,
    ) -> None:
        for key in rules.keys() - {*RULE_KEYS, "start"}:
            hint = suggestion(key, OPTIONS)
            raise UnknownOptionError(f"unexpected keyword argument {quoted(key)}; {hint}")
        default = "3-3" if puzzle is None and up_to is None else puzzle
        self.puzzles = gather_puzzles(default, family, up_to, **rules)
        family = split_family(puzzle, family)[1]
        self.family = family and str(Family(family).with_goal(rules.get("goal")))
        _require_one_kind(self.puzzles)
        self.encoder = self.observer = Encoder(self.puzzles, observation, radius)
        _require_goals_told_apart(self.encoder)
        self.actions, self.reward = self.puzzles[0].actions, one_of("reward", reward, REWARDS)
        self.deal = Starts.read(self.puzzles, starts, scramble)
        self._limit(max_steps)

    def __repr__(self) -> str:
        names = ", ".join(map(str, self.puzzles[:3])) + ", ..." * (len(self.puzzles) > 3)
        return f"{names}; {self.encoder.kind}, {self.reward} reward"

    @property
    def starts(self) -> str | list[str]:
        return self.deal.described(self.puzzles)

    @property
    def scramble(self) -> int:
        return self.deal.scramble

    @property
    def varies(self) -> bool:
        """Whether episodes can begin in different ways."""
        return len(self.puzzles) > 1 or self.deal != Starts()

    def options(self) -> dict[str, Any]:
        """The arguments, apart from the puzzles, that make this task."""
        shown = {"observation": self.encoder.kind, "radius": self.encoder.radius}
        return shown | {name: getattr(self, name) for name in ("family", "reward", *CHANGEABLE)}

    def changed(self, name: str, value: Any) -> "Task":
        """This task with one of `CHANGEABLE` replaced. `starts` and `scramble` end each other."""
        task = copy.copy(self)
        if name == "max_steps":
            task._limit(value)
        elif name == "starts":
            task.deal = Starts.read(self.puzzles, value, 0)
        elif (deal := Starts.read(self.puzzles, "standard", value)).scramble or self.scramble:
            task.deal = deal
        return task

    def chosen_start(self, options: Mapping[str, Any] | None) -> Position | None:
        """The puzzle and the coded board that `reset` options ask for, if they do."""
        for key in options or ():
            if key != "board":
                raise PegsError(f"unknown reset option {quoted(key)}; the only one is 'board'")
        if not options or options["board"] is None:
            return None
        return deal_boards(self.puzzles, [options["board"]])[0]

    def _limit(self, max_steps: int | None) -> None:
        if max_steps is not None:
            max_steps = whole_number("max_steps", max_steps, 1, 10**12)
        self.max_steps = max_steps
        self.limits = [self.max_steps or puzzle.step_limit for puzzle in self.puzzles]


OPTIONS = (*list(inspect.signature(Task).parameters)[:-1], *RULE_KEYS, "render_mode")
FIXED = (*(name for name in OPTIONS[:-1] if name not in CHANGEABLE), "board", "boards")


def require_settable(name: str) -> None:
    """Refuse an attribute that would look like an option and change nothing."""
    can_change = f"only {', '.join(CHANGEABLE)} can change"
    if name in FIXED:
        raise FixedOptionError(f"an env's {name} cannot be set; {can_change}")
    if name not in CHANGEABLE and difflib.get_close_matches(name, CHANGEABLE, cutoff=0.85):
        raise FixedOptionError(f"unknown option {quoted(name)}; {suggestion(name, CHANGEABLE)}")


def _require_one_kind(puzzles: Sequence[Puzzle]) -> None:
    first = puzzles[0]
    for number, other in enumerate(puzzles):
        if number > 100:
            activity.report("Laying out the puzzles", number / len(puzzles))
        why = difference_in_kind(first, other)
        if not why and first.peg_rules != other.peg_rules:
            why = "their rules differ"
        if why:
            raise PegsError(f"{first} and {other} cannot share an environment: {why}")


def _require_goals_told_apart(encoder: Encoder) -> None:
    """Refuse two puzzles whose boards look the same and must be taken to different goals."""
    seen: dict[object, Puzzle] = {}
    for puzzle in () if encoder.shows_goal else encoder.puzzles:
        goal = puzzle.encode(puzzle.goal)
        look = (bytes(sorted(goal)), encoder.windows(puzzle).tobytes())
        first = seen.setdefault(look, puzzle)
        if first.encode(first.goal) != goal:
            raise PegsError(
                f"{first} and {puzzle} cannot share an environment: their goals differ, and the "
                f"{encoder.kind} observation does not show the goal; planes does"
            )
