"""The move table: the one place that knows a board's geometry.

A *slot* is a place relative to a hole. On a row with `max_jump=1` the slots are the offsets
-2, -1, +1, +2. A grid has those along its row and then the same along its column.
"""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from jumping_pegs.puzzle.cells import NO_CELL, ROW_END


class Route(NamedTuple):
    """One way for a peg to reach a cell."""

    slot: int
    source: int
    crossed: tuple[int, ...]
    forward_for: int
    """The side for which this is a forward move: 0 if it goes right or down, else 1."""


class MoveTable(NamedTuple):
    """The routes and rules as arrays, for compiled code. Colour 0 is a hole."""

    source: np.ndarray
    """`[cell, slot]`: the cell in that slot, or -1."""
    crossed: np.ndarray
    """`[slot]`: the half-open range of slots that a move from this slot crosses."""
    allowed: np.ndarray
    """`[slot, colour]`: whether that colour may move in this slot's direction."""
    may_cross: np.ndarray
    """`[colour, colour]`: whether the first may jump the second."""


class Geometry:
    """Where the cells of one board shape lie, and the routes between them."""

    def __init__(self, shape: str, ring: bool, max_jump: int) -> None:
        rows = shape.split(ROW_END)
        self.height, self.width, self.ring = len(rows), len(rows[0]), ring
        self.places = [
            (y, x) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark != NO_CELL
        ]
        self._cell_at = {place: cell for cell, place in enumerate(self.places)}
        steps = [step for step in range(-max_jump - 1, max_jump + 2) if step]
        self.offsets = [(0, step) for step in steps]
        if self.height > 1:
            self.offsets += [(step, 0) for step in steps]
        self.crossed_slots = [
            (slot + 1, slot - dy - dx) if dy + dx < 0 else (slot - dy - dx + 1, slot)
            for slot, (dy, dx) in enumerate(self.offsets)
        ]
        self.forward_for = [int(dy + dx > 0) for dy, dx in self.offsets]
        self.routes = [self._routes_into(cell) for cell in range(len(self.places))]
        self._windows: dict[int, np.ndarray] = {}

    def _neighbour(self, cell: int, dy: int, dx: int) -> int:
        y, x = self.places[cell]
        return self._cell_at.get((y + dy, (x + dx) % self.width if self.ring else x + dx), -1)

    def _routes_into(self, cell: int) -> tuple[Route, ...]:
        around = [self._neighbour(cell, dy, dx) for dy, dx in self.offsets]
        routes = []
        for slot, (first, end) in enumerate(self.crossed_slots):
            path = [around[slot], *around[first:end]]
            if -1 not in path and cell not in path:
                routes.append(Route(slot, path[0], tuple(path[1:]), self.forward_for[slot]))
        return tuple(routes)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """`places` as an array."""
        return np.array(self.places)

    @cached_property
    def sources(self) -> np.ndarray:
        """`[cell, slot]`: the cell that can move in from each slot, or -1."""
        source = np.full((len(self.places), len(self.offsets)), -1, np.int16)
        for cell, routes in enumerate(self.routes):
            for route in routes:
                source[cell, route.slot] = route.source
        return source

    def windows(self, radius: int) -> np.ndarray:
        """`[cell, k]`: the cells within `radius` of each cell in reading order, -1 if absent."""
        if radius not in self._windows:
            span, cells = range(-radius, radius + 1), range(len(self.places))
            offsets = [(y, x) for y in (span if self.height > 1 else [0]) for x in span if y or x]
            around = [[self._neighbour(cell, *offset) for offset in offsets] for cell in cells]
            self._windows[radius] = np.array(around, np.int16)
        return self._windows[radius]

    def symmetries(self) -> list[np.ndarray]:
        """The reflections and turns that map the shape onto itself, as orders of its cells."""
        grid = np.full((self.height, self.width), -1)
        grid[tuple(np.transpose(self.places))] = range(len(self.places))
        images = [np.rot90(face, turns) for face in (grid, grid.T) for turns in range(4)]
        orders = {tuple(im[im >= 0]) for im in images if np.array_equal(im < 0, grid < 0)}
        return [np.array(order) for order in sorted(orders)]


geometry_of = lru_cache(maxsize=256)(Geometry)
