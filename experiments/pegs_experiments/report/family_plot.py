"""A family's minima, and the conjecture through them."""

import numpy as np

from jumping_pegs.exact.conjectures import Conjecture
from jumping_pegs.exact.tabulation import Table
from pegs_experiments.report.figures import figure_bytes, new_axes, plot_style


def family_plot(table: Table, found: Conjecture | None, form: str) -> bytes:
    """Moves against n, with a line for each m if the family has two sizes."""
    with plot_style():
        axes, last = new_axes(), max(map(max, table.rows), default=1)
        for number, head in enumerate(dict.fromkeys(sizes[:-1] for sizes in table.rows)):
            known = {s[-1]: row.moves for s, row in table.rows.items() if s[:-1] == head}
            label = f"search, m = {head[0]}" if head else "search"
            axes.plot(
                list(known),
                np.array(list(known.values()), float),
                "o",
                color=f"C{number}",
                label=label,
            )
            if found:
                sizes = range(found.first, last + 4)
                guesses = np.array([found(*head, size) for size in sizes], float)
                label = "" if number else f"conjecture: {found}".replace("; ", "\n")
                axes.plot(sizes, guesses, "--", color=f"C{number}", linewidth=1, label=label)
        axes.set(title=str(table.family), xlabel="n", ylabel="fewest moves")
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        if table.rows:
            axes.legend()
        return figure_bytes(axes.figure, form)
