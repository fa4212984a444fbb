"""Where a sweep's jobs run. Both backends yield each job's name and error as it ends."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from pegs_experiments.runs.folder import locked
from pegs_experiments.sweep.job import pack, run_job, run_job_elsewhere, unpack

Endings = Iterator[tuple[str, str | None]]
_CONNECT_SECONDS = 10


def run_locally(jobs: dict[str, str], out: Path, workers: int, stop: threading.Event) -> Endings:
    """Train in place, `workers` at a time. An interrupted run keeps its checkpoint."""
    with ThreadPoolExecutor(workers) as pool:
        futures = {pool.submit(run_job, job, out / name, stop): name for name, job in jobs.items()}
        try:
            for name, future in _as_they_end(futures, stop):
                yield name, future.result()
        finally:
            stop.set()


def run_on_cluster(jobs: dict[str, str], out: Path, address: str, stop: threading.Event) -> Endings:
    """Train on Dask workers. The scheduler gives a dead worker's job to another."""
    with _client(address) as client:
        pool = client.get_executor(pure=False)
        futures = {
            pool.submit(run_job_elsewhere, job, pack(out / name)): name
            for name, job in jobs.items()
        }
        for name, future in _as_they_end(futures, stop):
            try:
                error, files = future.result()
            except Exception as failure:  # Whatever broke there, the other jobs go on.
                error, files = f"{type(failure).__name__}: {failure}".splitlines()[0], {}
            if files:
                with locked(out / name):
                    unpack(files, out / name)
            yield name, error


def _as_they_end(
    futures: dict[Future[Any], str], stop: threading.Event
) -> Iterator[tuple[str, Future[Any]]]:
    while futures and not stop.is_set():
        for future in wait(futures, 0.2, FIRST_COMPLETED).done:
            yield futures.pop(future), future


@contextmanager
def _client(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise PegsError('--scheduler needs the cluster extra: pip install ".[cluster]"') from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise PegsError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client
