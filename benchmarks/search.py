"""The exact search, beside SciPy and a Python dict. Every peer's answer is checked."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from benchmarks.timing import Row, compare
from jumping_pegs import Puzzle, solve


def scipy_row(m: int, n: int) -> int:
    """Build the row's graph with whole-array operations, then count the states reached."""
    pegs, cells = m + n, m + n + 1
    every = np.arange(1 << pegs, dtype=np.int32)
    words = every[np.bitwise_count(every) == n]
    rank = np.zeros(1 << pegs, np.int32)
    rank[words] = np.arange(len(words))
    same = rank[words] * cells
    # A move off the board becomes a loop, so that every state has four edges.
    edges = np.repeat(np.arange(len(words) * cells, dtype=np.int32), 4).reshape(-1, cells, 4)
    for hole in range(pegs):
        edges[:, hole, 2], edges[:, hole + 1, 1] = same + hole + 1, same + hole
        if hole + 2 < cells:
            differ = (words >> hole ^ words >> hole + 1) & 1
            swapped = rank[words ^ differ * (3 << hole)] * cells
            edges[:, hole, 3], edges[:, hole + 2, 0] = swapped + hole + 2, swapped + hole
    firsts = np.arange(0, edges.size + 1, 4, dtype=np.int32)
    graph = csr_array((np.ones(edges.size), edges.ravel(), firsts))
    start = rank[((1 << n) - 1) << m] * cells + m
    return len(breadth_first_order(graph, start, return_predecessors=False))


def dict_search(puzzle: Puzzle) -> int:
    """The usual BFS over tuples, for one hole and the default rules."""
    sources = [[route.source for route in routes] for routes in puzzle.geometry.routes]
    start = tuple(puzzle.encode(puzzle.start))
    distance, queue = {start: 0}, deque([start])
    while queue:
        board = queue.popleft()
        hole = board.index(0)
        for source in sources[hole]:
            cells = list(board)
            cells[hole], cells[source] = cells[source], 0
            after = tuple(cells)
            if after not in distance:
                distance[after] = distance[board] + 1
                queue.append(after)
    return len(distance)


def all_states(puzzle: Puzzle, threads: int = 1) -> int | None:
    return solve(puzzle, all_states=True, threads=threads).states


def rows() -> Iterator[Row]:
    row, grid, large = Puzzle("10-10"), Puzzle("fore-and-aft"), Puzzle("12-12")
    yield compare("BFS, 10-10 / SciPy", lambda: all_states(row), lambda: scipy_row(10, 10), 25)
    yield compare(
        "BFS, fore-and-aft / dict", lambda: all_states(grid), lambda: dict_search(grid), 50
    )
    assert (all_states(row), all_states(grid)) == (scipy_row(10, 10), dict_search(grid))
    two, one = (lambda: all_states(large, 2)), (lambda: all_states(large, 1))
    yield compare("BFS, 12-12, two threads / one", two, one, 1, repeats=3)
