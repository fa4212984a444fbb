"""Save a run's JSON and arrays, and load them without unpickling."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import read_bytes
from jumping_pegs.utils.writing import replacing, write_bytes

_ARRAY = "__array__"
_READ_ERRORS = (
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    NotImplementedError,
    RuntimeError,
    OSError,
    zipfile.BadZipFile,
    zlib.error,
)
"""What reading a damaged `.npz` file can raise."""


class FileModel(BaseModel):
    """The fields of one of our JSON files, or of a part of it."""

    model_config = ConfigDict(strict=True)


Model = TypeVar("Model", bound=BaseModel)


def read_json(path: Path, model: type[Model], limit: int) -> Model:
    """Read and check one of our JSON files, of at most `limit` bytes."""
    data = read_bytes(path, limit)
    try:
        return model.model_validate_json(data.decode(json.detect_encoding(data)))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part) for part in fault["loc"])
        cause = f"{place}: {fault['msg']}" if place else fault["msg"]
    except UnicodeDecodeError:
        cause = "it is not UTF-8"
    raise PegsError(f"{path} is damaged: {cause}")


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, indent=2) + "\n"
    write_bytes(path, text.encode())


def save_tree(path: Path, tree: dict[str, Any]) -> None:
    """Save nested dicts, lists and arrays as `.npz`: the arrays, and JSON that points to them.

    `{"steps": 5, "weights": [array]}` is stored as that array under the name `a0`, and the bytes
    of the outline `{"steps": 5, "weights": [{"__array__": "a0"}]}` under the name `tree`.
    """
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = f"a{len(arrays)}"
        arrays[name] = value
        return {_ARRAY: name}

    outline = json.dumps(tree, default=set_aside)
    outline_bytes = np.frombuffer(outline.encode(), np.uint8)
    with replacing(path) as stream:
        np.savez(stream, tree=outline_bytes, **arrays)


def load_tree(path: Path, *branches: str, optional: bool = False) -> dict[str, Any]:
    """Load the named branches of a saved tree. Nothing is unpickled.

    If they are `optional`, one that the tree lacks is None.
    """
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            return _read_branches(archive, branches, optional)
    except FileNotFoundError:
        raise PegsError(f"{path} is missing") from None
    except _READ_ERRORS as error:
        raise PegsError(f"{path} is damaged or unreadable: {error}") from None


def _read_branches(
    archive: np.lib.npyio.NpzFile, branches: tuple[str, ...], optional: bool
) -> dict[str, Any]:
    """Only the arrays that these branches point to are read."""

    def fetch_array(node: dict[str, Any]) -> Any:
        if _ARRAY in node:
            return archive[node[_ARRAY]]
        return node

    outline = json.loads(archive["tree"].tobytes())
    if optional:
        outline = dict.fromkeys(branches) | outline
    wanted = {branch: outline[branch] for branch in branches}
    # A second pass through JSON calls `fetch_array` on every dict, at any depth.
    return json.loads(json.dumps(wanted), object_hook=fetch_array)
