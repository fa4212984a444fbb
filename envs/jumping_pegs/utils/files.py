"""Read the text and TOML files that people write, whichever editor saved them."""

import codecs
import io
import re
import tomllib
from pathlib import Path
from typing import Any, BinaryIO

from jumping_pegs.errors import PegsError, TooLargeError

MIB = 2**20

_EMPTY_FILES = (
    b"",
    codecs.BOM_UTF8,
    codecs.BOM_UTF16_LE,
    codecs.BOM_UTF16_BE,
    codecs.BOM_UTF32_LE,
    codecs.BOM_UTF32_BE,
)
"""An empty file, as editors save it. `UnicodeDammit` takes empty text for a failure to decode."""

_BOARD_VALUES = re.compile(
    r"(?im)(?:^|[{,])[ \t]*+(?:starts?|goal|puzzles)[ \t]*=[ \t]*(\[[^=]*|[0-9_]+)"
)
"""A TOML key that takes boards. The group is its value, if that is a list or a bare number."""
_STRING_OR_COMMENT = re.compile(r""""[^"\n]*"|'[^'\n]*'|#.*""")
_NUMBER_WITH_UNDERSCORES = re.compile(r"[0-9]+(_[0-9]+)+")
_TOML_INTEGER_LIMIT = 2**63
_NO_BREAK_SPACE = "\u00a0"

_CONTROL_CODE = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ESCAPED_BYTES_TO_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
"""In a file's name, Python stands for each undecodable byte by the character U+DC00 + byte."""


def user_path(path: str | Path) -> Path:
    """A path as typed. A leading `~` is expanded if it names a home folder, and else is kept."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        return Path(path)


def printable(text: str) -> str:
    """Text that is safe to print. Control codes are spelled out, and in a file's name any bytes
    that are not UTF-8 are read as Latin-1.
    """
    readable = text.translate(_ESCAPED_BYTES_TO_LATIN_1)
    return _CONTROL_CODE.sub(lambda code: ascii(code[0]).strip("'"), readable)


def read_stream(stream: BinaryIO, name: str, limit: int) -> str:
    """Decode at most `limit` bytes of UTF-8, -16, -32 or Windows-1252, with any line ending."""
    return _decoded(_read_at_most(stream, name, limit), name)


def _read_at_most(stream: BinaryIO, name: str, limit: int) -> bytes:
    """In pieces, because `read(limit)` would reserve that much memory for the smallest file."""
    data = io.BytesIO()
    while piece := stream.read(MIB):
        data.write(piece)
        if data.tell() > limit:
            raise TooLargeError(f"{name} is past the limit of {limit // MIB} MiB")
    return data.getvalue()


def _decoded(data: bytes, name: str) -> str:
    if data in _EMPTY_FILES:
        return ""

    from bs4 import UnicodeDammit  # Slow to load, and most commands read no file.

    # A byte order mark decides the encoding. Without one, the first of these that fits does.
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup
    if text is None or "\0" in text:
        raise PegsError(f"{name} is not a text file; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MIB) -> str:
    """Read a text file that somebody wrote, of at most `limit` bytes."""
    return _decoded(read_bytes(path, limit), str(path))


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with user_path(path).open("rb") as stream:
            return _read_at_most(stream, str(path), limit)
    except PegsError:  # It is a ValueError, but already has its message.
        raise
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", error)
        raise PegsError(f"cannot read {path}: {reason}") from None


def unfenced(text: str) -> str:
    """Text with the lines of its Markdown code fences left blank."""
    return re.sub(r"(?m)^```\w*[ \t]*$", "", text)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file. `Max-Jump` and `max_jump` are the same key."""
    text = unfenced(read_text(path))
    text = text.replace(_NO_BREAK_SPACE, " ")
    _require_quoted_boards(text, path)
    try:
        return _normalise_keys(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise PegsError(f"{path} is not valid TOML: {error}") from None


def _require_quoted_boards(text: str, path: Path) -> None:
    """Refuse `start = 12_34`, which TOML would read as the number 1234."""
    for value in _BOARD_VALUES.findall(text):
        unquoted = _STRING_OR_COMMENT.sub("", value)
        if number := _NUMBER_WITH_UNDERSCORES.search(unquoted):
            raise PegsError(
                f"{path}: TOML reads {number[0][:40]} as a number, so this board needs quotes"
            )


def _normalise_keys(value: Any) -> Any:
    """Write the keys at every depth in lower case with underscores, and refuse huge integers."""
    if isinstance(value, list):
        return [_normalise_keys(item) for item in value]
    if isinstance(value, int) and abs(value) >= _TOML_INTEGER_LIMIT:
        raise ValueError("a number is too large")
    if not isinstance(value, dict):
        return value

    table: dict[str, Any] = {}
    for key, item in value.items():
        name = key.strip().lower().replace("-", "_")
        if name in table:
            raise ValueError(f"{name} is given twice")
        table[name] = _normalise_keys(item)
    return table
