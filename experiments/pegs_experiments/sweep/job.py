"""One run of a sweep. It gets its own process, so a crash or a random seed affects no other."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from jumping_pegs.errors import PegsError
from pegs_agents.user_code import is_users_error
from pegs_experiments.runs.config import validate
from pegs_experiments.runs.layout import RECORD
from pegs_experiments.training import launch

INTERRUPTED = "interrupted"
_TRIES = 3
_FAILED, _CUT_SHORT = 70, 75
"""A job's own exit statuses. Any other means that it was killed, which has no sign on Windows."""
_POLL_SECONDS = 0.1


def run_job(
    config: str,
    folder: Path,
    stop: threading.Event | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> str | None:
    """Train or finish one run, given its config as JSON. Return why it failed, if it did.

    A process that is killed is started again from its checkpoint.
    """
    stop, said = stop or threading.Event(), ""
    # Dask's workers set this, and it makes a learner return its memory to the system at each step.
    inherited = {k: v for k, v in os.environ.items() if k != "MALLOC_TRIM_THRESHOLD_"}
    environment = {"OMP_NUM_THREADS": "1", **inherited}
    for _ in range(_TRIES):
        if stop.is_set():
            return INTERRUPTED
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
            # The job runs for as long as its order exists. A pipe could deadlock it on Windows.
            (order := Path(scratch, "order.json")).write_text(config)
            command = [
                sys.executable,
                "-P",
                "-m",
                __name__,
                folder.absolute(),
                order,
                str(os.getpid()),
            ]
            with subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
            ) as process:
                try:
                    while process.poll() is None and not stop.wait(_POLL_SECONDS):
                        meanwhile()
                finally:
                    order.unlink()
            if process.returncode == 0:
                return None
            log.seek(0)
            said = "".join(log.read().decode(errors="replace").strip().splitlines()[-1:])
            if process.returncode == _FAILED:
                return said
    return (
        INTERRUPTED if stop.is_set() else f"its process was killed {_TRIES} times. {said}".strip()
    )


def _stop_when_unwanted(order: Path, parent: psutil.Process) -> None:
    with suppress(psutil.Error):
        while order.exists() and parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    signal.raise_signal(signal.SIGTERM)


def _main(folder: Path, order: Path, parent: int) -> int:
    try:
        watching = (order, psutil.Process(parent))
        config = validate(json.loads(order.read_text()))
        threading.Thread(target=_stop_when_unwanted, args=watching, daemon=True).start()
        if (folder / RECORD).exists():
            changes = config.model_dump(include={"algo", *config.resumable})
            trained = launch.go_on(folder, changes)
        else:
            trained = launch.start(config, folder)
    except Exception as error:
        if not order.exists():
            return _CUT_SHORT
        ours = isinstance(error, PegsError | OSError) and not is_users_error(error)
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{type(error).__name__} at {Path(place.filename).name}, line {place.lineno}: "
        print(("" if ours else where) + " ".join(str(error).split()), file=sys.stderr)
        return _FAILED
    return _CUT_SHORT if trained.stopped == INTERRUPTED else 0


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])))
