"""The report's numbers, as rows for tables and CSV."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import MISSING, fields
from statistics import fmean, median
from typing import Any

from jumping_pegs.errors import counted
from jumping_pegs.puzzle import Puzzle
from pegs_agents.planners.choice import SEARCHES
from pegs_experiments.evaluation.results import Result
from pegs_experiments.formatting import percent
from pegs_experiments.intervals import median_interval
from pegs_experiments.report.grouping import Experiment
from pegs_experiments.report.sources import ReportedRun
from pegs_experiments.report.verdicts import control_is_optimal, outcome, outcome_of, verdict

Rows = list[dict[str, Any]]


def summary_rows(experiments: list[Experiment]) -> Rows:
    """A row for each experiment."""
    return [_summary_row(experiment) for experiment in experiments]


def _summary_row(experiment: Experiment) -> dict[str, Any]:
    runs = experiment.seeds
    state_counts = Counter(run.state for run in runs)
    row: dict[str, Any] = {
        "experiment": experiment.label,
        "seeds": len(runs),
        "failed_runs": state_counts["failed"] + state_counts["damaged"],
    }
    row |= _time_to_optimum(experiment)
    for column, values in _final_rates(experiment).items():
        row[column] = fmean(values) if values else None

    row["scrambled_on"] = " or ".join(_scrambled_board_sets(runs)) or None
    row["states"] = ", ".join(f"{count} {state}" for state, count in state_counts.items())
    row["answer"] = verdict(experiment)
    row["boards_played"] = min((len(run.results) for run in experiment.scored), default=0)
    row["boards"] = len(runs[0].boards)
    best_known_rates = _scrambled_rates(runs, "best_known_rate")
    row["scrambled_best_known"] = fmean(best_known_rates) if best_known_rates else None
    return row


def _time_to_optimum(experiment: Experiment) -> dict[str, Any]:
    """The summary's columns on how many runs became optimal in training, and how soon."""
    runs = experiment.seeds
    first_optimal_rows = []
    for run in runs:
        first_optimal = run.first_optimal
        if first_optimal:
            first_optimal_rows.append(first_optimal)

    columns: dict[str, Any] = {"reached_optimum": None, "reached_share": None}
    if _can_count_optimal_runs(experiment):
        columns["reached_optimum"] = len(first_optimal_rows)
        columns["reached_share"] = len(first_optimal_rows) / len(runs)

    for name, metric in (("steps", "step"), ("seconds", "seconds")):
        values = [row[metric] for row in first_optimal_rows]
        columns[f"{name}_each"] = values
        columns[f"{name}_iqm"] = _interquartile_mean(values) if values else None
        columns[f"{name}_median"] = median(values) if values else None
        columns[f"{name}_low"], columns[f"{name}_high"] = median_interval(values)
    return columns


def _interquartile_mean(values: list[float]) -> float:
    quarter = len(values) // 4
    return fmean(sorted(values)[quarter : len(values) - quarter])


def _can_count_optimal_runs(experiment: Experiment) -> bool:
    """Whether it is known how many runs became optimal in training."""
    for run in experiment.seeds:
        for row in run.curves:
            if "eval/solve_rate" in row:
                return "eval/optimal_rate" in row

    # No run was evaluated in training. If none can be scored now either, the count is zero.
    return not experiment.scored


def _final_rates(experiment: Experiment) -> dict[str, list[float]]:
    """For each of the summary's optimal rates, the values of which it is the mean.

    A rate is of greedy play, unless its column names a search.
    """
    greedy: list[Result] = []
    for run in experiment.seeds:
        greedy += _with_known_optimum(run.results.values())
    trained = [result for result in greedy if result.trained_on]
    held_out = []
    if not experiment.is_reference:
        held_out = [result for result in greedy if result.trained_on is False]

    rates: dict[str, list[float]] = {
        "trained_optimal": [result.optimal_from_start for result in trained],
        "held_out_optimal": [result.optimal_from_start for result in held_out],
        "scrambled_optimal": _scrambled_rates(experiment.seeds, "optimal_rate"),
        "greedy_optimal": [result.optimal_from_start for result in greedy],
    }
    for kind in SEARCHES:
        searches = [search for search in experiment.searches if isinstance(search, kind)]
        searched = []
        if len(searches) == 1:  # One rate cannot stand for several widths or weights.
            searched = _with_known_optimum(experiment.searched(searches[0]))
        controlled = [result for result in searched if result.untrained]
        rates[f"{kind.option}_optimal"] = [result.optimal_from_start for result in searched]
        rates[f"untrained_{kind.option}_optimal"] = list(map(control_is_optimal, controlled))
    return rates


def _scrambled_rates(runs: list[ReportedRun], name: str) -> list[float]:
    """Each run's rate. They have a mean only if all are known, and from one set of boards."""
    rates = [run.scrambled[name] for run in runs if run.scrambled]
    if len(_scrambled_board_sets(runs)) != 1 or None in rates:
        return []
    return rates


def _scrambled_board_sets(runs: list[ReportedRun]) -> list[str]:
    """The names of the distinct sets of boards from which the runs have their scrambled rates."""
    names = []
    for run in runs:
        rates = run.scrambled
        if not rates:
            continue
        if rates["sampling"] == "given":
            boards = counted(rates["starts"], "given board")
            names.append(f"{boards} of {rates['puzzle']}")
        else:
            names.append(rates["puzzle"])
    return list(dict.fromkeys(names))


def _with_known_optimum(results: Iterable[Result]) -> list[Result]:
    """A result has a lower bound only where its optimum is not known."""
    return [result for result in results if result.lower_bound is None]


def readable_summary(summary: Rows) -> Rows:
    """The rows of `summary_rows` as text under plain headings, for people to read."""
    search_columns = {}
    for kind in SEARCHES:
        column = f"{kind.option}_optimal"
        if any(row[column] is not None for row in summary):
            search_columns[kind.name] = column
            search_columns[f"untrained {kind.name}"] = f"untrained_{column}"
    return [_readable_row(row, search_columns) for row in summary]


def _readable_row(row: dict[str, Any], search_columns: dict[str, str]) -> dict[str, Any]:
    reached = None
    if row["reached_optimum"] is not None:
        reached = f"{row['reached_optimum']} of {row['seeds']}"
    scrambled = None
    if row["scrambled_best_known"] is not None and row["scrambled_optimal"] is None:
        scrambled = f"{percent(row['scrambled_best_known'])} of {row['scrambled_on']} (best known)"
    elif row["scrambled_on"]:
        scrambled = f"{percent(row['scrambled_optimal'])} of {row['scrambled_on']}"

    readable = {
        "experiment": row["experiment"],
        "runs": row["states"],
        "reached optimum": reached,
        "steps to it": _over_seeds(row, "steps", ",.0f"),
        "seconds to it": _over_seeds(row, "seconds", ",.1f"),
        "boards played": f"{row['boards_played']} of {row['boards']}",
        "greedy optimal: trained": percent(row["trained_optimal"]),
        "held out": percent(row["held_out_optimal"]),
        "scrambled": scrambled,
    }
    for heading, column in search_columns.items():
        readable[heading] = percent(row[column])
    return readable


def _over_seeds(row: dict[str, Any], name: str, number_format: str) -> str | None:
    """Each seed's value or, if there are enough for an interval, their median with that."""
    if row[f"{name}_low"] is None:
        return " / ".join(format(value, number_format) for value in row[f"{name}_each"]) or None
    middle, low, high = (
        format(row[f"{name}_{key}"], number_format) for key in ("median", "low", "high")
    )
    return f"median {middle} (95%: {low} to {high})"


def run_rows(experiments: list[Experiment]) -> Rows:
    """A row for each run: how long it trained, and how it ended."""
    rows = []
    for experiment in experiments:
        for run in experiment.seeds:
            last = run.curves[-1] if run.curves else {}
            first_optimal = run.first_optimal or {}
            row = {
                **_identity(experiment, run),
                "run": run.folder,
                "status": run.status,
                "steps": int(last["step"]) if last else None,
                "seconds": last.get("seconds"),
                "steps_to_optimum": int(first_optimal["step"]) if first_optimal else None,
                "seconds_to_optimum": first_optimal.get("seconds"),
                "state": run.state,
                "weights": run.weights,
                "scored_at_step": run.evaluation.steps,
            }
            rows.append(row)
    return rows


def board_rows(experiments: list[Experiment]) -> Rows:
    """A row for every run and board, as `pegs evaluate` gives it.

    A board that was played with searches has instead a row for each search.
    """
    rows = []
    for experiment in experiments:
        for run in experiment.scored:
            identity = _identity(experiment, run)
            for puzzle in run.boards:
                rows += [identity | row for row in _result_rows(run, puzzle)]
    return rows


def _result_rows(run: ReportedRun, puzzle: Puzzle) -> Rows:
    greedy = run.results.get(puzzle)
    if greedy is None:
        return [_unplayed_row(run, puzzle)]

    searched = [results[puzzle] for results in run.searches.values() if puzzle in results]
    if not searched:
        return [_result_row(greedy)]

    rows = []
    for result in searched:
        row = _result_row(result)
        if greedy.scrambled:
            row["greedy_solved_rate"] = greedy.scrambled.solved_rate
            row["greedy_optimal_rate"] = greedy.scrambled.optimal_rate
        rows.append(row)
    return rows


def _result_row(result: Result) -> dict[str, Any]:
    return result.to_row() | {"outcome": outcome_of(result)}


def _unplayed_row(run: ReportedRun, puzzle: Puzzle) -> dict[str, Any]:
    """The columns that every result has, left empty, and why there is no result."""
    columns = [field.name for field in fields(Result) if field.default is MISSING]
    row: dict[str, Any] = dict.fromkeys(columns)
    del row["solution"]
    row["puzzle"] = str(puzzle)
    row["outcome"] = outcome(run, puzzle)
    return row


def distance_rows(experiments: list[Experiment]) -> Rows:
    """The rates from scrambled boards, with a row for each run, puzzle and distance to the goal."""
    rows = []
    for experiment in experiments:
        for run in experiment.seeds:
            for result in run.results.values():
                identity = _identity(experiment, run) | {"puzzle": result.puzzle}
                for rates in result.to_dict().get("by_distance", ()):
                    rows.append(identity | rates)
    return rows


def all_tables(experiments: list[Experiment]) -> dict[str, Rows]:
    """The report's tables, under the names that its JSON and CSV files give them."""
    return {
        "summary": summary_rows(experiments),
        "runs": run_rows(experiments),
        "boards": board_rows(experiments),
        "distances": distance_rows(experiments),
    }


def _identity(experiment: Experiment, run: ReportedRun) -> dict[str, Any]:
    """The columns that say which run a row is about."""
    return {"experiment": experiment.label, "seed": run.seed}
