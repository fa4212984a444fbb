"""One run of a sweep. It gets its own process, so a crash or a random seed affects no other.

`run_job` writes the config to a temporary file, and starts this module as a child process. The
child trains for as long as that file and its parent exist, so deleting the file asks it to stop.
A pipe could do the same, but might deadlock the child on Windows.
"""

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
from jumping_pegs.utils.run_layout import RUN_JSON
from pegs_agents.user_code import is_users_error
from pegs_experiments.runs.config import validate
from pegs_experiments.runs.own_code import loaded, users_code
from pegs_experiments.training import launch

INTERRUPTED = "interrupted"
_TRIES = 3
_POLL_SECONDS = 0.1
_SECONDS_BEFORE_RETRY = 0.5

# The child's own exit statuses. Any other means that it was killed: on Windows a killed process
# has no negative status to tell it by.
_EXIT_DONE = 0
_EXIT_FAILED = 70
_EXIT_CUT_SHORT = 75


def run_job(
    config: str,
    folder: Path,
    stop: threading.Event | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> str | None:
    """Train or finish one run. A process that is killed is started again from its checkpoint.

    Args:
        config: the run's config as JSON.
        folder: the run's folder, which may hold an unfinished run.
        stop: set it to interrupt the run.
        meanwhile: called several times a second while the run trains.

    Returns:
        Why it failed, `INTERRUPTED` if it was stopped, or None if it finished.
    """
    stop = stop or threading.Event()
    environment = _child_environment()

    last_line = ""
    for attempt in range(_TRIES):
        # Ctrl-C reaches the child too, which may end before this process has heard it.
        if stop.wait(_SECONDS_BEFORE_RETRY if attempt else 0):
            return INTERRUPTED
        exit_status, last_line = _run_child(config, folder, environment, stop, meanwhile)
        if exit_status == _EXIT_DONE:
            return None
        if exit_status == _EXIT_FAILED:
            return last_line

    if stop.is_set():
        return INTERRUPTED
    return f"its process was killed {_TRIES} times. {last_line}".strip()


def _child_environment() -> dict[str, str]:
    environment = dict(os.environ)
    environment.setdefault("OMP_NUM_THREADS", "1")
    environment["PYTHONIOENCODING"] = "utf-8"  # Its log is read as that, whatever the console has.
    # Dask's workers set this, and it makes a learner return its memory to the system at each step.
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    return environment


def _run_child(
    config: str,
    folder: Path,
    environment: dict[str, str],
    stop: threading.Event,
    meanwhile: Callable[[], None],
) -> tuple[int, str]:
    """Start a child and wait for it. Return its exit status and, if not 0, its last line."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        config_file = Path(scratch, "order.json")
        config_file.write_text(config)
        arguments = [str(folder.absolute()), str(config_file), str(os.getpid())]
        command = [sys.executable, "-P", "-m", __name__, *arguments]

        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment
        ) as process:
            try:
                while process.poll() is None and not stop.wait(_POLL_SECONDS):
                    meanwhile()
            finally:
                config_file.unlink()  # Asks the child to stop, if it is still training.
        if process.returncode == _EXIT_DONE:
            return _EXIT_DONE, ""

        log.seek(0)
        output = log.read().decode(errors="replace")
        lines = output.strip().splitlines()
        last_line = lines[-1] if lines else ""
        return process.returncode, last_line


def _stop_when_unwanted(config_file: Path, parent: psutil.Process) -> None:
    """In the child: wait until the config file or the parent has gone, then interrupt training."""
    with suppress(psutil.Error):
        while config_file.exists() and _is_alive(parent):
            time.sleep(_POLL_SECONDS)
    signal.raise_signal(signal.SIGTERM)


def _is_alive(process: psutil.Process) -> bool:
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def _one_line(error: Exception) -> str:
    """An error's message. Unless it is one that we expect, its type and its place come first."""
    message = " ".join(str(error).split())
    is_expected = isinstance(error, PegsError | OSError) and not is_users_error(error)
    if is_expected:
        return message

    frame = traceback.extract_tb(error.__traceback__)[-1]
    file_name = Path(frame.filename).name
    return f"{type(error).__name__} at {file_name}, line {frame.lineno}: {message}"


def _main(folder: Path, config_file: Path, parent_pid: int) -> int:
    """The child process. It starts or resumes the run, and returns its exit status."""
    try:
        parent = psutil.Process(parent_pid)
        keys = json.loads(config_file.read_text())
        config = loaded(validate(keys), keys)
        config.require_recorded_hashes("bonus", "network")
        watcher = threading.Thread(
            target=_stop_when_unwanted, args=(config_file, parent), daemon=True
        )
        watcher.start()

        if (folder / RUN_JSON).exists():
            changes = config.model_dump(include={"algo", *users_code(config), *config.resumable})
            trained = launch.resume_run(folder, changes)
        else:
            trained = launch.start(config, folder)
    except Exception as error:
        if not config_file.exists():  # It had been asked to stop.
            return _EXIT_CUT_SHORT
        print(_one_line(error), file=sys.stderr)
        return _EXIT_FAILED

    if trained.stopped == INTERRUPTED:
        return _EXIT_CUT_SHORT
    return _EXIT_DONE


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])))
