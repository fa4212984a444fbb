"""Tell an argument that was left out from one that was given."""

from typing import Any


class _NotGiven:
    def __repr__(self) -> str:
        return "NOT_GIVEN"


NOT_GIVEN: Any = _NotGiven()
"""The default of an argument where leaving it out differs from giving any value, even None."""


def only_given(**arguments: Any) -> dict[str, Any]:
    """The arguments that are not `NOT_GIVEN`."""
    return {name: value for name, value in arguments.items() if value is not NOT_GIVEN}
