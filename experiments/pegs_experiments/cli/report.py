"""`pegs report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pegs_experiments.cli.options import Beam, Json
from pegs_experiments.cli.output import print_json
from pegs_experiments.formatting import text_table, write_csv
from pegs_experiments.runs.storage import write_bytes


def report(
    runs: Annotated[
        list[str],
        Argument(metavar="RUN_OR_SWEEP", help="Runs, sweeps, folders of them, or baselines."),
    ],
    out: Annotated[Path | None, Option(metavar="FILE.html", help="Write the page here.")] = None,
    csv: Annotated[
        Path | None,
        Option(metavar="FILE.csv", help="Write the summary here, and three more tables beside it."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Save the first experiment's charts.")
    ] = None,
    beam: Beam = None,
    json: Json = False,
) -> None:
    """Compare saved runs in a table and on one self-contained HTML page."""
    from pegs_experiments.report import charts, collect, numbers, page  # Loads Matplotlib.

    experiments = collect.collect(runs, beam)
    tables = numbers.all_tables(experiments)
    if out:
        write_bytes(out, page.render_page(experiments, tables).encode())
    if plot:
        write_bytes(plot, charts.chart(experiments[0].seeds, "png"))
    if csv:
        for name, rows in tables.items():
            write_csv(csv if name == "summary" else csv.with_stem(f"{csv.stem}-{name}"), rows)
    if json:
        print_json(tables)
        return
    print(text_table(numbers.readable_summary(tables["summary"])))
    for row in tables["runs"]:
        if row["status"] not in ("optimal", "steps", "minutes", collect.BASELINE):
            print(f"{row['run']}: {row['status']}")
    if out:
        print(f"Wrote {out}")
