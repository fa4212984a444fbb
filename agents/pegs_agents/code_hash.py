"""Hash a user's bonus or network, so that a run can tell when it is given another.

Code is more than the lines of one function. Both hashes cover what it uses from its own module:
other functions, classes and global values. They do not follow it into other modules.
"""

import dis
import hashlib
import inspect
import pickle
from collections.abc import Iterator
from functools import partial
from types import CodeType, SimpleNamespace
from typing import Any

_HASH_LENGTH = 12


def source_hash(code: Any, by_name: bool) -> str:
    """A hash of the source, and of the constants that it uses.

    A closure, a partial or an object holds more than its source shows, and its hash is in angle
    brackets. If it was found `by_name`, its module made it, so the constants in it count too.
    """
    texts = []
    for part in _parts(code, with_held_values=by_name):
        if inspect.isfunction(part):
            texts.append(_source_of(part))
        elif _is_constant(part):
            texts.append(repr(part))
    digest = hashlib.sha256("\n".join(texts).encode()).hexdigest()[:_HASH_LENGTH]

    unwrapped = inspect.unwrap(code)
    is_plain_function = inspect.isfunction(unwrapped) and not unwrapped.__closure__
    return digest if is_plain_function or inspect.isclass(unwrapped) else f"<{digest}>"


def data_hash(code: Any) -> str | None:
    """A hash of all the values that it holds or uses now. None if they cannot be pickled."""
    digest = hashlib.sha256()
    try:
        _DataPickler(SimpleNamespace(write=digest.update)).dump(_parts(code, with_held_values=True))
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError):
        return None
    return digest.hexdigest()


class _DataPickler(pickle.Pickler):
    """Gives equal data the same bytes in every process. They are hashed, and never loaded."""

    def persistent_id(self, value: Any) -> Any:
        if _is_code(value):
            return b"code"
        if isinstance(value, str):  # Pickle writes an equal string anew, but not an identical one.
            return value.encode(errors="backslashreplace")
        if isinstance(value, set | frozenset):
            return repr(sorted(map(repr, value))).encode()
        if hasattr(type(value), "detach"):  # A tensor's own pickle has its address.
            return value.detach().cpu().double().numpy().tobytes()
        return None


def _parts(code: Any, with_held_values: bool) -> list[Any]:
    """The code, and all that it refers to in its own module, directly or not."""
    root = code
    while isinstance(root, partial):
        root = root.func
    module = getattr(root, "__module__", None)

    parts = [code]
    seen = {id(code)}
    for part in parts:  # The list grows as more is found.
        for other in _referred_to(part, module, with_held_values):
            if _is_constant(other) or id(other) not in seen:
                seen.add(id(other))
                parts.append(other)
    return [part for part in parts if not _is_foreign_code(part, module)]


def _referred_to(part: Any, module: str | None, with_held_values: bool) -> Iterator[Any]:
    if isinstance(part, partial):
        yield part.func
        if with_held_values:
            yield from (*part.args, *part.keywords.values())
    elif inspect.ismethod(part):
        yield from (part.__func__, part.__self__)
    elif isinstance(part, staticmethod | classmethod):
        yield part.__func__
    elif isinstance(part, property):
        yield part.fget
    elif getattr(part, "__module__", None) != module:
        return
    elif inspect.isclass(part):
        yield from part.__bases__
        yield from (value for name, value in vars(part).items() if not _is_bookkeeping(name, value))
    elif inspect.isfunction(part):
        names = [name for name in _global_names(part.__code__) if name in part.__globals__]
        yield from (part.__globals__[name] for name in names)
        defaults = [*(part.__defaults__ or ()), *(part.__kwdefaults__ or {}).values()]
        for value in [*defaults, *(cell.cell_contents for cell in part.__closure__ or ())]:
            if with_held_values or inspect.isfunction(value):
                yield value
    elif hasattr(part, "__wrapped__"):  # As by Numba's decorators.
        yield part.__wrapped__
    else:
        yield type(part)
        if with_held_values:
            yield from getattr(part, "__dict__", {}).values()


def _global_names(code: CodeType) -> list[str]:
    """Those that a function reads, also in its comprehensions and inner functions."""
    names = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _global_names(constant)
    return list(dict.fromkeys(names))


def _source_of(function: Any) -> str:
    try:
        return inspect.getsource(function.__code__).strip()
    except OSError:  # It was typed at a prompt.
        constants = [value for value in function.__code__.co_consts if _is_constant(value)]
        return repr((function.__code__.co_code, function.__code__.co_names, constants))


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, str | int | float | None)


def _is_bookkeeping(name: str, value: Any) -> bool:
    """Whether Python put this in a class, as it does `__module__`."""
    return name == "_abc_impl" or (name.startswith("__") and not inspect.isfunction(value))


def _is_foreign_code(part: Any, module: str | None) -> bool:
    if isinstance(part, partial | staticmethod | classmethod | property):
        return True  # What it wraps is a part of its own.
    return _is_code(part) and getattr(part, "__module__", None) != module


def _is_code(value: Any) -> bool:
    if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
        return True
    return hasattr(value, "__wrapped__")
