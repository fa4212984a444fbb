"""Hear Ctrl-C and SIGTERM without being cut off in the middle of a step."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _CutShort(BaseException):
    """Leaves a `cutting_short` block. No handler of somebody's errors should catch it."""


class StopRequest(threading.Event):
    """Set by either signal. A second Ctrl-C does not wait, and raises `KeyboardInterrupt`."""

    _abortable = _pressed = False

    def hear(self, number: int, _frame: object) -> None:
        if number == signal.SIGINT:
            if self._pressed:
                raise KeyboardInterrupt
            self._pressed = True
        self.set()
        if self._abortable:
            self._abortable = False
            raise _CutShort


@contextmanager
def cutting_short(stop: threading.Event) -> Iterator[None]:
    """A signal leaves this block at once. It is for work that can be dropped and done again."""
    try:
        try:
            vars(stop)["_abortable"] = True
            yield
        finally:
            vars(stop)["_abortable"] = False
    except _CutShort:
        pass


@contextmanager
def stop_requests() -> Iterator[StopRequest]:
    """Outside the main thread, signals stay as they are."""
    stop = StopRequest()
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    earlier = {number: signal.signal(number, stop.hear) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
