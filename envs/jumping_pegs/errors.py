"""The errors that bad input and limits raise. Each message is one line that names the cause."""

import difflib
from collections.abc import Iterable


class PegsError(ValueError):
    """Input that cannot be used."""


class TooLargeError(PegsError):
    """A request past a size or memory limit. It says nothing about solvability."""

    lower_bound: int | None = None
    """If a search was stopped: the moves that it had proved to be needed."""


class UnknownOptionError(PegsError, TypeError):
    """A keyword argument that does not exist. Libraries that probe for one expect a `TypeError`."""


class FixedOptionError(PegsError, AttributeError):
    """An attribute of an environment that cannot be set."""


def quoted(value: object, limit: int = 40) -> str:
    """Show a user's value inside a one-line message."""
    try:
        text = " ".join(repr(value).splitlines())
    except ValueError:  # Python refuses to print a number of thousands of digits.
        text = "a huge number"
    return text if len(text) <= limit else text[: limit - 3] + "..."


def one_line(error: BaseException) -> str:
    """Somebody else's error, as it can stand inside one of our messages."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def counted(number: int, noun: str) -> str:
    """`1 move`, `1,024 moves`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Name the choice nearest to a misspelt word, or all choices if none is near."""
    choices = list(choices)
    near = difflib.get_close_matches(word[:80].lower(), choices, n=1)
    return f"did you mean {near[0]}?" if near else "choose from " + ", ".join(choices)


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    """Return `value` if it is among the choices, or refuse it under the given name."""
    if not isinstance(value, str) or value not in choices:
        raise PegsError(f"unknown {name} {quoted(value)}; {suggestion(str(value), choices)}")
    return value


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int, or refuse it under the given name."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise PegsError(f"{name} must be a whole number, not {quoted(value)}")
    number: int = value.__index__()
    if not low <= number <= high:
        raise PegsError(f"{name} must be from {low:,} to {high:,}, not {quoted(number)}")
    return number
