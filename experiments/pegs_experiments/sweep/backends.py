"""Where a sweep's jobs run: in local processes, or on a Dask cluster.

Both backends take `jobs`, which maps the name of each run's folder to its config as JSON. They
yield each job's name and its error, or None, as it ends.
"""

import itertools
import logging
import math
import queue
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from pegs_experiments.runs.folder import locked
from pegs_experiments.sweep.job import run_job
from pegs_experiments.sweep.remote import (
    STOP,
    Files,
    SchedulerStore,
    pack,
    run_job_elsewhere,
    unpack,
)

Endings = Iterator[tuple[str, str | None]]
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.25
_STOP_SECONDS = 30
"""How long to wait, after Ctrl-C, for the last checkpoints."""


def run_locally(jobs: dict[str, str], out: Path, workers: int, stop: threading.Event) -> Endings:
    """Train in the folders under `out`, `workers` at a time.

    An interrupted run keeps its checkpoint.
    """
    with ThreadPoolExecutor(workers) as pool:
        names_by_future = {}
        for name, config in jobs.items():
            future = pool.submit(run_job, config, out / name, stop)
            names_by_future[future] = name

        try:
            while names_by_future:
                # On Windows, Ctrl-C is heard only between waits, so each is short.
                ended, _ = wait(names_by_future, _POLL_SECONDS, FIRST_COMPLETED)
                for future in ended:
                    yield names_by_future.pop(future), future.result()
        finally:
            stop.set()


def run_on_cluster(jobs: dict[str, str], out: Path, address: str, stop: threading.Event) -> Endings:
    """Train on Dask workers, and save their checkpoints under `out` as they come.

    The scheduler gives a dead worker's job to another. It gives up after a few deaths, so a job
    that got further in the meantime is submitted again.
    """
    with _connect(address) as client:
        sweep = _ClusterSweep(client, jobs, out, stop)
        with _sending_heartbeats(sweep.store, stop):
            for name in jobs:
                sweep.submit(name)
            yield from sweep.endings()


class _ClusterSweep:
    """The caller's side of a sweep on a cluster: it submits jobs, and saves what they send back."""

    def __init__(self, client: Any, jobs: dict[str, str], out: Path, stop: threading.Event) -> None:
        self._client = client
        self._jobs = jobs
        self._out = out
        self._stop = stop
        self._sweep_id = f"pegs-{secrets.token_hex(8)}"
        self.store = SchedulerStore(client, self._sweep_id)

        # Each of these holds jobs by name.
        self._futures: dict[str, Any] = {}  # Submitted, and their results not yet taken.
        self._running: set[str] = set()  # Begun by a worker.
        self._progressed: set[str] = set()  # Sent a checkpoint since they were last submitted.
        self._ended = queue.SimpleQueue[str]()  # Filled from Dask's own thread.

    def submit(self, name: str) -> None:
        """Send a job to the scheduler, with the files that its run has so far."""
        config = self._jobs[name]
        files = pack(self._out / name)
        future = self._client.submit(
            run_job_elsewhere, config, files, self._sweep_id, name, pure=False
        )
        self._futures[name] = future
        future.add_done_callback(lambda _: self._ended.put(name))

    def endings(self) -> Endings:
        """Wait for the jobs. Once asked to stop, wait only for those running, and not for long."""
        deadline = math.inf
        while self._has_jobs_to_wait_for() and time.monotonic() < deadline:
            if self._stop.is_set():
                deadline = min(deadline, time.monotonic() + _STOP_SECONDS)
            self._save_new_checkpoints()

            try:
                name = self._ended.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            self._running.discard(name)

            try:
                error, files = self._futures.pop(name).result()
            except Exception as failure:  # Whatever broke there, the other jobs go on.
                if name in self._progressed and not self._stop.is_set():
                    self._progressed.remove(name)
                    self.submit(name)
                    continue
                message = f"{type(failure).__name__}: {failure}"
                error = message.splitlines()[0]
                files = {}

            if error and error.startswith("cannot load"):
                error += "; each worker needs that code, under the same name"
            if files:
                self._save(name, files)
            self.store.set(f"files/{name}", None)
            yield name, error

    def _has_jobs_to_wait_for(self) -> bool:
        if not self._futures:
            return False
        return bool(self._running) or not self._stop.is_set()

    def _save_new_checkpoints(self) -> None:
        for name in self._futures.keys() & self.store.news():
            self._running.add(name)
            files = self.store.get(f"files/{name}")
            if files:
                self._save(name, files)
                self._progressed.add(name)

    def _save(self, name: str, files: Files) -> None:
        folder = self._out / name
        with locked(folder):
            unpack(files, folder)


@contextmanager
def _sending_heartbeats(store: SchedulerStore, stop: threading.Event) -> Iterator[None]:
    """Tell the jobs that their caller is still there, or that it wants them to stop."""
    sweep_is_over = threading.Event()

    def send_heartbeats() -> None:
        with suppress(Exception):  # If the scheduler has gone, the caller's own calls say so.
            for count in itertools.count(1):
                heartbeat = STOP if stop.is_set() else count
                store.set("heartbeat", heartbeat)
                if sweep_is_over.wait(_POLL_SECONDS):
                    break
            store.clear()

    store.set("heartbeat", 0)
    thread = threading.Thread(target=send_heartbeats, daemon=True)
    thread.start()
    try:
        yield
    finally:
        sweep_is_over.set()
        thread.join(_CONNECT_SECONDS)


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    """A Dask client. Failing to reach the scheduler, or losing it, raises a `PegsError`."""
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
        try:
            yield client
        except Exception as error:
            is_dask_error = type(error).__module__.startswith("distributed")
            if client.status == "running" and not is_dask_error:
                raise
            message = f"lost the Dask scheduler at {address}; run this again to go on"
            raise PegsError(message) from None
