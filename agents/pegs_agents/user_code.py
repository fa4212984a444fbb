"""Import code that the user names as `MODULE:NAME`, and tell its errors from ours."""

import inspect
import re
import sys
import traceback
from collections.abc import Sequence
from functools import reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType

from jumping_pegs.errors import PegsError, TooLargeError, quoted, suggestion
from jumping_pegs.utils.files import user_path

_DOTTED_NAME = r"\w+(?:\.\w+)*"
_REFERENCE = re.compile(rf"(.+\.py|{_DOTTED_NAME}):({_DOTTED_NAME})")
OUR_PACKAGES = ("jumping_pegs", "pegs_agents", "pegs_experiments")
_user_packages: set[str] = set()


class OtherCodeError(PegsError):
    """The code that was given has the right name, but is not what a run was trained with."""


def is_reference(text: str) -> bool:
    """Whether text has the form `MODULE:NAME` or `FILE.py:NAME`."""
    return bool(_REFERENCE.fullmatch(text))


def load_reference(text: str) -> object:
    """The object that `MODULE:NAME` or `FILE.py:NAME` names.

    Modules are also looked for in the current folder.
    """
    location, _, attribute = text.replace("\\", "/").rpartition(":")  # Windows takes either.
    if location.endswith(".py"):
        file = user_path(location).resolve()
        if not file.is_file():
            raise PegsError(f"cannot load {text}: there is no file {location}")
        module_name = file.stem
        folder = file.parent
    else:
        module_name = location
        folder = Path.cwd()

    module = _import_user_module(module_name, folder, text)
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public_names = [name for name in vars(module) if not name.startswith("_")]
        hint = suggestion(attribute, public_names)
        raise PegsError(f"{module_name} has no {quoted(attribute)}; {hint}") from None


def name_of(code: object) -> str:
    """What a run records of an object: `MODULE:NAME` if that finds it again, and else `<NAME>`."""
    name = getattr(code, "__name__", type(code).__name__).strip("<>")
    module_name = getattr(code, "__module__", "")
    if getattr(sys.modules.get(module_name), name, None) is code:
        return f"{module_name}:{name}"
    return f"<{name}>"


def require_parameters(
    what: str, code: object, parameters: Sequence[str], optional: str | None = None
) -> None:
    """Refuse code that cannot be called with these arguments. It may also take `optional`."""
    try:
        signature = inspect.signature(code)  # type: ignore[arg-type]
        keywords = {name: None for name in signature.parameters if name == optional}
        signature.bind(*parameters, **keywords)
    except (TypeError, ValueError):
        raise PegsError(f"{what} must be callable as f({', '.join(parameters)})") from None


def note_user_module(name: str) -> None:
    """From now on, count this module's whole package as the user's code, unless it is ours.

    Nor are Stable-Baselines3's packages the user's, though `MODULE:CLASS` may name them.
    """
    package = _package_of(name)
    if package not in (*OUR_PACKAGES, "stable_baselines3", "sb3_contrib"):
        _user_packages.add(package)


def is_users_error(error: BaseException) -> bool:
    """Whether an error arose under the user's code, and so deserves its traceback.

    A limit, or a `PegsError` that the user's code raises itself, is a refusal like our own.
    """
    if isinstance(error, TooLargeError):
        return False

    frame_is_users = []  # From the outermost frame to the one that raised.
    for frame, _ in traceback.walk_tb(error.__traceback__):
        module_name = frame.f_globals.get("__name__", "")
        frame_is_users.append(_package_of(module_name) in _user_packages)

    if isinstance(error, PegsError) and frame_is_users[-1]:
        return False
    return any(frame_is_users)


def _import_user_module(name: str, folder: Path, reference: str) -> ModuleType:
    """Import a module that may be in `folder`. `reference` is what the user wrote."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # Last, so that a stray file there shadows no library.
    invalidate_caches()
    note_user_module(name)

    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        is_module_or_its_parent = f"{name}.".startswith(f"{error.name}.")
        if not is_module_or_its_parent:
            raise  # The module was found, and one of its own imports failed.
        raise PegsError(f"cannot load {reference}: there is no module {error.name}") from None

    local_file = folder / f"{name}.py"
    if local_file.is_file() and not _was_loaded_from(module, local_file):
        raise PegsError(
            f"cannot load {reference}: another module is called {name}; rename the file"
        )
    return module


def _was_loaded_from(module: ModuleType, file: Path) -> bool:
    source = getattr(module, "__file__", None)
    if not source:
        return False
    return file.samefile(source)


def _package_of(module_name: str) -> str:
    return module_name.partition(".")[0]
