"""Find the search that a user's options ask for.

To add a search:

1. Subclass `Search` in a new file; `beam.py` is the shortest example. Its `run` gets a
   `SearchSpace`, which expands boards and caches the agent's estimates.
2. Add it to `SEARCHES` and `choose_search`, and pass its option on from `evaluate` and the
   commands, as `astar` is. `cli/report.py` takes several searches at once. The replay, the
   untrained control and the report's columns need no change.
"""

import numbers

from jumping_pegs.errors import PegsError, quoted, whole_number
from pegs_agents.planners.astar import DEFAULT_MAX_NODES, AStar
from pegs_agents.planners.beam import MAX_WIDTH, Beam
from pegs_agents.planners.search import Search

SEARCHES: tuple[type[Search], ...] = (Beam, AStar)
_MAX_WEIGHT = 1000
_MAX_NODES = 10**9


def choose_search(
    beam: int | None = None, astar: float | None = None, max_nodes: int | None = None
) -> Search | None:
    """The search that these arguments of `evaluate` ask for, or None for greedy play."""
    if beam is not None and astar is not None:
        raise PegsError("beam and astar are two different searches; give one of them")
    if max_nodes is not None and astar is None:
        raise PegsError("max_nodes is the limit of A*; give astar too")

    if beam is not None:
        width = whole_number("beam", beam, 1, MAX_WIDTH)
        return Beam(width)
    if astar is not None:
        return _checked_astar(astar, max_nodes)
    return None


def _checked_astar(weight: float, max_nodes: int | None) -> AStar:
    is_number = isinstance(weight, numbers.Real) and not isinstance(weight, bool)
    if not is_number or not 0 <= weight <= _MAX_WEIGHT:
        raise PegsError(f"astar must be a weight from 0 to {_MAX_WEIGHT:,}, not {quoted(weight)}")

    if max_nodes is None:
        max_nodes = DEFAULT_MAX_NODES
    max_nodes = whole_number("max_nodes", max_nodes, 1, _MAX_NODES)
    return AStar(float(weight), max_nodes)
