"""Hash a user's bonus or network, so that a run can tell when it is given another.

The hashes cover the code and whatever it refers to in the user's own modules: those in the folder
of its file. Functions are hashed as compiled, so comments do not count, and neither does an edit
that the running process has not imported.
"""

import dis
import hashlib
import inspect
import pickle
import sys
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

from pegs_agents.user_code import OUR_PACKAGES

_HASH_LENGTH = 12


def source_hash(code: Any) -> str:
    """A hash of its functions and classes, and of the global numbers and text that they read."""
    return _Hasher(code, with_values=False).hash_of(_definition(code))


def values_hash(code: Any) -> str:
    """A hash that also covers all other data which it holds or reads, as that is now."""
    return _Hasher(code, with_values=True).hash_of(code)


def is_plain(code: Any) -> bool:
    """Whether it is a function or a class, and not a closure, a partial or an object."""
    code = inspect.unwrap(code)
    return inspect.isclass(code) or (inspect.isfunction(code) and not code.__closure__)


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return isinstance(value, str | bytes | int | float | None)


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _definition(code: Any) -> Any:
    """The function or the class behind a partial, a method or an object."""
    code = inspect.unwrap(code)
    if isinstance(code, partial):
        return _definition(code.func)
    if inspect.ismethod(code):
        return type(code.__self__)
    return code if _is_code(code) else type(code)


class _Hasher(pickle.Pickler):
    """Pickle walks the objects. Its bytes are hashed and never loaded, so they need only be equal
    in every process for equal objects.
    """

    def __init__(self, code: Any, with_values: bool) -> None:
        self._digest = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._digest.update), protocol=4)
        self._with_values = with_values
        self._module = _definition(code).__module__
        self._folder = _folder_of(self._module)

    def hash_of(self, value: Any) -> str:
        self.dump(value)
        return self._digest.hexdigest()[:_HASH_LENGTH]

    def persistent_id(self, value: Any) -> Any:
        """Bytes for the values whose own pickle depends on their address or on their order."""
        if isinstance(value, str | bytes | tuple) and is_constant(value):
            return ascii(value).encode()
        if isinstance(value, set | frozenset):
            return ascii(sorted(map(repr, value))).encode()
        if is_tensor(value):
            is_lazy = sys.modules["torch"].nn.parameter.is_lazy(value)
            return b"lazy" if is_lazy else value.detach().cpu().double().numpy().tobytes()
        return None

    def reducer_override(self, value: Any) -> Any:
        if value is object:
            return NotImplemented
        description = self._description(value)
        if description is not None:
            return object, (), description  # As an object's state, it may refer to itself.
        try:
            return value.__reduce_ex__(4)
        except Exception:  # Such as an open file or a lock.
            return object, (), type(value).__name__

    def _description(self, value: Any) -> Any:
        """What stands for a piece of code. None for anything else."""
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, list(value.co_consts)]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, cached_property):
            return [value.func]
        if inspect.ismethod(value) or not _is_code(value):
            return None
        if inspect.ismodule(value):
            return value.__name__
        if not self._is_users(getattr(value, "__module__", None)):
            return getattr(value, "__qualname__", type(value).__name__)

        if inspect.isclass(value):
            members = [item for name, item in vars(value).items() if _is_written(name, item)]
            return [*value.__bases__, *self._kept(members)]
        if inspect.isfunction(value):
            return self._description_of_function(value)
        return [inspect.unwrap(value)]  # As under `staticmethod`, or one of Numba's decorators.

    def _description_of_function(self, function: Any) -> list[Any]:
        global_names, attribute_names = _names_read(function.__code__)
        read = [function.__globals__.get(name) for name in global_names]
        for module in [value for value in read if inspect.ismodule(value)]:
            if self._is_users(module.__name__):
                read += [vars(module).get(name) for name in attribute_names]
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]

        held = [cell.cell_contents for cell in function.__closure__ or ()]
        held += vars(function).values()
        if not self._with_values:
            held = list(filter(_is_code, held))
        return [function.__code__, *self._kept([*read, *defaults]), *held]

    def _kept(self, values: list[Any]) -> list[Any]:
        if self._with_values:
            return values
        return [value for value in values if _is_code(value) or is_constant(value)]

    def _is_users(self, module: str | None) -> bool:
        if module == self._module:
            return True
        folder = _folder_of(module)
        if not folder or not self._folder or str(module).partition(".")[0] in OUR_PACKAGES:
            return False
        return folder.is_relative_to(self._folder) and "site-packages" not in folder.parts


def _names_read(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that a function reads and the attributes that it names, in inner code too."""
    global_names = [op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"]
    attribute_names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_globals, inner_attributes = _names_read(constant)
            global_names += inner_globals
            attribute_names += inner_attributes
    return global_names, attribute_names


def _folder_of(module: str | None) -> Path | None:
    file = getattr(sys.modules.get(str(module)), "__file__", None)
    return Path(file).resolve().parent if file else None


def _is_code(value: Any) -> bool:
    if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
        return True
    return isinstance(value, property | cached_property) or hasattr(value, "__wrapped__")


def _is_written(name: str, member: Any) -> bool:
    """Whether a class's author wrote this member. Python adds others, such as `__module__`."""
    return not name.startswith("__") or inspect.isfunction(member)
