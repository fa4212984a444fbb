"""Import code that the user names as `MODULE:NAME`, and tell its errors from ours."""

import re
import sys
import traceback
from functools import reduce
from importlib import import_module, invalidate_caches
from pathlib import Path

from jumping_pegs.errors import PegsError, TooLargeError, quoted, suggestion
from jumping_pegs.utils.files import user_path

_REFERENCE = re.compile(r"(.+\.py|\w+(?:\.\w+)*):(\w+(?:\.\w+)*)")
_OURS = ("jumping_pegs", "pegs_agents", "pegs_experiments")
_user_packages: set[str] = set()


def is_reference(text: str) -> bool:
    """Whether text has the form `MODULE:NAME` or `FILE.py:NAME`."""
    return bool(_REFERENCE.fullmatch(text))


def load_reference(text: str) -> object:
    """The object named. Modules are also looked for in the current folder."""
    name, _, attribute = text.rpartition(":")
    file = user_path(name).resolve() if name.endswith(".py") else None
    if file and not file.is_file():
        raise PegsError(f"cannot load {text}: there is no file {name}")
    name, folder = (file.stem, file.parent) if file else (name, Path.cwd())
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # Last, so that a stray file there shadows no library.
    invalidate_caches()
    note_user_module(name)
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise PegsError(f"cannot load {text}: there is no module {error.name}") from None
    local, found = folder / f"{name}.py", getattr(module, "__file__", None)
    if local.is_file() and not (found and local.samefile(found)):
        raise PegsError(f"cannot load {text}: another module is called {name}; rename the file")
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        hint = suggestion(attribute, [key for key in vars(module) if not key.startswith("_")])
        raise PegsError(f"{name} has no {quoted(attribute)}; {hint}") from None


def note_user_module(name: str) -> None:
    if (package := name.partition(".")[0]) not in _OURS:
        _user_packages.add(package)


def is_users_error(error: BaseException) -> bool:
    """Whether an error arose under the user's code, and so deserves its traceback.

    A limit, or a `PegsError` that the user's code raises itself, is a refusal like our own.
    """
    theirs = [
        frame.f_globals.get("__name__", "").partition(".")[0] in _user_packages
        for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    refusal = isinstance(error, TooLargeError) or (isinstance(error, PegsError) and theirs[-1])
    return any(theirs) and not refusal
