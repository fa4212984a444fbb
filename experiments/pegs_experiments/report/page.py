"""The report as one HTML page that needs no network."""

import base64
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

import pandas as pd

from jumping_pegs.utils import activity
from pegs_experiments.benchmarking.leaderboard import Leaderboards, readable
from pegs_experiments.formatting import csv_text
from pegs_experiments.report.collect import Report
from pegs_experiments.report.figure import Figure, Size, specification
from pegs_experiments.report.maps import NoMapError, map_data
from pegs_experiments.report.replays import lacks_scrambled_replay, replays
from pegs_experiments.report.reported_run import ReportedMethod, state_of
from pegs_experiments.report.score_charts import track_figures
from pegs_experiments.report.tables import Row, as_rows
from pegs_experiments.report.templates import template
from pegs_experiments.report.vega_script import vega_script
from pegs_experiments.report.warning_lines import warning_lines
from pegs_experiments.runs.folder import TRACKED
from pegs_experiments.tables.settings import puzzles_text

_CHART_SIZES = (Size(350, 12), Size(720, 12), Size(1140, 12))
"""The page holds each chart at these widths, and `charts.js` shows the widest that fits."""
_MAX_MAPS = 24
_MOVES_ON_A_PAGE = 400_000
_MOVE_LISTS_OF_A_METHOD = 6
"""A method has up to three replays, each of the agent's moves and of a shortest solution."""


def render_page(
    report: Report,
    rows: Mapping[str, list[Row]],
    scores: pd.DataFrame,
    figures: Sequence[Figure],
    leaderboards: Leaderboards,
) -> str:
    """Fill `page.html`. `rows` has the tables of the CSV files, by name."""
    sections = []
    for index, method in enumerate(report.methods):
        activity.report("Drawing the page", index / len(report.methods))
        runs = [run for run in rows["runs"] if run["experiment"] == method.label]
        section = {
            "method": method,
            "summary": rows["summary"][index],
            "description": _description(method),
            "remarks": _remarks(method),
            "runs": runs,
            "marks": _marks(method, runs),
            "first_success": _median_or_none(rows["summary"][index]["first_success_each"]),
            "puzzles": _puzzle_rows(scores[scores["experiment"] == method.label]),
            **_episodes(method, len(report.methods)),
        }
        sections.append(section)
    sections.sort(key=lambda section: section["summary"]["rank"])

    datasets: dict[str, str] = {}
    tracks = [
        (title, readable(standings), _charts(track_figures(title, standings), datasets))
        for title, standings in leaderboards.items()
    ]
    charts = _charts(figures, datasets)
    return template("page.html").render(
        sections=sections,
        weights=report.weights,
        warnings=warning_lines(report) + report.left_out,
        charts=charts,
        leaderboards=tracks,
        datasets=datasets,
        vega=vega_script() if datasets else "",
        downloads={name: _base64_csv(table) for name, table in rows.items() if table},
    )


def _median_or_none(values: list[int]) -> float | None:
    return median(values) if values else None


def _description(method: ReportedMethod) -> str:
    """Such as `ppo on rows up to 5-5`. A baseline or a file of outcomes has none."""
    config = method.runs[0].config
    learner = (config.name or "your own loop") if config.algo == TRACKED else config.algo
    return f"{learner} on {puzzles_text(config)}" if config.puzzles else ""


def _remarks(method: ReportedMethod) -> list[str]:
    remarks = []
    if method.is_reference:
        remarks.append("baseline")
    if method.runs[0].config.algo == TRACKED:
        remarks.append("last policy only")
    return remarks


def _marks(method: ReportedMethod, runs: list[Row]) -> dict[str, list[tuple[int | None, str]]]:
    """By column of the table, the seed and the state of each run."""
    marks: dict[str, list[tuple[int | None, str]]] = {}
    for run, row in zip(method.runs, runs, strict=True):
        results = run.evaluation.results.values()
        knows_training = run.config.puzzles or any(result.trained_on for result in results)
        if not run.finished or (knows_training and not run.is_reference):
            marks.setdefault("trained", []).append((run.seed, run.state))
        elif not row["held_out_state"]:
            marks.setdefault("other", []).append((run.seed, state_of(run.results.values())))
        if row["held_out_state"]:
            state = row["held_out_state"] if run.finished else run.state
            marks.setdefault("held out", []).append((run.seed, state))
    return marks


def _puzzle_rows(scores: pd.DataFrame) -> list[list[Row]]:
    """For each puzzle and way of playing it, each seed's score."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for score in as_rows(scores):
        groups.setdefault((score["puzzle"], score["play"]), []).append(score)
    return list(groups.values())


def _episodes(method: ReportedMethod, method_count: int) -> dict[str, Any]:
    """A method's replays and its map. They are of its finished runs, if it has any."""
    scored = [run for run in method.runs if run.results and not run.is_reference]
    runs = [run for run in scored if run.finished] or scored
    max_moves = _MOVES_ON_A_PAGE // (_MOVE_LISTS_OF_A_METHOD * method_count)
    episodes: dict[str, Any] = {
        "replays": replays(runs, max_moves),
        "lacks_replay": lacks_scrambled_replay(runs),
        "map": None,
        "no_map": None,
    }
    if runs and method_count > _MAX_MAPS:
        episodes["no_map"] = f"a page of over {_MAX_MAPS} methods has none"
    elif runs:
        try:
            episodes["map"] = map_data(runs[0])
        except NoMapError as reason:
            episodes["no_map"] = str(reason)
    return episodes


def _charts(figures: Sequence[Figure], datasets: dict[str, str]) -> list[dict[str, Any]]:
    """Each figure's specification at each width. Their data is moved to `datasets`."""
    charts = []
    for figure in figures:
        specs = []
        for size in _CHART_SIZES:
            spec = specification(figure.draw(size), size)
            datasets |= spec.pop("datasets")
            specs.append({"width": size.width, "spec": spec})
        charts.append({"title": figure.title, "note": figure.note, "specs": specs})
    return charts


def _base64_csv(rows: list[Row]) -> str:
    csv_bytes = csv_text(rows).encode()
    return base64.b64encode(csv_bytes).decode()
