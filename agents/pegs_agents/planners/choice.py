"""Find the search that a user's options ask for."""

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
    """None stands for greedy play."""
    if beam is not None and astar is not None:
        raise PegsError("beam and astar are two different searches; give one of them")
    if max_nodes is not None and astar is None:
        raise PegsError("max_nodes is the limit of A*; give astar too")
    if beam is not None:
        return Beam(whole_number("beam", beam, 1, MAX_WIDTH))
    if astar is None:
        return None
    is_number = isinstance(astar, numbers.Real) and not isinstance(astar, bool)
    if not is_number or not 0 <= astar <= _MAX_WEIGHT:
        raise PegsError(f"astar must be a weight from 0 to {_MAX_WEIGHT:,}, not {quoted(astar)}")
    if max_nodes is None:
        max_nodes = DEFAULT_MAX_NODES
    return AStar(float(astar), whole_number("max_nodes", max_nodes, 1, _MAX_NODES))
