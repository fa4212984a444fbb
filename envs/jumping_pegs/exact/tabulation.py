"""Solve a family's members in order, as the paper did, until they are done or a limit is met."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from jumping_pegs.errors import TooLargeError
from jumping_pegs.exact.conjectures import Conjecture, conjecture
from jumping_pegs.exact.solver import Solution, solve
from jumping_pegs.puzzle.family import Family, Sizes


@dataclass
class Table:
    """The members solved so far, and why the rest were not."""

    family: Family
    rows: dict[Sizes, Solution] = field(default_factory=dict)
    stopped: str | None = None

    def conjecture(self) -> Conjecture | None:
        minima = {sizes: solution.moves for sizes, solution in self.rows.items()}
        return conjecture(minima, self.family.variables)

    def row(self, sizes: Sizes) -> dict[str, Any]:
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
    """Every row comes from search, so that no formula goes in. Ctrl-C keeps the rows so far."""
    table, deadline = Table(family), time.monotonic() + seconds

    def check_time(*_: int) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    for sizes in sorted(family.sizes(up_to), key=lambda sizes: (max(sizes), sizes)):
        where = ", ".join(f"{v} = {s}" for v, s in zip(family.variables, sizes, strict=True))
        try:
            check_time()
            puzzle = family.member(*sizes, **rules)
            table.rows[sizes] = solve(
                puzzle, method="bfs", max_memory=max_memory, progress=check_time
            )
        except (TooLargeError, TimeoutError, KeyboardInterrupt) as error:
            cause = "interrupted" if isinstance(error, KeyboardInterrupt) else "out of time"
            table.stopped = f"at {where}: {str(error) or cause}"
            break
        announce(table, sizes)
    return table
