"""`pegs report`."""

import sys
import textwrap
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.loading import gather_puzzles
from jumping_pegs.utils.files import printable
from jumping_pegs.utils.memory import usable_cores
from jumping_pegs.utils.outputs import CSV, HTML, PICTURE
from pegs_experiments.benchmarking.leaderboard import all_rows, leaderboards, readable
from pegs_experiments.benchmarking.saved import entry_files
from pegs_experiments.cli import options
from pegs_experiments.cli.leaderboard import read_entries
from pegs_experiments.cli.output import STDOUT, Outputs, picture_format, print_json, print_shorter
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.evaluation.lookup import names_code
from pegs_experiments.formatting import csv_text, text_table
from pegs_experiments.runs.own_code import TO_PLAY

_FURTHER_TABLES = ("runs", "boards", "distances")
_TEXT_WIDTH = 96


def for_arguments(arguments: list[str]) -> options.Command:
    """The command, after rewriting `--on A B` in place as `--on A --on B`.

    `--curves` is rewritten too. Each takes all the words up to the next flag, but a Typer
    option takes only one at a time.
    """
    rewritten: list[str] = []
    latest_flag = None
    for word in arguments:
        if word.startswith("-"):
            latest_flag = word
        elif latest_flag in ("--on", "--curves") and rewritten[-1] != latest_flag:
            rewritten.append(latest_flag)
        rewritten.append(word)
    arguments[:] = rewritten
    return report


@options.with_own_code
@options.with_rules
def report(
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUN_OR_SWEEP",
            help="Runs, sweeps, saved outcomes or benchmark entries, folders of them, `random`, "
            "`exact` or MODULE:NAME.",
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
    weights: Annotated[
        str | None, Option(help="best or last. By default best, but last beside a tracked run.")
    ] = None,
    curves: Annotated[
        list[str] | None,
        Option(metavar="TAG...", help="Let --plot draw these logged curves, one panel each."),
    ] = None,
    *,
    force: options.Force = False,
    rules: options.Rules,
    code: dict[str, Any],
) -> None:
    """Compare runs with each other and with the optimum, on one self-contained HTML page."""
    csv_paths = _csv_paths(csv, with_benchmark=any(map(entry_files, runs)))
    kinds = [(out, HTML), (plot, PICTURE), *((path, CSV) for path in csv_paths.values())]
    inputs = [*runs, *(on or []), *map(str, code.values())]
    outputs = Outputs(kinds, inputs, force=force, stdout_taken=json)
    ranked = leaderboards(read_entries(runs))
    plot_format = picture_format(plot)
    if curves and not plot:
        raise PegsError("--curves says what --plot draws; give --plot FILE too")

    boards_are_named = on or family or up_to is not None
    if rules and not boards_are_named:
        raise PegsError("rule flags change the boards of --on or --up-to; give one of those")
    flags_for_policies = code.keys() - set(TO_PLAY)
    if flags_for_policies and not any(map(names_code, runs)):
        flag = min(flags_for_policies)
        raise PegsError(f"--{flag} is for a function or a model, and none is named")

    boards = None
    if boards_are_named:
        boards = gather_puzzles(on or None, family, up_to, **rules)

    with showing_progress():
        from pegs_experiments.report import collect, export, page
        from pegs_experiments.report.tables import all_tables, readable_summary

        experiments = collect.collect(
            runs,
            beam,
            boards,
            code,
            astar=astar,
            max_nodes=max_nodes,
            cores=usable_cores(),
            weights=weights,
        )
        if not experiments and boards:
            raise PegsError("--on and --up-to need a run")
        tables = all_tables(experiments)
        if ranked:
            tables["benchmark"] = all_rows(ranked)
        if csv and not experiments:
            csv_paths = {"benchmark": csv_paths.get("benchmark", csv)}
        files = {path: csv_text(tables[name]).encode() for name, path in csv_paths.items()}
        if out:
            files[out] = page.render_page(experiments, tables, ranked).encode(errors="replace")
        if plot:
            files[plot] = export.sheet(experiments, ranked, curves or [], plot_format)

    for path, data in files.items():
        outputs.write(path, data)

    reported_runs = list(chain.from_iterable(experiment.seeds for experiment in experiments))
    shorter = list(chain.from_iterable(run.shorter_than_best_known for run in reported_runs))
    asked_to_search = beam is not None or astar is not None
    if asked_to_search and not any(run.searches and run.agent for run in reported_runs):
        print("No search was run: it needs a value agent.", file=sys.stderr)

    if json:
        shorter_rows = [vars(episode) for episode in shorter]
        print_json(tables | {"shorter_than_best_known": shorter_rows})
    elif not outputs.printing:
        if experiments:
            _print_answers(tables["summary"])
            summary = readable_summary(tables["summary"])
            print(f"\n{text_table(summary)}")
            print_shorter(shorter)
        for title, rows in ranked.items():
            print(f"\nBenchmark: {title}\n\n{text_table(readable(rows))}")


def _csv_paths(csv: Path | None, with_benchmark: bool) -> dict[str, Path]:
    """The file for each table: `x.csv` for the summary, and `x-runs.csv` and so on beside it."""
    if csv is None:
        return {}

    paths = {"summary": csv}
    if csv != STDOUT and csv.name:
        for name in _FURTHER_TABLES:
            paths[name] = csv.with_stem(f"{csv.stem}-{name}")
        if with_benchmark:
            paths["benchmark"] = csv.with_stem(f"{csv.stem}-benchmark")
    return paths


def _print_answers(summary: list[dict[str, Any]]) -> None:
    for row in summary:
        paragraph = textwrap.fill(printable(row["answer"]), _TEXT_WIDTH)
        print(printable(row["experiment"]))
        print(textwrap.indent(paragraph, "  "))
