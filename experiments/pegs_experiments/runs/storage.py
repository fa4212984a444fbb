"""Write files so that a crash or a full disk leaves the earlier version whole."""

import json
import os
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path

_ARRAY = "__array__"
_REPLACE_TRIES = 40


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _replace(partial, path)
    except OSError as error:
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
        time.sleep(0.05)
    source.replace(target)


def write_bytes(path: Path, data: bytes) -> None:
    path = user_path(path)
    if path.exists() and not path.is_file():  # A device or a pipe is written to, not replaced.
        path.write_bytes(data)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path.resolve() if path.is_symlink() else path) as stream:
        stream.write(data)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, (json.dumps(value, indent=2) + "\n").encode())


def save_tree(path: Path, tree: dict[str, Any]) -> None:
    """Save nested dicts, lists and arrays as `.npz`: the arrays, and JSON that points to them."""
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = f"a{len(arrays)}"
        arrays[name] = value
        return {_ARRAY: name}

    outline = np.frombuffer(json.dumps(tree, default=set_aside).encode(), np.uint8)
    with replacing(path) as stream:
        np.savez(stream, tree=outline, **arrays)


def load_tree(path: Path, *branches: str) -> dict[str, Any]:
    """Load the named branches of a saved tree. Nothing is unpickled."""
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:

            def fetch(node: dict[str, Any]) -> Any:
                return archive[node[_ARRAY]] if _ARRAY in node else node

            outline = json.loads(archive["tree"].tobytes())
            return json.loads(json.dumps({b: outline[b] for b in branches}), object_hook=fetch)
    except FileNotFoundError:
        raise PegsError(f"{path} is missing") from None
    except (ValueError, KeyError, TypeError, EOFError, NotImplementedError, RuntimeError, OSError,
            zipfile.BadZipFile, zlib.error) as error:  # fmt: skip
        raise PegsError(f"{path} is damaged or unreadable: {error}") from None
