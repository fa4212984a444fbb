"""The registry: find the algorithm that a name stands for."""

from importlib import import_module, metadata
from typing import Any, TypeGuard

from jumping_pegs.errors import PegsError, quoted, suggestion
from pegs_agents.algorithm import Algorithm
from pegs_agents.algorithms import dqn, ppo, q_table, stock, value
from pegs_agents.user_code import is_reference, load_reference, note_user_module
from pegs_agents.user_envs.classes import library_name

BUILT_IN = {module.ALGORITHM.name: module.ALGORITHM for module in (ppo, dqn, q_table, value)}
NAMES = (*BUILT_IN, *stock.NAMED)
"""The algorithms that come with the package. Those past `BUILT_IN` are made when first used."""
ENTRY_POINTS = "jumping_pegs.algorithms"
_CONTINUOUS = ("sac", "td3", "ddpg", "tqc", "crossq")


def installed_names() -> list[str]:
    """The names that need no `MODULE:`. Listing them imports nothing."""
    names = [*NAMES, *_entry_points().names]
    return list(dict.fromkeys(names))


def find_algorithm(algo: object) -> Algorithm:
    """Look up a built-in name, an entry point's name or `MODULE:NAME`, or check an object.

    The object is an `Algorithm`, or a Stable-Baselines3 class to be adapted.
    """
    if isinstance(algo, str):
        normalised = algo.strip().lower().replace("_", "-")
        if normalised in BUILT_IN:
            return BUILT_IN[normalised]
        if normalised in stock.NAMED:
            return stock.named_algorithm(normalised)

    found = algo if isinstance(algo, Algorithm | type) else _load_user_object(algo)
    if is_sb3_class(found):
        found = stock.algorithm_of_class(found)
    if not isinstance(found, Algorithm):
        raise PegsError(
            f"{algo} is a {type(found).__name__}, not a pegs_agents.Algorithm or an SB3 class"
        )
    if found.name in NAMES and found is not find_algorithm(found.name):
        raise PegsError(f"{found.name} is the name of a built-in algorithm; choose another")
    return found


def find_sb3_class(algo: object) -> Any:
    """The class that a name such as `PPO`, `recurrent-ppo` or `MODULE:CLASS` stands for."""
    found = algo
    if isinstance(algo, str) and is_reference(algo):
        found = load_reference(algo)
    elif isinstance(algo, str):
        classes: dict[str, Any] = {}
        for package in map(import_module, ("stable_baselines3", "sb3_contrib")):
            classes |= {name.lower(): value for name, value in vars(package).items()}
        found = classes.get(algo.lower().replace("-", "").replace("_", ""))
    if not is_sb3_class(found):
        raise PegsError(
            f"{algo} is no SB3 class; give one such as PPO, MaskablePPO or MODULE:CLASS"
        )
    return found


def is_sb3_class(thing: object) -> TypeGuard[type]:
    """Its base classes are compared by name, since importing SB3 would load torch."""
    return isinstance(thing, type) and "BaseAlgorithm" in map(library_name, thing.__mro__)


def _load_user_object(algo: object) -> object:
    """Import whatever `MODULE:NAME` or an entry point's name refers to."""
    if isinstance(algo, str):
        if is_reference(algo):
            return load_reference(algo)
        if algo in _entry_points().names:
            entry_point = _entry_points()[algo]
            note_user_module(entry_point.module)
            return entry_point.load()

    if str(algo).lower() in _CONTINUOUS:
        raise PegsError(f"{algo} needs continuous actions, and those of a puzzle are discrete")
    hint = suggestion(str(algo), installed_names())
    other_ways = "or give MODULE:NAME, such as sb3_contrib:MaskablePPO"
    raise PegsError(f"unknown algo {quoted(algo)}; {hint} ({other_ways})")


def _entry_points() -> metadata.EntryPoints:
    return metadata.entry_points(group=ENTRY_POINTS)
