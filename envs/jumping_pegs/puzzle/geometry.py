"""The move table: the one place that knows a board's geometry.

A *slot* is a place relative to a hole. On a row with `max_jump=1` the slots are the offsets
-2, -1, +1, +2. A grid has those along its row and then the same along its column.

    board    W  W  _  B  B
    offset  -2 -1    +1 +2
    slot     0  1     2  3
"""

from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from jumping_pegs.puzzle.cells import NO_CELL, ROW_END


class Route(NamedTuple):
    """One way for a peg to reach a cell: from the cell `source`, over the cells `crossed`."""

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
    """`[slot, 2]`: the half-open range of slots that a move from this slot crosses."""
    allowed: np.ndarray
    """`[slot, colour]`: whether that colour may move in this slot's direction."""
    may_cross: np.ndarray
    """`[colour, colour]`: whether the first may jump the second."""


class Geometry:
    """Where the cells of one board shape lie, and the routes between them.

    Attributes:
        places: for each cell, its `(y, x)`.
        offsets: for each slot, its `(dy, dx)` from the hole.
        crossed_slots: for each slot, the half-open range of slots between it and the hole.
        forward_for: for each slot, the side for which a move from there is a forward move.
        routes: for each cell, the routes into it.
    """

    def __init__(self, shape: str, ring: bool, max_jump: int) -> None:
        rows = shape.split(ROW_END)
        self.height = len(rows)
        self.width = len(rows[0])
        self.ring = ring

        self.places: list[tuple[int, int]] = []
        for y, row in enumerate(rows):
            for x, mark in enumerate(row):
                if mark != NO_CELL:
                    self.places.append((y, x))
        self._cell_at = {place: cell for cell, place in enumerate(self.places)}

        reach = max_jump + 1
        steps = [step for step in range(-reach, reach + 1) if step != 0]
        self.offsets = [(0, step) for step in steps]
        if self.height > 1:
            self.offsets += [(step, 0) for step in steps]

        self.crossed_slots: list[tuple[int, int]] = []
        self.forward_for: list[int] = []
        for slot, (dy, dx) in enumerate(self.offsets):
            step = dy + dx  # One of the two is 0.
            distance = abs(step)
            if step < 0:  # The peg comes from the left or from above.
                self.crossed_slots.append((slot + 1, slot + distance))
                self.forward_for.append(0)
            else:
                self.crossed_slots.append((slot - distance + 1, slot))
                self.forward_for.append(1)

        self.routes = [self._routes_into(cell) for cell in range(len(self.places))]
        self._windows: dict[int, np.ndarray] = {}

    def _neighbour(self, cell: int, dy: int, dx: int) -> int:
        """The cell at this offset from `cell`, or -1 if there is none."""
        y, x = self.places[cell]
        y += dy
        x += dx
        if self.ring:
            x %= self.width
        return self._cell_at.get((y, x), -1)

    def _routes_into(self, cell: int) -> tuple[Route, ...]:
        cell_in_slot = [self._neighbour(cell, dy, dx) for dy, dx in self.offsets]
        routes = []
        for slot, (first, end) in enumerate(self.crossed_slots):
            source = cell_in_slot[slot]
            crossed = tuple(cell_in_slot[first:end])
            path = (source, *crossed)
            # A path may not leave the board, nor go all the way round a small ring.
            if -1 not in path and cell not in path:
                routes.append(Route(slot, source, crossed, self.forward_for[slot]))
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
        """`[cell, k]`: the other cells within `radius` of each cell, or -1 where there is none.

        They are in reading order. On a grid the window is a square.
        """
        if radius not in self._windows:
            self._windows[radius] = self._make_windows(radius)
        return self._windows[radius]

    def _make_windows(self, radius: int) -> np.ndarray:
        across = range(-radius, radius + 1)
        down = across if self.height > 1 else [0]
        offsets = [offset for offset in product(down, across) if offset != (0, 0)]

        windows = []
        for cell in range(len(self.places)):
            windows.append([self._neighbour(cell, dy, dx) for dy, dx in offsets])
        return np.array(windows, np.int16)

    def symmetries(self) -> list[np.ndarray]:
        """The reflections and rotations that map the shape onto itself, as orders of its cells.

        `board[order]` is the transformed board. A row of three has `[0, 1, 2]` and `[2, 1, 0]`.
        """
        cell_at = np.full((self.height, self.width), -1)
        ys, xs = np.transpose(self.places)
        cell_at[ys, xs] = range(len(self.places))

        orders = set()
        for grid in (cell_at, cell_at.T):
            for quarter_turns in range(4):
                turned = np.rot90(grid, quarter_turns)
                has_same_shape = np.array_equal(turned < 0, cell_at < 0)
                if has_same_shape:
                    orders.add(tuple(turned[turned >= 0]))
        return [np.array(order) for order in sorted(orders)]


geometry_of = lru_cache(maxsize=256)(Geometry)
