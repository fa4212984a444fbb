"""One run of a sweep. It gets its own process, so a crash or a random seed affects no other.

Where the platform has a fork server, the processes come from one that has imported torch already.
A pipe joins each to its parent. The child sends its error through it, and stops when the parent
closes it.
"""

import json
import multiprocessing
import os
import secrets
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.run_layout import RUN_JSON
from pegs_agents.randomness import seed_generators
from pegs_agents.user_code import is_users_error
from pegs_experiments.runs.config import validate
from pegs_experiments.runs.own_code import loaded, users_code
from pegs_experiments.training import launch

INTERRUPTED = "interrupted"
_TRIES = 3
_POLL_SECONDS = 0.1
_SECONDS_BEFORE_RETRY = 0.5
_PRELOAD = ["pegs_experiments.sweep.preload"]
_STARTING = threading.Lock()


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
    for attempt in range(_TRIES):
        # Ctrl-C reaches the child too, which may end before this process has heard it.
        if stop.wait(_SECONDS_BEFORE_RETRY if attempt else 0):
            return INTERRUPTED
        error = _run_child(config, folder, stop, meanwhile)
        if error != INTERRUPTED:
            return error
    return INTERRUPTED if stop.is_set() else f"its process was killed {_TRIES} times"


def _run_child(
    config: str, folder: Path, stop: threading.Event, meanwhile: Callable[[], None]
) -> str | None:
    """Start a child and wait for it. One that was stopped or killed gives `INTERRUPTED`."""
    context: Any = multiprocessing.get_context("spawn")
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOAD)

    to_child, to_parent = context.Pipe()
    process = context.Process(target=_main, args=(config, folder.absolute(), to_parent))
    try:
        with _ready_for_children(), to_parent:
            process.start()
        while not stop.is_set():
            if to_child.poll(_POLL_SECONDS):
                return to_child.recv()
            meanwhile()
    except (EOFError, ConnectionError):  # It was killed, or the fork server was.
        pass
    finally:
        to_child.close()
        if process.pid:
            process.join()
    return INTERRUPTED


@contextmanager
def _ready_for_children() -> Iterator[None]:
    """Set up this process for starting a child or the fork server, and undo that afterwards."""
    this_process = multiprocessing.current_process()
    with _STARTING:
        environment = dict(os.environ)
        is_daemon = this_process.daemon
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        os.environ["PYTHONSAFEPATH"] = "1"  # No file in the current folder may shadow a library.
        # Dask's workers set this, and it makes a learner return its memory at each step.
        os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)
        # Dask's workers are daemons, which may not start children. Ours stop when the pipe closes.
        this_process.daemon = False
        try:
            yield
        finally:
            this_process.daemon = is_daemon
            for name in os.environ.keys() - environment.keys():
                del os.environ[name]
            os.environ.update(environment)


def _main(config: str, folder: Path, to_parent: Connection) -> None:
    """The child process. It starts or resumes the run, and sends what `_run_child` returns."""
    null = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):  # What a user's code prints must not reach the sweep's output.
        os.dup2(null, descriptor)
    seed_generators(secrets.randbits(32))  # Every fork begins with the server's generators.
    threading.Thread(target=_stop_when_closed, args=[to_parent], daemon=True).start()

    try:
        outcome = _train(config, folder)
    except Exception as error:
        outcome = _one_line(error)
    with suppress(OSError):  # The parent has asked it to stop, or has gone.
        to_parent.send(outcome)


def _train(config_json: str, folder: Path) -> str | None:
    keys = json.loads(config_json)
    config = loaded(validate(keys), keys)
    config.require_recorded_hashes("algo", "bonus", "network")
    if (folder / RUN_JSON).exists():
        changes = config.model_dump(include={"algo", *users_code(config), *config.resumable})
        trained = launch.resume_run(folder, changes)
    else:
        trained = launch.start(config, folder)
    return INTERRUPTED if trained.stopped == INTERRUPTED else None


def _stop_when_closed(to_parent: Connection) -> None:
    with suppress(EOFError, OSError):
        to_parent.recv()
    signal.raise_signal(signal.SIGTERM)


def _one_line(error: Exception) -> str:
    """An error's message. Unless it is one that we expect, its type and its place come first."""
    message = " ".join(str(error).split())
    is_expected = isinstance(error, PegsError | OSError) and not is_users_error(error)
    if is_expected:
        return message

    frame = traceback.extract_tb(error.__traceback__)[-1]
    file_name = Path(frame.filename).name
    return f"{type(error).__name__} at {file_name}, line {frame.lineno}: {message}"
