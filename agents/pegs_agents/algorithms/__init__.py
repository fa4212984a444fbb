"""The registry: find the algorithm that a name stands for."""

from importlib import metadata

from jumping_pegs.errors import PegsError, quoted, suggestion
from pegs_agents.algorithm import Algorithm
from pegs_agents.algorithms import dqn, ppo, q_table, value
from pegs_agents.user_code import is_reference, load_reference, note_user_module

BUILT_IN = {each.ALGORITHM.name: each.ALGORITHM for each in (ppo, dqn, q_table, value)}
ENTRY_POINTS = "jumping_pegs.algorithms"


def installed_names() -> list[str]:
    """The names that need no `MODULE:`. Listing them imports nothing."""
    return list(dict.fromkeys([*BUILT_IN, *_entry_points().names]))


def find_algorithm(algo: object) -> Algorithm:
    """The algorithm meant by a built-in name, an entry point's name, `MODULE:NAME` or itself."""
    if isinstance(algo, str) and (folded := algo.strip().lower().replace("_", "-")) in BUILT_IN:
        return BUILT_IN[folded]
    if isinstance(algo, Algorithm):
        found: object = algo
    elif isinstance(algo, str) and is_reference(algo):
        found = load_reference(algo)
    elif isinstance(algo, str) and algo in _entry_points().names:
        point = _entry_points()[algo]
        note_user_module(point.module)
        found = point.load()
    else:
        hint = suggestion(str(algo), installed_names())
        raise PegsError(f"unknown algo {quoted(algo)}; {hint} (or give MODULE:NAME)")
    if not isinstance(found, Algorithm):
        raise PegsError(f"{algo} is a {type(found).__name__}, not a pegs_agents.Algorithm")
    if BUILT_IN.get(found.name, found) is not found:
        raise PegsError(f"{found.name} is the name of a built-in algorithm; choose another")
    return found


def _entry_points() -> metadata.EntryPoints:
    return metadata.entry_points(group=ENTRY_POINTS)
