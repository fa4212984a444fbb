"""The figures of a report and of a leaderboard: what each shows, from the tables."""

import math
from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from jumping_pegs.errors import PegsError, counted, quoted, suggestion
from pegs_experiments.benchmarking.leaderboard import Leaderboards, Standing
from pegs_experiments.formatting import percent
from pegs_experiments.report.collect import Report
from pegs_experiments.report.figure import Figure
from pegs_experiments.report.heat_map import HeatMap
from pegs_experiments.report.line_chart import LineChart, line_table
from pegs_experiments.report.tables import GREEDY, Row, Tables, as_rows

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
    return figures + _puzzle_figures(tables.scores, ranks) + _distance_figures(tables, ranks)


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
    chart = LineChart(table, _in_order(ranks), "environment steps", name, is_share, step_range)
    return Figure(f"Learning curves: {name}", chart.draw, " ".join(notes))


def _in_order(ranks: dict[str, int]) -> list[str]:
    return sorted(ranks, key=ranks.__getitem__)


def _distance_figures(tables: Tables, ranks: dict[str, int]) -> list[Figure]:
    """One for each puzzle whose scrambled boards stand for some run in the summary."""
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


def _puzzle_figures(scores: pd.DataFrame, ranks: dict[str, int]) -> list[Figure]:
    """Heat maps of the finished runs. One that would only repeat the summary is left out."""
    scores = scores[scores["finished"]].sort_values("cells", kind="stable")
    is_greedy = scores["play"] == GREEDY
    method_rank = scores["experiment"].map(ranks)
    scores = scores.assign(
        method=scores["experiment"].where(is_greedy, scores["experiment"] + ", " + scores["play"]),
        rank=scores.groupby([method_rank, "play"]).ngroup(),
        at_best=scores["outcome"].isin(["optimal", "best known"]),
        scrambled_at_best=scores["scrambled_optimal"].fillna(scores["scrambled_best_known"]),
    )
    has_reference = (
        scores["optimal"].notna() | scores["best_known"].notna() | ~scores["solved"].eq(1)
    )
    from_start = _start_cells(scores[has_reference])
    scrambled = _scrambled_cells(scores.dropna(subset="scrambled_at_best"))

    figures = []
    if len({cell["puzzle"] for cell in from_start}) > 1 or not is_greedy.all():
        figures.append(_heat_map("Seeds that play each puzzle optimally", from_start))
    if len({cell["puzzle"] for cell in scrambled}) > 1:
        figures.append(_heat_map("Shuffled boards solved in the fewest moves", scrambled))
    return figures


def _start_cells(scores: pd.DataFrame) -> list[Row]:
    cells = scores.groupby(["method", "puzzle"], sort=False).agg(
        rank=("rank", "first"),
        shade=("at_best", "mean"),
        seeds=("solved", "size"),
        solved=("solved", "sum"),
        steps=("steps", "mean"),
        is_unproved=("best_known", "count"),
    )
    rows = as_rows(cells.reset_index())
    for row in rows:
        row["details"] = f"solved by {row['solved']:.0f} of {counted(row['seeds'], 'seed')}"
        if row["solved"]:
            row["details"] += f", in a mean of {row['steps']:,.1f} steps"
    return rows


def _scrambled_cells(scores: pd.DataFrame) -> list[Row]:
    cells = scores.groupby(["method", "puzzle"], sort=False).agg(
        rank=("rank", "first"),
        shade=("scrambled_at_best", "mean"),
        solved=("scrambled_solved", "mean"),
        starts=("starts", "min"),
        excess=("scrambled_excess", "mean"),
        proved=("scrambled_optimal", "count"),
    )
    rows = as_rows(cells.assign(is_unproved=cells["proved"] == 0).reset_index())
    for row in rows:
        row["details"] = f"{percent(row['shade'])} of {row['starts']:,.0f} boards; "
        row["details"] += f"{percent(row['solved'])} solved"
        if row["solved"]:
            row["details"] += f", with a mean excess of {row['excess']:,.2f}"
    return rows


def _heat_map(title: str, cells: list[Row], note: str = "") -> Figure:
    """A cell's text is its `shade` in percent, unless it has its own."""
    for cell in cells:
        asterisk = "*" if cell.get("is_unproved") else ""
        cell.setdefault("text", _whole_percent(cell["shade"]) + asterisk)
        cell.setdefault("highlighted", False)
    if any(cell.get("is_unproved") for cell in cells):
        note = "* Measured against the best known length, which is not proved to be the fewest."
    columns = ["method", "rank", "puzzle", "text", "shade", "details", "highlighted"]
    return Figure(title, HeatMap(pd.DataFrame(cells)[columns]).draw, note, has_row_labels=True)


def _whole_percent(share: float) -> str:
    """Only exactly all is shown as 100%, and only exactly none as 0%."""
    if 0 < share < 0.01:
        return "<1%"
    return f"{share if share == 1 else min(share, 0.99):.0%}"


def leaderboard_figures(leaderboards: Leaderboards) -> list[Figure]:
    return [figure for track in leaderboards.items() for figure in track_figures(*track)]


def track_figures(title: str, standings: Sequence[Standing]) -> list[Figure]:
    """The score by size. An exploration track also has the share solved, and the first success."""
    learners = [each for each in standings if each.row["play"] != "reference"]
    if not learners:
        return []
    is_mixed = len({each.row["baseline"] for each in learners}) > 1
    note = "Your entries are framed." if is_mixed else ""

    scores = []
    solved = []
    successes = []
    for rank, standing in enumerate(learners):
        highlighted = is_mixed and not standing.row["baseline"]
        for sizes in zip(*(entry.sizes for entry in standing.entries), strict=True):
            score = fmean(size.best_rate for size in sizes)
            solved_rate = fmean(size.solved_rate for size in sizes)
            cell = {
                "method": standing.label,
                "rank": rank,
                "puzzle": sizes[0].puzzle,
                "details": f"{percent(score)} optimal, {percent(solved_rate)} solved",
                "highlighted": highlighted,
            }
            scores.append(cell | {"shade": score})
            solved.append(cell | {"shade": solved_rate})
            if sizes[0].first_successes is not None:
                successes.append(cell | _success_cell(sizes[0].first_success))

    figures = [_heat_map(f"{title}: score", scores, note)]
    if standings[0].entries[0].track.training:
        figures.append(_heat_map(f"{title}: solved", solved))
    if successes:
        figures.append(_heat_map(f"{title}: median steps to the first success", successes))
    return figures


def _success_cell(steps: int | None) -> Row:
    """The shade fades with the number of digits, and is blank at ten million."""
    if steps is None:
        return {"text": "never", "shade": 0, "details": "most runs never reached the goal"}
    text = f"{steps / 1000:.0f}k" if steps >= 10_000 else f"{steps:,}"
    return {"text": text, "shade": 1 - math.log10(steps + 1) / 7, "details": f"{steps:,} steps"}
