"""How this project compiles its hot loops."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile at first use, and keep the result on disk if any cache folder is writable.

    Kernels fill arrays that their callers allocate. That lets them run without Numba's
    reference counting, which otherwise costs more than the rules do.
    """
    options = {"nogil": True, "_nrt": False, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # No cache folder is writable.
        return cast(Function, numba.njit(function, **options))


def inlined(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    options = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
    return cast(Function, numba.njit(function, **options))
