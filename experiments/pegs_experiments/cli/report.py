"""`pegs report`."""

import sys
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.loading import gather_puzzles
from pegs_experiments.cli import options
from pegs_experiments.cli.output import STDOUT, Outputs, picture_format, print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.evaluation.lookup import names_code
from pegs_experiments.formatting import csv_text, text_table

_FURTHER_TABLES = ("runs", "boards", "distances")


def for_arguments(arguments: list[str]) -> options.Command:
    """`--on` takes all the words up to the next flag, which Typer's options cannot."""
    taking, words = False, list[str]()
    for word in arguments:
        taking = word == "--on" if word.startswith("-") else taking
        words += ["--on", word] if taking and words[-1:] != ["--on"] and word != "--on" else [word]
    arguments[:] = words
    return report


@options.with_own_code
@options.with_rules
def report(
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUN_OR_SWEEP",
            help="Runs, sweeps, saved outcomes, folders of them, `random`, `exact` or MODULE:NAME.",
        ),
    ],
    out: Annotated[Path | None, Option(metavar="FILE.html", help="Write the page here.")] = None,
    csv: Annotated[
        Path | None,
        Option(
            metavar="FILE.csv", help="The summary, and three more tables beside it. - prints it."
        ),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Save the charts as a .png, .svg or .pdf.")
    ] = None,
    beam: options.Beam = None,
    json: options.Json = False,
    on: Annotated[
        list[str] | None, Option(metavar="PUZZLE...", help="Score everything on these boards.")
    ] = None,
    up_to: options.UpTo = None,
    family: options.FamilyOption = None,
    astar: options.AStar = None,
    max_nodes: options.MaxNodes = None,
    *,
    rules: options.Rules,
    code: dict[str, Any],
) -> None:
    """Compare runs with each other and with the optimum, on one self-contained HTML page."""
    sheets = {"summary": csv} if csv else {}
    if csv and csv != STDOUT and csv.name:
        sheets |= {name: csv.with_stem(f"{csv.stem}-{name}") for name in _FURTHER_TABLES}
    outputs = Outputs([out, plot, *sheets.values()], runs, stdout_taken=json)
    form, named = plot and picture_format(plot), on or family or up_to is not None
    if rules and not named:
        raise PegsError("rule flags change the boards of --on or --up-to; give one of those")
    if code.keys() - {"algo"} and not any(map(names_code, runs)):
        raise PegsError(f"--{max(code)} is for a function or a model, and none is named")
    boards = gather_puzzles(on or None, family, up_to, **rules) if named else None
    with showing_progress():
        from pegs_experiments.report import charts, collect, comparison, numbers, page

        experiments = collect.collect(runs, beam, boards, code, astar=astar, max_nodes=max_nodes)
        tables = numbers.all_tables(experiments)
        files = {path: csv_text(tables[name]).encode() for name, path in sheets.items()}
        if out:
            files[out] = page.render_page(experiments, tables).encode(errors="replace")
        if plot and form:
            files[plot] = charts.sheet(comparison.methods(experiments), form)
    seeds = [seed for experiment in experiments for seed in experiment.seeds]
    asked_to_search = beam is not None or astar is not None
    if asked_to_search and not any(seed.searches and seed.agent for seed in seeds):
        print("No search was run: it needs a value agent.", file=sys.stderr)
    if json:
        print_json(tables)
    elif not outputs.printing:
        for row in tables["summary"]:
            print(
                row["experiment"], textwrap.indent(textwrap.fill(row["answer"], 96), "  "), sep="\n"
            )
        print(f"\n{text_table(numbers.readable_summary(tables['summary']))}")
    for path, data in files.items():
        outputs.write(path, data)
