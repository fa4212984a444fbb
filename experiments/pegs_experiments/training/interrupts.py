"""Turn Ctrl-C and SIGTERM into a request to stop, so that no training step is left half done."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Interrupted(BaseException):
    """Leaves a `interruptible` block. It is no `Exception`, so user code does not catch it."""


class StopRequest(threading.Event):
    """Set by either signal. A second Ctrl-C does not wait, and raises `KeyboardInterrupt`."""

    signal_number: int | None = None
    _abortable = False
    """Whether a `interruptible` block is running."""
    _ctrl_c_pressed = False

    def handle(self, number: int, _frame: object) -> None:
        """The signal handler."""
        if number == signal.SIGINT:
            if self._ctrl_c_pressed:
                raise KeyboardInterrupt
            self._ctrl_c_pressed = True

        self.signal_number = number
        self.set()
        if self._abortable:
            self._abortable = False
            raise _Interrupted


@contextmanager
def interruptible(stop: threading.Event) -> Iterator[None]:
    """A signal leaves this block at once. It is for work that can be dropped and done again.

    `stop` may also be a plain event, which no signal reaches. The block then runs to its end.
    """
    # There are two `try` blocks, because the signal may also arrive during the `finally`.
    try:
        try:
            vars(stop)["_abortable"] = True
            yield
        finally:
            vars(stop)["_abortable"] = False
    except _Interrupted:
        pass


@contextmanager
def stop_requests(raises: bool = False) -> Iterator[StopRequest]:
    """Give an event that either signal sets. Outside the main thread, signals stay as they are.

    If it `raises`, a signal that was heard becomes an exception when the block has ended.
    """
    stop = StopRequest()
    earlier_handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            earlier_handlers[number] = signal.signal(number, stop.handle)

    try:
        yield stop
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)

    if raises and stop.signal_number == signal.SIGINT:
        raise KeyboardInterrupt
    if raises and stop.signal_number:
        raise SystemExit(128 + stop.signal_number)


@contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """Let SIGTERM raise `SystemExit`, so that `with` blocks end. A handler of the user's stays."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    signal.signal(signal.SIGTERM, _exit)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is _exit:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _exit(number: int, _frame: object) -> None:
    if isinstance(sys.exception(), SystemExit):
        return  # The process is ending already, and saving its work.
    raise SystemExit(128 + number)  # The status that a shell gives a process ended by a signal.
