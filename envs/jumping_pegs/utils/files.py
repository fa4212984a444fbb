"""Read the text and TOML files that people write, whichever editor saved them."""

import re
import tomllib
from pathlib import Path
from typing import Any, BinaryIO

from jumping_pegs.errors import PegsError, TooLargeError

MIB = 2**20
_BOARD_VALUES = re.compile(
    r"(?im)(?:^|[{,])[ \t]*+(?:starts?|goal|puzzles)[ \t]*=[ \t]*(\[[^=]*|[0-9_]+)"
)
_QUOTED = r""""[^"\n]*"|'[^'\n]*'|#.*"""


def user_path(path: str | Path) -> Path:
    """A path as typed. `~` is a home folder where there is one, and else part of the name."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        return Path(path)


def printable(text: str) -> str:
    """A file's name, with any bytes that are not UTF-8 read as Latin-1."""
    return "".join(chr(ord(c) - 0xDC00) if "\udc80" <= c <= "\udcff" else c for c in text)


def read_stream(stream: BinaryIO, name: str, limit: int) -> str:
    """Decode at most `limit` bytes of UTF-8, UTF-16 or Windows-1252, with any line ending."""
    import ftfy  # Slow to load, and most commands read no file.

    data = stream.read(limit + 1)
    if len(data) > limit:
        raise TooLargeError(f"{name} is past the limit of {limit // MIB} MiB")
    try:
        text, _ = ftfy.guess_bytes(data)
    except UnicodeDecodeError:
        raise PegsError(f"{name} is not a text file; save it as UTF-8") from None
    text = ftfy.fixes.remove_bom(text)
    if "\0" in text:
        raise PegsError(f"{name} is not a text file; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MIB) -> str:
    """Read a text file of at most `limit` bytes."""
    try:
        with user_path(path).open("rb") as stream:
            return read_stream(stream, str(path), limit)
    except PegsError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise PegsError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def unfenced(text: str) -> str:
    """Text with the lines of its Markdown code fences left blank."""
    return re.sub(r"(?m)^```\w*[ \t]*$", "", text)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file. `Max-Jump` and `max_jump` are the same key."""
    text = unfenced(read_text(path)).replace("\u00a0", " ")
    for value in _BOARD_VALUES.findall(text):
        if number := re.search(r"[0-9]+(_[0-9]+)+", re.sub(_QUOTED, "", value)):
            raise PegsError(
                f"{path}: TOML reads {number[0][:40]} as a number, so this board needs quotes"
            )
    try:
        return _fold_keys(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise PegsError(f"{path} is not valid TOML: {error}") from None


def _fold_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_fold_keys(item) for item in value]
    if isinstance(value, int) and abs(value) >= 2**63:
        raise ValueError("a number is too large")
    if not isinstance(value, dict):
        return value
    folded: dict[str, Any] = {}
    for key, item in value.items():
        name = key.strip().lower().replace("-", "_")
        if name in folded:
            raise ValueError(f"{name} is given twice")
        folded[name] = _fold_keys(item)
    return folded
