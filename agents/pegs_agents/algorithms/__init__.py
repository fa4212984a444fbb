"""The registry: find the algorithm that a name stands for."""

from importlib import metadata

from jumping_pegs.errors import PegsError, quoted, suggestion
from pegs_agents.algorithm import Algorithm
from pegs_agents.algorithms import dqn, ppo, q_table, value
from pegs_agents.user_code import is_reference, load_reference, note_user_module

BUILT_IN = {module.ALGORITHM.name: module.ALGORITHM for module in (ppo, dqn, q_table, value)}
ENTRY_POINTS = "jumping_pegs.algorithms"


def installed_names() -> list[str]:
    """The names that need no `MODULE:`. Listing them imports nothing."""
    names = [*BUILT_IN, *_entry_points().names]
    return list(dict.fromkeys(names))


def find_algorithm(algo: object) -> Algorithm:
    """Look up a built-in name, an entry point's name or `MODULE:NAME`, or check an `Algorithm`."""
    if isinstance(algo, str):
        normalised = algo.strip().lower().replace("_", "-")
        if normalised in BUILT_IN:
            return BUILT_IN[normalised]

    found = algo if isinstance(algo, Algorithm) else _load_user_object(algo)
    if not isinstance(found, Algorithm):
        raise PegsError(f"{algo} is a {type(found).__name__}, not a pegs_agents.Algorithm")
    if found.name in BUILT_IN and found is not BUILT_IN[found.name]:
        raise PegsError(f"{found.name} is the name of a built-in algorithm; choose another")
    return found


def _load_user_object(algo: object) -> object:
    """Import whatever `MODULE:NAME` or an entry point's name refers to."""
    if isinstance(algo, str):
        if is_reference(algo):
            return load_reference(algo)
        if algo in _entry_points().names:
            entry_point = _entry_points()[algo]
            note_user_module(entry_point.module)
            return entry_point.load()

    hint = suggestion(str(algo), installed_names())
    raise PegsError(f"unknown algo {quoted(algo)}; {hint} (or give MODULE:NAME)")


def _entry_points() -> metadata.EntryPoints:
    return metadata.entry_points(group=ENTRY_POINTS)
