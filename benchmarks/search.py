"""The exact search, beside SciPy and a Python dict. Every peer's answer is checked."""

from collections import deque
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from benchmarks.timing import Row, compare
from jumping_pegs import Puzzle, solve

# A state's four edges, by where the hole goes.
_TWO_LEFT, _ONE_LEFT, _ONE_RIGHT, _TWO_RIGHT = range(4)


def scipy_row(m: int, n: int) -> int:
    """Build the row's graph with whole-array operations, then count the states reached.

    A *word* is the order of the pegs without the hole: bit i is set if peg i from the left is
    black. A state is a word and the hole's cell, and its number is `rank[word] * cells + hole`.
    A slide keeps the word. A jump swaps two neighbouring bits: `W_WB` to `WBW_` turns WWB into WBW.
    """
    pegs = m + n
    cells = pegs + 1
    bit_patterns = np.arange(1 << pegs, dtype=np.int32)
    words = bit_patterns[np.bitwise_count(bit_patterns) == n]
    rank = np.zeros(1 << pegs, np.int32)
    rank[words] = np.arange(len(words))
    same_word = rank[words] * cells  # Each word's state with the hole in cell 0.

    # `edges[word, hole, direction]` is the next state. Each begins as a loop, and a move off the
    # board stays one, so that every state has four edges.
    state_count = len(words) * cells
    edges = np.repeat(np.arange(state_count, dtype=np.int32), 4).reshape(-1, cells, 4)
    for hole in range(pegs):
        edges[:, hole, _ONE_RIGHT] = same_word + hole + 1
        edges[:, hole + 1, _ONE_LEFT] = same_word + hole
        if hole + 2 < cells:
            # Two bits are swapped by flipping both if they differ.
            differ = ((words >> hole) ^ (words >> (hole + 1))) & 1
            both_bits = 0b11 << hole
            swapped_word = rank[words ^ (differ * both_bits)] * cells
            edges[:, hole, _TWO_RIGHT] = swapped_word + hole + 2
            edges[:, hole + 2, _TWO_LEFT] = swapped_word + hole

    row_starts = np.arange(0, edges.size + 1, 4, dtype=np.int32)
    graph = csr_array((np.ones(edges.size), edges.ravel(), row_starts))

    start_word = ((1 << n) - 1) << m  # m white pegs, then n black ones.
    start = rank[start_word] * cells + m
    reached = breadth_first_order(graph, start, return_predecessors=False)
    return len(reached)


def dict_search(puzzle: Puzzle) -> int:
    """The usual BFS over tuples, for one hole and the default rules."""
    sources = []  # For each cell, the cells from which a peg can move into it.
    for routes in puzzle.geometry.routes:
        sources.append([route.source for route in routes])

    start = tuple(puzzle.encode(puzzle.start))
    distance = {start: 0}
    queue = deque([start])
    while queue:
        board = queue.popleft()
        hole = board.index(0)
        for source in sources[hole]:
            cells = list(board)
            cells[hole] = cells[source]
            cells[source] = 0
            after = tuple(cells)
            if after not in distance:
                distance[after] = distance[board] + 1
                queue.append(after)
    return len(distance)


def all_states(puzzle: Puzzle, threads: int = 1) -> int | None:
    return solve(puzzle, all_states=True, threads=threads).states


def rows() -> Iterator[Row]:
    ours_on_row = partial(all_states, Puzzle("10-10"))
    scipy_on_row = partial(scipy_row, 10, 10)
    yield compare("BFS, 10-10 / SciPy", ours_on_row, scipy_on_row, target=25)

    grid = Puzzle("fore-and-aft")
    ours_on_grid = partial(all_states, grid)
    dict_on_grid = partial(dict_search, grid)
    yield compare("BFS, fore-and-aft / dict", ours_on_grid, dict_on_grid, target=50)

    assert ours_on_row() == scipy_on_row()
    assert ours_on_grid() == dict_on_grid()

    large = Puzzle("12-12")
    two_threads = partial(all_states, large, threads=2)
    one_thread = partial(all_states, large, threads=1)
    yield compare("BFS, 12-12, two threads / one", two_threads, one_thread, target=1, repeats=3)
