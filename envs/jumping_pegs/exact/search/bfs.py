"""What the implementations of breadth-first search share: their interface, and their threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np

from jumping_pegs.utils.memory import usable_cores

Mapper = Callable[..., Iterator[Any]]
"""`map`, or a thread pool's."""

_MAX_THREADS = 8


class Bfs(Protocol):
    """The visited boards of a search, each marked with its depth modulo `period`.

    It begins with only its root marked, at depth 0.
    """

    period: int

    def depths(self, boards: np.ndarray) -> np.ndarray:
        """Each board's mark, or -1 if it has not been visited."""

    def advance(self, depth: int, each: Mapper) -> Iterator[int]:
        """Mark the layer at `depth` in short blocks, yielding how many boards each one found."""


def thread_count(wanted: int | None) -> int:
    """The threads that a search uses: as many as are wanted, or else one for each core."""
    return wanted or min(usable_cores(), _MAX_THREADS)


@contextmanager
def threaded_map(threads: int | None) -> Iterator[Mapper]:
    """A `map` that uses threads. Work that is still waiting at the end is dropped."""
    count = thread_count(threads)
    if count == 1:
        yield map
        return
    pool = ThreadPoolExecutor(count)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
