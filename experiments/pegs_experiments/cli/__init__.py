"""The `pegs` command. Only the subcommand that runs is imported."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

if TYPE_CHECKING:
    import typer

COMMANDS = (
    "solve",
    "puzzles",
    "table",
    "train",
    "evaluate",
    "prove",
    "watch",
    "play",
    "check",
    "dataset",
    "sweep",
    "report",
    "paper",
)


def make_app(arguments: list[str]) -> "typer.Typer":
    """The app for these arguments: their subcommand if they begin with one, or else all.

    A subcommand's `for_arguments`, if it has one, may fit its flags to them, or rewrite them.
    """
    import typer

    app = typer.Typer(
        help="Reinforcement learning against a known optimum: the jumping-pegs puzzle.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    def show_version(asked: bool) -> None:
        if asked:
            print("pegs", import_module("importlib.metadata").version("jumping-pegs"))
            raise typer.Exit

    version = typer.Option("--version", help="Print the version.", callback=show_version)

    @app.callback()
    def pegs(_: Annotated[bool, version] = False) -> None:
        """Makes `pegs` a group, however few commands it has."""

    for name in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        module = import_module(f"{__name__}.{name}")
        adapt = getattr(module, "for_arguments", None)
        app.command(name)(adapt(arguments) if adapt else getattr(module, name))
    return app


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. Bad input gets one line and status 2."""
    from typer import TyperException

    from jumping_pegs.errors import PegsError

    arguments = list(arguments) or ["--help"]
    try:
        return make_app(arguments)(arguments, prog_name="pegs", standalone_mode=False) or 0
    except TyperException as error:
        message = error.format_message()
    except (PegsError, OSError, MemoryError) as error:
        from pegs_agents.user_code import is_users_error

        if is_users_error(error):
            raise
        message = "out of memory" if isinstance(error, MemoryError) else str(error)
        if isinstance(error, OSError):
            message = f"{error.filename or 'cannot write'}: {error.strerror or error}"
    print("pegs:", " ".join(message.split()), file=sys.stderr)
    return 2


def main() -> None:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if (stream := getattr(sys, name)) is None:  # The shell closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
        else:
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # Imports make millions of objects, and next to no garbage.
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    gc.freeze()  # Spares the collector a last walk over them.
    sys.exit(status)
