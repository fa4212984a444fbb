"""Keep the import paths and names of earlier releases working. Nothing here imports by them.

This is a package of its own because all three others need it, and `pegs` must be able to start
without loading `jumping_pegs`, which takes NumPy and Gymnasium with it.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from typing import Any

from _pegs_released.table import MOVED, RENAMED

_RELEASED_PATHS = MOVED.keys() | RENAMED.keys()


def keep_released_names(package: str) -> None:
    """Make a package's old modules importable, and let each module be reached as an attribute."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    namespace = vars(sys.modules[package])
    namespace["__getattr__"] = partial(_export_or_module, package, namespace["__getattr__"])


def _export_or_module(package: str, find_export: Callable[[str], Any], name: str) -> Any:
    """The first release imported its modules at once, so `jumping_pegs.rules` needed no import."""
    is_export = name in sys.modules[package].__all__
    if is_export or name.startswith("_") or not find_spec(f"{package}.{name}"):
        return find_export(name)
    return import_module(f"{package}.{name}")


def _old_name(path: str, name: str) -> Any:
    """What the module at `path` used to offer under `name`."""
    if f"{path}.{name}" in _RELEASED_PATHS:
        return import_module(f"{path}.{name}")
    if name in RENAMED.get(path, {}):
        home, _, new_name = RENAMED[path][name].partition(":")
        return getattr(import_module(home), new_name)
    if not name.startswith("__"):
        for home in MOVED.get(path, []):
            module = import_module(home)
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {path!r} has no attribute {name!r}")


def _all_old_names(path: str) -> list[str]:
    """What `from path import *` gives, for a module that is gone."""
    names = list(RENAMED.get(path, {}))
    for home in MOVED.get(path, []):
        names += [name for name in vars(import_module(home)) if not name.startswith("_")]
        names += RENAMED.get(home, {})
    return names


def _moved_whole(path: str) -> bool:
    return len(MOVED.get(path, [])) == 1 and path not in RENAMED


class _Loader:
    """Loads a released path. `file_loader` loads the file that is still there, if there is one."""

    def __init__(self, file_loader: Any) -> None:
        self._file_loader = file_loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file_loader, name)  # Tools ask a loader for its source and resources.

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own kind of module will do."""

    def exec_module(self, module: Any) -> None:
        path = module.__name__
        is_package = hasattr(module, "__path__")
        if self._file_loader:
            self._file_loader.exec_module(module)
        elif _moved_whole(path) and not is_package:
            # One module under both paths, so that patching either changes both.
            sys.modules[path] = import_module(MOVED[path][0])
            return
        else:
            module.__all__ = _all_old_names(path)
        module.__getattr__ = partial(_old_name, path)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in _RELEASED_PATHS:
            return None
        spec = PathFinder.find_spec(name, path)
        # An upgraded checkout may keep an old folder for its __pycache__ alone.
        if spec is None or spec.loader is None:
            was_package = any(other.startswith(f"{name}.") for other in _RELEASED_PATHS)
            spec = ModuleSpec(name, None, is_package=was_package)
        spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec
