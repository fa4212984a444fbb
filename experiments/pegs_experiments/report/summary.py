"""A row for each method, from the report's tables. Only finished runs count in a mean."""

from collections import Counter
from statistics import fmean, median
from typing import Any

import pandas as pd

from jumping_pegs.errors import counted
from pegs_agents.planners.choice import SEARCHES
from pegs_experiments.formatting import percent
from pegs_experiments.intervals import median_interval
from pegs_experiments.report.collect import Report
from pegs_experiments.report.reported_run import ReportedMethod
from pegs_experiments.report.tables import GREEDY, Row, Tables

_MAX_NAMED = 20
_SCRAMBLED_RATES = ("scrambled_solved", "scrambled_optimal", "scrambled_best_known")


def summary_rows(report: Report, tables: Tables) -> list[Row]:
    """In the order of the report's methods. `rank` says where each stands in the sorted table."""
    rows = []
    for method in report.methods:
        runs = [run for run in tables.runs if run["experiment"] == method.label]
        scores = tables.scores[tables.scores["experiment"] == method.label]
        rows.append(_summary_row(method, runs, scores[scores["finished"]]))

    ranked = sorted(zip(report.methods, rows, strict=True), key=lambda pair: _order(*pair))
    for rank, (_, row) in enumerate(ranked, start=1):
        row["rank"] = rank
    return rows


def _order(method: ReportedMethod, row: Row) -> tuple[Any, ...]:
    """Baselines come last. A missing rate comes after any other."""
    on_own_puzzles = row["trained_optimal"]
    if on_own_puzzles is None:
        on_own_puzzles = row["greedy_optimal"]
    on_scrambled = row["scrambled_optimal"]
    if on_scrambled is None:
        on_scrambled = row["scrambled_best_known"]
    rates = [on_own_puzzles, on_scrambled, row["held_out_optimal"], row["reached_share"]]
    best_first = [1 if rate is None else -rate for rate in rates]
    return method.is_reference, *best_first, row["steps_median"] or 0


def _summary_row(method: ReportedMethod, runs: list[Row], scores: pd.DataFrame) -> Row:
    """`runs` are all of the method's, and `scores` only those of its finished runs."""
    finished = [run for run in runs if run["finished"]]
    states = Counter(run["state"] for run in runs)
    greedy = scores[scores["play"] == GREEDY]
    successes = [run["first_success"] for run in finished if run["first_success"] is not None]
    return {
        "experiment": method.label,
        "seeds": len(runs),
        "failed_runs": states["failed"] + states["damaged"],
        **_time_to_optimum(method, finished),
        "trained_optimal": _optimal_share(greedy[greedy["trained_on"].eq(True)]),
        "held_out_optimal": _optimal_share(greedy[greedy["trained_on"].eq(False)]),
        "greedy_optimal": _optimal_share(greedy),
        **_scrambled_columns(finished),
        **_search_columns(scores),
        "states": ", ".join(f"{count} {state}" for state, count in states.items()),
        "answer": _answer(greedy, len(runs)),
        "boards_played": min((run["boards_played"] for run in finished), default=0),
        "boards": max(run["boards"] for run in runs),
        "finished_seeds": len(finished),
        "first_success_each": successes,
    }


def _optimal_share(scores: pd.DataFrame) -> float | None:
    """Of the episodes whose optimum is known."""
    return float(scores["optimal"].mean()) if scores["optimal"].notna().any() else None


def _time_to_optimum(method: ReportedMethod, finished: list[Row]) -> Row:
    """How many runs became optimal in training, and how soon."""
    reached = [run for run in finished if run["steps_to_optimum"] is not None]
    evaluations = [row for run in method.runs for row in run.evaluations]
    can_tell = any("eval/optimal_rate" in row for row in evaluations) or not finished
    columns: Row = {
        "reached_optimum": len(reached) if can_tell else None,
        "reached_share": len(reached) / len(method.runs) if can_tell else None,
    }
    for unit in ("steps", "seconds"):
        values = [run[f"{unit}_to_optimum"] for run in reached]
        columns[f"{unit}_each"] = values
        columns[f"{unit}_iqm"] = _interquartile_mean(values) if values else None
        columns[f"{unit}_median"] = median(values) if values else None
        columns[f"{unit}_low"], columns[f"{unit}_high"] = median_interval(values)
    return columns


def _interquartile_mean(values: list[float]) -> float:
    quarter = len(values) // 4
    return fmean(sorted(values)[quarter : len(values) - quarter])


def _scrambled_columns(runs: list[Row]) -> Row:
    """A rate has a mean only if every run's is known, and they are from one set of boards."""
    runs = [run for run in runs if run["scrambled_on"]]
    board_sets = list(dict.fromkeys(run["scrambled_on"] for run in runs))
    columns: Row = {"scrambled_on": " or ".join(board_sets) or None}
    for name in _SCRAMBLED_RATES:
        rates = [run[name] for run in runs]
        has_mean = len(board_sets) == 1 and None not in rates
        columns[name] = fmean(rates) if has_mean else None
    return columns


def _search_columns(scores: pd.DataFrame) -> Row:
    columns = {}
    for kind in SEARCHES:
        for option in (kind.option, f"untrained_{kind.option}"):
            searched = scores[scores["option"] == option]
            is_one_search = searched["play"].nunique() == 1  # Not several widths or weights.
            columns[f"{option}_optimal"] = _optimal_share(searched) if is_one_search else None
    return columns


def _answer(greedy: pd.DataFrame, seeds: int) -> str:
    """Such as `Optimal on 2 of 3 puzzles with every finished seed: 1-1, 2-2.`"""
    if greedy.empty:
        return "No finished seed has a score."
    is_unknown = greedy["optimal"].isna() & (greedy["solved"] == 1)
    optimal_seeds = greedy[~is_unknown].groupby("puzzle", sort=False)["optimal"].sum()
    optimal = list(optimal_seeds.index[optimal_seeds == greedy["run"].nunique()])
    unknown_count = greedy["puzzle"].nunique() - len(optimal_seeds)

    sentences = []
    if len(optimal_seeds):
        share = f"{len(optimal)} of {counted(len(optimal_seeds), 'puzzle')}"
        which_seeds = " with every finished seed" if seeds > 1 else ""
        if len(optimal) > _MAX_NAMED:
            optimal[_MAX_NAMED - 1 : -1] = ["…"]
        names = f": {', '.join(optimal)}" if optimal else ""
        sentences.append(f"Optimal on {share}{which_seeds}{names}.")
    if unknown_count:
        sentences.append(
            f"It solves {counted(unknown_count, 'puzzle')} whose optimum is not known."
        )
    return " ".join(sentences)


def readable_summary(summary: list[Row]) -> list[Row]:
    """The sorted table as text under plain headings, for the terminal."""
    search_columns = {}
    for kind in SEARCHES:
        column = f"{kind.option}_optimal"
        if any(row[column] is not None for row in summary):
            search_columns[kind.name] = column
            search_columns[f"untrained {kind.name}"] = f"untrained_{column}"

    readable = []
    for row in sorted(summary, key=lambda row: row["rank"]):
        searches = {heading: percent(row[column]) for heading, column in search_columns.items()}
        readable.append(_readable_row(row) | searches)
    return readable


def _readable_row(row: Row) -> Row:
    scrambled = None
    if row["scrambled_best_known"] is not None and row["scrambled_optimal"] is None:
        scrambled = f"{percent(row['scrambled_best_known'])} of {row['scrambled_on']} (best known)"
    elif row["scrambled_on"]:
        scrambled = f"{percent(row['scrambled_optimal'])} of {row['scrambled_on']}"

    steps = " / ".join(f"{steps:,}" for steps in row["steps_each"]) or None
    if row["steps_low"] is not None:
        interval = f"{row['steps_low']:,.0f} to {row['steps_high']:,.0f}"
        steps = f"median {row['steps_median']:,.0f} (95%: {interval})"
    return {
        "method": row["experiment"],
        "seeds": row["states"],
        "steps to optimal": steps,
        "puzzles played": f"{row['boards_played']} of {row['boards']}",
        "optimal: trained": percent(row["trained_optimal"]),
        "held out": percent(row["held_out_optimal"]),
        "shuffled": scrambled,
    }
