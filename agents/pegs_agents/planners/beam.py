"""Beam search."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import require_memory
from pegs_agents.agent import Trajectory
from pegs_agents.planners.search import Search, SearchSpace

MAX_WIDTH = 2**16
_LONG_SEARCH = 50_000
"""Past this many nodes, progress is reported and memory is watched."""
_BYTES_PER_CELL = 256
"""The memory that must be free before a step, for each cell of each board in the beam."""


@dataclass(frozen=True)
class Beam(Search):
    """At each depth, keeps the `width` most promising boards that it has not kept before.

    With `max_nodes`, it gives up at the depth that would take it past so many boards.
    """

    option = "beam"
    name = "beam"

    width: int
    max_nodes: int | None = None

    @property
    def options(self) -> dict[str, Any]:
        return {"beam": self.width}

    @property
    def description(self) -> str:
        return f"a beam of {self.width:,}"

    def run(self, space: SearchSpace, board: bytes, limit: int) -> Trajectory:
        beam = [board]
        kept = {board}
        trail: list[np.ndarray] = []  # An entry for each depth; see `_retrace`.
        expanded = 0
        while space.goal not in kept:
            if len(trail) == limit:
                return Trajectory([], "step limit", nodes_expanded=expanded)

            expanded += len(beam)
            if self.max_nodes and expanded > self.max_nodes:
                return Trajectory([], "node limit", nodes_expanded=expanded)
            if expanded > _LONG_SEARCH:
                activity.report(f"The beam is {len(trail):,} moves deep")
                require_memory("the beam's next step", _BYTES_PER_CELL * len(beam) * len(board))

            # Each board not kept before, with the index of a move that leads to it.
            children = space.expand(beam)
            new = {child: move for move, child in enumerate(children.boards) if child not in kept}
            if not new:
                return Trajectory([], "dead end", nodes_expanded=expanded)

            beam = self._next_beam(space, new)
            kept.update(beam)

            all_moves = np.array([children.parents, children.sources, children.targets]).T
            chosen = [new[child] for child in beam]
            trail.append(all_moves[chosen])
        return Trajectory(_retrace(trail), None, nodes_expanded=expanded)

    def _next_beam(self, space: SearchSpace, candidates: Collection[bytes]) -> list[bytes]:
        """The goal alone if it is a candidate, or else those with the lowest estimates."""
        if space.goal in candidates:
            return [space.goal]
        boards = list(candidates)
        order = np.argsort(space.estimates(boards), kind="stable")
        best = order[: self.width].tolist()
        return [boards[index] for index in best]


def _retrace(trail: list[np.ndarray]) -> list[Move]:
    """The moves that led to the goal, which is the only board in the last beam.

    `trail[depth][row]` describes one board of a beam with three numbers: the row of its parent in
    the beam before, and the source and target of the move from that parent.
    """
    row = 0
    moves = []
    for links in reversed(trail):
        parent_row, source, target = links[row].tolist()
        moves.append((source, target))
        row = parent_row
    return moves[::-1]
