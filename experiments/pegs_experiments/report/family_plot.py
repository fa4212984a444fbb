"""Plot the fewest moves of a family's members, and the formula conjectured from them."""

from typing import Any

import altair as alt
import pandas as pd

from jumping_pegs.exact.conjectures import Conjecture
from jumping_pegs.exact.tabulation import Table
from pegs_experiments.report.figure import PRINT_SIZES, Figure, Size, figures_file, inline_data

_SIZES_PREDICTED = 3
"""The conjecture's line goes on for this many sizes past the table."""


def family_plot(table: Table, found: Conjecture | None, form: str) -> bytes:
    """Moves against n, with a line for each m if the family has two sizes."""
    searched = [_point(sizes, solution.moves) for sizes, solution in table.rows.items()]
    predicted = []
    if found:
        last_n = max(max(sizes) for sizes in table.rows) + _SIZES_PREDICTED
        for other_sizes in dict.fromkeys(sizes[:-1] for sizes in table.rows):
            for n in range(found.first, last_n + 1):
                predicted.append(_point((*other_sizes, n), found(*other_sizes, n)))

    def draw(size: Size) -> Any:
        base = alt.Chart(width=size.plot_width, height=130).encode(
            x=alt.X("n:Q", axis=alt.Axis(tickMinStep=1, format="d")),
            y=alt.Y("moves:Q", title="fewest moves"),
            color=alt.Color("line:N", title=None, sort=None),
        )
        points = base.mark_circle(opacity=1).properties(data=inline_data(pd.DataFrame(searched)))
        lines = base.mark_line(strokeDash=[4, 2], strokeWidth=1)
        return points + lines.properties(data=inline_data(pd.DataFrame(predicted)))

    note = f"Dashed, the conjecture: {found}" if found else ""
    return figures_file([Figure(str(table.family), draw, note)], form, PRINT_SIZES["column"])


def _point(sizes: tuple[int, ...], moves: Any) -> dict[str, Any]:
    *other_sizes, n = sizes
    line = f"search, m = {other_sizes[0]}" if other_sizes else "search"
    return {"line": line, "n": n, "moves": None if moves is None else float(moves)}
