"""The figures of a report: learning curves, rates by distance, and the heat maps of scores."""

import math

import pandas as pd

from jumping_pegs.errors import PegsError, counted, quoted, suggestion
from pegs_experiments.report.collect import Report
from pegs_experiments.report.figure import Figure
from pegs_experiments.report.line_chart import LineChart, line_table
from pegs_experiments.report.score_charts import puzzle_figures
from pegs_experiments.report.tables import Row, Tables

StepRange = tuple[int, int] | None

_AXIS_TITLES = {
    "eval/solve_rate": "training puzzles solved",
    "eval/optimal_rate": "training puzzles optimal",
    "starts/solved_rate": "other starts solved",
    "starts/optimal_rate": "other starts optimal",
    "starts/mean_excess": "excess moves from other starts",
    "episodes/return": "episode return",
    "episodes/regret": "cumulative regret",
    "episodes/visited": "share of boards visited",
    "episodes/first_success": "step of the first success",
}
"""Any other tag gives its own words, as `eval/excess_moves` gives `excess moves`."""
_SHARE_ENDINGS = ("/solve_rate", "/solved_rate", "/optimal_rate", "/visited")
_LINE_COLUMNS = ["method", "seed", "finished", "x", "y"]


def report_figures(
    report: Report, tables: Tables, ranks: dict[str, int], step_range: StepRange = None
) -> list[Figure]:
    """Those that have something to show. `ranks` orders the methods, by their labels."""
    evaluations = [run.evaluations for run in report.runs if run.evaluations]
    logged = _logged_tags(report)
    tags = []
    if evaluations:
        all_have_optima = all("eval/optimal_rate" in rows[-1] for rows in evaluations)
        has_excess = all_have_optima and "eval/excess_moves" in logged
        tags.append("eval/excess_moves" if has_excess else "eval/solve_rate")
    tags.append("starts/optimal_rate")

    figures = [curve_figure(report, tag, ranks, step_range) for tag in tags if tag in logged]
    if step_range and not figures:
        raise PegsError("--step-range is for learning curves, and none of these has any")
    return figures + puzzle_figures(tables.scores, ranks) + _distance_figures(tables, ranks)


def _logged_tags(report: Report) -> set[str]:
    return {tag for run in report.runs for row in run.curves for tag in row}


def curve_figure(
    report: Report, tag: str, ranks: dict[str, int], step_range: StepRange = None
) -> Figure:
    """Any logged curve against steps."""
    low, high = step_range or (0, math.inf)
    values = []
    notes = []
    methods_without = 0
    for method in report.methods:
        runs = [run for run in method.runs if any(tag in row for row in run.curves)]
        if not runs and any(run.curves for run in method.runs):
            methods_without += 1
        elif 0 < len(runs) < len(method.runs):
            seeds = counted(len(method.runs), "seed")
            notes.append(f"{method.label}: {len(runs)} of {seeds} logged it.")
        for run in runs:
            identity = (method.label, run.seed, run.finished)
            values += [(*identity, row["step"], row[tag]) for row in run.curves if tag in row]
    if methods_without:
        notes.append(f"{counted(methods_without, 'other method')} did not log it.")
    if not values:
        tags = sorted(_logged_tags(report))
        hint = f"; {suggestion(tag, tags)}" if tags else ""
        raise PegsError(f"no run has the curve {quoted(tag)}{hint}")

    table = line_table(pd.DataFrame(values, columns=_LINE_COLUMNS), low, high)
    if table.empty:
        raise PegsError(f"no run logged {quoted(tag)} from step {low:,} to {high:,}")
    name = _AXIS_TITLES.get(tag, tag.rpartition("/")[2].replace("_", " "))
    if tag.startswith("no_slip/"):
        name += ", without slips"
    is_share = tag.endswith(_SHARE_ENDINGS) and bool(table["y"].dropna().between(0, 1).all())
    learners = {
        method.label: ranks[method.label] for method in report.methods if not method.is_reference
    }
    chart = LineChart(table, _in_order(learners), "environment steps", name, is_share, step_range)
    return Figure(f"Learning curves: {name}", chart.draw, " ".join(notes))


def _in_order(ranks: dict[str, int]) -> list[str]:
    return sorted(ranks, key=ranks.__getitem__)


def _distance_figures(tables: Tables, ranks: dict[str, int]) -> list[Figure]:
    """One for each puzzle whose shuffled boards stand for some run in the summary."""
    summarised = {run["scrambled_on"] for run in tables.runs}
    rows_by_puzzle: dict[str, list[Row]] = {}
    for row in tables.distances:
        if row["puzzle"] in summarised:
            rows_by_puzzle.setdefault(row["puzzle"], []).append(row)

    figures = []
    for puzzle, rows in rows_by_puzzle.items():
        names = {"experiment": "method", "distance": "x", "optimal_rate": "y"}
        values = pd.DataFrame(rows).rename(columns=names)[_LINE_COLUMNS]
        x_title = "distance from the goal"
        chart = LineChart(line_table(values), _in_order(ranks), x_title, "optimal", is_share=True)
        figures.append(Figure(f"Shuffled boards of {puzzle}, by distance", chart.draw))
    return figures
