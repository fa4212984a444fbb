"""A chart that can be drawn at any width: on the page, or in a file for a paper."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import altair as alt
import pandas as pd
import vl_convert

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import printable

COLOURS = ("#2f7ed8", "#e8710a", "#1a9e6c", "#c256b8", "#b8960c", "#16a5b8", "#d64550", "#8a6fd6")
GREY = "#868e96"
_DOTS_PER_INCH = 200
# These lengths are in units of the font's size.
_LETTER_WIDTH = 0.56
_AXIS_WIDTH = 5.5
_MAX_LABEL_WIDTH = 18


@dataclass(frozen=True)
class Size:
    """The room for a chart, and the size of its text. Both are in pixels, or in a file points."""

    width: int
    font: int
    has_row_labels: bool = False
    """Whether it leaves room on the left for a heat map's labels, and not just for an axis."""

    @property
    def margin(self) -> float:
        if self.has_row_labels:
            return min(_MAX_LABEL_WIDTH * self.font, 0.4 * self.width)
        return _AXIS_WIDTH * self.font

    @property
    def plot_width(self) -> float:
        return self.width - self.margin

    def wrapped(self, text: str, width: float) -> list[str]:
        letters = int(width / (_LETTER_WIDTH * self.font))
        return textwrap.wrap(printable(text), letters, break_on_hyphens=False)


PRINT_SIZES = {"column": Size(234, 8), "page": Size(486, 8)}
"""3.25 and 6.75 inches wide."""


@dataclass(frozen=True)
class Figure:
    title: str
    draw: Callable[[Size], Any]
    note: str = ""
    has_row_labels: bool = False


def inline_data(table: pd.DataFrame) -> alt.InlineData:
    """As one JSON text, which Altair neither walks through nor limits to 5,000 rows."""
    return alt.InlineData(table.to_json(orient="records"), alt.JsonDataFormat(type="json"))


def specification(chart: Any, size: Size) -> dict[str, Any]:
    """The chart's Vega-Lite, in our style. The tests check it against the schema."""
    font = size.font
    text = {"labelFontSize": font, "titleFontSize": font, "titleFontWeight": "normal"}
    lines = {"gridColor": GREY, "gridOpacity": 0.2, "domainColor": GREY, "tickColor": GREY}
    legend = {"orient": "bottom", "direction": "vertical", "labelLimit": 0, "offset": font}
    config = {
        "padding": 2,
        "axis": text | lines,
        "header": text,
        "legend": text | legend,
        "title": {"fontSize": font, "subtitleFontSize": font, "anchor": "start"},
        "text": {"fontSize": font - 1},
        "view": {"stroke": None},
        "range": {"category": list(COLOURS)},
    }
    return dict(chart.to_dict(validate=False), config=config)


def figures_file(figures: Sequence[Figure], form: str, size: Size, titled: bool = True) -> bytes:
    """The figures one below the other, with one legend, as `png`, `svg` or `pdf`."""
    if not figures:
        raise PegsError("there is nothing to plot")

    # Their plots are aligned, so all need the widest margin.
    size = replace(size, has_row_labels=any(figure.has_row_labels for figure in figures))
    charts = []
    for figure in figures:
        heading = size.wrapped(figure.title, size.width) if titled else ""
        note = size.wrapped(figure.note, size.width)
        chart = figure.draw(size)
        if heading or note:
            chart = chart.properties(title=alt.Title(heading, subtitle=note))
        charts.append(chart)
    whole = alt.vconcat(*charts).resolve_scale(fill="independent")
    spec = specification(whole, size)

    if form == "svg":
        return vl_convert.vegalite_to_svg(spec).encode()
    if form == "pdf":
        return vl_convert.vegalite_to_pdf(spec)
    return vl_convert.vegalite_to_png(spec, ppi=_DOTS_PER_INCH)
