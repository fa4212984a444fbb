"""The `pegs` command. Only the subcommand that runs is imported."""

import gc
import glob
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

if TYPE_CHECKING:
    import typer

_GROUPS = {
    "Train": ("train", "sweep", "dataset"),
    "Compare": (
        "evaluate",
        "watch",
        "report",
        "diagnose",
        "prove",
        "benchmark",
        "leaderboard",
        "tasks",
        "check",
    ),
    "Puzzle": ("play", "solve", "puzzles", "table", "paper"),
}
COMMANDS = {name: group for group, names in _GROUPS.items() for name in names}
"""Each command's heading in `--help`."""

_STATUS_PIPE_CLOSED = 1
_SECONDS_TO_LEAVE_CALLBACK = 0.01
_STATUS_BAD_INPUT = 2
_STATUS_INTERRUPTED = 130


def make_app(arguments: list[str]) -> "typer.Typer":
    """Build the Typer app, with only the subcommand that `arguments` begin with, or else all.

    A subcommand is the function of that name in the module of that name. If the module defines
    `for_arguments`, that is called to make the function instead. It may choose the flags to suit
    the arguments, or rewrite the arguments in place.
    """
    import typer

    from pegs_experiments.cli.help import PlainCommand, PlainGroup

    app = typer.Typer(
        cls=PlainGroup,
        help="Reinforcement learning against a known optimum: the jumping-pegs puzzle.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    def show_version(asked: bool) -> None:
        if asked:
            from importlib import metadata

            print("pegs", metadata.version("jumping-pegs"))
            raise typer.Exit

    version = typer.Option("--version", help="Print the version.", callback=show_version)

    @app.callback()
    def pegs(_: Annotated[bool, version] = False) -> None:
        """Makes `pegs` a group, however few commands it has."""

    names = list(COMMANDS)
    if arguments and arguments[0] in COMMANDS:
        names = [arguments[0]]

    for name in names:
        module = import_module(f"{__name__}.{name}")
        if hasattr(module, "for_arguments"):
            command = module.for_arguments(arguments)
        else:
            command = getattr(module, name)
        app.command(name, cls=PlainCommand, rich_help_panel=COMMANDS[name])(command)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. Bad input gets one line and status 2."""
    from typer import TyperException

    from jumping_pegs.errors import PegsError
    from jumping_pegs.utils.files import printable

    arguments = list(arguments) or ["--help"]
    try:
        app = make_app(arguments)
        status = app(arguments, prog_name="pegs", standalone_mode=False)
        return status or 0
    except TyperException as error:
        message = error.format_message()
    except (PegsError, OSError, MemoryError) as error:
        from pegs_agents.user_code import is_users_error
        from pegs_experiments.cli.output import is_closed_pipe

        if is_users_error(error):
            raise  # An error in the user's own code keeps its traceback.
        if is_closed_pipe(error):
            sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115
            return _STATUS_PIPE_CLOSED
        message = _describe(error)

    one_line = " ".join(message.split())
    print("pegs:", printable(one_line), file=sys.stderr)
    return _STATUS_BAD_INPUT


def _describe(error: Exception) -> str:
    if isinstance(error, OSError):
        subject = error.filename or "cannot write"
        reason = error.strerror or error
        return f"{subject}: {reason}"
    if isinstance(error, MemoryError):
        return "out of memory"
    return str(error)


def _repeat_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a callback from C, as one may while Numba compiles."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(_SECONDS_TO_LEAVE_CALLBACK, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(unraisable)


def main() -> None:
    sys.unraisablehook = _repeat_lost_interrupt
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    _prepare_streams()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # It acts as Ctrl-C does.

    # Imports make millions of objects and next to no garbage, so collect rarely.
    gc.set_threshold(50_000)
    try:
        status = run(_expanded(sys.argv[1:]))
    except KeyboardInterrupt:
        status = _STATUS_INTERRUPTED

    if status == _STATUS_INTERRUPTED:
        # A Ctrl-C inside `exec`, which every dataclass calls, is marked as unhandled. Under
        # `python -m`, the process would then die of SIGINT. Another `exec` clears that mark.
        exec("pass")

    gc.freeze()  # Spares the collector a last walk over those objects at exit.
    sys.exit(status)


def _expanded(arguments: list[str]) -> list[str]:
    """The shells of Windows leave it to the program to expand a pattern such as `runs/*`."""
    if sys.platform != "win32":
        return arguments
    words = []
    for argument in arguments:
        is_pattern = "*" in argument or "?" in argument
        matches = sorted(glob.glob(argument)) if is_pattern else []  # noqa: PTH207
        words += matches or [argument]
    return words


def _prepare_streams() -> None:
    """Make the standard streams safe to use, even if closed or limited to a narrow encoding."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:  # The shell closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
        elif mode == "w" and not stream.isatty():  # Our own commands may read this text back.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        else:
            stream.reconfigure(errors="backslashreplace")
