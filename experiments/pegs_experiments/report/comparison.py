"""The tables that set the methods side by side, board by board."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from jumping_pegs.puzzle import Puzzle
from pegs_agents.planners.search import Search
from pegs_experiments.evaluation.results import EXPOSURE, Result, Scrambled
from pegs_experiments.formatting import cell, percent
from pegs_experiments.report.grouping import Experiment
from pegs_experiments.report.sources import ReportedRun
from pegs_experiments.report.verdicts import UNREADABLE, UNSCORED, UNSOLVED


@dataclass(frozen=True)
class Method:
    """One way of playing an experiment's agents: greedily, with a search, or as a control.

    Attributes:
        label: what tables and legends call it.
        experiment: the runs whose agents play.
        episode: looks up one run's result on one puzzle, and returns None if it has none.
        greedy: whether the agents play with no search.
        control: whether this is a search's control: the same search with an untrained network.
    """

    label: str
    experiment: Experiment
    episode: Callable[[ReportedRun, Puzzle], Result | None]
    greedy: bool = False
    control: bool = False

    @classmethod
    def greedily(cls, experiment: Experiment) -> "Method":
        return cls(experiment.label, experiment, _greedy_result, greedy=True)

    def episodes(self, puzzle: Puzzle) -> list[Result]:
        """The result on this puzzle of each run that has one."""
        results = (self.episode(run, puzzle) for run in self.experiment.seeds)
        return [result for result in results if result]


@dataclass(frozen=True)
class Cell:
    """One method on one board, as a table shows it.

    Attributes:
        text: the main figure.
        tone: the CSS class that colours it: `good`, `waste`, `partly`, `bad` or `none`.
        note: small print after the text.
    """

    text: str
    tone: str
    note: str = ""


TableRow = tuple[list[Puzzle], list[Cell]]
"""Some boards, and the cells that they share."""


def methods(experiments: list[Experiment]) -> list[Method]:
    """For each experiment that was scored: greedy play, then each search and its control."""
    found = []
    for experiment in experiments:
        if not experiment.scored:
            continue
        found.append(Method.greedily(experiment))

        for search in experiment.searches:
            label = f"{experiment.label}, {search.label}"
            found.append(Method(label, experiment, partial(_search_result, search)))

            has_control = any(result.untrained for result in experiment.searched(search))
            if has_control:
                label = f"{experiment.label}, untrained {search.label}"
                look_up = partial(_control_result, search)
                found.append(Method(label, experiment, look_up, control=True))
    return found


def moves_table(chosen: list[Method], boards: list[Puzzle]) -> list[TableRow]:
    """For each board that was played: its proved fewest moves, the formula, and each method's."""
    rows = []
    for puzzle in boards:
        results = [result for method in chosen for result in method.episodes(puzzle)]
        if not results:
            continue
        first = results[0]
        proved = first.certified if first.bfs is None else first.bfs
        references = [Cell(cell(moves), "none") for moves in (proved, first.formula)]
        rows.append(([puzzle], references + [_moves_cell(method, puzzle) for method in chosen]))
    return rows


def _moves_cell(method: Method, puzzle: Puzzle) -> Cell:
    """The range of steps over the seeds, in the colour of its cell among the excess moves."""
    judged = _excess_cell(method, puzzle)
    episodes = method.episodes(puzzle)
    lengths = [result.steps for result in episodes if result.steps is not None]
    if not lengths:
        return Cell(judged.text, judged.tone)

    failures = len(episodes) - len(lengths)
    note = f"{UNSOLVED} by {failures} of {len(episodes)}" if failures else ""
    return Cell(_range_text(lengths, "{:,}".format), judged.tone, note)


def excess_table(chosen: list[Method], boards: list[Puzzle]) -> list[TableRow]:
    """Excess moves from the standard start. A row is some boards, and a cell for each method.

    Boards whose cells are all the same share a row.
    """
    boards_by_cells: dict[tuple[Cell, ...], list[Puzzle]] = {}
    for puzzle in boards:
        cells = tuple(_excess_cell(method, puzzle) for method in chosen)
        boards_by_cells.setdefault(cells, []).append(puzzle)
    return [(puzzles, list(cells)) for cells, puzzles in boards_by_cells.items()]


def scrambled_table(chosen: list[Method], boards: list[Puzzle]) -> list[TableRow]:
    """Optimal rates from scrambled boards, with a row for each board that has any."""
    rows = []
    for puzzle in boards:
        cells = [_scrambled_cell(method, puzzle) for method in chosen]
        if any(each.text not in (UNREADABLE, UNSCORED) for each in cells):
            rows.append(([puzzle], cells))
    return rows


def _greedy_result(run: ReportedRun, puzzle: Puzzle) -> Result | None:
    return run.results.get(puzzle)


def _search_result(search: Search, run: ReportedRun, puzzle: Puzzle) -> Result | None:
    results = run.searches.get(search, {})
    return results.get(puzzle)


def _control_result(search: Search, run: ReportedRun, puzzle: Puzzle) -> Result | None:
    results = run.searches.get(search, {})
    if puzzle not in results:
        return None
    return results[puzzle].untrained


def _absent_cell(method: Method, puzzle: Puzzle) -> Cell:
    """The cell of a method that has no result on this puzzle, which says why."""
    unreadable = any(puzzle in run.evaluation.unreadable for run in method.experiment.seeds)
    return Cell(UNREADABLE if unreadable else UNSCORED, "none")


def _excess_cell(method: Method, puzzle: Puzzle) -> Cell:
    """The range of excess moves over the seeds, or of all moves if the optimum is not known."""
    results = method.episodes(puzzle)
    if not results:
        return _absent_cell(method, puzzle)

    first_result = results[0]
    is_trained = not method.experiment.is_reference and not method.control
    note = EXPOSURE.get(first_result.trained_on, "") if is_trained else ""

    solution_lengths = [result.steps for result in results if result.steps is not None]
    if not solution_lengths:
        return Cell(UNSOLVED, "bad", note)

    excesses = [result.excess for result in results if result.excess is not None]
    overs = [result.over_best_known for result in results]
    overs_known = [over for over in overs if over is not None]
    if excesses:
        text = _range_text(excesses, _signed)
        tone = "waste" if max(excesses) else "good"
    elif overs_known:
        text = f"{_range_text(overs_known, _signed)} over the best known"
        tone = "waste" if max(overs_known) else "good"
    else:
        moves = _range_text(solution_lengths, "{:,}".format)
        text = f"{moves} moves; the optimum is at least {first_result.lower_bound:,}"
        tone = "none" if max(solution_lengths) else "good"

    failures = len(results) - len(solution_lengths)
    if failures:
        text += f"; {UNSOLVED} by {failures} of {len(results)}"
        tone = "bad"
    return Cell(text, tone, note)


def _range_text(numbers: list[int], write: Callable[[int], str]) -> str:
    """`3 to 7`, or `3` if they are all equal."""
    low = min(numbers)
    high = max(numbers)
    if low == high:
        return write(low)
    return f"{write(low)} to {write(high)}"


def _signed(excess_moves: int) -> str:
    return f"+{excess_moves:,}" if excess_moves else "0"


def _scrambled_cell(method: Method, puzzle: Puzzle) -> Cell:
    """The mean over the seeds of the share of scrambled boards solved in the fewest moves.

    Its colour is that of the worst seed.
    """
    rates_of_runs = [result.scrambled for result in method.episodes(puzzle) if result.scrambled]
    if not rates_of_runs:
        return _absent_cell(method, puzzle)

    solved_rate = fmean(rates.solved_rate or 0 for rates in rates_of_runs)
    note = _scrambled_note(rates_of_runs, solved_rate, len(method.experiment.seeds))

    shares = _known([rates.optimal_rate for rates in rates_of_runs])
    suffix = " optimal"
    if not shares:
        shares = _known([rates.best_known_rate for rates in rates_of_runs])
        suffix = " best known"
    if not shares:
        return Cell("optimum unknown", "none", note)

    share = fmean(shares)
    least_solved = min(rates.solved_rate or 0 for rates in rates_of_runs)
    if share == 1:
        tone = "good"
    elif least_solved == 1:
        tone = "waste"
    elif least_solved >= 0.5:
        tone = "partly"
    else:
        tone = "bad"
    if min(shares) < max(shares):
        note = f"seeds: {percent(min(shares))} to {percent(max(shares))}; {note}"
    return Cell(f"{percent(share)}{suffix}", tone, note)


def _known(shares: list[float | None]) -> list[float]:
    """The shares if all are known, and else none."""
    known = [share for share in shares if share is not None]
    return known if len(known) == len(shares) else []


def _scrambled_note(rates_of_runs: list[Scrambled], solved_rate: float, run_count: int) -> str:
    """Such as `98.00% of 2,000 solved; 2 of 3 seeds`."""
    board_counts = sorted({rates.starts for rates in rates_of_runs})
    counts_text = " or ".join(f"{count:,}" for count in board_counts)
    note = f"{percent(solved_rate)} of {counts_text} solved"
    if any(rates.sampling == "given" for rates in rates_of_runs):
        note += "; given boards"
    if len(rates_of_runs) < run_count:
        note += f"; {len(rates_of_runs)} of {run_count} seeds"
    return note
