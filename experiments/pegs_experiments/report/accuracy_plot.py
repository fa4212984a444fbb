"""Plot how many written answers are right, against the size of the board."""

from typing import Any

import altair as alt
import pandas as pd

from jumping_pegs.errors import counted
from pegs_experiments.intervals import wilson_interval
from pegs_experiments.report.figure import PRINT_SIZES, Figure, Size, figures_file, inline_data

Row = dict[str, Any]

_COUNTS = {
    "solved": "solved",
    "optimal": "in the fewest moves",
    "in_best_known_length": "in the best known length",
}


def accuracy_plot(summary: list[Row], form: str) -> bytes:
    """A line for each count of `check --batch`, and each set of rules."""
    table = accuracy_table(summary)

    def draw(size: Size) -> Any:
        x_axis = alt.Axis(tickMinStep=1, format="d")
        x = alt.X("cells:Q", title="cells on the board", axis=x_axis, scale=alt.Scale(zero=False))
        y_title = "share of the answers, by task"
        y_scale = alt.Scale(domain=[0, 1])
        y = alt.Y("share:Q", title=y_title, axis=alt.Axis(format=".0%"), scale=y_scale)
        lines = alt.Scale(domain=list(table["line"].unique()))
        base = alt.Chart().encode(x=x, color=alt.Color("line:N", title=None, scale=lines))
        layers = [
            base.mark_rule(strokeWidth=0.7).encode(y=alt.Y("low:Q", title=y_title), y2="high:Q"),
            base.mark_line(strokeWidth=1.3).encode(y=y),
            base.mark_point(size=25).encode(
                y=y, shape=alt.Shape("line:N", title=None, scale=lines)
            ),
        ]
        return alt.layer(*layers, data=inline_data(table), width=size.plot_width, height=130)

    unplaced = sum(row["answers"] for row in summary if row["cells"] is None)
    note = f"Not shown: {counted(unplaced, 'line')} with no readable puzzle" if unplaced else ""
    return figures_file([Figure("", draw, note)], form, PRINT_SIZES["column"], titled=False)


def accuracy_table(summary: list[Row]) -> pd.DataFrame:
    """Puzzles with equally many cells are pooled. `low` to `high` is a 95% interval over tasks."""
    placed = [row for row in summary if row["cells"] is not None]
    rules_of = {row["puzzle"]: row["puzzle"].partition(" ")[2] for row in placed}
    has_several_rules = len(set(rules_of.values())) > 1

    pooled: dict[tuple[str, int], list[tuple[int, float]]] = {}
    for row in placed:
        for key, line in _COUNTS.items():
            if has_several_rules:
                line = f"{line}, {rules_of[row['puzzle']] or 'classic rules'}"
            if row.get(key) is not None:
                rate = row[f"{key}_rate"]
                pooled.setdefault((line, row["cells"]), []).append((row["tasks"], rate))

    points = []
    for (line, cells), rates in pooled.items():
        all_tasks = sum(tasks for tasks, _ in rates)
        share = sum(tasks * rate for tasks, rate in rates) / all_tasks
        points.append((line, cells, share, *wilson_interval(share, all_tasks)))
    return pd.DataFrame(points, columns=["line", "cells", "share", "low", "high"])
