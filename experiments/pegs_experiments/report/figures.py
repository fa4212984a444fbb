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
    """SVG text stays text, so the viewer's fonts draw the scripts that Matplotlib's lack."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_axes() -> Axes:
    return Figure(figsize=SIZE, layout="constrained").subplots()


def figure_bytes(figure: Any, form: str) -> bytes:
    """A figure as `png`, `svg` or `pdf`."""
    figure.savefig(
        data := io.BytesIO(),
        format=form,
        dpi=130,
        metadata={"Date": None} if form == "svg" else None,
    )
    return data.getvalue()
