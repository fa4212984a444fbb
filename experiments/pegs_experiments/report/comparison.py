"""The tables that set the methods side by side, board by board."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from jumping_pegs.puzzle import Puzzle
from pegs_agents.planners.search import Search
from pegs_experiments.evaluation.results import EXPOSURE, Result
from pegs_experiments.formatting import percent
from pegs_experiments.report.grouping import Experiment
from pegs_experiments.report.sources import ReportedRun
from pegs_experiments.report.verdicts import UNREADABLE, UNSCORED, UNSOLVED

MethodResult = tuple[int | None, Result]
"""The steps that a method took, or None if it failed, and its result."""


@dataclass(frozen=True)
class Method:
    """One way of playing an experiment's weights: greedily, with a search, or as its control."""

    label: str
    experiment: Experiment
    game: Callable[[ReportedRun, Puzzle], MethodResult | None]
    greedy: bool = False
    control: bool = False

    def games(self, puzzle: Puzzle) -> list[MethodResult]:
        return [game for seed in self.experiment.seeds if (game := self.game(seed, puzzle))]


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str
    """`good`, `waste`, `bad` or `none`."""
    note: str = ""


def methods(experiments: list[Experiment]) -> list[Method]:
    found = []
    for experiment in (each for each in experiments if each.scored):
        found.append(Method(experiment.label, experiment, _greedy, True))
        for search in experiment.searches:
            label = f"{experiment.label}, {search.label}"
            found.append(Method(label, experiment, partial(_searched, search)))
            if any(result.untrained for result in experiment.searched(search)):
                label = f"{experiment.label}, untrained {search.label}"
                found.append(Method(label, experiment, partial(_control, search), control=True))
    return found


def excess(game: MethodResult) -> int | None:
    _, result = game
    return result.excess


def excess_table(
    chosen: list[Method], boards: list[Puzzle]
) -> list[tuple[list[Puzzle], list[Cell]]]:
    """Boards on which every method does alike share a row."""
    rows: dict[tuple[Cell, ...], list[Puzzle]] = {}
    for puzzle in boards:
        rows.setdefault(tuple(_excess_cell(method, puzzle) for method in chosen), []).append(puzzle)
    return [(puzzles, list(cells)) for cells, puzzles in rows.items()]


def scrambled_table(
    chosen: list[Method], boards: list[Puzzle]
) -> list[tuple[list[Puzzle], list[Cell]]]:
    rows = [([puzzle], [_scrambled_cell(method, puzzle) for method in chosen]) for puzzle in boards]
    absent = (UNREADABLE, UNSCORED)
    return [row for row in rows if any(cell.text not in absent for cell in row[1])]


def _as_game(result: Result | None) -> MethodResult | None:
    return None if result is None else (result.steps, result)


def _greedy(seed: ReportedRun, puzzle: Puzzle) -> MethodResult | None:
    return _as_game(seed.results.get(puzzle))


def _searched(search: Search, seed: ReportedRun, puzzle: Puzzle) -> MethodResult | None:
    return _as_game(seed.searches.get(search, {}).get(puzzle))


def _control(search: Search, seed: ReportedRun, puzzle: Puzzle) -> MethodResult | None:
    result = seed.searches.get(search, {}).get(puzzle)
    return _as_game(result.untrained if result else None)


def _absent(method: Method, puzzle: Puzzle) -> Cell:
    unreadable = any(puzzle in seed.card.unreadable for seed in method.experiment.seeds)
    return Cell(UNREADABLE if unreadable else UNSCORED, "none")


def _excess_cell(method: Method, puzzle: Puzzle) -> Cell:
    if not (games := method.games(puzzle)):
        return _absent(method, puzzle)
    result, steps = games[0][1], [steps for steps, _ in games if steps is not None]
    learned = not method.experiment.is_reference and not method.control
    note = EXPOSURE.get(result.trained_on, "") if learned else ""
    if not steps:
        return Cell(UNSOLVED, "bad", note)
    wasted = [each for each in map(excess, games) if each is not None]
    low, high = min(wasted or steps), max(wasted or steps)
    sign = "+" * bool(wasted)
    text = " to ".join(dict.fromkeys(f"{sign * bool(n)}{n:,}" for n in (low, high)))
    text += "" if wasted else f" moves; the optimum is at least {result.lower_bound:,}"
    if len(steps) < len(games):
        return Cell(f"{text}; {UNSOLVED} by {len(games) - len(steps)} of {len(games)}", "bad", note)
    return Cell(text, "good" if not high else "waste" if wasted else "none", note)


def _scrambled_cell(method: Method, puzzle: Puzzle) -> Cell:
    rates = [result.scrambled for _, result in method.games(puzzle) if result.scrambled]
    if not rates:
        return _absent(method, puzzle)
    solved = fmean(each.solved_rate or 0 for each in rates)
    counts = sorted({each.starts for each in rates})
    sizes = " or ".join(f"{count:,}" for count in counts)
    note = f"{percent(solved)} of {sizes} solved"
    if any(each.sampling == "given" for each in rates):
        note += "; given boards"
    if len(rates) < len(method.experiment.seeds):
        note += f"; {len(rates)} of {len(method.experiment.seeds)} seeds"
    known = [each.optimal_rate for each in rates if each.optimal_rate is not None]
    if len(known) < len(rates):
        return Cell("optimum unknown", "none", note)
    optimal = fmean(known)
    tone = "good" if optimal == 1 else "waste" if solved == 1 else "bad"
    return Cell(percent(optimal), tone, note)
