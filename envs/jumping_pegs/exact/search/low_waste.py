"""The fewest moves on a straight row, by a search of only those boards that waste little.

Each colour has to travel to the left or to the right. A board's *progress* is the sum of its pegs'
cells, each counted in its colour's direction. One move adds at most `reach` to that, and what it
adds less is its *waste*. All solutions make the same progress, so a shortest one wastes least.

A search from each end keeps only the boards that it reaches with a waste of at most w. A solution
that wastes at most 2w + 1 in all has a move that joins the two searches. So once the best joined
solution wastes at most 2w + 2, none is shorter: it would waste less, and so have been joined.

On `W{11}__B{11}` that keeps under 1% of the boards.
"""

from collections.abc import Iterator

import numpy as np

from jumping_pegs.exact.search.packing import Packing, places_in
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from jumping_pegs.utils.jit import compiled

_MAX_BOARDS = 10**6
"""The search gives up once it keeps this many from one end."""
_MAX_WASTE_PER_CELL = 4
_NO_TARGET = np.empty(0, np.uint8)


def applies_to(puzzle: Puzzle) -> bool:
    is_straight_row = puzzle.geometry.width == puzzle.cells and puzzle.geometry.height == 1
    has_known_rules = puzzle.rules.keys() <= {"max_jump", "opposite_only", "sides"}
    return is_straight_row and has_known_rules and Packing(puzzle).words == 1


def fewest_moves(puzzle: Puzzle) -> int | None:
    """The optimum, or None if it was not found within the limits."""
    if puzzle.start == puzzle.goal:
        return 0

    search = _Search(puzzle)
    for allowed in range(_MAX_WASTE_PER_CELL * puzzle.cells):
        activity.report(f"Searching {puzzle.short_name}")
        keys, distances = search.near_goal(allowed)
        if len(keys) > _MAX_BOARDS:
            return None

        length = search.shortest_joined(allowed, keys, distances)
        if length is not None and search.reach * length - search.whole_way <= 2 * allowed + 2:
            return length
    return None


class _Search:
    def __init__(self, puzzle: Puzzle) -> None:
        self._puzzle = puzzle
        self._packing = Packing(puzzle)
        self._start, self._goal = puzzle.batch(puzzle.start, puzzle.goal)

        # `[code]`: 1 for a colour that must go right, -1 for left, and 0 for the hole.
        cells = np.arange(puzzle.cells)
        travel = np.bincount(self._goal, cells) - np.bincount(self._start, cells)
        self._direction = np.sign(travel).astype(np.int64)
        self._direction[0] = 0

        self.reach = puzzle.max_jump + 1
        at_start, at_goal = self._progress(self._packing.keys(np.array([self._start, self._goal])))
        self.whole_way = int(at_goal - at_start)

    def near_goal(self, allowed: int) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the boards that reach the goal with little waste, with distances."""
        layers = [kept for kept, _ in self._layers(self._goal, -1, allowed)]
        keys = np.concatenate(layers)
        distances = np.repeat(np.arange(len(layers)), [len(layer) for layer in layers])
        order = keys[:, 0].argsort()
        return keys[order], distances[order]

    def shortest_joined(self, allowed: int, keys: np.ndarray, distances: np.ndarray) -> int | None:
        """The shortest solution that wastes little up to a move into what `near_goal` gave."""
        lengths = []
        for depth, (_, children) in enumerate(self._layers(self._start, 1, allowed)):
            places = places_in(keys, children)
            joined = places[places >= 0]
            if len(joined):
                lengths.append(depth + 1 + int(distances[joined].min()))
        return min(lengths, default=None)

    def _layers(
        self, root: np.ndarray, sign: int, allowed: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each layer of a breadth-first search, with all the boards that are one move from it.

        `sign` is -1 for a search from the goal, in which to lose progress is to make headway.
        """
        packing = self._packing
        layer = packing.keys(root[None])
        root_progress = self._progress(layer)
        previous = layer[:0]
        depth = 0
        while len(layer):
            children = packing.expand(layer, self._puzzle.table, _NO_TARGET)
            yield layer, children

            # Moves can be undone, so a child that was met before is in one of the last two layers.
            is_new = (places_in(layer, children) < 0) & (places_in(previous, children) < 0)
            fresh = children[is_new]
            depth += 1
            headway = sign * (self._progress(fresh) - root_progress)
            previous = layer
            layer = fresh[self.reach * depth - headway <= allowed]

    def _progress(self, keys: np.ndarray) -> np.ndarray:
        progress = np.empty(len(keys), np.int64)
        # Scale each key down, so that the last cell is its units digit.
        numbers = keys[:, 0] // self._packing.place_value[-1]
        _fill_progress(numbers, self._direction, self._puzzle.cells, progress)
        return progress


@compiled
def _fill_progress(numbers: np.ndarray, direction: np.ndarray, cells: int, out: np.ndarray) -> None:
    """Each of `numbers` has a digit for each cell, in a base with a digit for each code."""
    for index in range(len(numbers)):
        rest = numbers[index]
        out[index] = 0
        for cell in range(cells - 1, -1, -1):
            rest, code = divmod(rest, len(direction))
            out[index] += direction[code] * cell
