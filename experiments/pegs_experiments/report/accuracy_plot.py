"""Plot how many written answers are right, against the size of the board."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from jumping_pegs.errors import counted
from pegs_experiments.intervals import wilson_interval
from pegs_experiments.report.figures import figure_bytes, new_axes, plot_style

Row = dict[str, Any]

_COUNTS = {
    "solved": "solved",
    "optimal": "in the fewest moves",
    "in_best_known_length": "in the best known length",
}
_STYLES = ("o-", "x--", "+:")
"""Each count's marker and line. Where the counts are equal, all stay visible."""


def accuracy_plot(summary: list[Row], form: str) -> bytes:
    """A line for each count of `check --batch`, and each set of rules."""
    rows_by_rules: dict[str, list[Row]] = {}
    for row in summary:
        if row["cells"] is None:
            continue
        rules = row["puzzle"].partition(" ")[2]
        rows_by_rules.setdefault(rules, []).append(row)

    with plot_style():
        axes = new_axes()
        for rules, rows in rows_by_rules.items():
            for (key, label), style in zip(_COUNTS.items(), _STYLES, strict=True):
                if len(rows_by_rules) > 1:
                    label = f"{label}, {rules or 'classic rules'}"
                _draw_shares(axes, rows, key, style, label)

        axes.set(
            xlabel="cells on the board", ylabel="share of the answers, by task", ylim=(-0.03, 1.03)
        )
        if unplaced := sum(row["answers"] for row in summary if row["cells"] is None):
            axes.set_title(f"Not shown: {counted(unplaced, 'line')} with no readable puzzle")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if axes.lines:
            axes.legend()
        return figure_bytes(axes.figure, form)


def _draw_shares(axes: Axes, rows: list[Row], key: str, style: str, label: str) -> None:
    """Puzzles with equally many cells are pooled. The bars are 95% intervals over the tasks."""
    known = [row for row in rows if row.get(key) is not None]
    sizes = sorted({row["cells"] for row in known})
    if not sizes:
        return

    shares = []
    below = []
    above = []
    for size in sizes:
        of_size = [row for row in known if row["cells"] == size]
        tasks = sum(row["tasks"] for row in of_size)
        share = sum(row["tasks"] * row[f"{key}_rate"] for row in of_size) / tasks
        low, high = wilson_interval(share, tasks)
        shares.append(share)
        below.append(max(0.0, share - low))
        above.append(max(0.0, high - share))
    axes.errorbar(sizes, shares, [below, above], fmt=style, elinewidth=0.7, label=label)
