"""Turn the state of a user's bonus into what a checkpoint can hold, and back.

A checkpoint holds arrays and JSON. What JSON would change is wrapped in a dict of one marked key.
"""

import sys
from typing import Any

import numpy as np

from jumping_pegs.errors import PegsError, quoted
from pegs_agents.code_hash import is_tensor

_SCALAR = "__scalar__"
"""A NumPy number, as an array without axes."""
_ITEMS = "__items__"
"""A dict with whole numbers for keys, as a list of pairs."""
_TENSOR = "__tensor__"


def packed(value: Any, what: str, keeps_tensors: bool = False) -> Any:
    """What would not come back as it was is refused. `what` names the bonus.

    A tensor comes back as an array, except under a whole number as a key. That is where an
    optimiser's `state_dict()` has its tensors, and its `load_state_dict` takes no arrays.
    """
    if is_tensor(value) and value.dtype != sys.modules["torch"].bfloat16:
        array = value.detach().cpu().numpy()
        return {_TENSOR: array} if keeps_tensors else array
    if isinstance(value, list | tuple):
        return [packed(item, what, keeps_tensors) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: packed(item, what, keeps_tensors) for key, item in value.items()}
    if isinstance(value, dict) and all(isinstance(key, str | int) for key in value):
        return {_ITEMS: [[key, packed(item, what, True)] for key, item in value.items()]}
    if isinstance(value, np.number | np.bool_):
        return {_SCALAR: np.asarray(value)}

    is_array = isinstance(value, np.ndarray) and value.dtype != object
    if is_array or isinstance(value, str | int | float | None):
        return value
    raise PegsError(
        f"the state of {what} may hold arrays, tensors not in bfloat16, numbers, text, lists, and "
        f"dicts with text or whole numbers for keys, but not {quoted(value)}"
    )


def unpacked(value: Any) -> Any:
    if isinstance(value, list):
        return [unpacked(item) for item in value]
    if not isinstance(value, dict):
        return value

    if _SCALAR in value:
        return value[_SCALAR][()]
    if _TENSOR in value:
        import torch

        return torch.tensor(value[_TENSOR])
    items = value.get(_ITEMS, value.items())
    return {key: unpacked(item) for key, item in items}
