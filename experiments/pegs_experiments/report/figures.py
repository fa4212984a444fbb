"""What all our Matplotlib charts share."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLUMN_INCHES = 3.25
"""The width of one chart: that of a column in a paper."""
CHART_HEIGHT_INCHES = 2.3
_DOTS_PER_INCH = 200
_NEEDLESS_SVG = re.compile(r"<metadata>.*?</metadata>|<style.*?</style>| xmlns\S*\"", re.DOTALL)
"""The parts of an SVG file that a chart inside a page does without."""
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "pdf.fonttype": 42,
    "svg.hashsalt": "pegs",
    "svg.fonttype": "none",
    "text.parse_math": False,
}


@contextmanager
def plot_style() -> Iterator[None]:
    """Apply our style to the charts that are drawn and saved inside this context.

    Warnings of glyphs missing from Matplotlib's fonts are hidden: an SVG keeps its text as text,
    so the viewer's own fonts draw it.
    """
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_axes() -> Axes:
    """Empty axes in a figure of their own."""
    figure = Figure(figsize=(COLUMN_INCHES, CHART_HEIGHT_INCHES), layout="constrained")
    return figure.subplots()


def figure_bytes(figure: Any, form: str) -> bytes:
    """A figure as `png`, `svg` or `pdf`. It grows if it must, so that nothing is clipped."""
    # Without a date, the same chart always gives the same SVG file.
    metadata = {"Date": None} if form == "svg" else None
    buffer = io.BytesIO()
    whole: Any = {"bbox_inches": "tight", "pad_inches": 0.03}
    figure.savefig(buffer, format=form, dpi=_DOTS_PER_INCH, metadata=metadata, **whole)
    return buffer.getvalue()


def inline_svg(figure: Any) -> str:
    """An `<svg>` element for a page.

    Its background is clear and it takes the page's text colour, so it suits a dark page too.
    """
    document = figure_bytes(figure, "svg").decode()
    element = document[document.index("<svg") :]
    element = _NEEDLESS_SVG.sub("", element)
    element = element.replace("fill: #ffffff", "fill: none")
    element = element.replace("#000000", "currentColor")
    return " ".join(element.split())
