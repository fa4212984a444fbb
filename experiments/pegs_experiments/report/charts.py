"""The report's charts.

Each chart is a function that draws some methods on the axes that it is given. A method has the
same colour in every chart.
"""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import (
    EngFormatter,
    FixedLocator,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    NullLocator,
    PercentFormatter,
)

from jumping_pegs.exact.formulas import formula, row_minimum
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.evaluation.results import Rates
from pegs_experiments.paper import ATTEMPTS
from pegs_experiments.report.comparison import Method, excess
from pegs_experiments.report.figures import SIZE, figure_bytes, new_axes, plot_style
from pegs_experiments.report.sources import FINISHED, ReportedRun

_COLOURS = ("#2f7ed8", "#e8710a", "#1a9e6c", "#c256b8", "#b8960c", "#16a5b8", "#d64550", "#8a6fd6")
_GREY = "#868e96"
_WHOLE_NUMBER = "{x:,.0f}"
_MOST_POINTS = 120
"""A longer learning curve is thinned to this many points."""
_EMPTY_STEP_AXIS = 1000
"""The length of the axis if no run took a step."""
_MOST_IN_LEGEND = 12
_LONGEST_LABEL = 60
_LABEL_WIDTH = 44
_SHEET_COLUMNS = 3
_LEGEND_INCHES = 0.6
_FEWEST_SCRAMBLED_SIZES = 3
_BEST_KNOWN_STAND_IN = {"optimal_rate": "best_known_rate", "mean_excess": "mean_over_best_known"}
_LINEAR_EXCESS = 2
"""The scale of excess moves is linear up to this, and logarithmic above it."""
_CROWDED_EXCESS = 50
"""Above this, the small ticks would overprint."""
_EXCESS_TICKS = (0, 1, 2, 5, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000)
_NEEDLESS_SVG = re.compile(r"<metadata>.*?</metadata>|<style.*?</style>| xmlns\S*\"", re.DOTALL)
"""The parts of an SVG file that a chart inside a page does without."""
_SEED_CURVE_LABELS = {
    "starts/optimal_rate": "scrambled boards optimal",
    "eval/optimal_rate": "training puzzles optimal",
    "starts/solved_rate": "scrambled boards solved",
    "eval/solve_rate": "training puzzles solved",
}
"""The metrics that `seed_curves` can draw, the most informative first, and their axis labels."""

Chart = Callable[[Axes, Sequence[Method]], object]
Styles = list[dict[str, Any]]


def styles(methods: Sequence[Method]) -> Styles:
    """Each method's line style, as keyword arguments for Matplotlib."""
    return [_style(method, index) for index, method in enumerate(methods)]


def _style(method: Method, index: int) -> dict[str, Any]:
    """A baseline is a broken grey line. When the colours run out, they come again dash-dotted."""
    if method.experiment.is_reference:
        linestyle = ":" if method.label == "random" else "--"
        return {"color": _GREY, "linestyle": linestyle}

    cycle, colour_index = divmod(index, len(_COLOURS))
    linestyle = "-" if cycle % 2 == 0 else "-."
    return {"color": _COLOURS[colour_index], "linestyle": linestyle}


def svg(chart: Chart, methods: Sequence[Method]) -> str | None:
    """One chart as an `<svg>` element for a page, or None if there is nothing to draw.

    Its background is clear and it takes the page's text colour, so it suits a dark page too.
    """
    with plot_style():
        axes = _draw_alone(chart, methods)
        if not axes.lines:
            return None
        document = figure_bytes(axes.figure, "svg").decode()

    element = document[document.index("<svg") :]
    element = _NEEDLESS_SVG.sub("", element)
    element = element.replace("fill: #ffffff", "fill: none")
    element = element.replace("#000000", "currentColor")
    return " ".join(element.split())


def sheet(methods: Sequence[Method], form: str) -> bytes:
    """The shared charts side by side with a legend, as a `png`, `svg` or `pdf` file."""
    with plot_style():
        nonempty = {}
        for title, chart in SHARED.items():
            if _draw_alone(chart, methods).lines:
                nonempty[title] = chart

        rows = 2 if len(nonempty) > _SHEET_COLUMNS else 1
        chart_width, chart_height = SIZE
        width = _SHEET_COLUMNS * chart_width
        height = rows * chart_height + _LEGEND_INCHES
        figure = Figure(figsize=(width, height), layout="constrained")
        for position, (title, chart) in enumerate(nonempty.items(), 1):
            axes = figure.add_subplot(rows, _SHEET_COLUMNS, position)
            chart(axes, methods)
            axes.set_title(title)

        in_legend = methods[:_MOST_IN_LEGEND]
        lines = [Line2D([], [], **style) for style in styles(in_legend)]
        labels = [method.label[:_LONGEST_LABEL] for method in in_legend]
        figure.legend(lines, labels, loc="outside lower center", ncols=4)
        return figure_bytes(figure, form)


def learning_curves(axes: Axes, methods: Sequence[Method]) -> None:
    """The share of training puzzles played optimally, against environment steps.

    If any run did not record that share, the chart shows the share solved instead. A baseline is
    a level line.
    """
    evaluated_runs: list[ReportedRun] = []
    for method in methods:
        evaluated_runs += _runs_with(method.experiment.seeds, "eval/solve_rate")
    shows_optimal = all(_has_curve(run, "eval/optimal_rate") for run in evaluated_runs)
    metric = "eval/optimal_rate" if shows_optimal else "eval/solve_rate"
    training_puzzles = _training_puzzles(evaluated_runs)

    last_steps = []
    for method, style in zip(methods, styles(methods), strict=True):
        level = _baseline_level(method, training_puzzles, shows_optimal)
        runs = _runs_with(method.experiment.seeds, metric)
        if level is not None:
            axes.axhline(level, linewidth=1, **style)
        elif method.greedy and runs:
            steps, samples = _aligned_curves(runs, metric)
            _draw_band(axes, steps, samples, style)
            if steps[-1]:
                last_steps.append(steps[-1])

    _format_step_axis(axes, last_steps)
    ylabel = "training puzzles optimal" if shows_optimal else "training puzzles solved"
    _format_share_axis(axes, "environment steps", ylabel)


def _training_puzzles(runs: list[ReportedRun]) -> list[Puzzle]:
    puzzles: list[Puzzle] = []
    for run in runs:
        puzzles += run.config.training_puzzles
    return list(dict.fromkeys(puzzles))


def _baseline_level(method: Method, puzzles: list[Puzzle], shows_optimal: bool) -> float | None:
    """The share of these puzzles that a baseline plays optimally, or else that it solves.

    None if the method is not a baseline, or played none of them.
    """
    if not method.experiment.is_reference:
        return None
    method_results = []
    for puzzle in puzzles:
        method_results += method.games(puzzle)
    if not method_results:
        return None

    if shows_optimal:
        successes = [excess(method_result) == 0 for method_result in method_results]
    else:
        successes = [steps is not None for steps, _ in method_results]
    return float(np.mean(successes))


def _aligned_curves(runs: list[ReportedRun], metric: str) -> tuple[np.ndarray, list[list[float]]]:
    """Steps at which any run was evaluated, and every run's value of the metric at each of them.

    Values are interpolated between a run's own evaluations. A run that has stopped keeps its last
    value.
    """
    curves = [_curve(run, metric) for run in runs]
    all_steps = np.unique(np.concatenate([run_steps for run_steps, _ in curves]))
    steps = _thinned(all_steps)

    samples = []
    for step in steps:
        samples.append([np.interp(step, run_steps, values) for run_steps, values in curves])
    return steps, samples


def _format_step_axis(axes: Axes, last_steps: list[float]) -> None:
    """The scale turns logarithmic if one method trained far longer than another."""
    if last_steps:
        shortest = max(min(last_steps), 1000)
        if max(last_steps) > 20 * shortest:
            power_of_ten = 10 ** int(np.log10(shortest))
            axes.set_xscale("symlog", linthresh=power_of_ten)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlim(0, None if any(last_steps) else _EMPTY_STEP_AXIS)


@dataclass
class _BySize:
    """One method's values for each size of board."""

    values: dict[int, list[float]] = field(default_factory=dict)
    unproved: set[int] = field(default_factory=set)
    """The sizes that are measured against the best known length. Their points get a ring."""

    def add(self, size: int, proved_value: float | None, best_known_value: float | None) -> None:
        if proved_value is not None:
            self.values.setdefault(size, []).append(proved_value)
        elif best_known_value is not None:
            self.values.setdefault(size, []).append(best_known_value)
            self.unproved.add(size)

    def draw(self, axes: Axes, style: dict[str, Any]) -> None:
        sizes = sorted(self.values)
        _draw_band(axes, sizes, [self.values[size] for size in sizes], style | {"marker": "."})

        if self.unproved:
            ringed = sorted(self.unproved)
            means = [np.mean(self.values[size]) for size in ringed]
            axes.plot(ringed, means, "o", fillstyle="none", ms=7, color=style["color"])
            ring = Line2D([], [], marker="o", fillstyle="none", linestyle="", color=_GREY)
            axes.legend([ring], ["against the best known"], frameon=True, framealpha=0.3)


def excess_by_size(axes: Axes, methods: Sequence[Method]) -> None:
    """Excess moves against the size of the board. A cross marks a size that was not solved.

    The scale is linear near zero, so that a little waste shows.
    """
    all_sizes: set[int] = set()
    largest_excess: float = _LINEAR_EXCESS
    for index, (method, style) in enumerate(zip(methods, styles(methods), strict=True)):
        series, unsolved_sizes = _excesses_and_failures(method)
        series.draw(axes, style)
        _draw_crosses(axes, list(unsolved_sizes), index, style["color"])

        all_sizes.update(unsolved_sizes, series.values)
        for excesses in series.values.values():
            largest_excess = max(largest_excess, *excesses)

    _format_excess_axis(axes, largest_excess)
    _format_size_axis(axes, all_sizes)


def _excesses_and_failures(method: Method) -> tuple[_BySize, set[int]]:
    """The known excess moves on the boards of each size, and the sizes of the unsolved boards."""
    series = _BySize()
    unsolved_sizes = set()
    for puzzle in method.experiment.scored[0].boards:
        for steps, result in method.games(puzzle):
            if steps is None:
                unsolved_sizes.add(puzzle.cells)
            else:
                series.add(puzzle.cells, result.excess, result.over_best_known)
    return series, unsolved_sizes


def _draw_crosses(axes: Axes, sizes: list[int], method_index: int, colour: str) -> None:
    """Methods take turns at five heights near the top, so that their crosses do not overlap."""
    height = 0.97 - 0.045 * (method_index % 5)  # A share of the axes' height.
    heights = [height] * len(sizes)
    axes.plot(sizes, heights, "x", ms=5, color=colour, transform=axes.get_xaxis_transform())


def _format_excess_axis(axes: Axes, largest_excess: float) -> None:
    top = 4 * largest_excess**1.3  # Leaves room for the crosses.
    ticks = [tick for tick in _EXCESS_TICKS if tick <= 2.5 * largest_excess]
    if largest_excess > _CROWDED_EXCESS:
        ticks = [tick for tick in ticks if tick not in (1, 2, 5)]
    axes.set_yscale("symlog", linthresh=_LINEAR_EXCESS)
    axes.set(ylim=(-0.2, top), yticks=ticks, ylabel="excess moves; x is not solved")
    axes.yaxis.set_major_formatter(_WHOLE_NUMBER)
    axes.yaxis.set_minor_locator(NullLocator())


def optimal_by_distance(axes: Axes, methods: Sequence[Method]) -> None:
    """The share of scrambled boards solved optimally, against their distance from the goal.

    It shows one puzzle: that from which most methods have their scrambled rates.
    """
    puzzle_name = _commonest_scrambled_puzzle(methods)
    for method, style in zip(methods, styles(methods), strict=True):
        if not method.greedy:
            continue
        rates_by_distance = _rates_by_distance(method, puzzle_name)
        distances = sorted(rates_by_distance)
        samples = []
        for distance in distances:
            samples.append([rates.optimal_rate for rates in rates_by_distance[distance]])
        _draw_band(axes, distances, samples, style)

    xlabel = textwrap.fill(f"true distance on {puzzle_name}", _LABEL_WIDTH, max_lines=3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _format_share_axis(axes, xlabel, "solved in the fewest moves")


def _commonest_scrambled_puzzle(methods: Sequence[Method]) -> str:
    """Only a run that trained to its end has a say, unless there is none."""
    first_seeds = [method.experiment.seeds[0] for method in methods]
    runs = [run for run in first_seeds if run.scrambled]
    finished = [run for run in runs if run.status in FINISHED]
    names = [run.scrambled["puzzle"] for run in finished or runs]
    return max(names, key=names.count, default="")


def _rates_by_distance(method: Method, puzzle_name: str) -> dict[int, list[Rates]]:
    """For each distance from the goal, each run's greedy rates from the boards that far away."""
    rates_by_distance: dict[int, list[Rates]] = {}
    for run in method.experiment.seeds:
        for result in run.results.values():
            if result.puzzle != puzzle_name or not result.scrambled:
                continue
            by_distance = result.scrambled.by_distance or {}
            for distance, rates in by_distance.items():
                rates_by_distance.setdefault(distance, []).append(rates)
    return rates_by_distance


def scrambled_by_size(axes: Axes, methods: Sequence[Method], rate: str = "optimal_rate") -> None:
    """`optimal_rate` or `mean_excess` from scrambled boards, against the size of the board.

    Nothing is drawn unless some method has scrambled boards of at least three sizes.
    """
    all_series = [_scrambled_series(method, rate) for method in methods]
    sizes: set[int] = set()
    if any(len(series.values) >= _FEWEST_SCRAMBLED_SIZES for series in all_series):
        for series, style in zip(all_series, styles(methods), strict=True):
            series.draw(axes, style)
            sizes.update(series.values)

    if rate == "optimal_rate":
        _format_share_axis(axes, "", "optimal or best known")
    else:
        axes.set_ylabel("mean excess of those solved")
    _format_size_axis(axes, sizes)


def _scrambled_series(method: Method, rate: str) -> _BySize:
    series = _BySize()
    if not method.greedy:
        return series
    stand_in = _BEST_KNOWN_STAND_IN[rate]
    for run in method.experiment.seeds:
        for puzzle, result in run.results.items():
            figures = result.to_dict()
            series.add(puzzle.cells, figures.get(rate), figures.get(stand_in))
    return series


def moves_by_size(axes: Axes, methods: Sequence[Method]) -> None:
    """The first method's moves on the paper's kinds of row, beside the formula and the students.

    Nothing is drawn unless the method solved such rows of at least two sizes.
    """
    learned_points = _points_on_paper_rows(methods[0])
    solved_sizes = {cells for cells, _ in learned_points}
    if len(solved_sizes) < 2:
        return

    longest = max(*solved_sizes, 13)
    lengths = np.unique(np.geomspace(3, longest, 60).astype(int))
    minima = [row_minimum(cells // 2, (cells - 1) // 2) for cells in lengths]
    axes.plot(lengths, minima, color=_GREY, linewidth=1, label="mn + m + n")

    cells, moves = zip(*_student_points(), strict=True)
    axes.plot(cells, moves, "_", color=_COLOURS[2], ms=11, label="the paper's students")

    cells, moves = zip(*learned_points, strict=True)
    axes.plot(cells, moves, "o", color=_COLOURS[0], ms=4, label="learned")

    axes.set(yscale="log", ylabel="moves")
    axes.yaxis.set_major_formatter(_WHOLE_NUMBER)
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.legend()
    _format_size_axis(axes, set(lengths))


def _points_on_paper_rows(method: Method) -> list[tuple[int, int]]:
    """The distinct `(cells, steps)` of the method's solutions."""
    points = set()
    for puzzle in method.experiment.scored[0].boards:
        if not _is_paper_row(puzzle):
            continue
        for steps, _ in method.games(puzzle):
            if steps:
                points.add((puzzle.cells, steps))
    return sorted(points)


def _is_paper_row(puzzle: Puzzle) -> bool:
    """Whether it is an m-n row that the formula covers, where m is n or n + 1."""
    if not formula(puzzle) or not puzzle.size:
        return False
    m, n = puzzle.size
    return m - n in (0, 1)


def _student_points() -> list[tuple[int, int]]:
    """The `(cells, moves)` of each attempt by the paper's students."""
    points = []
    for size, attempts in ATTEMPTS.items():
        m, n = size.split("-")
        cells = int(m) + int(n) + 1
        points += [(cells, moves) for moves in attempts]
    return points


def seed_curves(axes: Axes, methods: Sequence[Method]) -> None:
    """A learning curve for each seed of the first method, of the most informative metric."""
    runs = methods[0].experiment.seeds
    recorded_metrics = (metric for metric in _SEED_CURVE_LABELS if _runs_with(runs, metric))
    metric = next(recorded_metrics, None)
    if metric is None:
        return

    for run in _runs_with(runs, metric):
        steps, values = _curve(run, metric)
        steps = _thinned(steps)
        values = _thinned(values)
        label = f"seed {run.config.seed}"
        axes.plot(steps, values, linewidth=1.2, marker=_marker(len(steps)), label=label)

    if len(runs) <= _MOST_IN_LEGEND:
        axes.legend()
    longest = max(run.curves[-1]["step"] for run in _runs_with(runs, metric))
    _format_step_axis(axes, [longest])
    _format_share_axis(axes, "environment steps", _SEED_CURVE_LABELS[metric])


SHARED: dict[str, Chart] = {
    "Learning curves": learning_curves,
    "Excess against size": excess_by_size,
    "From scrambled boards": optimal_by_distance,
    "Scrambled: share against size": scrambled_by_size,
    "Scrambled: excess against size": partial(scrambled_by_size, rate="mean_excess"),
}
"""The charts that show all methods together, by title."""
OWN: dict[str, Chart] = {"Each seed": seed_curves, "Moves against size": moves_by_size}
"""The charts that each experiment gets to itself, by title."""


def _draw_alone(chart: Chart, methods: Sequence[Method]) -> Axes:
    """Draw a chart in a figure of its own."""
    axes = new_axes()
    chart(axes, methods)
    return axes


def _has_curve(run: ReportedRun, metric: str) -> bool:
    if run.config.has_slips and metric == "eval/optimal_rate":
        return False  # It asks for the best move on every board, and so is 0 even for good agents.
    return any(metric in row for row in run.curves)


def _runs_with(runs: list[ReportedRun], metric: str) -> list[ReportedRun]:
    return [run for run in runs if _has_curve(run, metric)]


def _curve(run: ReportedRun, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """The steps at which a run recorded a metric, and its values there."""
    rows = [row for row in run.curves if metric in row]
    steps = np.array([row["step"] for row in rows])
    values = np.array([row[metric] for row in rows])
    return steps, values


def _thinned(points: np.ndarray) -> np.ndarray:
    """At most `_MOST_POINTS` evenly spaced entries, the first and the last among them."""
    indices = np.linspace(0, len(points) - 1, _MOST_POINTS).astype(int)
    return points[np.unique(indices)]


def _marker(point_count: int) -> str:
    """A line of one or two points is easily missed, so its points are marked."""
    return "." if point_count < 3 else ""


def _draw_band(
    axes: Axes, xs: Any, samples: Sequence[Sequence[Any]], style: dict[str, Any]
) -> None:
    """Draw the mean of `samples[i]` at each `xs[i]`, in a band from the least to the greatest."""
    if len(xs) == 0:
        return
    means = [np.mean(sample) for sample in samples]
    line_style = {"marker": _marker(len(xs)), "linewidth": 1.5, **style}
    axes.plot(xs, means, **line_style)

    lows = [min(sample) for sample in samples]
    highs = [max(sample) for sample in samples]
    if lows != highs:
        axes.fill_between(xs, lows, highs, color=style["color"], alpha=0.2, linewidth=0)


def _format_share_axis(axes: Axes, xlabel: str, ylabel: str) -> None:
    """Label both axes, and make the y axis run from 0% to 100%."""
    axes.set(ylim=(-0.03, 1.03), xlabel=xlabel, ylabel=ylabel)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _format_size_axis(axes: Axes, sizes: set[int]) -> None:
    """Make the x axis a logarithmic scale of board sizes. A narrow range has ticks at the sizes."""
    smallest = min(sizes, default=3)
    largest = max(sizes, default=3)
    axes.set(xscale="log", xlim=(smallest / 1.2, largest * 1.2), xlabel="cells on the board")

    if largest > 5 * smallest:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    else:
        axes.xaxis.set_major_locator(FixedLocator(sorted(sizes), nbins=8))
    axes.xaxis.set_major_formatter(_WHOLE_NUMBER)
    axes.xaxis.set_minor_locator(NullLocator())
