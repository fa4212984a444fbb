"""Keep the import paths and names of earlier releases working.

The project's own code never uses them. `table.py` says where each has gone. An import hook gives
each module in that table a `__getattr__` that looks up the names it no longer defines, and creates
a stand-in module if its file is gone.

This is a package of its own because all three others need it, and `pegs` must be able to start
without loading `jumping_pegs`, which imports NumPy and Gymnasium.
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
    """Make a package's old modules importable, and let each module be reached as an attribute.

    Call it after `lazy_loader.attach_stub`, because it wraps the `__getattr__` that comes from it.
    """
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)

    namespace = vars(sys.modules[package])
    find_export = namespace["__getattr__"]
    namespace["__getattr__"] = partial(_export_or_module, package, find_export)


def _export_or_module(package: str, find_export: Callable[[str], Any], name: str) -> Any:
    """A package's `__getattr__`: a public name, or else a submodule, imported on demand.

    The first release imported its modules eagerly, so code written for it may use
    `jumping_pegs.rules` after only `import jumping_pegs`.
    """
    is_export = name in sys.modules[package].__all__
    # Tools probe modules for names such as `__wrapped__` or `__main__`. Those must not import
    # anything, so they too go to `find_export`, which raises AttributeError for them.
    if is_export or name.startswith("_"):
        return find_export(name)

    submodule = f"{package}.{name}"
    if find_spec(submodule):
        return import_module(submodule)
    return find_export(name)  # Raises the usual AttributeError.


def _old_name(path: str, name: str) -> Any:
    """What the module at `path` used to offer under `name`."""
    submodule = f"{path}.{name}"
    if submodule in _RELEASED_PATHS:
        return import_module(submodule)

    renamed = RENAMED.get(path, {})
    if name in renamed:
        home, _, new_name = renamed[name].partition(":")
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
        module = import_module(home)
        names += [name for name in vars(module) if not name.startswith("_")]
        # The home still answers to its own old names, though they are not in `vars`. `_old_name`
        # finds them there, so they belong to `path` too.
        old_names_of_home = RENAMED.get(home, {}).keys()
        names.extend(old_names_of_home)
    return names


def _moved_whole(path: str) -> bool:
    """Whether one module now has all the names of the one at `path`, unchanged."""
    homes = MOVED.get(path, [])
    return len(homes) == 1 and path not in RENAMED


class _Loader:
    """Loads a released path. `file_loader` loads the file that is still there, if there is one."""

    def __init__(self, file_loader: Any) -> None:
        self._file_loader = file_loader

    def __getattr__(self, name: str) -> Any:
        """Tools ask a loader for a module's source and resources, so pass those requests on."""
        return getattr(self._file_loader, name)

    def create_module(self, spec: ModuleSpec) -> None:
        """Returning None asks Python to create an ordinary module."""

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
    """The import hook. It gives each released path a `_Loader`, and ignores other imports."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in _RELEASED_PATHS:
            return None

        spec = PathFinder.find_spec(name, path)
        # A spec without a loader is a bare folder. An upgraded checkout may still have the folder
        # of an old package, holding only its __pycache__.
        if spec is None or spec.loader is None:
            was_package = any(other.startswith(f"{name}.") for other in _RELEASED_PATHS)
            spec = ModuleSpec(name, None, is_package=was_package)
        spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec
