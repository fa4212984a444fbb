"""Show on standard error that a command is at work, and how far it has come."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from jumping_pegs.utils import activity

_LINE_SECONDS = 10.0
_TICK_SECONDS = 0.1

Show = Callable[[float | None, str], None]
"""Takes the share done, if that is known, and a note."""


@contextmanager
def showing_progress(delay: float = 2.0) -> Iterator[None]:
    """After `delay` seconds, show what is given to `activity.report`.

    A thread does the showing, so that a terminal's bar moves even while a module loads. A log
    gets nothing until real work has begun, so that a refusal stays its only line.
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
                    show(share, note)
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

    A terminal gets a bar. A log file gets a line every ten seconds.
    """
    due = time.monotonic() + delay
    with ExitStack() as stack:
        bars: list[Any] = []

        def show(share: float | None, note: str) -> None:
            nonlocal due
            if time.monotonic() < due:
                return
            if not sys.stderr.isatty():
                due = time.monotonic() + _LINE_SECONDS
                percent = "" if share is None else f" ({share:.0%})"
                print(f"{title} {note}{percent}".strip(), file=sys.stderr, flush=True)
                return
            if not bars:
                bars.append(stack.enter_context(_bar()))
                bars[0].add_task(title, total=None, note=note)
            bars[0].update(0, note=note)
            bars[0].tasks[0].total = None if share is None else 1
            bars[0].tasks[0].completed = share or 0

        yield show


def _bar() -> Any:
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
