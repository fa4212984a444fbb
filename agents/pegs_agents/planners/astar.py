"""Batched weighted A*.

A board's priority is its *depth*, the moves so far, plus `weight` times its estimate. Several
boards are expanded at a time, so that a network is asked about many at once. Two rules keep the
solution shortest where the weighted estimate never exceeds the true distance:

- a board that is reached again in fewer moves is queued again;
- the search ends only when the goal is the first in the queue, not when it is merely in a batch.
"""

import heapq
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import require_memory
from pegs_agents.agent import Failure, Trajectory
from pegs_agents.planners.search import Search, SearchSpace

DEFAULT_MAX_NODES = 10**6
_LARGEST_BATCH = 1024
_NODES_PER_BATCH_GROWTH = 16
"""The batch grows by one for every 16 nodes since the lowest estimate last fell. So a good
estimate wastes no node, and a poor one soon gets large batches."""
_BYTES_PER_BOARD = 500
"""What a board costs in the tree and the queue, besides its cells."""
_MEMORY_MARGIN = 16
"""The search goes on only while this many more steps would fit in memory."""


@dataclass(frozen=True)
class AStar(Search):
    """Expands at most `max_nodes` boards for each episode."""

    option = "astar"
    name = "A*"

    weight: float
    max_nodes: int = DEFAULT_MAX_NODES

    @property
    def options(self) -> dict[str, Any]:
        return {"astar": self.weight, "max_nodes": self.max_nodes}

    @property
    def description(self) -> str:
        return f"A* of weight {self.weight:g}{self._limit_suffix}"

    @property
    def label(self) -> str:
        return super().label + self._limit_suffix

    @property
    def _limit_suffix(self) -> str:
        """The node limit in words, unless it is the default."""
        if self.max_nodes == DEFAULT_MAX_NODES:
            return ""
        return f" to {self.max_nodes:,} nodes"

    def run(self, space: SearchSpace, board: bytes, limit: int) -> Trajectory:
        tree = _Tree(space, self.weight, board, limit)
        expanded = 0
        stalled = 0
        while expanded < self.max_nodes:
            batch_size = min(1 + stalled // _NODES_PER_BATCH_GROWTH, _LARGEST_BATCH)
            nodes_left = self.max_nodes - expanded
            batch = tree.pop(min(batch_size, nodes_left))
            if not batch:
                break

            if batch_size == _LARGEST_BATCH:
                activity.report("Searching with A*", expanded / self.max_nodes)
                most_children = batch_size * space.puzzle.actions
                step_bytes = most_children * (len(board) + _BYTES_PER_BOARD)
                require_memory("A*'s next step", _MEMORY_MARGIN * step_bytes)

            lowest_before = tree.lowest_estimate
            tree.expand(batch)
            expanded += len(batch)
            stalled = 0 if tree.lowest_estimate < lowest_before else stalled + len(batch)

        if space.goal in tree.paths:
            return Trajectory(tree.moves_to(space.goal), None, nodes_expanded=expanded)
        return Trajectory([], tree.failure(), nodes_expanded=expanded)


class _Path(NamedTuple):
    """The shortest way found to a board: its length, and its last move."""

    depth: int
    parent: bytes
    move: Move


class _Tree:
    """The boards reached so far, and the queue of those still to expand."""

    def __init__(self, space: SearchSpace, weight: float, start: bytes, limit: int) -> None:
        self._space = space
        self._weight = weight
        self._limit = limit
        self.paths = {start: _Path(0, start, (0, 0))}
        self.queue: list[tuple[float, int, bytes]] = [(0.0, 0, start)]
        """A heap of (priority, -depth, board): of two equal priorities, the deeper goes first."""
        self.met_step_limit = False
        self.lowest_estimate = math.inf

    def pop(self, count: int) -> list[bytes]:
        """Take up to `count` boards from the queue. Stop early if the goal is at its front."""
        batch: list[bytes] = []
        while self.queue and len(batch) < count:
            _, minus_depth, board = self.queue[0]
            if board == self._space.goal:
                break
            heapq.heappop(self.queue)

            queued_depth = -minus_depth
            depth = self.paths[board].depth
            if queued_depth > depth:
                continue  # It has since been queued by a shorter way.
            if depth == self._limit:
                self.met_step_limit = True
            else:
                batch.append(board)
        return batch

    def expand(self, batch: list[bytes]) -> None:
        """Queue each child that is new, or is now reached in fewer moves."""
        children = self._space.expand(batch)
        new_depths: dict[bytes, int] = {}
        for parent_index, source, target, child in zip(*children, strict=True):
            parent = batch[parent_index]
            depth = self.paths[parent].depth + 1
            known = self.paths.get(child)
            if known is None or depth < known.depth:
                self.paths[child] = _Path(depth, parent, (source, target))
                new_depths[child] = depth

        estimates = self._space.estimates(list(new_depths))
        self.lowest_estimate = min([self.lowest_estimate, *estimates])
        for (child, depth), estimate in zip(new_depths.items(), estimates, strict=True):
            to_go = 0 if child == self._space.goal else self._weight * estimate
            heapq.heappush(self.queue, (depth + to_go, -depth, child))

    def failure(self) -> Failure:
        """Why the search ended without reaching the goal."""
        if self.queue:
            return "node limit"
        if self.met_step_limit:
            return "step limit"
        return "dead end"

    def moves_to(self, board: bytes) -> list[Move]:
        moves = []
        path = self.paths[board]
        while path.depth > 0:
            moves.append(path.move)
            path = self.paths[path.parent]
        return moves[::-1]
