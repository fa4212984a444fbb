"""The tables that set the methods side by side, board by board."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from jumping_pegs.puzzle import Puzzle
from pegs_experiments.evaluation.results import EXPOSURE, Result
from pegs_experiments.formatting import percent
from pegs_experiments.report.grouping import Experiment
from pegs_experiments.report.sources import Seed
from pegs_experiments.report.verdicts import UNREADABLE, UNSCORED, UNSOLVED

Game = tuple[int | None, Result]
"""The steps that a method took, or None if it failed, and the result that knows the optimum."""


@dataclass(frozen=True)
class Method:
    """One way of playing an experiment's weights: greedily, with a beam, or as the control."""

    label: str
    experiment: Experiment
    game: Callable[[Seed, Puzzle], Game | None]
    greedy: bool = False

    def games(self, puzzle: Puzzle) -> list[Game]:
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
        beams = (r.beam for seed in experiment.seeds for r in seed.beams.values())
        if beam := next(beams, None):
            for name, game in (("beam", _beam), ("untrained beam", _control)):
                found.append(Method(f"{experiment.label}, {name} {beam.width}", experiment, game))
    return found


def excess(game: Game) -> int | None:
    steps, result = game
    return None if steps is None or result.optimum is None else steps - result.optimum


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
    return [row for row in rows if any(cell.tone != "none" for cell in row[1])]


def _greedy(seed: Seed, puzzle: Puzzle) -> Game | None:
    if (result := seed.results.get(puzzle)) is None:
        return None
    return (None if result.moves is None else result.moves + result.illegal_actions), result


def _beam(seed: Seed, puzzle: Puzzle) -> Game | None:
    return (result.moves, result) if (result := seed.beams.get(puzzle)) else None


def _control(seed: Seed, puzzle: Puzzle) -> Game | None:
    result = seed.beams.get(puzzle)
    return (result.beam.untrained_moves, result) if result and result.beam else None


def _absent(method: Method, puzzle: Puzzle) -> Cell:
    unreadable = any(puzzle in seed.card.unreadable for seed in method.experiment.seeds)
    return Cell(UNREADABLE if unreadable else UNSCORED, "none")


def _excess_cell(method: Method, puzzle: Puzzle) -> Cell:
    if not (games := method.games(puzzle)):
        return _absent(method, puzzle)
    result, steps = games[0][1], [steps for steps, _ in games if steps is not None]
    learned = not method.experiment.is_reference and method.game is not _control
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
    optimal = fmean(each.optimal_rate or 0 for each in rates)
    solved = fmean(each.solved_rate or 0 for each in rates)
    tone = "good" if optimal == 1 else "waste" if solved == 1 else "bad"
    return Cell(percent(optimal), tone, f"{percent(solved)} solved")
