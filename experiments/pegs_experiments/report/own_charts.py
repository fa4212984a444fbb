"""The charts that each experiment gets to itself."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from jumping_pegs.exact.formulas import formula, row_minimum
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.paper import ATTEMPTS
from pegs_experiments.report.charts import CELLS, SHARES, STEPS, curve, has_curve
from pegs_experiments.report.comparison import Method
from pegs_experiments.report.figures import inline_svg, new_axes
from pegs_experiments.report.plotting import (
    COLOURS,
    GREY,
    WHOLE_NUMBER,
    Series,
    size_scale,
    step_scale,
)

_LANE_HEIGHT = 0.8
"""The share of a seed's lane that 100% fills."""


def own_charts(method: Method) -> dict[str, str]:
    """The SVG of each chart that has something to show, by title."""
    drawn = {}
    for title, draw in {"Each seed": _seed_curves, "Moves against size": _moves_by_size}.items():
        axes = new_axes()
        draw(axes, method)
        if axes.lines:
            drawn[title] = inline_svg(axes.figure)
    return drawn


def _seed_curves(axes: Axes, method: Method) -> None:
    """Each seed has a lane of its own, which is full at 100%."""
    runs = method.experiment.seeds
    tags = (tag for tag in SHARES if any(has_curve(run, tag) for run in runs))
    tag = next(tags, None)
    if tag is None:
        return

    runs = [run for run in runs if has_curve(run, tag)]
    ends = Series("the last steps, for the scale")
    for lane, run in enumerate(reversed(runs)):
        steps, values = curve(run, tag)
        tops = lane + _LANE_HEIGHT * values
        axes.axhspan(lane, lane + _LANE_HEIGHT, color=GREY, alpha=0.15, linewidth=0)
        axes.fill_between(steps, lane, tops, color=COLOURS[0], alpha=0.3, linewidth=0)
        axes.plot(steps, tops, color=COLOURS[0], linewidth=1, marker="." if len(steps) < 3 else "")
        ends.samples[steps[-1]] = []

    labels = [str(run.config.seed) for run in reversed(runs)]
    axes.set_yticks(np.arange(len(runs)) + _LANE_HEIGHT / 2, labels)
    axes.set(xlabel=STEPS, ylabel="seed")
    axes.set_title(f"{SHARES[tag]}, from 0% to 100%")
    step_scale(axes, [ends])


def _moves_by_size(axes: Axes, method: Method) -> None:
    """The method's moves on the paper's kinds of row, beside the formula and the students.

    Nothing is drawn unless the method solved such rows of at least two sizes.
    """
    learned_points = _points_on_paper_rows(method)
    solved_sizes = {cells for cells, _ in learned_points}
    if len(solved_sizes) < 2:
        return

    longest = max(*solved_sizes, 13)
    lengths = np.unique(np.geomspace(3, longest, 60).astype(int))
    minima = [row_minimum(cells // 2, (cells - 1) // 2) for cells in lengths]
    axes.plot(lengths, minima, color=GREY, linewidth=1, label="mn + m + n")

    cells, moves = zip(*_student_points(), strict=True)
    axes.plot(cells, moves, "_", color=COLOURS[2], ms=11, label="the paper's students")

    cells, moves = zip(*learned_points, strict=True)
    axes.plot(cells, moves, "o", color=COLOURS[0], ms=4, label="learned")

    axes.set(yscale="log", xlabel=CELLS, ylabel="moves")
    axes.yaxis.set_major_formatter(WHOLE_NUMBER)
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.legend()
    size_scale(axes, [Series("the sizes, for the scale", {length: [] for length in lengths})])


def _points_on_paper_rows(method: Method) -> list[tuple[int, int]]:
    """The distinct `(cells, steps)` of the method's solutions."""
    points = set()
    for puzzle in method.experiment.scored[0].boards:
        if not _is_paper_row(puzzle):
            continue
        for result in method.episodes(puzzle):
            if result.steps:
                points.add((puzzle.cells, result.steps))
    return sorted(points)


def _is_paper_row(puzzle: Puzzle) -> bool:
    """Whether it is an m-n row that the formula covers, where m is n or n + 1."""
    if not formula(puzzle) or not puzzle.size:
        return False
    m, n = puzzle.size
    return m - n in (0, 1)


def _student_points() -> list[tuple[int, int]]:
    """The `(cells, moves)` of each attempt by the paper's students."""
    points = []
    for size, attempts in ATTEMPTS.items():
        m, n = size.split("-")
        cells = int(m) + int(n) + 1
        points += [(cells, moves) for moves in attempts]
    return points
