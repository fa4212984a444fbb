"""Keep what Python forgets about a call: which arguments were left out, and the keywords' order."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class _NotGiven:
    def __repr__(self) -> str:
        return "NOT_GIVEN"


NOT_GIVEN: Any = _NotGiven()
"""The default of an argument where leaving it out differs from giving any value, even None."""

KEYWORD_ORDER = "keyword order"
"""The key that `noting_keyword_order` adds. With its space, it is no setting's name."""


def only_given(**arguments: Any) -> dict[str, Any]:
    """The arguments that are not `NOT_GIVEN`."""
    return {name: value for name, value in arguments.items() if value is not NOT_GIVEN}


def noting_keyword_order(
    function: Callable[_Parameters, _Result],
) -> Callable[_Parameters, _Result]:
    """Give a function its caller's keywords, in the order written, as `kwargs[KEYWORD_ORDER]`."""

    @wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        kwargs[KEYWORD_ORDER] = list(kwargs)
        return function(*args, **kwargs)

    return call
