"""The JavaScript that draws the charts on a page."""

from contextlib import suppress
from pathlib import Path

import vl_convert

from jumping_pegs.utils.writing import write_bytes

_VERSION = vl_convert.__version__  # type: ignore[attr-defined]
_CACHED = Path(__file__).parent / "__pycache__" / f"vega-{_VERSION}.js"


def vega_script() -> str:
    """Bundling it takes over a second, so it is kept beside the compiled Python if it can be."""
    with suppress(OSError):
        return _CACHED.read_bytes().decode()
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError):
        write_bytes(_CACHED, script.encode())
    return script
