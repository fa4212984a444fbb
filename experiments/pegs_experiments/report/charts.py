"""The report's charts. Each draws on axes that it is given; methods keep their colours."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import (
    EngFormatter,
    FixedLocator,
    LogLocator,
    NullFormatter,
    NullLocator,
    PercentFormatter,
)

from jumping_pegs.exact.formulas import formula, row_minimum
from pegs_experiments.paper import ATTEMPTS
from pegs_experiments.report.comparison import Method, excess
from pegs_experiments.report.figures import SIZE, figure_bytes, new_axes, plot_style
from pegs_experiments.report.sources import ReportedRun

_COLOURS = ("#2f7ed8", "#e8710a", "#1a9e6c", "#c256b8", "#b8960c", "#16a5b8", "#d64550", "#8a6fd6")
_GREY = "#868e96"
_POINTS = 120
_MOST_NAMED = 12

Chart = Callable[[Axes, Sequence[Method]], object]
Styles = list[dict[str, Any]]


def styles(methods: Sequence[Method]) -> Styles:
    """References are grey and broken. After the colours run out, they come again dashed."""
    return [
        {"color": _GREY, "linestyle": ":" if method.label == "random" else "--"}
        if method.experiment.is_reference
        else {"color": _COLOURS[n % len(_COLOURS)], "linestyle": "-."[: 1 + n // len(_COLOURS) % 2]}
        for n, method in enumerate(methods)
    ]


def svg(chart: Chart, methods: Sequence[Method]) -> str | None:
    """One chart for a page, whose text colour it takes. None if there is nothing to draw."""
    with plot_style():
        if not (axes := _alone(chart, methods)).lines:
            return None
        text = figure_bytes(axes.figure, "svg").decode()
    text = re.sub(
        r"<metadata>.*?</metadata>|<style.*?</style>| xmlns\S*\"",
        "",
        text[text.index("<svg") :],
        flags=re.S,
    )
    return " ".join(
        text.replace("fill: #ffffff", "fill: none").replace("#000000", "currentColor").split()
    )


def sheet(methods: Sequence[Method], form: str) -> bytes:
    """The shared charts side by side, with a legend."""
    with plot_style():
        drawn = {title: chart for title, chart in SHARED.items() if _alone(chart, methods).lines}
        rows = 1 + (len(drawn) > 3)
        figure = Figure(figsize=(3 * SIZE[0], rows * SIZE[1] + 0.6), layout="constrained")
        for number, (title, chart) in enumerate(drawn.items(), 1):
            chart(axes := figure.add_subplot(rows, 3, number), methods)
            axes.set_title(title)
        lines = [Line2D([], [], **style) for style in styles(methods)[:_MOST_NAMED]]
        labels = [method.label[:60] for method in methods[:_MOST_NAMED]]
        figure.legend(lines, labels, loc="outside lower center", ncols=4)
        return figure_bytes(figure, form)


def learning_curves(axes: Axes, methods: Sequence[Method]) -> None:
    """A run that has stopped keeps its last value in the band."""
    learners = [s for m in methods for s in m.experiment.seeds if _curve(s, "eval/solve_rate").size]
    optimal = all(_curve(seed, "eval/optimal_rate").size for seed in learners)
    tag, ends = "eval/optimal_rate" if optimal else "eval/solve_rate", []
    trained = dict.fromkeys(p for seed in learners for p in seed.config.training_puzzles)
    for method, style in zip(methods, styles(methods), strict=True):
        curves = [curve for seed in method.experiment.seeds if (curve := _curve(seed, tag)).size]
        if method.experiment.is_reference and (
            games := [g for p in trained for g in method.games(p)]
        ):
            level = np.mean([excess(g) == 0 if optimal else g[0] is not None for g in games])
            axes.axhline(float(level), linewidth=1, **style)
        elif method.greedy and curves:
            steps = np.unique(np.concatenate([curve[0] for curve in curves]))
            steps = steps[np.unique(np.linspace(0, len(steps) - 1, _POINTS).astype(int))]
            _band(axes, steps, [[np.interp(x, *curve) for curve in curves] for x in steps], style)
            ends += [steps[-1]] * bool(steps[-1])
    if ends and max(ends) > 20 * max(min(ends), 1000):
        axes.set_xscale("symlog", linthresh=10 ** int(np.log10(max(min(ends), 1000))))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlim(left=0)
    _as_shares(axes, "environment steps", f"training puzzles {'optimal' if optimal else 'solved'}")


def excess_by_size(axes: Axes, methods: Sequence[Method]) -> None:
    """The scale is linear up to 2, so that a little waste shows. A cross is a size not solved."""
    sizes, most = set(), 2
    for number, (method, style) in enumerate(zip(methods, styles(methods), strict=True)):
        wasted: dict[int, list[int]] = {}
        failed = set()
        for puzzle in method.experiment.scored[0].boards:
            for game in method.games(puzzle):
                if game[0] is None:
                    failed.add(puzzle.cells)
                elif (moves := excess(game)) is not None:
                    wasted.setdefault(puzzle.cells, []).append(moves)
        _band(
            axes,
            sorted(wasted),
            [wasted[cells] for cells in sorted(wasted)],
            style | {"marker": "."},
        )
        height = [0.97 - 0.045 * (number % 5)] * len(failed)
        axes.plot(
            list(failed),
            height,
            "x",
            ms=5,
            color=style["color"],
            transform=axes.get_xaxis_transform(),
        )
        sizes |= failed | wasted.keys()
        most = max([most, *map(max, wasted.values())])
    axes.set_yscale("symlog", linthresh=2)
    ticks = [tick for tick in (0, 1, 2, 5, *(10**p for p in range(1, 8))) if tick <= 2.5 * most]
    axes.set(ylim=(-0.2, 4 * most**1.3), yticks=ticks, ylabel="excess moves; x is not solved")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_locator(NullLocator())
    _as_cells(axes, sizes)


def optimal_by_distance(axes: Axes, methods: Sequence[Method]) -> None:
    """For the puzzle that most methods were scrambled on."""
    names = [s.scrambled["puzzle"] for m in methods for s in m.experiment.seeds[:1] if s.scrambled]
    name = max(names, key=names.count, default="")
    for method, style in zip(methods, styles(methods), strict=True):
        results = [
            r for s in method.experiment.seeds for r in s.results.values() if r.puzzle == name
        ]
        layers = [
            r.scrambled.by_distance for r in results if r.scrambled and r.scrambled.by_distance
        ]
        if method.greedy and layers:
            distances = sorted({distance for each in layers for distance in each})
            rates = [[each[d].optimal_rate for each in layers if d in each] for d in distances]
            _band(axes, distances, rates, style)
    _as_shares(axes, f"true distance on {name.split(' ')[0][:20]}", "solved in the fewest moves")


def scrambled_by_size(axes: Axes, methods: Sequence[Method], rate: str = "optimal_rate") -> None:
    """Drawn only where at least three sizes were scrambled."""
    sizes: set[int] = set()
    series = []
    for method in methods:
        values: dict[int, list[float]] = {}
        for seed in method.experiment.seeds if method.greedy else ():
            for puzzle, result in seed.results.items():
                if (value := result.details.get(rate)) is not None:
                    values.setdefault(puzzle.cells, []).append(value)
        series.append(dict(sorted(values.items())))
        sizes |= values.keys() if len(values) > 2 else set()
    for values, style in zip(series, styles(methods), strict=True) if sizes else ():
        _band(axes, list(values), list(values.values()), style | {"marker": "."})
    if rate == "optimal_rate":
        _as_shares(axes, "", "solved in the fewest moves")
    else:
        axes.set_ylabel("mean excess of those solved")
    _as_cells(axes, sizes)


def moves_by_size(axes: Axes, methods: Sequence[Method]) -> None:
    """On the paper's kinds of row: the first method's moves, the formula, and the students."""
    boards = methods[0].experiment.scored[0].boards
    rows = [p for p in boards if formula(p) and p.size and p.size[0] - p.size[1] in (0, 1)]
    points = sorted({(p.cells, steps) for p in rows for steps, _ in methods[0].games(p) if steps})
    if len({cells for cells, _ in points}) < 2:
        return
    lengths = np.unique(np.geomspace(3, max(points[-1][0], 13), 60).astype(int))
    minima = [row_minimum(cells // 2, (cells - 1) // 2) for cells in lengths]
    axes.plot(lengths, minima, color=_GREY, linewidth=1, label="mn + m + n")
    tried = [(sum(map(int, s.split("-"))) + 1, n) for s, some in ATTEMPTS.items() for n in some]
    axes.plot(
        *zip(*tried, strict=True), "_", color=_COLOURS[2], ms=11, label="the paper's students"
    )
    axes.plot(*zip(*points, strict=True), "o", color=_COLOURS[0], ms=4, label="learned")
    axes.set(yscale="log", ylabel="moves")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.legend()
    _as_cells(axes, set(lengths))


def seed_curves(axes: Axes, methods: Sequence[Method]) -> None:
    """Each seed of the first method, by the most telling curve that it has."""
    seeds = methods[0].experiment.seeds
    labels = {
        "starts/optimal_rate": "scrambled boards optimal",
        "eval/optimal_rate": "training puzzles optimal",
        "starts/solved_rate": "scrambled boards solved",
        "eval/solve_rate": "training puzzles solved",
    }
    for tag in [tag for tag in labels if any(_curve(seed, tag).size for seed in seeds)][:1]:
        for seed in (seed for seed in seeds if _curve(seed, tag).size):
            curve = _curve(seed, tag)
            curve = curve[:, np.unique(np.linspace(0, curve.shape[1] - 1, _POINTS).astype(int))]
            axes.plot(
                *curve,
                linewidth=1.2,
                marker="." * (curve.shape[1] < 3),
                label=f"seed {seed.config.seed}",
            )
        if len(seeds) <= _MOST_NAMED:
            axes.legend()
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        _as_shares(axes, "environment steps", labels[tag])


SHARED: dict[str, Chart] = {
    "Learning curves": learning_curves,
    "Excess against size": excess_by_size,
    "From scrambled boards": optimal_by_distance,
    "Scrambled: optimal against size": scrambled_by_size,
    "Scrambled: excess against size": partial(scrambled_by_size, rate="mean_excess"),
}
OWN: dict[str, Chart] = {"Each seed": seed_curves, "Moves against size": moves_by_size}


def _alone(chart: Chart, methods: Sequence[Method]) -> Axes:
    chart(axes := new_axes(), methods)
    return axes


def _curve(seed: ReportedRun, tag: str) -> np.ndarray:
    return np.array([(row["step"], row[tag]) for row in seed.curves if tag in row]).T


def _band(axes: Axes, xs: Any, samples: Sequence[Sequence[Any]], style: dict[str, Any]) -> None:
    """The mean at each x, in a band from the least to the most."""
    if len(xs):
        style = {"marker": "." * (len(xs) < 3), "linewidth": 1.5, **style}
        axes.plot(xs, list(map(np.mean, samples)), **style)
        low, high = list(map(min, samples)), list(map(max, samples))
        if low != high:
            axes.fill_between(xs, low, high, color=style["color"], alpha=0.2, linewidth=0)


def _as_shares(axes: Axes, xlabel: str, ylabel: str) -> None:
    axes.set(ylim=(-0.03, 1.03), xlabel=xlabel, ylabel=ylabel)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _as_cells(axes: Axes, sizes: set[int]) -> None:
    low, high = min(sizes, default=3), max(sizes, default=3)
    axes.set(xscale="log", xlim=(low / 1.2, high * 1.2), xlabel="cells on the board")
    axes.xaxis.set_major_locator(
        LogLocator(subs=(1, 3)) if high > 5 * low else FixedLocator(sorted(sizes), 8)
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
