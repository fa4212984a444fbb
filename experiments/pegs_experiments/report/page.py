"""The report as one HTML page that needs no network."""

import base64
from collections.abc import Sequence
from typing import Any

import jinja2

from jumping_pegs.utils import activity
from pegs_experiments.formatting import cell, csv_text
from pegs_experiments.report import charts, comparison
from pegs_experiments.report.comparison import Method
from pegs_experiments.report.grouping import Experiment, description
from pegs_experiments.report.numbers import Rows, readable_summary
from pegs_experiments.report.replays import replays
from pegs_experiments.report.verdicts import named

_COLUMNS = 8
"""Methods in one table. More get further tables."""
_MOST_CHARTED = 24
"""With more experiments than this, they get only the shared charts."""
_MOVES_ON_A_PAGE = 400_000
_TIMES = ("reached optimum", "steps to it", "seconds to it")


def render_page(experiments: list[Experiment], tables: dict[str, Rows]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters.update(cell=cell, named=named)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    methods, sections = comparison.methods(experiments), []
    readable = readable_summary(tables["summary"])
    for number, experiment in enumerate(experiments):
        activity.report("Drawing the page", number / len(experiments))
        own = [method for method in methods if method.experiment is experiment][:1]
        charted = own and not experiment.is_reference and len(experiments) <= _MOST_CHARTED
        most = _MOVES_ON_A_PAGE // (4 * len(experiments))
        sections.append(
            {
                "id": f"experiment-{number + 1}",
                "experiment": experiment,
                "description": description(experiment.seeds[0].config),
                "answer": tables["summary"][number]["answer"],
                "figures": {key: readable[number][key] for key in _TIMES if readable[number][key]},
                "charts": _drawn(charts.OWN, own) if charted else {},
                "replays": [] if experiment.is_reference else replays(experiment, most),
            }
        )
    boards = next((seed.boards for each in experiments for seed in each.seeds), [])
    greedy = [method for method in methods if method.greedy]
    return templates.get_template("page.html").render(
        sections=sections,
        excess=[(some, comparison.excess_table(some, boards)) for some in _in_groups(methods)],
        scrambled=[(some, comparison.scrambled_table(some, boards)) for some in _in_groups(greedy)],
        legend=list(zip(methods, charts.styles(methods), strict=True)),
        charts=_drawn(charts.SHARED, methods),
        downloads={
            name: base64.b64encode(csv_text(rows).encode()).decode()
            for name, rows in tables.items()
        },
    )


def _in_groups(methods: list[Method]) -> list[list[Method]]:
    return [methods[first : first + _COLUMNS] for first in range(0, len(methods), _COLUMNS)]


def _drawn(wanted: dict[str, charts.Chart], methods: Sequence[Method]) -> dict[str, Any]:
    drawn = {title: charts.svg(chart, methods) for title, chart in wanted.items()}
    return {title: svg for title, svg in drawn.items() if svg}
