"""A job on a Dask worker that shares no disk: its files travel by way of the scheduler."""

import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.run_layout import EVENTS, LAST, LOCK, RUN_FILES, RUN_JSON
from jumping_pegs.utils.writing import write_bytes
from pegs_experiments.sweep.job import INTERRUPTED, run_job

Files = dict[str, bytes]
"""The contents of a run's files, by their paths inside its folder."""
STOP = -1
"""The heartbeat of a caller that wants its jobs to stop."""
_HEARTBEAT_SECONDS = 0.5
"""How often a job reads the heartbeat."""
_ORPHAN_SECONDS = 30
"""If the heartbeat stays the same for this long, a job takes its caller to have gone."""
_BYTES_A_SECOND = 5 * 2**20
"""A large checkpoint is sent less often, to keep within this."""


class SchedulerStore:
    """What a sweep's caller and its jobs leave for each other on the scheduler.

    It has two kinds of key:

    - `heartbeat` is a number that the caller keeps raising to show that it is still there. It is
      `STOP` when the jobs should stop, and absent once the sweep is over.
    - `files/NAME` holds the files of that job's latest checkpoint.

    A queue of names tells the caller which jobs have something new.
    """

    def __init__(self, client: Any, sweep: str) -> None:
        from distributed import Queue

        self._client = client
        self._sweep = sweep
        self._news = Queue(f"{sweep}-news", client)

    def get(self, key: str) -> Any:
        """The value under a key, or None if there is none."""
        return self._client.get_metadata([self._sweep, key], None)

    def set(self, key: str, value: Any) -> None:
        self._client.set_metadata([self._sweep, key], value)

    def announce(self, name: str) -> None:
        """Tell the caller that a job has begun, or has sent a checkpoint."""
        self._news.put(name)

    def news(self) -> list[str]:
        """The jobs that have begun, or sent a checkpoint, since the last call."""
        if not self._news.qsize():
            return []
        names = self._news.get(batch=True)
        return list(dict.fromkeys(names))

    def clear(self) -> None:
        """Remove every key of this sweep."""
        self._client.set_metadata([self._sweep], {})


class _CheckpointSync:
    """Sends each new checkpoint back, and stops the job when the caller asks or has gone."""

    def __init__(self, store: SchedulerStore, name: str, folder: Path) -> None:
        self._store = store
        self._name = name
        self._folder = folder
        self.stop = threading.Event()
        self._sent_version = self._checkpoint_version()
        self._last_heartbeat: int | None = None

        now = time.monotonic()
        self._heartbeat_changed_at = now
        self._next_poll_at = now
        self._next_send_at = now

    def poll(self) -> None:
        """Do whatever is due. This is called again and again while the job trains."""
        now = time.monotonic()
        if now < self._next_poll_at:
            return
        self._next_poll_at = now + _HEARTBEAT_SECONDS

        heartbeat = self._store.get("heartbeat")
        if heartbeat != self._last_heartbeat:
            self._last_heartbeat = heartbeat
            self._heartbeat_changed_at = now
        is_orphaned = now - self._heartbeat_changed_at > _ORPHAN_SECONDS

        if _means_stop(heartbeat) or is_orphaned:
            self.stop.set()
        elif now >= self._next_send_at:
            self._send_checkpoint_if_new()

    def _send_checkpoint_if_new(self) -> None:
        version = self._checkpoint_version()
        if version == self._sent_version:
            return

        files = pack(self._folder)
        self._sent_version = version
        self._store.set(f"files/{self._name}", files)
        self._store.announce(self._name)

        bytes_sent = sum(len(contents) for contents in files.values())
        self._next_send_at = time.monotonic() + bytes_sent / _BYTES_A_SECOND

    def _checkpoint_version(self) -> int:
        """When the checkpoint was last written, or 0 if there is none."""
        checkpoint = self._folder / LAST
        if not checkpoint.exists():
            return 0
        return checkpoint.stat().st_mtime_ns


def _means_stop(heartbeat: int | None) -> bool:
    return heartbeat is None or heartbeat == STOP


def run_job_elsewhere(
    config: str, files: Files, sweep: str | None = None, name: str = ""
) -> tuple[str | None, Files]:
    """`run_job` on a worker. If another worker began this job, it goes on from that checkpoint.

    Args:
        config: the run's config as JSON.
        files: the files that the run had when the job was submitted.
        sweep: the name of the sweep's `SchedulerStore`. Without one, nothing is sent until the job
            ends.
        name: the job's name in that store.

    Returns:
        What `run_job` returned, and the run's files.
    """
    with tempfile.TemporaryDirectory(prefix="pegs-") as scratch:
        folder = Path(scratch)
        if sweep is None:
            unpack(files, folder)
            error = run_job(config, folder)
            return error, pack(folder)

        from distributed import get_client

        store = SchedulerStore(get_client(), sweep)
        if _means_stop(store.get("heartbeat")):
            return INTERRUPTED, {}
        store.announce(name)

        newer_files = store.get(f"files/{name}")
        unpack(newer_files or files, folder)
        checkpoint_sync = _CheckpointSync(store, name, folder)
        error = run_job(config, folder, checkpoint_sync.stop, meanwhile=checkpoint_sync.poll)
        return error, pack(folder)


def pack(folder: Path) -> Files:
    """Read a run's own files.

    The run may still be training. Its checkpoint is read first, so that its metrics and other
    files cover at least the steps that the checkpoint does.
    """
    other_names = [name for name in RUN_FILES if name not in (LAST, LOCK)]
    files = {}
    for name in (LAST, *other_names):
        path = folder / name
        if path.is_file():
            files[name] = path.read_bytes()

    for path in sorted(folder.glob(f"{EVENTS}/events.out.tfevents.*")):
        files[f"{EVENTS}/{path.name}"] = path.read_bytes()
    return files


def unpack(files: Files, folder: Path) -> None:
    """Write a run's files into a folder, and refuse any whose path leads outside it."""
    for name in sorted(files, key=_writing_order):
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise PegsError(f"a worker sent a file outside its run: {name}")
        write_bytes(path, files[name])


def _writing_order(name: str) -> int:
    """The record goes first and the checkpoint last, so a half-written run never looks finished."""
    if name == RUN_JSON:
        return 0
    if name == LAST:
        return 2
    return 1
