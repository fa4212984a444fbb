"""A job on a Dask worker that shares no disk: its files travel by way of the scheduler."""

import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from pegs_experiments.runs.layout import EVENTS, LAST, LOCK, RECORD, RUN_FILES
from pegs_experiments.runs.storage import write_bytes
from pegs_experiments.sweep.job import INTERRUPTED, run_job

Files = dict[str, bytes]
STOP = -1
"""The pulse of a caller that wants its jobs to stop."""
_PULSE_SECONDS = 0.5
_ORPHAN_SECONDS = 30
_BYTES_A_SECOND = 5 * 2**20
"""A large checkpoint is sent less often, to keep within this."""


class Mailbox:
    """One sweep's corner of the scheduler: the caller's pulse, and each job's latest checkpoint."""

    def __init__(self, client: Any, sweep: str) -> None:
        from distributed import Queue

        self._client, self._sweep = client, sweep
        self._news = Queue(f"{sweep}-news", client)

    def get(self, key: str) -> Any:
        return self._client.get_metadata([self._sweep, key], None)

    def set(self, key: str, value: Any) -> None:
        self._client.set_metadata([self._sweep, key], value)

    def announce(self, name: str) -> None:
        self._news.put(name)

    def news(self) -> list[str]:
        """The jobs that have begun, or sent a checkpoint, since the last call."""
        return list(dict.fromkeys(self._news.get(batch=True))) if self._news.qsize() else []

    def clear(self) -> None:
        self._client.set_metadata([self._sweep], {})


class _Courier:
    """Sends each new checkpoint back, and stops the job when the caller asks or has gone."""

    def __init__(self, mailbox: Mailbox, name: str, folder: Path) -> None:
        self._mailbox, self._name, self._folder = mailbox, name, folder
        self.stop, self._sent, self._pulse = threading.Event(), self._stamp(), None
        self._heard_at = self._listen_at = self._send_at = time.monotonic()

    def __call__(self) -> None:
        if (now := time.monotonic()) < self._listen_at:
            return
        self._listen_at, pulse = now + _PULSE_SECONDS, self._mailbox.get("pulse")
        if pulse != self._pulse:
            self._pulse, self._heard_at = pulse, now
        if pulse in (STOP, None) or now - self._heard_at > _ORPHAN_SECONDS:
            self.stop.set()
        elif now >= self._send_at and (stamp := self._stamp()) != self._sent:
            self._sent, files = stamp, pack(self._folder)
            self._mailbox.set(f"files/{self._name}", files)
            self._mailbox.announce(self._name)
            self._send_at = time.monotonic() + sum(map(len, files.values())) / _BYTES_A_SECOND

    def _stamp(self) -> int:
        return (self._folder / LAST).stat().st_mtime_ns if (self._folder / LAST).exists() else 0


def run_job_elsewhere(
    config: str, files: Files, sweep: str | None = None, name: str = ""
) -> tuple[str | None, Files]:
    """`run_job` on a worker. If another worker began this job, it goes on from that checkpoint."""
    with tempfile.TemporaryDirectory(prefix="pegs-") as scratch:
        folder = Path(scratch)
        if sweep is None:
            unpack(files, folder)
            return run_job(config, folder), pack(folder)
        from distributed import get_client

        mailbox = Mailbox(get_client(), sweep)
        if mailbox.get("pulse") in (STOP, None):
            return INTERRUPTED, {}
        mailbox.announce(name)
        unpack(mailbox.get(f"files/{name}") or files, folder)
        courier = _Courier(mailbox, name, folder)
        return run_job(config, folder, courier.stop, courier), pack(folder)


def pack(folder: Path) -> Files:
    """A run's own files. The checkpoint is read first, so the others reach at least as far."""
    names = dict.fromkeys(name for name in (LAST, *RUN_FILES) if name != LOCK)
    files = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
    events = sorted(folder.glob(f"{EVENTS}/events.out.tfevents.*"))
    return files | {f"{EVENTS}/{path.name}": path.read_bytes() for path in events}


def unpack(files: Files, folder: Path) -> None:
    """The record goes first and the checkpoint last, so half a run never looks finished."""
    for name in sorted(files, key=lambda name: (name != RECORD, name == LAST)):
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise PegsError(f"a worker sent a file outside its run: {name}")
        write_bytes(folder / name, files[name])
