"""`pegs leaderboard`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jumping_pegs.errors import PegsError, one_of
from jumping_pegs.utils.files import printable
from jumping_pegs.utils.outputs import PICTURE, TABLE
from pegs_experiments.benchmarking.entry import Entry
from pegs_experiments.benchmarking.leaderboard import (
    Leaderboards,
    Row,
    all_rows,
    leaderboards,
    readable,
)
from pegs_experiments.benchmarking.saved import entries_in, entry_files, unknown_files
from pegs_experiments.benchmarking.track import TRACKS, load_track
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, paper_width, picture_format, print_json
from pegs_experiments.formatting import csv_text, latex_table, markdown_table, text_table

_SPREAD = "95% interval; each seed"
_SHARES_OF_LINE = {"method": 0.24, _SPREAD: 0.16}


def leaderboard(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="ENTRY", help="Files of pegs benchmark --save, or folders of them."),
    ] = None,
    track: Annotated[
        str | None, Option(help="Only this track. By default the entries' tracks, or else all.")
    ] = None,
    out: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Write a .csv, .md or .tex file.")
    ] = None,
    json: options.Json = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Save the score by size: .png, .svg or .pdf.")
    ] = None,
    force: options.Force = False,
    width: options.Width = None,
) -> None:
    """Rank saved entries, over their seeds, beside the benchmark's baselines.

    Entries are the seeds of one method if their name, play, search and training config agree. Those
    of a model or a function need a --name for that.

    The interval of a single entry is Wilson's, at 95%. For k sizes with n_i boards, its n is k^2 /
    sum(1 / n_i). It allows for the choice of boards but not of seeds, so a method with several
    entries shows each seed instead. An exploration entry counts runs in place of boards.

    The CSV also has the score of each size. The LaTeX table needs booktabs and the page's whole
    width, as in table*.
    """
    sources = sources or []
    paths = out or []
    for path in paths:
        one_of("ending of --out", path.suffix.lower(), (".csv", ".md", ".tex"))
    files = [(plot, PICTURE), *((path, TABLE) for path in paths)]
    outputs = Outputs(files, sources, force=force, stdout_taken=json)
    plot_format = picture_format(plot)
    width = paper_width(width, plot, default="page")

    entries = _read_entries(sources)
    for source in sources:
        if not entry_files(source):
            raise PegsError(f"{source} holds no entry; pegs benchmark --save writes one")
    if track is None:
        # `leaderboards` adds the entries' own tracks.
        tracks = [] if entries else [load_track(name) for name in TRACKS]
    else:
        tracks = [load_track(track)]
        entries = [entry for entry in entries if track in (entry.track.name, entry.track.key)]
        if sources and not entries:
            raise PegsError(f"none of these entries is of the track {track}")
    tables = leaderboards(entries, tracks)
    if not tables:
        raise PegsError(f"{track} has no baselines; give entries of your own")

    if json:
        print_json({"rows": all_rows(tables)})
    else:
        for title, rows in tables.items():
            print(f"{title}\n\n{text_table(readable(rows))}\n")
    for path in paths:
        outputs.write(path, _written(tables, path.suffix.lower()).encode())
    if plot:
        from pegs_experiments.report.figure import PRINT_SIZES, figures_file  # Loads Altair.
        from pegs_experiments.report.score_charts import leaderboard_figures

        figures = leaderboard_figures(tables)
        outputs.write(plot, figures_file(figures, plot_format, PRINT_SIZES[width]))


def _read_entries(sources: list[str]) -> list[Entry]:
    """The entries in files and folders. A JSON file that is left out beside them is named."""
    entries = []
    for source in sources:
        found = entries_in(source)
        if found:
            for file in unknown_files(source):
                print(printable(f"Left out {file}, which is not an entry."), file=sys.stderr)
        entries += found
    return entries


def _written(tables: Leaderboards, ending: str) -> str:
    if ending == ".csv":
        return csv_text(all_rows(tables))

    parts = []
    for title, rows in tables.items():
        if ending == ".md":
            parts.append(f"**{title}**\n\n{markdown_table(readable(rows))}\n")
        else:
            narrow = [_for_a_page(row) for row in readable(rows)]
            parts.append(f"% {title}\n{latex_table(narrow, _SHARES_OF_LINE)}\n")
    return "\n".join(parts)


def _for_a_page(row: Row) -> Row:
    """Two pairs of columns become one each."""
    has_several_seeds = "," in row["each seed"]
    spreads = [row["95% interval"], row["each seed"] if has_several_seeds else None]
    spread = "; ".join(filter(None, spreads)).replace(": ", ":\N{NO-BREAK SPACE}")
    name = row["method"] if row["play"] == "greedy" else f"{row['play']}: {row['method']}"
    first = {"rank": row["rank"], "method": name, "score": row["score"], _SPREAD: spread or None}
    return first | {heading: row[heading] for heading in ("solved", "excess", "steps", "seconds")}
