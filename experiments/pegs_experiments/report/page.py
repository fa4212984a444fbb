"""The report as one HTML page that needs no network."""

import base64
from typing import Any

import jinja2

from jumping_pegs.drawing import centres, extent, palette
from jumping_pegs.exact.solver import solve
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.evaluation.games import play
from pegs_experiments.evaluation.grading import first_wasted_move
from pegs_experiments.evaluation.reference import reference
from pegs_experiments.formatting import cell, csv_text
from pegs_experiments.report.charts import chart
from pegs_experiments.report.collect import STARTS, Experiment, Seed
from pegs_experiments.report.numbers import Rows, readable_summary

_MOST_MOVES = 5000


def render_page(experiments: list[Experiment], tables: dict[str, Rows]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["cell"] = cell
    sections = [
        {
            "label": experiment.label,
            "chart": _data_url("image/svg+xml", chart(experiment.seeds, "svg")),
            "runs": _own(tables["runs"], experiment),
            "boards": _own(tables["boards"], experiment),
            "replays": _replays(experiment),
        }
        for experiment in experiments
    ]
    return templates.get_template("page.html").render(
        summary=readable_summary(tables["summary"]),
        sections=sections,
        starts=STARTS,
        downloads={
            name: _data_url("text/csv", csv_text(rows).encode()) for name, rows in tables.items()
        },
    )


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _own(rows: Rows, experiment: Experiment) -> Rows:
    return [
        {key.replace("_", " "): value for key, value in row.items() if key != "experiment"}
        for row in rows
        if row["experiment"] == experiment.label
    ]


def _replays(experiment: Experiment) -> list[dict[str, Any]]:
    """The lowest seed on its largest training puzzle, and the first game that was not optimal."""
    seeds = [seed for seed in experiment.seeds if seed.agent]
    games = [(seed, seed.config.largest_puzzle) for seed in seeds[:1]]
    flawed = [(s, p) for s in seeds for p, r in s.results.items() if not r.solved or r.excess]
    if games and games[0] not in flawed:
        games += flawed[:1]
    return [_replay(seed, puzzle) for seed, puzzle in games]


def _replay(seed: Seed, puzzle: Puzzle) -> dict[str, Any]:
    assert seed.agent
    result = seed.results[puzzle]
    learned = play(seed.agent, puzzle).moves if result.solution is None else result.solution
    how = f"beam {result.details['beam']}" if result.solved and result.details else "greedy"
    outcome = f"{len(learned):,} moves" if result.solved else f"unsolved ({result.failure})"
    sides = [
        {
            "title": f"Learned, {how}: {outcome}",
            "moves": learned[:_MOST_MOVES],
            "wasted": None if result.excess == 0 else first_wasted_move(puzzle, learned),
        }
    ]
    if (optimum := reference(puzzle).optimum) is not None:
        moves = (solve(puzzle).solution or [])[:_MOST_MOVES]
        sides.append({"title": f"Optimal: {optimum:,} moves", "moves": moves, "wasted": None})
    return {
        "title": f"{puzzle}, seed {seed.config.seed}",
        "extent": extent(puzzle),
        "centres": centres(puzzle).round(3).tolist(),
        "start": list(puzzle.encode(puzzle.start)),
        "names": "_" + puzzle.colours,
        "palette": palette(puzzle),
        "sides": sides,
    }
