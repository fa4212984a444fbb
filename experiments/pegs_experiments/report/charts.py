"""One experiment's three charts."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, PercentFormatter

from jumping_pegs.drawing import ACCENT
from jumping_pegs.exact.formulas import row_minimum
from pegs_experiments.paper import ATTEMPTS
from pegs_experiments.report.collect import Seed

_BLUE, _GREY = "#1864ab", "#868e96"
_MOST_SEEDS_NAMED = 10


def chart(seeds: list[Seed], form: str) -> bytes:
    """The charts side by side, as `svg` or `png`."""
    with rc_context({"font.size": 9, "svg.hashsalt": "pegs", "text.parse_math": False}):
        figure = Figure(figsize=(12, 3.7), layout="constrained")
        panels = zip(figure.subplots(1, 3), (_sizes, _curves, _distances), strict=True)
        for axes, draw in panels:
            axes.spines[["top", "right"]].set_visible(False)
            draw(axes, seeds)
            if 0 < len(axes.get_legend_handles_labels()[0]) <= _MOST_SEEDS_NAMED:
                axes.legend(frameon=False, fontsize=8)
        data = io.BytesIO()
        figure.savefig(data, format=form, dpi=110, metadata={"Date": None})
    return data.getvalue()


def _sizes(axes: Axes, seeds: list[Seed]) -> None:
    played = [(puzzle, result) for seed in seeds for puzzle, result in seed.results.items()]
    # Rows of one length but unlike m and n would hide the curve, so prefer the paper's kinds.
    balanced = [(p, r) for p, r in played if p.size and p.size[0] - p.size[1] in (0, 1)]
    failed = [puzzle.cells for puzzle, result in played if not result.solved]
    played = balanced or played

    def points(pairs: Sequence[tuple[int, int | None]], label: str, **style: Any) -> None:
        if known := sorted({(cells, moves) for cells, moves in pairs if moves}):
            axes.plot(*zip(*known, strict=True), label=label, **{"linestyle": "none", **style})

    if any(result.formula for _, result in played):
        lengths = range(3, max(puzzle.cells for puzzle, _ in played) + 1)
        formula = [(cells, row_minimum(cells // 2, (cells - 1) // 2)) for cells in lengths]
        points(formula if balanced else [(p.cells, r.formula) for p, r in played], "formula",
               linestyle="-", color=_GREY, linewidth=1, marker="" if balanced else "_")  # fmt: skip
        tried = [(sum(map(int, s.split("-"))) + 1, n) for s, some in ATTEMPTS.items() for n in some]
        points(tried, "the paper's students", marker="_", color="#2b8a3e", markersize=11)
    points([(p.cells, r.bfs) for p, r in played], "BFS", marker="s", color="k", mfc="none", ms=8)
    points([(p.cells, r.lower_bound) for p, r in played], "lower bound", marker="^", color=_GREY)
    for trained, label, colour in ((True, "trained on", _BLUE), (False, "held out", "#f08c00")):
        learned = [(p.cells, r.moves) for p, r in played if r.trained_on == trained]
        points(learned, f"learned, {label}", marker="o" if trained else "D", color=colour, ms=4)
    if failed:
        top: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        axes.plot(failed, [1] * len(failed), "x", color=ACCENT, label="unsolved", **top)
    axes.set(title="Moves against board size", xlabel="cells", ylabel="moves")
    if len({puzzle.cells for puzzle, _ in played}) > 1:
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:,.0f}")
            axis.set_minor_formatter(NullFormatter())
    elif played:
        cells = played[0][0].cells
        axes.set(xticks=[cells], xlim=(cells - 1, cells + 1), ylim=(0, 1.2 * axes.get_ylim()[1]))


def _curves(axes: Axes, seeds: list[Seed]) -> None:
    first = next((seed.curves[0] for seed in seeds if seed.curves), {})
    tag, label = "eval/solve_rate", "training puzzles solved"
    if "starts/optimal_rate" in first:
        tag, label = "starts/optimal_rate", "scrambled boards optimal"
    elif "eval/optimal_rate" in first:
        tag, label = "eval/optimal_rate", "training puzzles optimal"
    elif "starts/solved_rate" in first:
        tag, label = "starts/solved_rate", "scrambled boards solved"
    for seed in seeds:
        rows = [row for row in seed.curves if tag in row]
        axes.plot([row["step"] for row in rows], [row[tag] for row in rows], linewidth=1.2,
                  label=f"seed {seed.config.seed}")  # fmt: skip
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _as_shares(axes, title="Learning curves", xlabel="environment steps", ylabel=label)


def _distances(axes: Axes, seeds: list[Seed]) -> None:
    for seed in seeds:
        layers = seed.scrambled.get("by_distance", ())
        rates = [layer["optimal_rate"] for layer in layers]
        axes.plot([layer["distance"] for layer in layers], rates, marker=".", linewidth=1.2)
    if not any(seed.scrambled for seed in seeds):
        axes.text(0.5, 0.5, "no true distances", ha="center", transform=axes.transAxes)
    title = f"Greedy from scrambled boards of {str(seeds[0].config.largest_puzzle).split()[0][:16]}"
    _as_shares(axes, title=title, xlabel="true distance", ylabel="solved in the fewest moves")


def _as_shares(axes: Axes, **texts: str) -> None:
    axes.set(ylim=(-0.03, 1.03), **texts)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
