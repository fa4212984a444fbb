"""Plot the fewest moves of a family's members, and the formula conjectured from them."""

import numpy as np

from jumping_pegs.exact.conjectures import Conjecture
from jumping_pegs.exact.tabulation import Table
from pegs_experiments.report.figures import figure_bytes, new_axes, plot_style

_SIZES_PREDICTED = 3
"""The conjecture's line goes on for this many sizes past the table."""


def family_plot(table: Table, found: Conjecture | None, form: str) -> bytes:
    """Moves against n, with a line for each m if the family has two sizes."""
    largest_size = max((max(sizes) for sizes in table.rows), default=1)

    with plot_style():
        axes = new_axes()
        for index, (fixed_sizes, moves_by_n) in enumerate(_lines(table).items()):
            colour = f"C{index}"
            label = f"search, m = {fixed_sizes[0]}" if fixed_sizes else "search"
            moves = np.array(list(moves_by_n.values()), float)
            axes.plot(list(moves_by_n), moves, "o", color=colour, label=label)

            if found:
                ns = range(found.first, largest_size + _SIZES_PREDICTED + 1)
                predicted = np.array([found(*fixed_sizes, n) for n in ns], float)
                label = _conjecture_label(found) if index == 0 else ""
                axes.plot(ns, predicted, "--", color=colour, linewidth=1, label=label)

        axes.set(title=str(table.family), xlabel="n", ylabel="fewest moves")
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        if table.rows:
            axes.legend()
        return figure_bytes(axes.figure, form)


def _lines(table: Table) -> dict[tuple[int, ...], dict[int, int | None]]:
    """The fewest moves at each n, keyed by the other sizes: `(m,)`, or `()` if there is no m."""
    lines: dict[tuple[int, ...], dict[int, int | None]] = {}
    for sizes, solution in table.rows.items():
        fixed_sizes = sizes[:-1]
        n = sizes[-1]
        lines.setdefault(fixed_sizes, {})[n] = solution.moves
    return lines


def _conjecture_label(conjecture: Conjecture) -> str:
    """A conjecture with several cases has each on a line of its own."""
    return f"conjecture: {conjecture}".replace("; ", "\n")
