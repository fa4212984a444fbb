"""Beam search."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import require_memory
from pegs_agents.agent import Attempt
from pegs_agents.planners.search import Search, SearchSpace

MAX_WIDTH = 2**16
_LONG_SEARCH = 50_000
"""Past this many nodes, progress is reported and memory is watched."""


@dataclass(frozen=True)
class Beam(Search):
    """At each depth, keeps the `width` most promising boards that it has not kept before."""

    option = "beam"
    name = "beam"

    width: int

    @property
    def options(self) -> dict[str, Any]:
        return {"beam": self.width}

    @property
    def description(self) -> str:
        return f"a beam of {self.width:,}"

    def run(self, space: SearchSpace, board: bytes, limit: int) -> Attempt:
        beam = [board]
        kept = {board}
        trail: list[np.ndarray] = []
        expanded = 0
        while space.goal not in kept:
            if len(trail) == limit:
                return Attempt([], "step limit", nodes_expanded=expanded)
            expanded += len(beam)
            if expanded > _LONG_SEARCH:
                activity.report(f"The beam is {len(trail):,} moves deep")
                require_memory("the beam's next step", 256 * len(beam) * len(board))

            children = space.expand(beam)
            fresh = {child: i for i, child in enumerate(children.boards) if child not in kept}
            if not fresh:
                return Attempt([], "dead end", nodes_expanded=expanded)
            beam = [space.goal] if space.goal in fresh else self._best(space, list(fresh))
            kept.update(beam)
            steps = np.array([children.parents, children.sources, children.targets]).T
            trail.append(steps[[fresh[child] for child in beam]])
        return Attempt(_retrace(trail), None, nodes_expanded=expanded)

    def _best(self, space: SearchSpace, boards: list[bytes]) -> list[bytes]:
        order = np.argsort(space.estimates(boards), kind="stable")
        return [boards[place] for place in order[: self.width].tolist()]


def _retrace(trail: list[np.ndarray]) -> list[Move]:
    """The moves that led to the last beam's only board.

    `trail[depth][row]` is that board's row in the beam before, and the move's source and target.
    """
    row = 0
    moves = []
    for steps in reversed(trail):
        row, source, target = steps[row].tolist()
        moves.append((source, target))
    return moves[::-1]
