"""Solve a family's members in order, as the paper did, until they are done or a limit is met."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.conjectures import Conjecture, conjecture_for
from jumping_pegs.exact.solver import Solution, solve
from jumping_pegs.puzzle.family import Family, Sizes


@dataclass
class Table:
    """The members solved so far, and why the rest were not."""

    family: Family
    rows: dict[Sizes, Solution] = field(default_factory=dict)
    stopped: str | None = None
    rules: dict[str, Any] = field(default_factory=dict)

    def conjecture(self) -> Conjecture | None:
        """The simplest formula that fits the rows so far, if there is one."""
        minima = {sizes: solution.moves for sizes, solution in self.rows.items()}
        return conjecture_for(self.family, self.rules, minima)

    def row(self, sizes: Sizes) -> dict[str, Any]:
        """One member's sizes by variable name, its fewest moves, and how they were found."""
        solution = self.rows[sizes]
        named = dict(zip(self.family.variables, sizes, strict=True))
        return named | {"moves": solution.moves, "method": solution.method}


def tabulate(
    family: Family,
    up_to: int,
    rules: dict[str, Any],
    seconds: float,
    max_memory: int | None,
    announce: Callable[[Table, Sizes], None],
) -> Table:
    """Solve the members with sizes up to `up_to`, smallest first, and `announce` each new row.

    Every row comes from search, so that a formula fitted to the table does not rest on a formula.
    Running out of time or memory, or Ctrl-C, ends the table and keeps the rows so far.
    """
    table = Table(family, rules=rules)
    deadline = time.monotonic() + seconds

    def check_time(*_: int) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    smallest_first = sorted(family.sizes(up_to), key=lambda sizes: (max(sizes), sizes))
    for sizes in smallest_first:
        try:
            check_time()
            puzzle = family.member(*sizes, **rules)
            table.rows[sizes] = solve(
                puzzle, method="bfs", max_memory=max_memory, progress=check_time
            )
            announce(table, sizes)
        except (TooLargeError, TimeoutError, KeyboardInterrupt) as error:
            table.stopped = _why_stopped(family, sizes, error)
            break
    return table


def _why_stopped(family: Family, sizes: Sizes, error: BaseException) -> str:
    """For example, `at m = 9, n = 8: out of time`."""
    named_sizes = zip(family.variables, sizes, strict=True)
    member = ", ".join(f"{name} = {size}" for name, size in named_sizes)
    if str(error):
        cause = str(error)
    elif isinstance(error, KeyboardInterrupt):
        cause = "interrupted"
    else:
        cause = "out of time"
    return f"at {member}: {cause}"
