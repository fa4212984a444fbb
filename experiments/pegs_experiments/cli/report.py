"""`pegs report`."""

import sys
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.loading import gather_puzzles
from jumping_pegs.utils.files import printable
from jumping_pegs.utils.outputs import CSV, HTML, PICTURE
from pegs_agents.planners.choice import choose_search
from pegs_experiments.benchmarking.leaderboard import all_rows, leaderboards, readable
from pegs_experiments.benchmarking.saved import entries_in, entry_files
from pegs_experiments.cli import options
from pegs_experiments.cli.output import (
    STDOUT,
    Outputs,
    paper_width,
    picture_format,
    print_json,
    print_shorter,
)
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
            help="Runs, sweeps, saved outcomes or benchmark entries, folders of them, random, "
            "exact or MODULE:NAME.",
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
        list[str] | None, Option(metavar="PUZZLE...", help="Play these puzzles with every run.")
    ] = None,
    up_to: options.UpTo = None,
    family: options.FamilyOption = None,
    astar: options.AStar = None,
    max_nodes: options.MaxNodes = None,
    weights: Annotated[str, Option(help="best or last. A tracked run has only its last.")] = "best",
    curves: Annotated[
        list[str] | None,
        Option(metavar="TAG...", help="Let --plot draw these logged curves, one panel each."),
    ] = None,
    width: options.Width = None,
    step_range: Annotated[
        tuple[int, int] | None,
        Option(metavar="FIRST LAST", help="Draw the learning curves between these steps."),
    ] = None,
    *,
    force: options.Force = False,
    rules: options.Rules,
    code: dict[str, Any],
) -> None:
    """Compare runs with each other and with the optimum, on one self-contained HTML page.

    The methods are sorted by their optimal rate on the training puzzles. Ties go by shuffled
    boards, then by held-out puzzles, then by how many seeds reached the optimum and how soon.
    Interrupted, failed and damaged runs are shown, but count in no mean.

    With --on or --up-to, the six largest puzzles are also played from shuffled boards, and the
    table shows the largest that a run can play. A classic row that is too large to search gets 20
    such boards, up to 50-50, and is scored against the best known lengths. A baseline gets those of
    5-5.

    --beam and --astar add that search for each value run, and the same search without training as a
    control. The table's shares stay greedy. A run whose own --algo or --network is not given is
    reported from its saved scores.

    In a chart, a seed that stopped early counts with its last value, an unfinished seed is grey,
    and a cross marks a value that is not finite. Up to eight methods share a panel. A long curve is
    thinned, but keeps its peaks. --plot uses your system's fonts.

    A replay holds up to 12,000 moves. The map shows a method's first seed, on the training puzzle
    nearest in size to 3-3.
    """
    csv_paths = _csv_paths(csv, with_benchmark=any(map(entry_files, runs)))
    kinds = [(out, HTML), (plot, PICTURE), *((path, CSV) for path in csv_paths.values())]
    inputs = [*runs, *(on or []), *map(str, code.values())]
    outputs = Outputs(kinds, inputs, force=force, stdout_taken=json)
    ranked = leaderboards(entry for source in runs for entry in entries_in(source))
    plot_format = picture_format(plot)
    if curves and not plot:
        raise PegsError("--curves says what --plot draws; give --plot FILE too")
    width = paper_width(width, plot, default="column" if curves else "page")
    if step_range and not (out or plot):
        raise PegsError("--step-range is for the charts; give --out or --plot too")
    if step_range and not 0 <= step_range[0] < step_range[1]:
        raise PegsError("--step-range takes a first step of 0 or more, and a later last step")

    boards_are_named = on or family or up_to is not None
    if rules and not boards_are_named:
        raise PegsError("rule flags change the boards of --on or --up-to; give one of those")
    flags_for_policies = code.keys() - set(TO_PLAY)
    if flags_for_policies and not any(map(names_code, runs)):
        flag = min(flags_for_policies)
        raise PegsError(f"--{flag} is for a function or a model, and none is named")

    puzzles = gather_puzzles(on or None, family, up_to, **rules) if boards_are_named else []

    asked_for = (choose_search(beam=beam), choose_search(astar=astar, max_nodes=max_nodes))
    searches = [search for search in asked_for if search]

    with showing_progress():
        from pegs_experiments.report.collect import collect
        from pegs_experiments.report.summary import readable_summary, summary_rows  # Loads pandas.
        from pegs_experiments.report.tables import Tables
        from pegs_experiments.report.warning_lines import warning_lines

        scored = collect(runs, puzzles, searches, weights, code)
        if not scored.methods and puzzles:
            raise PegsError("--on and --up-to need a run")
        tables = Tables.of(scored)
        summary = summary_rows(scored, tables)
        rows = {"summary": summary} | {name: getattr(tables, name) for name in _FURTHER_TABLES}
        if ranked:
            rows["benchmark"] = all_rows(ranked)
        if csv and not scored.methods:
            csv_paths = {"benchmark": csv_paths.get("benchmark", csv)}
        files = {path: csv_text(rows[name]).encode() for name, path in csv_paths.items()}

        if out or plot:
            from pegs_experiments.report import charts, figure, page, score_charts  # Loads Altair.

            ranks = {row["experiment"]: row["rank"] for row in summary}
            figures = []
            if out or not curves:
                figures = charts.report_figures(scored, tables, ranks, step_range)
            if out:
                html = page.render_page(scored, rows, tables.scores, figures, ranked)
                files[out] = html.encode(errors="replace")
            if curves:
                tags = dict.fromkeys(curves)
                figures = [charts.curve_figure(scored, tag, ranks, step_range) for tag in tags]
            else:
                figures += score_charts.leaderboard_figures(ranked)
            if plot:
                size = figure.PRINT_SIZES[width]
                files[plot] = figure.figures_file(figures, plot_format, size, titled=not curves)

    for path, data in files.items():
        outputs.write(path, data)

    for note in scored.left_out:
        print(note, file=sys.stderr)
    if searches and not any(run.searches and run.agent for run in scored.runs):
        print("No search was run: it needs a value agent.", file=sys.stderr)

    warnings = warning_lines(scored)
    shorter = [episode for run in scored.runs for episode in run.shorter_than_best_known]
    if json:
        shorter_rows = [vars(episode) for episode in shorter]
        warnings += scored.left_out
        print_json(rows | {"shorter_than_best_known": shorter_rows, "warnings": warnings})
    elif not outputs.printing:
        if len(summary) == 1:
            print(textwrap.fill(printable(summary[0]["answer"]), _TEXT_WIDTH), end="\n\n")
        if summary:
            print(text_table(readable_summary(summary)))
            if warnings:
                print("", *map(printable, warnings), sep="\n")
            print_shorter(shorter)
        for title, standings in ranked.items():
            print(f"\nBenchmark: {title}\n\n{text_table(readable(standings))}")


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
