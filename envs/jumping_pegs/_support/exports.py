"""Let a package offer its public names without importing them until they are used.

That keeps small commands quick, and lets `pegs` hear Ctrl-C from its first moments.
"""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from jumping_pegs._support import aliases  # noqa: F401  It makes released paths importable.


def export_lazily(package: str, modules: Mapping[str, str]) -> list[str]:
    """Offer the names that `modules` lists for each module of a package, and return them all."""
    homes = {name: module for module, names in modules.items() for name in names.split()}
    namespace = vars(sys.modules[package])

    def look_up(name: str) -> Any:
        if name in homes:
            namespace[name] = getattr(import_module(f"{package}.{homes[name]}"), name)
            return namespace[name]
        if not name.startswith("_") and find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    namespace.update(__getattr__=look_up, __dir__=lambda: sorted({*namespace, *homes}))
    return sorted(homes)


def when_imported(name: str, use: Callable[[Any], object]) -> None:
    """Call `use` with a top-level module: now if it is loaded, and else as soon as it is."""

    class Watcher:
        @staticmethod
        def find_spec(wanted: str, *_: object) -> Any:
            if wanted != name or searching:
                return None
            searching.append(True)
            try:
                spec: Any = find_spec(name)
            finally:
                searching.clear()
            load = spec.loader.exec_module

            def load_and_use(module: Any) -> None:
                load(module)
                if module.__name__ == name and Watcher in sys.meta_path:
                    sys.meta_path.remove(Watcher)
                    use(module)

            spec.loader.exec_module = load_and_use
            return spec

    searching: list[bool] = []
    if name in sys.modules:
        use(sys.modules[name])
    else:
        sys.meta_path.insert(0, Watcher)
