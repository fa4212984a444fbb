"""What the charts of all methods show. `plotting` draws them."""

from collections.abc import Iterator, Sequence

import numpy as np

from jumping_pegs.errors import PegsError, counted, quoted, suggestion
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.benchmarking.leaderboard import Standing
from pegs_experiments.evaluation.results import Scrambled
from pegs_experiments.report import plotting
from pegs_experiments.report.comparison import Method
from pegs_experiments.report.plotting import Chart, Scale, Series
from pegs_experiments.report.sources import FINISHED, ReportedRun

_MAX_POINTS = 120
"""A longer curve is thinned to this many points."""
_FEWEST_SCRAMBLED_SIZES = 3
SHARES = {
    "starts/optimal_rate": "scrambled boards optimal",
    "eval/optimal_rate": "training puzzles optimal",
    "starts/solved_rate": "scrambled boards solved",
    "eval/solve_rate": "training puzzles solved",
}
"""The curves that are shares, the most informative first, and what each is a share of."""
STEPS = "environment steps"
CELLS = "cells on the board"


def shared_charts(methods: Sequence[Method]) -> list[Chart]:
    """Those that have something to show."""
    charts = [
        _learning_curves(methods),
        _excess_by_size(methods),
        _optimal_by_distance(methods),
        *_scrambled_by_size(methods),
    ]
    return [chart for chart in charts if chart]


def curve_chart(methods: Sequence[Method], tag: str) -> Chart:
    """Any logged curve against steps."""
    series = [_curve_series(method, tag) for method in methods]
    y_scale = plotting.share_scale if tag in SHARES else plotting.plain_scale
    xlabel = STEPS + ("; x: not finite" if any(each.failures for each in series) else "")
    chart = Chart(tag, series, xlabel, tag, plotting.step_scale, y_scale)
    if not chart:
        rows = [row for method in methods for run in method.experiment.seeds for row in run.curves]
        tags = sorted({tag for row in rows for tag in row})
        hint = f"; {suggestion(tag, tags)}" if tags else ""
        raise PegsError(f"no run has the curve {quoted(tag)}{hint}")
    return chart


def _learning_curves(methods: Sequence[Method]) -> Chart:
    """The share of training puzzles played optimally or, if any run lacks that, solved."""
    all_runs = [run for method in methods for run in method.experiment.seeds]
    runs = [run for run in all_runs if has_curve(run, "eval/solve_rate")]
    shows_optimal = all(has_curve(run, "eval/optimal_rate") for run in runs)
    tag = "eval/optimal_rate" if shows_optimal else "eval/solve_rate"
    puzzles = {puzzle for run in runs for puzzle in run.config.training_puzzles}

    all_series = []
    for method in methods:
        series = _curve_series(method, tag)
        if method.experiment.is_reference:
            series.level = _share_of_successes(method, puzzles, shows_optimal)
        all_series.append(series)
    return Chart(
        "Learning curves", all_series, STEPS, SHARES[tag], plotting.step_scale, plotting.share_scale
    )


def _share_of_successes(method: Method, puzzles: set[Puzzle], optimal: bool) -> float | None:
    results = [result for puzzle in puzzles for result in method.episodes(puzzle)]
    successes = [result.optimal_from_start if optimal else result.solved for result in results]
    return float(np.mean(successes)) if successes else None


def _curve_series(method: Method, tag: str) -> Series:
    """Values are interpolated between a run's evaluations.

    A run that has stopped keeps its last value, unless that was not finite.
    """
    trains = method.greedy and any(run.curves for run in method.experiment.seeds)
    runs = method.experiment.seeds if trains else []
    series = Series(method.label)
    ends = []
    for run in runs:
        broken = [row["step"] for row in run.curves if not np.isfinite(row.get(tag, 0))]
        series.failures.update(broken[:1])
        steps, values = curve(run, tag)
        if len(steps):
            series.seeds.append((steps, values))
            ends.append(steps[-1] if broken and broken[-1] > steps[-1] else np.inf)
    if len(series.seeds) < len(runs):
        series.remark = f"{len(series.seeds)} of {counted(len(runs), 'seed')} logged it"

    all_steps = np.array(sorted({step for steps, _ in series.seeds for step in steps}))
    evenly = np.linspace(0, len(all_steps) - 1, min(len(all_steps), _MAX_POINTS))
    for step in all_steps[evenly.round().astype(int)]:
        series.samples[step] = [
            np.interp(step, steps, values)
            for (steps, values), end in zip(series.seeds, ends, strict=True)
            if steps[0] <= step <= end
        ]
    return series


def has_curve(run: ReportedRun, tag: str) -> bool:
    if run.config.has_slips and tag == "eval/optimal_rate":
        return False  # It asks for the best move on every board, and so is 0 even for good agents.
    return any(tag in row for row in run.curves)


def curve(run: ReportedRun, tag: str) -> tuple[np.ndarray, np.ndarray]:
    """The steps at which a run logged a finite value under this tag, and those values.

    A long curve keeps its ends, and the lowest and the highest point of each short stretch.
    """
    rows = [row for row in run.curves if np.isfinite(row.get(tag, np.nan))]
    steps = np.array([row["step"] for row in rows])
    values = np.array([row[tag] for row in rows])
    if len(rows) <= _MAX_POINTS:
        return steps, values

    kept = {0, len(rows) - 1}
    for stretch in np.array_split(np.arange(len(rows)), _MAX_POINTS // 2 - 1):
        kept |= {stretch[values[stretch].argmin()], stretch[values[stretch].argmax()]}
    return steps[sorted(kept)], values[sorted(kept)]


def _add(series: Series, cells: int, proved: float | None, best_known: float | None) -> None:
    if proved is not None:
        series.samples.setdefault(cells, []).append(proved)
    elif best_known is not None:
        series.samples.setdefault(cells, []).append(best_known)
        series.unproved.add(cells)


def _by_size(title: str, all_series: list[Series], ylabel: str, y_scale: Scale) -> Chart:
    xlabel = CELLS
    if any(series.unproved for series in all_series):
        xlabel += "; a ring is against the best known"
    if any(series.loose for series in all_series):
        xlabel += "; lopsided rows are not joined"
    return Chart(title, all_series, xlabel, ylabel, plotting.size_scale, y_scale)


def _excess_by_size(methods: Sequence[Method]) -> Chart:
    all_series = []
    for method in methods:
        series = Series(method.label)
        for puzzle in method.experiment.scored[0].boards:
            for result in method.episodes(puzzle):
                _add(series, puzzle.cells, result.excess, result.over_best_known)
                if not result.solved:
                    series.failures.add(puzzle.cells)
        all_series.append(series)
    ylabel = "excess moves; x: not solved"
    return _by_size("Excess against size", all_series, ylabel, plotting.excess_scale)


def _optimal_by_distance(methods: Sequence[Method]) -> Chart:
    """It shows one puzzle: that from which most methods have their scrambled rates."""
    name = _commonest_scrambled_puzzle(methods)
    all_series = []
    for method in methods:
        series = Series(method.label)
        for puzzle, scrambled in _scrambled_rates(method):
            if str(puzzle) == name and scrambled.by_distance:
                for distance, rates in scrambled.by_distance.items():
                    series.samples.setdefault(distance, []).append(rates.optimal_rate or 0)
        all_series.append(series)
    return Chart(
        "From scrambled boards",
        all_series,
        f"true distance on {name}",
        "solved in the fewest moves",
        plotting.count_scale,
        plotting.share_scale,
    )


def _commonest_scrambled_puzzle(methods: Sequence[Method]) -> str:
    """Only a run that trained to its end has a say, unless there is none."""
    first_seeds = [method.experiment.seeds[0] for method in methods]
    runs = [run for run in first_seeds if run.scrambled]
    finished = [run for run in runs if run.status in FINISHED]
    names = [run.scrambled["puzzle"] for run in finished or runs]
    return max(names, key=names.count, default="")


def _scrambled_by_size(methods: Sequence[Method]) -> list[Chart]:
    """There are none unless some method has scrambled boards of at least three sizes."""
    shares = [_scrambled_series(method, "optimal_rate", "best_known_rate") for method in methods]
    if all(len(series.samples) < _FEWEST_SCRAMBLED_SIZES for series in shares):
        return []
    wastes = [_scrambled_series(each, "mean_excess", "mean_over_best_known") for each in methods]
    share_label = "optimal or best known"
    waste_label = "mean excess of those solved"
    return [
        _by_size("Scrambled: share against size", shares, share_label, plotting.share_scale),
        _by_size("Scrambled: excess against size", wastes, waste_label, plotting.plain_scale),
    ]


def _scrambled_series(method: Method, rate: str, stand_in: str) -> Series:
    series = Series(method.label)
    for puzzle, rates in _scrambled_rates(method):
        _add(series, puzzle.cells, getattr(rates, rate), getattr(rates, stand_in))
    return series


def _scrambled_rates(method: Method) -> Iterator[tuple[Puzzle, Scrambled]]:
    """Those of each seed on each puzzle. Only greedy play is charted."""
    if method.greedy:
        for run in method.experiment.seeds:
            for puzzle, result in run.results.items():
                if result.scrambled:
                    yield puzzle, result.scrambled


def track_charts(title: str, standings: Sequence[Standing]) -> list[Chart]:
    """The score against size. An exploration track also has the share solved, and first success."""
    learners = [each for each in standings if each.row["play"] != "reference"]
    share = plotting.share_scale
    wanted: dict[str, tuple[str, Scale]] = {"best_rate": ("score", share)}
    if standings and standings[0].entries[0].track.training:
        wanted["solved_rate"] = ("solved", share)
        wanted["first_success"] = ("steps to a success; x: never", plotting.log_scale)

    charts = []
    for field, (ylabel, scale) in wanted.items():
        all_series = [_standing_series(standing, field) for standing in learners]
        charts.append(_by_size(title, all_series, ylabel, scale))
    return [chart for chart in charts if chart]


def _standing_series(standing: Standing, field: str) -> Series:
    series = Series(standing.label)
    for entry in standing.entries:
        for size in entry.sizes:
            cells = size.boards.puzzle.cells
            value = getattr(size, field)
            sides = size.boards.puzzle.size
            if field == "first_success" and size.first_successes is None:
                continue  # Nobody saw whether there was one.
            if value is None:
                series.failures.add(cells)
            elif sides and sides[0] != sides[1]:
                series.loose.append((cells, value))
            else:
                series.samples.setdefault(cells, []).append(value)
    return series
