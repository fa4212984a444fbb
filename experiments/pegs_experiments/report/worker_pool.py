"""Share out work between this process and a few others."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

Job = Callable[[], Any]
"""A picklable function whose result is picklable too."""


class WorkerPool:
    """Other processes take jobs from the last to the first, while this one works from the first."""

    def __init__(self, jobs: Mapping[int, Job]) -> None:
        self._waiting = deque(jobs.items())
        self._taken: dict[int, Future[Any]] = {}
        self._lock = threading.Lock()

    def claim(self, number: int) -> Any:
        """Take this job off the queue, or wait for the result of the worker that has it.

        None says to do it here: no worker took it, or the worker failed.
        """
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
def worker_pool(jobs: Mapping[int, Job], processes: int) -> Iterator[WorkerPool]:
    """Start workers on jobs that are numbered in ascending order. They end with the block."""
    workers = WorkerPool(jobs)
    if processes < 1:
        yield workers
        return

    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(processes, mp_context=context, initializer=_init_worker)
    try:
        for _ in range(processes):
            threading.Thread(target=workers.feed, args=[pool], daemon=True).start()
        yield workers
    finally:
        pool.shutdown(wait=False)
        for process in set(multiprocessing.active_children()) - others:
            process.kill()


def _init_worker() -> None:
    """In a worker: leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
