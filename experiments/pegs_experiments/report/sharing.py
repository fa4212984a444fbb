"""Share out work between this process and a few others."""

import multiprocessing
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

Job = Callable[[], Any]
"""A picklable function whose result is picklable too."""


class Helpers:
    """Other processes take jobs from the last to the first, while this one works from the first."""

    def __init__(self, jobs: Mapping[int, Job]) -> None:
        self._waiting = deque(jobs.items())
        self._taken: dict[int, Future[Any]] = {}
        self._lock = threading.Lock()

    def result(self, number: int) -> Any:
        """A helper's result for this job. None says to do it here: none took it, or it failed."""
        with self._lock:
            if self._waiting and self._waiting[0][0] == number:
                self._waiting.popleft()
            future = self._taken.get(number)
        if future is None or future.exception():
            return None
        return future.result()

    def feed(self, pool: ProcessPoolExecutor) -> None:
        """Keep one process busy. A job is handed over only when that process is free for it."""
        with suppress(RuntimeError):  # The pool is broken, or has been shut down.
            while True:
                with self._lock:
                    if not self._waiting:
                        return
                    number, job = self._waiting.pop()
                    future = pool.submit(job)
                    self._taken[number] = future
                future.exception()  # Waits.


@contextmanager
def helpers_for(jobs: Mapping[int, Job], processes: int) -> Iterator[Helpers]:
    """Start helpers on jobs that are numbered in ascending order. They end with the block."""
    helpers = Helpers(jobs)
    if processes < 1:
        yield helpers
        return

    others = set(multiprocessing.active_children())
    ignore_ctrl_c = (signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(
        processes, multiprocessing.get_context("spawn"), signal.signal, ignore_ctrl_c
    )
    try:
        for _ in range(processes):
            threading.Thread(target=helpers.feed, args=[pool], daemon=True).start()
        yield helpers
    finally:
        pool.shutdown(wait=False)
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
