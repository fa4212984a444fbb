"""Lines over seeds. A few methods share a panel, and more get a panel each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from pegs_experiments.report.figure import COLOURS, GREY, Size, inline_data

_MAX_POINTS = 120
"""A longer line is thinned to about this many points."""
_MAX_MARKED_POINTS = 12
_FEWEST_POINTS_JOINED = 3
_DASHES = ([1, 0], [5, 2], [1, 2], [6, 2, 1, 2], [3, 3], [9, 2], [1, 4], [4, 1, 1, 1])
# These lengths are in units of the font's size.
_AXIS_HEIGHT = 5
_MAX_SHARED_WIDTH = 56
_SMALL_PANEL_WIDTH = 10


def line_table(values: pd.DataFrame, low: float = 0, high: float = np.inf) -> pd.DataFrame:
    """The points to draw, from a table of `method`, `seed`, `finished`, `x` and `y`.

    Each has a `kind`: `seed` or `unfinished` for a logged value, `not finite` for a seed's first
    such value, or `mean`. `points` counts the values that its line rests on. Only those with
    `x` from `low` to `high` are kept.
    """
    parts = [values.head(0)]
    for method, of_method in values.groupby("method", sort=False):
        for _, of_seed in of_method[of_method["x"].between(low, high)].groupby("seed"):
            is_finite = np.isfinite(of_seed["y"])
            kind = "seed" if of_seed["finished"].all() else "unfinished"
            parts.append(_thinned(of_seed[is_finite]).assign(kind=kind, points=is_finite.sum()))
            parts.append(of_seed[~is_finite].head(1).assign(kind="not finite", y=np.nan, points=1))

        finished = of_method[of_method["finished"]]
        if not finished.empty:
            mean = _mean_over_seeds(finished, low, high)
            parts.append(mean.assign(method=method, kind="mean", points=len(mean)))
    return pd.concat(parts).drop(columns="finished")


def _thinned(line: pd.DataFrame) -> pd.DataFrame:
    """A long line keeps its ends, and the lowest and the highest point of each short stretch."""
    if len(line) <= _MAX_POINTS:
        return line
    stretches = line["y"].groupby(np.arange(len(line)) * (_MAX_POINTS // 2) // len(line))
    kept = {line.index[0], line.index[-1], *stretches.idxmin(), *stretches.idxmax()}
    return line.loc[sorted(kept)]


def _mean_over_seeds(values: pd.DataFrame, low: float, high: float) -> pd.DataFrame:
    """A seed is interpolated between its points, and keeps its last value once it has stopped.

    There is no mean where any seed has yet to log a value, or its latest value is not finite.
    """
    by_seed = values.pivot_table(index="x", columns="seed", values="y", dropna=False)
    flags = values.assign(y=~np.isfinite(values["y"]))
    has_diverged = flags.pivot_table(index="x", columns="seed", values="y").ffill() > 0
    by_seed = by_seed.mask(has_diverged).interpolate("index").mask(has_diverged).dropna()
    by_seed = by_seed[(low <= by_seed.index) & (by_seed.index <= high)]

    evenly = np.linspace(0, len(by_seed) - 1, min(len(by_seed), _MAX_POINTS))
    by_seed = by_seed.iloc[evenly.round().astype(int)]
    columns = {"y": by_seed.mean(axis=1), "low": by_seed.min(axis=1), "high": by_seed.max(axis=1)}
    return pd.DataFrame(columns).reset_index()


@dataclass(frozen=True)
class LineChart:
    """A `line_table` with its axes. `methods` lists all of the report's, so colours agree."""

    table: pd.DataFrame
    methods: Sequence[str]
    x_title: str
    y_title: str
    is_share: bool
    x_range: tuple[int, int] | None = None

    def draw(self, size: Size) -> Any:
        order = {method: index for index, method in enumerate(self.methods)}
        table = self.table.assign(order=self.table["method"].map(order))
        if len(self.methods) <= len(COLOURS):
            return self._in_one_panel(table, size)
        return self._in_a_panel_each(table, size)

    def _in_one_panel(self, table: pd.DataFrame, size: Size) -> Any:
        width = min(size.plot_width, _MAX_SHARED_WIDTH * size.font)
        labels = {method: "\n".join(size.wrapped(method, width)) for method in self.methods}
        domain = list(labels.values())
        legend = alt.Legend(
            title=None,
            labelExpr="split(datum.label, '\\n')",
            symbolType="stroke",
            symbolOpacity=1,
            symbolSize=4 * size.font**2,
            symbolStrokeWidth=1.6,
        )
        colour = alt.Color("label:N", scale=alt.Scale(domain=domain), legend=legend)
        dashes = alt.Scale(domain=domain, range=list(_DASHES))
        stroke_dash = alt.StrokeDash("label:N", scale=dashes, legend=legend)

        data = inline_data(table.assign(label=table["method"].map(labels)))
        layers = self._layers(size, colour, stroke_dash)
        return alt.layer(*layers, data=data, width=width, height=13 * size.font)

    def _in_a_panel_each(self, table: pd.DataFrame, size: Size) -> Any:
        room = size.plot_width
        gap = 1.5 * size.font
        columns = int((room + gap) // (_SMALL_PANEL_WIDTH * size.font + gap))
        columns = max(2, min(columns, 5))
        width = (room + gap) / columns - gap
        labels = {method: "\n".join(size.wrapped(method, width)) for method in self.methods}

        layers = self._layers(size, alt.value(COLOURS[0]), alt.Undefined)
        panel = alt.layer(*layers, width=width, height=7 * size.font)
        header = alt.Header(labelExpr="split(datum.value, '\\n')", labelPadding=2, labelLimit=0)
        facet = alt.Facet("label:N", title=None, header=header, sort=alt.EncodingSortField("order"))
        data = inline_data(table.assign(label=table["method"].map(labels)))
        title_lines = 1 + max(label.count("\n") for label in labels.values())
        spacing = {"column": gap, "row": (_AXIS_HEIGHT + 1.2 * title_lines) * size.font}
        panels = panel.facet(facet, data=data, columns=columns, spacing=spacing, bounds="flush")
        return panels.resolve_axis(x="independent")

    def _layers(self, size: Size, colour: Any, stroke_dash: Any) -> list[Any]:
        x_scale = alt.Scale(domain=self.x_range or alt.Undefined, nice=False)
        x_axis = alt.Axis(
            labelExpr="format(datum.value, '~s')",
            tickMinStep=1,
            tickCount=4,
            labelSeparation=4,
            labelFlush=True,
        )
        x = alt.X("x:Q", title=self.x_title, scale=x_scale, axis=x_axis)
        y_scale = alt.Scale(domain=[0, 1]) if self.is_share else alt.Scale(zero=False)
        y_format = ".0%" if self.is_share else ",.4~g"
        y_title_lines = size.wrapped(self.y_title, 13 * size.font)
        y = alt.Y("y:Q", title=y_title_lines, scale=y_scale, axis=alt.Axis(format=y_format))
        low = alt.Y("low:Q", title=y_title_lines)
        tooltip = [
            alt.Tooltip("method:N"),
            alt.Tooltip("seed:N"),
            alt.Tooltip("x:Q", title=self.x_title, format=","),
            alt.Tooltip("y:Q", title="value", format=".2%" if self.is_share else ",.6~g"),
        ]

        def of_kind(*kinds: str, fewest_points: int = 0) -> alt.Chart:
            chosen = alt.FieldOneOfPredicate(field="kind", oneOf=list(kinds))
            chart = alt.Chart().transform_filter(chosen).encode(x=x, color=colour)
            return chart.transform_filter(f"datum.points >= {fewest_points}")

        means = of_kind("mean", fewest_points=_FEWEST_POINTS_JOINED)
        seeds = of_kind("seed", fewest_points=_FEWEST_POINTS_JOINED)
        unfinished = of_kind("unfinished", fewest_points=_FEWEST_POINTS_JOINED)
        is_short = f"datum.points <= {_MAX_MARKED_POINTS}"
        opacity = alt.when(is_short).then(alt.value(0.8)).otherwise(alt.value(0))
        is_unfinished = alt.when("datum.kind == 'unfinished'")
        grey_if_unfinished = is_unfinished.then(alt.value(GREY)).otherwise(colour)
        return [
            means.mark_area(opacity=0.12).encode(y=low, y2="high:Q"),
            seeds.mark_line(strokeWidth=0.6, opacity=0.5).encode(y=y, detail="seed:N"),
            unfinished.mark_line(strokeWidth=0.8, strokeDash=[2, 2]).encode(
                y=y, detail=["method:N", "seed:N"], color=alt.value(GREY)
            ),
            means.mark_line(strokeWidth=1.6).encode(y=y, strokeDash=stroke_dash),
            of_kind("seed", "unfinished")
            .mark_circle(size=size.font**2 / 5, stroke="transparent", strokeWidth=size.font)
            .encode(y=y, color=grey_if_unfinished, opacity=opacity, tooltip=tooltip),
            of_kind("not finite").mark_text(text="\N{MULTIPLICATION SIGN}", y=0, baseline="top"),
        ]
