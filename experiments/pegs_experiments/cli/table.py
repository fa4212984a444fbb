"""`pegs table`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.conjectures import Conjecture
from jumping_pegs.exact.tabulation import Table, tabulate
from jumping_pegs.puzzle.family import Family, Sizes
from jumping_pegs.utils.outputs import CSV, PICTURE
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, picture_format, print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.formatting import csv_text

_COLUMN_WIDTH = 11
_STATUS_INTERRUPTED = 130


@options.with_rules
def table(
    family: Annotated[
        str, Argument(metavar="FAMILY", help="n-n, or a template such as W{n}__B{n}, or square.")
    ],
    up_to: Annotated[int, Option(metavar="K", help="Solve the members of sizes 1 to K.")],
    minutes: Annotated[float, Option(help="Stop after this long, with the rows so far.")] = 10,
    max_memory: options.MaxMemory = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write CSV; - prints it.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Save a .png, .svg or .pdf.")] = None,
    json: options.Json = False,
    *,
    force: options.Force = False,
    rules: options.Rules,
) -> None:
    """Tabulate a family's fewest moves by search, and look for a formula.

    The formula is a polynomial of degree up to 4, from some size on, or one for each residue of a
    period up to 4. Each polynomial is fitted to its smallest rows, and must predict all its others:
    at least two, and at least one fewer than it has coefficients. At most the first half of the
    sizes may be left out, and no more than it predicts. It may not fall below the lower bound on
    larger sizes, and must hold for those of the next five that are quick to search. The formula
    that predicts most rows is shown. It is a conjecture, not a proof.

    --json has rows, each with its sizes, moves (null if unsolvable) and method; conjecture, with
    its text, the size from which it holds, confirmed_on and the next three values; and stopped,
    which says why the table ended early, if it did.
    """
    outputs = Outputs([(csv, CSV), (plot, PICTURE)], force=force, stdout_taken=json)
    plot_format = picture_format(plot)
    if not minutes > 0:  # Refuses NaN too.
        raise PegsError(f"--minutes must be above 0, not {minutes}")
    chosen_family = Family(family)
    print_text = not json and not outputs.printing

    def announce(so_far: Table, sizes: Sizes) -> None:
        if print_text:
            _print_row(so_far, sizes)

    with showing_progress():
        memory = options.bytes_of(max_memory)
        seconds = 60 * minutes
        solved = tabulate(chosen_family, up_to, rules, seconds, memory, announce)
    conjecture = solved.conjecture()

    if json:
        print_json(_json_fields(solved, conjecture))
    elif print_text:
        _print_conclusion(solved, conjecture)

    if csv:
        rows = _csv_rows(solved, conjecture)
        outputs.write(csv, csv_text(rows).encode())
    if plot:
        from pegs_experiments.report.family_plot import family_plot  # Loads Altair.

        outputs.write(plot, family_plot(solved, conjecture, plot_format))

    if solved.stopped and solved.stopped.endswith("interrupted"):
        raise Exit(_STATUS_INTERRUPTED)


def _print_row(so_far: Table, sizes: Sizes) -> None:
    """Print a row as soon as it is solved, under the header if it is the first."""
    row = so_far.row(sizes)
    if len(so_far.rows) == 1:
        _print_columns(row.keys())
    _print_columns("unsolvable" if value is None else value for value in row.values())


def _print_columns(values: Iterable[object]) -> None:
    print("".join(f"{value:>{_COLUMN_WIDTH}}" for value in values), flush=True)


def _print_conclusion(solved: Table, conjecture: Conjecture | None) -> None:
    if solved.stopped:
        print(f"Stopped {solved.stopped}.")
    print()

    if conjecture is None:
        print("Conjecture: none found.")
        return
    variables = ", ".join(conjecture.variables)
    print(f"Conjecture, for {variables} >= {conjecture.first}: {conjecture}")
    print(f"It predicted {conjecture.confirmed_on} rows that it was not fitted to.")


def _json_fields(solved: Table, conjecture: Conjecture | None) -> dict[str, Any]:
    return {
        "family": str(solved.family),
        "rows": [solved.row(sizes) for sizes in solved.rows],
        "conjecture": None if conjecture is None else conjecture.to_dict(),
        "stopped": solved.stopped,
    }


def _csv_rows(solved: Table, conjecture: Conjecture | None) -> list[dict[str, Any]]:
    rows = []
    for sizes in solved.rows:
        conjectured = None if conjecture is None else conjecture(*sizes)
        rows.append({**solved.row(sizes), "conjectured": conjectured})
    return rows
