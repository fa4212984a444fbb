"""The `pegs` command. Each subcommand imports what is heavy only when it runs."""

import os
import sys
from collections.abc import Sequence

import typer

from jumping_pegs.errors import PegsError
from pegs_experiments.cli import check, evaluate, paper, play, report, solve, sweep, train, watch

app = typer.Typer(
    help="Reinforcement learning against a known optimum: the jumping-pegs puzzle.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    solve.solve,
    solve.puzzles,
    train.train,
    evaluate.evaluate,
    watch.watch,
    play.play,
    check.check,
    sweep.sweep,
    report.report,
    paper.paper,
):
    app.command()(command)


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. Bad input gets one line and status 2."""
    try:
        return app(list(arguments) or ["--help"], prog_name="pegs", standalone_mode=False) or 0
    except PegsError as error:
        message = str(error)
    except typer.TyperException as error:
        message = error.format_message()
    except OSError as error:
        message = f"{error.filename or 'cannot write'}: {error.strerror or error}"
    except MemoryError:
        message = "out of memory"
    print("pegs:", " ".join(message.split()), file=sys.stderr)
    return 2


def main() -> None:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    sys.exit(run(sys.argv[1:]))
