"""A family: a template that gives a board for each size."""

import itertools
import re
from dataclasses import dataclass

from jumping_pegs.errors import PegsError, quoted, whole_number
from jumping_pegs.puzzle.notation import REPEAT, expand_repeats, plain_text, read_board, square

MAX_UP_TO = 100
ROWS = "W{m}_B{n}"
SQUARES = "square"

Sizes = tuple[int, ...]


@dataclass(frozen=True, init=False)
class Family:
    """A board in which `{...}` repeats the cell before it, by a sum of `n`, `m` and numbers.

    `W{n}__B{n}` has one size and `W{m}_B{n}` two. `square` gives square-3, square-5 and so on.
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
        self.board(*[1] * len(self.variables))

    def __str__(self) -> str:
        return self.template

    @property
    def variables(self) -> tuple[str, ...]:
        """`("n",)` or `("m", "n")`. A lone size is called n, whichever letter the template has."""
        counts = "n" if self.template == SQUARES else "".join(REPEAT.findall(self.template))
        return ("m", "n")[2 - len(set(re.findall("[mn]", counts.lower()))) :]

    def board(self, *sizes: int) -> str:
        """The member with these sizes, in the order of `variables`."""
        if self.template == SQUARES:
            return square(2 * sizes[0] + 1)
        return read_board(expand_repeats(self.template, {"m": sizes[0], "n": sizes[-1]}))

    def sizes(self, up_to: int) -> list[Sizes]:
        """Every choice of sizes from 1 to `up_to`."""
        counts = range(1, whole_number("up_to", up_to, 1, MAX_UP_TO) + 1)
        return list(itertools.product(counts, repeat=len(self.variables)))

    def members(self, up_to: int) -> dict[Sizes, str]:
        """The board for each of `sizes`."""
        return {sizes: self.board(*sizes) for sizes in self.sizes(up_to)}
