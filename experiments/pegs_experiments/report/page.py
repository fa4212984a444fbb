"""The report as one HTML page that needs no network."""

import base64
from collections.abc import Sequence
from typing import Any

from jumping_pegs.utils import activity
from pegs_experiments.benchmarking.leaderboard import Tables, readable
from pegs_experiments.formatting import csv_text
from pegs_experiments.report import charts, comparison
from pegs_experiments.report.comparison import Method, TableRow
from pegs_experiments.report.figures import inline_svg, plot_style
from pegs_experiments.report.grouping import Experiment, description
from pegs_experiments.report.maps import NoMapError, map_data
from pegs_experiments.report.own_charts import own_charts
from pegs_experiments.report.plotting import Chart, figure_of
from pegs_experiments.report.replays import lacks_scrambled_replay, replays
from pegs_experiments.report.tables import Rows, readable_summary
from pegs_experiments.report.templates import template

_METHODS_IN_A_TABLE = 6
"""More methods than this get further tables."""
_ROWS_SHOWN = 14
_MAX_CHARTED = 24
"""With more experiments than this, they get only the shared charts."""
_MOVES_ON_A_PAGE = 400_000
_MOVE_LISTS_IN_A_SECTION = 6
"""An experiment has up to three replays, each of the agent's moves and of a shortest solution."""


def render_page(
    experiments: list[Experiment],
    tables: dict[str, Rows],
    leaderboards: Tables | None = None,
) -> str:
    """Fill `page.html` with scored experiments, their `all_tables`, and the benchmark's tables."""
    leaderboards = leaderboards or {}

    methods = comparison.methods(experiments)
    greedy_methods = [method for method in methods if method.greedy]
    boards = experiments[0].seeds[0].boards if experiments else []
    sections = _sections(experiments, methods, tables["summary"])

    moves_tables = []
    excess_tables = []
    for columns in _split_into_tables(methods):
        moves_tables.append((columns, *_shown_and_folded(comparison.moves_table(columns, boards))))
        excess_tables.append((columns, comparison.excess_table(columns, boards)))

    scrambled_tables = []
    for columns in _split_into_tables(greedy_methods):
        rows = comparison.scrambled_table(columns, boards)
        if rows:
            scrambled_tables.append((columns, rows))

    return template("page.html").render(
        sections=sections,
        leaderboards=[
            (title, readable(standings), _drawn(charts.track_charts(title, standings)))
            for title, standings in leaderboards.items()
        ],
        has_searches=len(greedy_methods) < len(methods),
        moves_tables=moves_tables,
        excess_tables=excess_tables,
        scrambled_tables=scrambled_tables,
        charts=_drawn(charts.shared_charts(methods)),
        has_methods=bool(methods),
        downloads={name: _base64_csv(rows) for name, rows in tables.items() if rows},
    )


def _sections(
    experiments: list[Experiment], methods: list[Method], summary: Rows
) -> list[dict[str, Any]]:
    """What the template needs for each experiment's own section of the page."""
    readable_rows = readable_summary(summary)
    sections = []
    for index, experiment in enumerate(experiments):
        activity.report("Drawing the page", index / len(experiments))

        drawn = {}
        own_replays = []
        own_map, no_map = None, None
        if not experiment.is_reference:
            own_methods = [method for method in methods if method.experiment is experiment]
            if own_methods and len(experiments) <= _MAX_CHARTED:
                with plot_style():
                    drawn = own_charts(own_methods[0])
                own_map, no_map = _map_or_why_not(experiment)
            elif own_methods:
                no_map = f"a page of over {_MAX_CHARTED} experiments has none"
            max_moves = _MOVES_ON_A_PAGE // (_MOVE_LISTS_IN_A_SECTION * len(experiments))
            own_replays = replays(experiment, max_moves)

        section = {
            "id": f"experiment-{index + 1}",
            "experiment": experiment,
            "description": description(experiment.seeds[0].config),
            "answer": summary[index]["answer"],
            "summary": readable_rows[index],
            "charts": [(title, svg, False) for title, svg in drawn.items()],
            "replays": own_replays,
            "lacks_replay": not experiment.is_reference and lacks_scrambled_replay(experiment),
            "map": own_map,
            "no_map": no_map,
        }
        sections.append(section)
    return sections


def _shown_and_folded(rows: list[TableRow]) -> tuple[list[TableRow], list[TableRow]]:
    """A long table shows its n-n rows, or else its largest boards, and folds the rest."""
    if len(rows) <= _ROWS_SHOWN:
        return rows, []

    even_rows = []
    for row in rows:
        puzzles, _cells = row
        (puzzle,) = puzzles
        if puzzle.size and puzzle.size[0] == puzzle.size[1]:
            even_rows.append(row)
    shown = (even_rows or rows)[-_ROWS_SHOWN:]
    return shown, [row for row in rows if row not in shown]


def _split_into_tables(methods: list[Method]) -> list[list[Method]]:
    starts = range(0, len(methods), _METHODS_IN_A_TABLE)
    return [methods[start : start + _METHODS_IN_A_TABLE] for start in starts]


def _drawn(all_charts: Sequence[Chart]) -> list[tuple[str, str, bool]]:
    """Each one's title, its SVG, and whether it needs the page's whole width."""
    drawn = []
    with plot_style():
        for chart in all_charts:
            is_wide = not chart.shares_a_panel
            figure = figure_of([chart], columns=2 if is_wide else 1, titled=False)
            drawn.append((chart.title, inline_svg(figure), is_wide))
    return drawn


def _map_or_why_not(experiment: Experiment) -> tuple[dict[str, Any] | None, str | None]:
    try:
        return map_data(experiment.scored[0]), None
    except NoMapError as reason:
        return None, str(reason)


def _base64_csv(rows: Rows) -> str:
    csv_bytes = csv_text(rows).encode()
    return base64.b64encode(csv_bytes).decode()
