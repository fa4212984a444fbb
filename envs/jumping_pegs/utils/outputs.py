"""The one rule for which files an output may replace. It never looks inside a file.

A *view* can be made again: CSV, HTML, a picture, Markdown or LaTeX. It may replace a file that has
its own extension and is in no run's folder. All else is a *record*, and replacing one needs
`force`. Not even that replaces an input of the command, or the files of a run or a sweep.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path
from jumping_pegs.utils.run_layout import is_run, require_not_a_run_file

# The kinds of output, each as the extensions of the files that it may replace.
CSV = (".csv",)
HTML = (".html", ".htm")
PICTURE = (".png", ".svg", ".pdf", ".gif")
TABLE = (".csv", ".md", ".tex")
RECORD = ()

_STANDARD_INPUT = 0


def output_path(
    file: str | Path,
    kind: Collection[str] = RECORD,
    *,
    force: bool = False,
    inputs: Iterable[str | Path] = (),
) -> Path:
    """The path of an output, once it is known that writing there loses nothing.

    Args:
        file: the path as the user gave it.
        kind: `RECORD`, or the extensions of a view.
        force: whether it may replace a record.
        inputs: arguments that may name files which the command reads. `-` is standard input.
    """
    path = user_path(file)
    real_path = path.resolve()
    if real_path.is_dir():
        raise PegsError(f"{path} is a folder; name a file")
    require_not_a_run_file(path)

    if not path.exists():
        _require_writable_folder(path, real_path)
    elif path.is_file() and path.stat().st_size > 0:  # A pipe or an empty file has nothing to lose.
        if any(_is_same_file(path, source) for source in inputs):
            raise PegsError(f"{path} is an input, and would be written over; choose another name")
        is_view = real_path.suffix.lower() in kind and not any(map(is_run, real_path.parents))
        if not is_view and not force:
            raise PegsError(
                f"{path} exists, and would be lost; choose another name, or give --force "
                "(in Python, force=True)"
            )
    return path


def _require_writable_folder(path: Path, real_path: Path) -> None:
    folder = next(parent for parent in real_path.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise PegsError(f"cannot write {path}: {folder} is not a folder that may be written to")


def _is_same_file(path: Path, source: str | Path) -> bool:
    with suppress(OSError, ValueError):  # The argument names no file.
        status = os.fstat(_STANDARD_INPUT) if source == "-" else user_path(source).stat()
        return os.path.samestat(path.stat(), status)
    return False
