"""One run of a sweep. It gets its own process, so a crash or a random seed affects no other."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from jumping_pegs.errors import PegsError
from pegs_agents.user_code import is_users_error
from pegs_experiments.runs.config import validate
from pegs_experiments.runs.layout import LAST, LOCK, RECORD
from pegs_experiments.runs.storage import write_bytes
from pegs_experiments.training import launch

Files = dict[str, bytes]
_TRIES = 3
_CUT_SHORT = 75


def run_job(config: str, folder: Path, stop: threading.Event | None = None) -> str | None:
    """Train or finish one run, given its config as JSON. Return why it failed, if it did.

    A process that is killed is started again from its checkpoint.
    """
    command = [sys.executable, "-P", "-m", __name__, str(folder.absolute())]
    environment = {"OMP_NUM_THREADS": "1", **os.environ}
    for _ in range(_TRIES):
        if stop and stop.is_set():
            return "interrupted"
        with tempfile.TemporaryFile() as log:
            with subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment
            ) as process:
                _supervise(process, config, stop or threading.Event())
            if process.returncode == 0:
                return None
            if process.returncode > 0 and process.returncode != _CUT_SHORT:
                log.seek(0)
                lines = log.read().decode(errors="replace").strip().splitlines()
                return lines[-1] if lines else f"exit status {process.returncode}"
    return f"its process was killed {_TRIES} times"


def run_job_elsewhere(config: str, files: Files) -> tuple[str | None, Files]:
    """`run_job` on a worker that shares no disk: the run's files arrive and leave in memory."""
    with tempfile.TemporaryDirectory(prefix="pegs-") as scratch:
        unpack(files, Path(scratch))
        return run_job(config, Path(scratch)), pack(Path(scratch))


def pack(folder: Path) -> Files:
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != LOCK]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def unpack(files: Files, folder: Path) -> None:
    """The record goes first and the checkpoint last, so half a run never looks finished."""
    for name in sorted(files, key=lambda name: (name != RECORD, name == LAST)):
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise PegsError(f"a worker sent a file outside its run: {name}")
        write_bytes(folder / name, files[name])


def _supervise(process: "subprocess.Popen[bytes]", config: str, stop: threading.Event) -> None:
    """Send the config, then keep the pipe open until the run ends or should stop."""
    assert process.stdin
    try:
        process.stdin.write(config.encode() + b"\n")
    except BrokenPipeError:
        return
    while process.poll() is None and not stop.wait(0.1):
        pass


def _stop_when_orphaned() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


def _main(folder: Path) -> int | str:
    config = validate(json.loads(sys.stdin.buffer.readline()))
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    try:
        begun = (folder / RECORD).exists()
        trained = (
            launch.go_on(folder, {"algo": config.algo}) if begun else launch.start(config, folder)
        )
    except (PegsError, OSError) as error:
        if is_users_error(error):
            raise
        return str(error)
    return _CUT_SHORT if trained.stopped == "interrupted" else 0


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1])))
