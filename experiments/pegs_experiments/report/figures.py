"""What all our Matplotlib charts share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

SIZE = (4.4, 3.2)
"""The width and height of one chart, in inches."""
_DOTS_PER_INCH = 130
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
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
    figure = Figure(figsize=SIZE, layout="constrained")
    return figure.subplots()


def figure_bytes(figure: Any, form: str) -> bytes:
    """A figure as `png`, `svg` or `pdf`."""
    # Without a date, the same chart always gives the same SVG file.
    metadata = {"Date": None} if form == "svg" else None
    buffer = io.BytesIO()
    figure.savefig(buffer, format=form, dpi=_DOTS_PER_INCH, metadata=metadata)
    return buffer.getvalue()
