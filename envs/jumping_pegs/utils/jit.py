"""How this project compiles its hot loops."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

_PACKAGE = Path(__file__).parents[1]
_OUR_IMPORT = re.compile(r"(?m)^from jumping_pegs([\w.]*) import (\([^)]*\)|.*)")


def compiled(function: Function) -> Function:
    """Compile at first use, and keep the result on disk if any cache folder is writable.

    Kernels fill arrays that their callers allocate. That lets them run without Numba's
    reference counting, which otherwise costs more than the rules do.
    """
    return _cached(function, _nrt=False)


def compiled_with_blas(function: Function) -> Function:
    """As `compiled`, for a kernel that calls `np.dot`, which needs the reference counting."""
    return _cached(function, _nrt=True)


def _cached(function: Function, **options: object) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        kernel = numba.njit(function, cache=True, **options)
    except RuntimeError:  # No cache folder is writable.
        return cast(Function, numba.njit(function, **options))

    if kernel is function:  # NUMBA_DISABLE_JIT is set.
        return function

    _delete_empty_files(kernel.stats.cache_path)

    # Numba stamps a cache with the kernel's own file alone, and has no setting for more. But the
    # helpers and constants of other files are compiled in too.
    index = kernel._cache._cache_file
    sources = _digest_of_sources(Path(function.__code__.co_filename))
    index._source_stamp = (index._source_stamp, sources)
    return cast(Function, kernel)


@cache
def _delete_empty_files(cache_folder: str) -> None:
    """A crash can leave a cache file empty. Numba fails on that, but makes a missing one again."""
    for file in Path(cache_folder).glob("*.nb[ic]"):
        with suppress(OSError):
            if file.stat().st_size == 0:
                file.unlink()


def inlined(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    options = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
    return cast(Function, numba.njit(function, **options))


@cache
def _digest_of_sources(file: Path) -> str:
    """A hash of this file, and of all of our package that it imports, directly or not."""
    digest = hashlib.sha256()
    files = [file]
    for each in files:  # The list grows as imports are found.
        source, imported = _read_module(each)
        digest.update(source)
        files += [other for other in imported if other not in files]
    return digest.hexdigest()


@cache
def _read_module(file: Path) -> tuple[bytes, list[Path]]:
    """A module's source, and the files of our package that it imports at its top level."""
    source = file.read_bytes()
    candidates = []
    for module, names in _OUR_IMPORT.findall(source.decode()):
        path = _PACKAGE.joinpath(*module.split("."))
        candidates += [path.with_suffix(".py"), path / "__init__.py"]
        candidates += [path / f"{name}.py" for name in re.findall(r"\w+", names)]
    return source, [candidate for candidate in dict.fromkeys(candidates) if candidate.is_file()]
