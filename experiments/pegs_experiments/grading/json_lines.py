"""Read a file of answers: JSON Lines, or one JSON array."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import unfenced


def json_lines(text: str, key: str) -> Iterator[tuple[int, dict[str, Any] | PegsError]]:
    """Each line that is not blank or a comment: its number, and its object or else what is wrong.

    An object must have `key`.
    """
    for number, line in enumerate(_lines(text), start=1):
        if not line.strip() or line.lstrip().startswith(("#", "//")):
            continue
        try:
            fields = json.loads(line.rstrip(", \t"), parse_constant=str)
        except (ValueError, RecursionError) as error:
            yield number, PegsError(f"this line is not JSON: {error}")
            continue
        if not isinstance(fields, dict) or key not in fields:
            fields = PegsError(f"a line must be an object with {key} and answer")
        yield number, fields


def _lines(text: str) -> list[str]:
    """The lines or, if the whole text is a JSON array, its items."""
    text = unfenced(text)
    if text.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return [json.dumps(item) for item in json.loads(text)]
    return text.split("\n")
