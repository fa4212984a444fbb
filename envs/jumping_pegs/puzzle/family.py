"""A family: a template that gives a board for each size."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

from jumping_pegs.errors import PegsError, quoted, whole_number
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.notation import REPEAT, expand_repeats, plain_text, square
from jumping_pegs.utils import activity

MAX_UP_TO = 100
ROWS = "W{m}_B{n}"
SQUARES = "square"
_ARROW = " -> "

Sizes = tuple[int, ...]


@dataclass(frozen=True, init=False, repr=False)
class Family:
    """A board in which `{...}` repeats the cell before it, by a sum of `n`, `m` and numbers.

    `W{n}__B{n}` has one size and `W{m}_B{n}` two. `square` gives square-3, square-5 and so on.
    A goal other than the start read backwards follows an arrow: `_W{n}B{n} -> _B{n}W{n}`.
    """

    template: str

    def __init__(self, template: str) -> None:
        if not isinstance(template, str):
            raise PegsError(
                f"a family must be text such as 'W{{n}}_B{{n}}', not {quoted(template)}"
            )
        text = plain_text(template)
        vars(self)["template"] = SQUARES if text.lower() in (SQUARES, "squares") else text
        if not self.variables:
            raise PegsError(
                f"{quoted(template)} is no family: write a board with sizes, such as "
                f"W{{n}}__B{{n}} or {ROWS}, or {SQUARES}"
            )
        self.member(*[1] * len(self.variables))

    def __repr__(self) -> str:
        return f"Family({self.template!r})"

    def __str__(self) -> str:
        return self.template

    @property
    def variables(self) -> tuple[str, ...]:
        """`("n",)` or `("m", "n")`. A lone size is called n, whichever letter the template has."""
        counts = (
            "n" if self.template.startswith(SQUARES) else "".join(REPEAT.findall(self.template))
        )
        return ("m", "n")[2 - len(set(re.findall("[mn]", counts.lower()))) :]

    def with_goal(self, goal: str | None) -> "Family":
        return Family(f"{self.template.partition(_ARROW)[0]}{_ARROW}{goal}") if goal else self

    def member(self, *sizes: int, **rules: Any) -> Puzzle:
        """The puzzle with these sizes, in the order of `variables`."""
        rules = {key: value for key, value in rules.items() if value is not None}
        ends = [*self.template.split(_ARROW), None][:2]
        start, goal = (
            square(2 * sizes[0] + 1)
            if end == SQUARES
            else end and expand_repeats(end, {"m": sizes[0], "n": sizes[-1]})
            for end in (ends[0], rules.pop("goal", ends[1]))
        )
        return Puzzle(start or "", goal, **rules)

    def sizes(self, up_to: int) -> list[Sizes]:
        """Every choice of sizes from 1 to `up_to`."""
        counts = range(1, whole_number("up_to", up_to, 1, MAX_UP_TO) + 1)
        return list(itertools.product(counts, repeat=len(self.variables)))

    def members(self, up_to: int, **rules: Any) -> dict[Sizes, Puzzle]:
        """The puzzle for each of `sizes`."""
        members, wanted = dict[Sizes, Puzzle](), self.sizes(up_to)
        for sizes in wanted:
            if len(members) > 1000:
                activity.report("Listing the puzzles", len(members) / len(wanted))
            members[sizes] = self.member(*sizes, **rules)
        return members


def is_template(puzzle: object) -> bool:
    """Whether something given as a puzzle is a family."""
    text = puzzle.strip().lower() if isinstance(puzzle, str) else ""
    return text == SQUARES or bool(re.search("[mn]", "".join(REPEAT.findall(text))))
