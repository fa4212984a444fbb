"""Where a sweep's jobs run. Both backends yield each job's name and error as it ends."""

import itertools
import logging
import math
import queue
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from pegs_experiments.runs.folder import locked
from pegs_experiments.sweep.job import run_job
from pegs_experiments.sweep.remote import STOP, Files, Mailbox, pack, run_job_elsewhere, unpack

Endings = Iterator[tuple[str, str | None]]
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.25
_STOP_SECONDS = 30
"""How long to wait, after Ctrl-C, for the last checkpoints."""


def run_locally(jobs: dict[str, str], out: Path, workers: int, stop: threading.Event) -> Endings:
    """Train in place, `workers` at a time. An interrupted run keeps its checkpoint."""
    with ThreadPoolExecutor(workers) as pool:
        futures = {pool.submit(run_job, job, out / name, stop): name for name, job in jobs.items()}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            stop.set()


def run_on_cluster(jobs: dict[str, str], out: Path, address: str, stop: threading.Event) -> Endings:
    """Train on Dask workers, and keep their checkpoints as they come.

    The scheduler gives a dead worker's job to another. It gives up after a few deaths, so a job
    that got further in the meantime is submitted again.
    """
    with _client(address) as client:
        sweep = f"pegs-{secrets.token_hex(8)}"
        mailbox, ended = Mailbox(client, sweep), queue.SimpleQueue[Any]()
        futures: dict[str, Any] = {}
        begun: set[str] = set()
        advanced: set[str] = set()

        def submit(name: str) -> None:
            arguments = (jobs[name], pack(out / name), sweep, name)
            futures[name] = client.submit(run_job_elsewhere, *arguments, pure=False)
            futures[name].add_done_callback(lambda _: ended.put(name))

        def keep(name: str, files: Files | None) -> None:
            if files:
                with locked(out / name):
                    unpack(files, out / name)

        with _pulsing(mailbox, stop):
            for name in jobs:
                submit(name)
            deadline = math.inf
            while futures and (begun or not stop.is_set()) and time.monotonic() < deadline:
                if stop.is_set():
                    deadline = min(deadline, time.monotonic() + _STOP_SECONDS)
                for name in futures.keys() & mailbox.news():
                    begun.add(name)
                    if files := mailbox.get(f"files/{name}"):
                        keep(name, files)
                        advanced.add(name)
                try:
                    name = ended.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    continue
                begun.discard(name)
                try:
                    error, files = futures.pop(name).result()
                except Exception as failure:  # Whatever broke there, the other jobs go on.
                    if name in advanced and not stop.is_set():
                        advanced.remove(name)
                        submit(name)
                        continue
                    error, files = f"{type(failure).__name__}: {failure}".splitlines()[0], {}
                keep(name, files)
                mailbox.set(f"files/{name}", None)
                yield name, error


@contextmanager
def _pulsing(mailbox: Mailbox, stop: threading.Event) -> Iterator[None]:
    """Tell the jobs that their caller is still there, or that it wants them to stop."""
    over = threading.Event()

    def beat() -> None:
        with suppress(Exception):  # If the scheduler has gone, the caller's own calls say so.
            for count in itertools.count(1):
                mailbox.set("pulse", STOP if stop.is_set() else count)
                if over.wait(_POLL_SECONDS):
                    break
            mailbox.clear()

    mailbox.set("pulse", 0)
    (thread := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        thread.join(_CONNECT_SECONDS)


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
        try:
            yield client
        except Exception as error:
            if client.status == "running" and not type(error).__module__.startswith("distributed"):
                raise
            raise PegsError(
                f"lost the Dask scheduler at {address}; run this again to go on"
            ) from None
