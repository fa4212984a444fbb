"""A family: a template that gives a board for each size."""

import itertools
from dataclasses import dataclass
from typing import Any

from jumping_pegs.errors import PegsError, quoted, whole_number
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.notation import REPEAT, expand_repeats, plain_text, square
from jumping_pegs.utils import activity

MAX_UP_TO = 100
ROWS = "W{m}_B{n}"
SQUARES = "square"
_SHORT_NAMES = {"n-n": "W{n}_B{n}", "m-n": ROWS, SQUARES: SQUARES, "squares": SQUARES}
_ARROW = " -> "
_MEMBERS_BEFORE_PROGRESS = 1000

Sizes = tuple[int, ...]


@dataclass(frozen=True, init=False, repr=False)
class Family:
    """Puzzles of one pattern in every size, described by a template.

    A template is a board in which `{...}` repeats the cell before it. The count is a sum of
    numbers and multiples of the sizes `n` and `m`, such as `{n}` or `{2n+1}`. So `W{n}__B{n}` has
    one size and `W{m}_B{n}` has two. `n-n` and `m-n` are short for the classic rows, and the
    template `square` gives square-3, square-5 and so on.

    The goal is the start read backwards, unless another follows an arrow: `_W{n}B{n} -> _B{n}W{n}`.

    Args:
        template: the pattern of the boards.

    Attributes:
        template: the pattern, with typographic dashes, quotes and spaces made plain.

    Raises:
        PegsError: the template has no size in it, or gives no valid puzzle when each size is 1.

    Example:
        >>> family = Family("W{n}__B{n}")
        >>> family.member(2)
        Puzzle('WW__BB')
        >>> Family("W{m}_B{n}").members(2)[2, 1]
        Puzzle('2-1')
    """

    template: str

    def __init__(self, template: str) -> None:
        if not isinstance(template, str):
            raise PegsError(
                f"a family must be text such as 'W{{n}}_B{{n}}', not {quoted(template)}"
            )

        text = plain_text(template)
        text = _SHORT_NAMES.get(text.lower(), text)
        vars(self)["template"] = text  # A frozen dataclass refuses ordinary assignment.

        if not self.variables:
            raise PegsError(
                f"{quoted(template)} is no family: write a board with sizes, such as "
                f"W{{n}}__B{{n}} or {ROWS}, or {SQUARES}"
            )
        smallest = [1] * len(self.variables)
        self.member(*smallest)  # Raises if the template gives no valid puzzle.

    def __repr__(self) -> str:
        return f"Family({self.template!r})"

    def __str__(self) -> str:
        return self.template

    @property
    def variables(self) -> tuple[str, ...]:
        """`("n",)` or `("m", "n")`. A lone size is called n, whichever letter the template has."""
        if self.template.startswith(SQUARES):
            return ("n",)

        letters = _size_letters(self.template)
        if len(letters) == 2:
            return ("m", "n")
        if len(letters) == 1:
            return ("n",)
        return ()

    def with_goal(self, goal: str | None) -> "Family":
        """The family with this template for its goal, or the same family if none is given."""
        if not goal:
            return self
        start = self.template.partition(_ARROW)[0]
        return Family(f"{start}{_ARROW}{goal}")

    def member(self, *sizes: int, **rules: Any) -> Puzzle:
        """The puzzle with these sizes.

        Args:
            *sizes: one number for each of `variables`, in that order.
            **rules: arguments of `Puzzle`; those that are None are ignored. A `goal` may be a
                template, and replaces the family's own.

        Raises:
            PegsError: the sizes and rules give no valid puzzle.
        """
        rules = {key: value for key, value in rules.items() if value is not None}

        templates = self.template.split(_ARROW)
        own_goal = templates[1] if len(templates) > 1 else None
        goal = rules.pop("goal", own_goal)

        start = _fill_in(templates[0], sizes)
        if goal:
            goal = _fill_in(goal, sizes)
        return Puzzle(start, goal, **rules)

    def sizes(self, up_to: int) -> list[Sizes]:
        """Every choice of sizes from 1 to `up_to`, as tuples in the order of `variables`.

        Raises:
            PegsError: `up_to` is not a whole number from 1 to 100.
        """
        largest = whole_number("up_to", up_to, 1, MAX_UP_TO)
        counts = range(1, largest + 1)
        return list(itertools.product(counts, repeat=len(self.variables)))

    def members(self, up_to: int, **rules: Any) -> dict[Sizes, Puzzle]:
        """The puzzle for each tuple in `sizes(up_to)`, keyed by it. `rules` are as in `member`."""
        all_sizes = self.sizes(up_to)
        members: dict[Sizes, Puzzle] = {}
        for sizes in all_sizes:
            if len(members) > _MEMBERS_BEFORE_PROGRESS:
                activity.report("Listing the puzzles", len(members) / len(all_sizes))
            members[sizes] = self.member(*sizes, **rules)
        return members


def is_template(puzzle: object) -> bool:
    """Whether something given as a puzzle is a family."""
    if not isinstance(puzzle, str):
        return False
    return plain_text(puzzle).lower() in _SHORT_NAMES or bool(_size_letters(puzzle))


def _size_letters(template: str) -> set[str]:
    """Which of m and n appear in the template's counts."""
    counts = "".join(REPEAT.findall(template))
    return set(counts.lower()) & {"m", "n"}


def _fill_in(template: str, sizes: Sizes) -> str:
    """The board for these sizes. A lone size stands for both m and n."""
    if template == SQUARES:
        return square(2 * sizes[0] + 1)
    return expand_repeats(template, {"m": sizes[0], "n": sizes[-1]})
