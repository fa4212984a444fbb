"""The errors that bad input and limits raise. Each message is one line that names the cause."""

import difflib
import numbers
import operator
from collections.abc import Iterable
from contextlib import suppress

_MAX_COMPARED_LENGTH = 80
"""Only this much of a misspelt word is compared with the choices, which bounds the time taken."""


class PegsError(ValueError):
    """Input that cannot be used, such as an unreadable board, an illegal move or a bad option.

    The message is one line that names the cause, and is fit to show to a user.

    Example:
        >>> from jumping_pegs import Puzzle
        >>> try:
        ...     Puzzle("WWBB")
        ... except PegsError as error:
        ...     print(error)
        the board 'WWBB' has no hole; a hole is written _
    """


class TooLargeError(PegsError):
    """A request that is past a size or memory limit. The puzzle may still have a solution.

    Attributes:
        lower_bound: no solution has fewer moves than this. It is set only if a search was stopped,
            and is None otherwise.

    Example:
        >>> from jumping_pegs import Puzzle
        >>> try:
        ...     Puzzle("5000-5000")
        ... except TooLargeError as error:
        ...     print(error)
        that row is past the limit of 4,096 cells
    """

    lower_bound: int | None = None


class TooSlowError(TooLargeError):
    """A policy whose episodes end so rarely that no method can give their expected length."""


class UnknownOptionError(PegsError, TypeError):
    """A keyword argument that does not exist. Libraries that probe for one expect a `TypeError`."""


class FixedOptionError(PegsError, AttributeError):
    """An attribute of an environment that cannot be set."""


def quoted(value: object, limit: int = 40) -> str:
    """The `repr` of a user's value, on one line and cut to `limit` characters, for a message."""
    try:
        text = " ".join(repr(value).splitlines())
    except ValueError:  # Python refuses to print a number of thousands of digits.
        text = "a huge number"

    if len(text) <= limit:
        return text
    return text[: limit - len("...")] + "..."


def one_line(error: BaseException) -> str:
    """The type and message of any error on one line, to include in one of our messages."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def counted(number: int, noun: str) -> str:
    """`1 move`, `1,024 moves`."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Name the choice nearest to a misspelt word, or all choices if none is near."""
    choices = list(choices)
    word = word[:_MAX_COMPARED_LENGTH].lower()
    nearest = difflib.get_close_matches(word, choices, n=1)
    if nearest:
        return f"did you mean {nearest[0]}?"
    return "choose from " + ", ".join(choices)


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    """Return `value` if it is among the choices, or raise a `PegsError` that calls it `name`."""
    if not isinstance(value, str) or value not in choices:
        raise PegsError(f"unknown {name} {quoted(value)}; {suggestion(str(value), choices)}")
    return value


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`, or raise a `PegsError` about `name`."""
    number = None
    if not isinstance(value, bool):
        with suppress(TypeError):
            number = operator.index(value)  # type: ignore[arg-type]
    if number is None:
        raise PegsError(f"{name} must be a whole number, not {quoted(value)}")
    if not low <= number <= high:
        raise PegsError(f"{name} must be from {low:,} to {high:,}, not {quoted(number)}")
    return number


def share(name: str, value: object) -> float:
    """Return `value` as a float from 0 to 1, or raise a `PegsError` about `name`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise PegsError(f"{name} must be a number from 0 to 1, not {quoted(value)}")
    return float(value)
