"""Draw charts that have a series for each method.

A few methods share a panel, each in its own colour and dashes. More get a panel each.
"""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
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
    NullLocator,
    PercentFormatter,
)

from jumping_pegs.utils.files import printable
from pegs_experiments.report.figures import CHART_HEIGHT_INCHES, COLUMN_INCHES

COLOURS = ("#2f7ed8", "#e8710a", "#1a9e6c", "#c256b8", "#b8960c", "#16a5b8", "#d64550", "#8a6fd6")
GREY = "#868e96"
WHOLE_NUMBER = "{x:,.0f}"
_DASHES = ((), (5, 2), (1, 1.5), (6, 2, 1, 2), (3, 3), (9, 2), (1, 3), (4, 1, 1, 1, 1, 1))
_MARKERS = "os^vD<>p"
_MAX_MARKERS = 12
_PANEL_INCHES = (1.55, 0.5)
"""The width and height of one method's own panel, without its title."""
_LINE_INCHES = 0.125
_LETTERS_AN_INCH = 15
_SHARE_FOR_VALUES = 0.56
_LINEAR_EXCESS = 2
"""The scale of excess moves is linear up to this, and logarithmic above it."""


@dataclass
class Series:
    """One method in one chart.

    Attributes:
        samples: by x, the value of each seed or board. A line is their mean, in a band of them all.
        seeds: each seed's own curve, as its xs and values.
        failures: the xs that get a cross.
        unproved: the xs that are measured against the best known length, and get a ring.
        loose: points that no line joins.
        level: a baseline's value at every x.
        remark: what the legend adds to the label. With one, even an empty series is named.
    """

    label: str
    samples: dict[float, list[float]] = field(default_factory=dict)
    seeds: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    failures: set[float] = field(default_factory=set)
    unproved: set[float] = field(default_factory=set)
    loose: list[tuple[float, float]] = field(default_factory=list)
    level: float | None = None
    remark: str = ""

    def __bool__(self) -> bool:
        return bool(self.xs or self.remark) or self.level is not None

    @property
    def xs(self) -> set[float]:
        return {*self.samples, *self.failures, *(x for x, _ in self.loose)}

    @property
    def caption(self) -> str:
        return f"{self.label} ({self.remark})" if self.remark else self.label


Scale = Callable[[Axes, list[Series]], None]
"""Sets up one axis of a panel, to hold all of a chart's series."""


@dataclass(frozen=True)
class Chart:
    title: str
    series: list[Series]
    xlabel: str
    ylabel: str
    x_scale: Scale
    y_scale: Scale

    def __bool__(self) -> bool:
        return any(series.xs for series in self.series)

    @property
    def shares_a_panel(self) -> bool:
        return len(self.series) <= len(COLOURS)


def figure_of(charts: Sequence[Chart], columns: int = 1, titled: bool = True) -> Figure:
    """Charts, one below the other or in several columns, each as wide as a paper's column.

    If the methods get panels of their own, each chart takes the whole width.
    """
    width = columns * COLUMN_INCHES
    if not all(chart.shares_a_panel for chart in charts):
        columns = 1
    chart_width = width / columns

    has_legend = [True] * len(charts)
    if columns == 1:  # The legend of the chart below may serve.
        for number, (chart, below) in enumerate(pairwise(charts)):
            has_legend[number] = _captions(chart) != _captions(below)
    heights = [_height(*pair, chart_width) for pair in zip(charts, has_legend, strict=True)]
    row_heights = _row_maxima(heights, columns)

    figure = Figure(figsize=(width, sum(row_heights)), layout="constrained")
    parts = figure.subfigures(len(row_heights), columns, squeeze=False, height_ratios=row_heights)
    for chart, legend, part in zip(charts, has_legend, parts.flat, strict=False):
        if titled:
            part.suptitle(_wrapped(chart.title, chart_width), fontweight="bold", fontsize=8)
        if chart.shares_a_panel:
            _draw_together(part, chart, chart_width, legend)
        else:
            _draw_apart(part, chart, chart_width)
    return figure


def _captions(chart: Chart) -> list[str]:
    return [series.caption for series in chart.series if series]


def _row_maxima(values: Sequence[float], columns: int) -> list[float]:
    return [max(values[first : first + columns]) for first in range(0, len(values), columns)]


def _wrapped(text: str, inches: float) -> str:
    return textwrap.fill(printable(text), int(inches * _LETTERS_AN_INCH), break_on_hyphens=False)


def _lines_of_labels(chart: Chart, inches: float) -> list[int]:
    return [_wrapped(caption, inches).count("\n") + 1 for caption in _captions(chart)]


def _grid(chart: Chart, width: float) -> tuple[int, int]:
    columns = int(width / _PANEL_INCHES[0])
    return math.ceil(sum(map(bool, chart.series)) / columns), columns


def _height(chart: Chart, has_legend: bool, width: float) -> float:
    if chart.shares_a_panel:
        legend_lines = sum(_lines_of_labels(chart, width)) if has_legend else 0
        return CHART_HEIGHT_INCHES + _LINE_INCHES * legend_lines
    rows, columns = _grid(chart, width)
    panel_width, panel_height = _PANEL_INCHES
    title_lines = sum(_row_maxima(_lines_of_labels(chart, panel_width), columns))
    return rows * panel_height + _LINE_INCHES * (title_lines + 5)


def _draw_together(part: Any, chart: Chart, width: float, has_legend: bool) -> None:
    axes = part.subplots()
    keys: list[Line2D] = []
    for number, series in enumerate(chart.series):
        if series:
            style: dict[str, Any] = {"color": COLOURS[number], "dashes": _DASHES[number]}
            style |= {"marker": _MARKERS[number], "fillstyle": "none", "markersize": 4}
            _draw_series(axes, series, style, lane=len(keys))
            keys.append(Line2D([], [], label=_wrapped(series.caption, width), **style))
    chart.x_scale(axes, chart.series)
    chart.y_scale(axes, chart.series)
    axes.set(xlabel=_wrapped(chart.xlabel, width), ylabel=_wrapped(chart.ylabel, 2))
    if has_legend:
        labels = [key.get_label() for key in keys]
        part.legend(keys, labels, loc="outside lower left", handlelength=3, labelspacing=0.3)


def _draw_apart(part: Any, chart: Chart, width: float) -> None:
    rows, columns = _grid(chart, width)
    shown = [series for series in chart.series if series]
    panels = part.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for number, (series, axes) in enumerate(zip(shown, panels, strict=False)):
        _draw_series(axes, series, {"color": COLOURS[0], "marker": ".", "markersize": 3}, lane=0)
        axes.set_title(_wrapped(series.caption, _PANEL_INCHES[0]), fontsize=6.5, pad=3)
        axes.tick_params(labelsize=7, labelbottom=number + columns >= len(shown))
    chart.x_scale(panels[0], chart.series)
    chart.y_scale(panels[0], chart.series)
    for axes in panels[len(shown) :]:
        axes.set_visible(False)
    part.supxlabel(_wrapped(chart.xlabel, width), fontsize=8)
    part.supylabel(_wrapped(chart.ylabel, 2.5), fontsize=8)


def _draw_series(axes: Axes, series: Series, style: dict[str, Any], lane: int) -> None:
    """Each method of a panel has its own `lane` near the top, so that no cross hides another."""
    colour = style["color"]
    if series.level is not None:
        axes.axhline(series.level, linewidth=1, markevery=[], **style)
    for xs, values in series.seeds:
        axes.plot(xs, values, color=colour, linewidth=0.5, alpha=0.4)

    points = sorted(series.samples)
    means = [np.mean(series.samples[x]) for x in points]
    lows = [min(series.samples[x]) for x in points]
    highs = [max(series.samples[x]) for x in points]
    # On a long line the methods take turns at a marker, so that equal lines all show.
    marked = None if len(points) <= _MAX_MARKERS else (lane, max(len(COLOURS), len(points) // 6))
    axes.plot(points, means, markevery=marked, linewidth=1.3, **style)
    axes.fill_between(points, lows, highs, color=colour, alpha=0.15, linewidth=0)
    if len(points) == 1:
        axes.plot(points * 2, lows + highs, marker="_", linewidth=0.8, color=colour)

    for x, value in series.loose:
        axes.plot(x, value, **style)

    ringed = sorted(series.unproved)
    ringed_means = [np.mean(series.samples[x]) for x in ringed]
    axes.plot(ringed, ringed_means, "o", fillstyle="none", ms=9, color=colour)
    failures = sorted(series.failures)
    heights = [0.9 - 0.04 * lane] * len(failures)  # A share of the panel's height.
    axes.plot(failures, heights, "x", ms=4, color=colour, transform=axes.get_xaxis_transform())


def step_scale(axes: Axes, all_series: list[Series]) -> None:
    """It turns logarithmic if one method trained far longer than another."""
    last_steps = [last for series in all_series if (last := max(series.xs, default=0))]
    shortest = max(min(last_steps, default=0), 1000)
    longest = max(last_steps, default=shortest)
    if longest > 20 * shortest:
        powers = range(int(math.log10(shortest)), int(math.log10(longest)) + 1)
        axes.set_xscale("symlog", linthresh=10 ** powers[0])
        axes.set_xticks([0, *(10**power for power in powers)])
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlim(0, 1.02 * longest)


def size_scale(axes: Axes, all_series: list[Series]) -> None:
    """A logarithmic scale of cells. A narrow range has its ticks at the sizes."""
    sizes = sorted({x for series in all_series for x in series.xs})
    axes.set(xscale="log", xlim=(sizes[0] / 1.2, sizes[-1] * 1.2))
    if sizes[-1] > 5 * sizes[0]:
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if sizes[-1] > 50 * sizes[0] else (1, 3)))
    else:
        axes.xaxis.set_major_locator(FixedLocator(sizes, nbins=6))
    axes.xaxis.set_major_formatter(WHOLE_NUMBER)
    axes.xaxis.set_minor_locator(NullLocator())


def count_scale(axes: Axes, _: list[Series]) -> None:
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


def share_scale(axes: Axes, _: list[Series]) -> None:
    axes.set_ylim(-0.04, 1.04)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def plain_scale(axes: Axes, _: list[Series]) -> None:
    axes.margins(y=0.08)


def excess_scale(axes: Axes, all_series: list[Series]) -> None:
    """It is linear near zero, so that a little waste shows, and leaves room for the crosses."""
    values = [max(sample) for series in all_series for sample in series.samples.values()]
    largest = max([_LINEAR_EXCESS, *values])
    powers = [10**power for power in range(1, int(math.log10(largest)) + 1)]
    small_ticks = [0, 1, 2] if largest < 10 else [0, 2]
    axes.set_yscale("symlog", linthresh=_LINEAR_EXCESS)
    axes.set_yticks(small_ticks + powers[:: 1 + len(powers) // 3])
    _leave_room_for_crosses(axes, -0.2, largest)
    axes.yaxis.set_major_formatter(WHOLE_NUMBER)
    axes.yaxis.set_minor_locator(NullLocator())


def log_scale(axes: Axes, all_series: list[Series]) -> None:
    """For steps. It leaves room for the crosses."""
    axes.set_yscale("log")
    values = [value for series in all_series for each in series.samples.values() for value in each]
    values += [value for series in all_series for _, value in series.loose]
    high = 2 * max(values, default=1000)
    axes.set_yticks([10**power for power in range(int(math.log10(high)) + 1)])
    _leave_room_for_crosses(axes, min(values, default=1000) / 2, high)
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_minor_locator(NullLocator())


def _leave_room_for_crosses(axes: Axes, low: float, high: float) -> None:
    """The values fill the lower part of the panel, and the crosses' lanes lie above them."""
    scale = axes.yaxis.get_transform()
    bottom, top_of_values = scale.transform(np.array([low, high]))
    top = bottom + (top_of_values - bottom) / _SHARE_FOR_VALUES
    axes.set_ylim(low, scale.inverted().transform(np.array([top]))[0])
