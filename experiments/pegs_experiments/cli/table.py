"""`pegs table`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.tabulation import Table, tabulate
from jumping_pegs.puzzle.family import Family, Sizes
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, picture_format, print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.formatting import csv_text


@options.with_rules
def table(
    family: Annotated[
        str, Argument(metavar="FAMILY", help="A template such as `W{n}__B{n}`, or square.")
    ],
    up_to: Annotated[int, Option(metavar="K", help="Solve the members of sizes 1 to K.")],
    minutes: Annotated[float, Option(help="Stop after this long, with the rows so far.")] = 10,
    max_memory: options.MaxMemory = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write CSV; - prints it.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Save a .png, .svg or .pdf.")] = None,
    json: options.Json = False,
    *,
    rules: options.Rules,
) -> None:
    """Tabulate a family's fewest moves by search, and look for a formula."""
    outputs, form = Outputs([csv, plot], stdout_taken=json), plot and picture_format(plot)
    if not minutes > 0:
        raise PegsError(f"--minutes must be above 0, not {minutes}")
    talking, chosen = not json and not outputs.printing, Family(family)

    def announce(so_far: Table, sizes: Sizes) -> None:
        row = so_far.row(sizes)
        cells = ["unsolvable" if value is None else value for value in row.values()]
        for line in ([row.keys()] * (len(so_far.rows) == 1) + [cells]) * talking:
            print("".join(f"{cell:>11}" for cell in line), flush=True)

    with showing_progress():
        memory = options.bytes_of(max_memory)
        solved = tabulate(chosen, up_to, rules, 60 * minutes, memory, announce)
    found, rows = solved.conjecture(), list(map(solved.row, solved.rows))
    if json:
        fields = {"rows": rows, "conjecture": found and found.to_dict(), "stopped": solved.stopped}
        print_json({"family": str(chosen), **fields})
    elif talking:
        print(f"Stopped {solved.stopped}.\n" * bool(solved.stopped))
        if found:
            sizes = ", ".join(found.variables)
            print(f"Conjecture, for {sizes} >= {found.first}: {found}")
            print(f"It predicted {found.confirmed_on} rows that it was not fitted to.")
        else:
            print("Conjecture: none found.")
    if csv:
        guessed = [{"conjectured": found and found(*sizes)} for sizes in solved.rows]
        outputs.write(csv, csv_text([a | b for a, b in zip(rows, guessed, strict=True)]).encode())
    if plot and form:
        from pegs_experiments.report.family_plot import family_plot  # Loads Matplotlib.

        outputs.write(plot, family_plot(solved, found, form))
    if solved.stopped and solved.stopped.endswith("interrupted"):
        raise Exit(130)
