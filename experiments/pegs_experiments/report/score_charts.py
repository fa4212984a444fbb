"""Heat maps of the scores by puzzle, for a report and for a leaderboard."""

import math
from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from jumping_pegs.errors import counted
from pegs_experiments.benchmarking.leaderboard import Leaderboards, Standing
from pegs_experiments.formatting import percent
from pegs_experiments.report.figure import Figure
from pegs_experiments.report.heat_map import HeatMap
from pegs_experiments.report.tables import GREEDY, Row, as_rows


def puzzle_figures(scores: pd.DataFrame, ranks: dict[str, int]) -> list[Figure]:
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
    from_start = _start_cells(scores[scores["outcome"] != "solved"])  # That has no reference.
    scrambled = _scrambled_cells(scores.dropna(subset="scrambled_at_best"))

    figures = []
    has_searches = from_start and not is_greedy.all()
    if len({cell["puzzle"] for cell in from_start}) > 1 or has_searches:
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
