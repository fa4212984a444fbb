"""Show on standard error that a command is at work, and how far it has come."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from jumping_pegs.utils import activity
from jumping_pegs.utils.files import printable

_SECONDS_BETWEEN_LOG_LINES = 10.0
_TICK_SECONDS = 0.1

Show = Callable[[float | None, str], None]
"""Takes the share done, if that is known, and a note."""


@contextmanager
def showing_progress(delay: float = 2.0) -> Iterator[None]:
    """After `delay` seconds, show what is given to `activity.report`.

    A thread does the showing, so that a terminal's bar moves even while a module loads. If standard
    error is not a terminal, nothing is written before the first report. That way a command that
    refuses its input writes only its one-line error, however slowly it loads.
    """
    done = threading.Event()
    earlier_report = activity.latest

    def work_has_begun() -> bool:
        return activity.latest is not earlier_report

    def tick() -> None:
        while not sys.stderr.isatty() and not work_has_begun():
            if done.wait(_TICK_SECONDS):
                return

        with progress_bar("", delay) as show:
            while not done.wait(_TICK_SECONDS):
                if work_has_begun():
                    note, share = activity.latest
                    show(share, printable(note))
                else:
                    show(None, "Loading")

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def progress_bar(title: str, delay: float = 0.0) -> Iterator[Show]:
    """A function that takes the share done and a note, and shows them after `delay` seconds.

    A terminal gets a bar. A log file gets a line after five seconds, and then every ten.
    """
    due = time.monotonic() + (delay if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES / 2)
    with ExitStack() as stack:
        bar: Any = None  # Opened when it is first shown.

        def show(share: float | None, note: str) -> None:
            nonlocal due, bar
            if time.monotonic() < due:
                return

            if not sys.stderr.isatty():
                due = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
                percent = "" if share is None else f" ({share:.0%})"
                print(f"{title} {note}{percent}".strip(), file=sys.stderr, flush=True)
                return

            if bar is None:
                bar = stack.enter_context(_new_bar())
                bar.add_task(title, total=None, note=note)
            bar.update(0, note=note)

            # Set directly, as `update` cannot put the total back to None, which means unknown.
            task = bar.tasks[0]
            task.total = None if share is None else 1
            task.completed = share or 0

        yield show


def _new_bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
