"""The user's bonus or network: how a config records it, and how it is loaded.

A config holds only a name. The code is loaded when the user gives it, and never because a run's
record names it.
"""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any, TypeVar

from jumping_pegs.errors import PegsError, quoted, suggestion
from pegs_agents.algorithms import BUILT_IN
from pegs_agents.code_hash import is_plain, source_hash, values_hash
from pegs_agents.settings import Settings
from pegs_agents.user_code import is_reference, load_reference, name_of
from pegs_agents.user_envs.classes import library_name

SomeSettings = TypeVar("SomeSettings", bound=Settings)

TO_PLAY = ("algo", "network")
TO_TRAIN = (*TO_PLAY, "bonus")
"""The settings that may name code which an agent needs, and which its training needs."""
VALUES = " values"
"""In `code_hashes`, this after a setting's name is the key of the hash of its values."""


def with_names(kind: type[Settings], keys: dict[str, Any]) -> dict[str, Any]:
    """The keys, with a name in place of each object that was given as code."""
    named = dict(keys)
    for key in kind._built_in_code:
        if callable(keys.get(key)):
            named[key] = name_of(keys[key])
    return named


def users_code(settings: Settings) -> dict[str, str]:
    """The settings whose value names code of the user's."""
    return {
        key: getattr(settings, key)
        for key, ours in settings._built_in_code.items()
        if getattr(settings, key) not in ours
    }


def loaded(settings: SomeSettings, given: Mapping[str, Any]) -> SomeSettings:
    """The settings with the user's code, as far as `given` has it as an object or `MODULE:NAME`."""
    code = {}
    for key in users_code(settings).keys() & given.keys():
        if callable(given[key]):
            code[key] = given[key]
        elif is_reference(str(given[key])):
            code[key] = load_reference(given[key])
        else:
            raise PegsError(_why_unknown(settings, key, str(given[key])))

    settings = settings.model_copy()
    settings._code = code
    return settings


def code_hashes(settings: Settings) -> dict[str, str]:
    """For each piece of the user's loaded code: a hash of its source, and one of its values.

    The source's hash is in angle brackets unless the code is a plain function or class.
    """
    hashes = {}
    model_class = getattr(settings, "model_class", None)  # An adapted SB3 class.
    if model_class and not library_name(model_class):
        hashes["algo"] = source_hash(model_class)
    for key, code in settings._code.items():
        hashes[key] = source_hash(code) if is_plain(code) else f"<{source_hash(code)}>"
        # The values of an object with `state()` are for its checkpoints to hold.
        is_stateful_object = hasattr(code, "state") and not isinstance(code, type)
        hashes[key + VALUES] = values_hash(type(code) if is_stateful_object else code)
    return hashes


def is_same_code(recorded: str, given: Any) -> bool:
    """Whether this has the name that a run records, though its file may have moved."""
    recorded_module, recorded_name = _parts(recorded)
    module, name = _parts(name_of(given) if callable(given) else str(given))
    # A script's own code has no lasting module, and an object without a name has none at all.
    is_any_module = recorded_module in ("__main__", "")
    return name == recorded_name and (is_any_module or module == recorded_module)


def _parts(reference: str) -> tuple[str, str]:
    """`("mine", "f")` for `mine:f`, `package.mine:f` or `folder/mine.py:f`."""
    location, _, name = reference.rpartition(":")
    # A Windows path takes either kind of slash, so a run reads alike wherever it was made.
    module = PureWindowsPath(location).name.removesuffix(".py").rpartition(".")[2]
    return module, name.strip("<>")


def _why_unknown(settings: Settings, key: str, name: str) -> str:
    for algo, algorithm in BUILT_IN.items():
        if name in algorithm.settings._built_in_code.get(key, ()):
            return f"{name} is a {key} of {algo}; give --algo {algo}"
    hint = suggestion(name, settings._built_in_code[key])
    return f"unknown {key} {quoted(name)}; {hint} (or give MODULE:NAME)"
