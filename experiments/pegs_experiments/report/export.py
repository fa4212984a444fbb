"""The figure that `--plot` saves."""

from collections.abc import Sequence

from jumping_pegs.errors import PegsError
from pegs_experiments.benchmarking.leaderboard import Tables
from pegs_experiments.report.charts import curve_chart, shared_charts, track_charts
from pegs_experiments.report.comparison import Method, methods
from pegs_experiments.report.figures import figure_bytes, plot_style
from pegs_experiments.report.grouping import Experiment
from pegs_experiments.report.plotting import figure_of

_MAX_COLUMNS = 3


def sheet(experiments: list[Experiment], tables: Tables, tags: Sequence[str], form: str) -> bytes:
    """The curves of these tags in one column of a paper or, without any, all shared charts."""
    if tags:
        greedy = [Method.greedily(experiment) for experiment in experiments]
        charts = [curve_chart(greedy, tag) for tag in dict.fromkeys(tags)]
    else:
        charts = shared_charts(methods(experiments))
        for title, standings in tables.items():
            charts += track_charts(title, standings)
    if not charts:
        raise PegsError("there is nothing to plot")

    with plot_style():
        columns = 1 if tags else min(len(charts), _MAX_COLUMNS)
        return figure_bytes(figure_of(charts, columns, titled=not tags), form)
