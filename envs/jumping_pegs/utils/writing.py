"""Write files so that a crash or a full disk leaves the earlier version whole."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from jumping_pegs.utils.files import user_path

PARTIAL = ".partial"
"""The ending of a file that is being written. Each writer has its own."""
_REPLACE_TRIES = 40
_REPLACE_PAUSE_SECONDS = 0.05


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on disk."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _replace(partial, path)
    except OSError as error:
        # Name the file that the caller asked for, not the partial one.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if partial.exists():
            partial.unlink()


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while a reader has the target open, so wait a little for that to end."""
    for _ in range(_REPLACE_TRIES):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(_REPLACE_PAUSE_SECONDS)
    source.replace(target)


def write_bytes(path: Path, data: bytes) -> None:
    path = user_path(path)
    if path.exists() and not path.is_file():  # A device or a pipe is written to, not replaced.
        path.write_bytes(data)
        return

    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink():  # Keep the link, and replace what it points to.
        path = path.resolve()
    with replacing(path) as stream:
        stream.write(data)
