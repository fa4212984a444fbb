"""The report's numbers as tidy tables. The page, the charts and the summary are views of them."""

from dataclasses import MISSING, dataclass, fields
from typing import Any

import pandas as pd

from jumping_pegs.errors import counted
from jumping_pegs.puzzle import Puzzle
from pegs_experiments.evaluation.results import Result
from pegs_experiments.report.collect import Report
from pegs_experiments.report.reported_run import ReportedRun, outcome_of, state_of

Row = dict[str, Any]
GREEDY = ""
"""The `play` of an episode with no search."""
_FIRST_SUCCESS = "episodes/first_success"
_SCORE_NUMBERS = (
    *("solved", "optimal", "steps", "excess", "fewest", "formula", "best_known", "starts"),
    *("scrambled_solved", "scrambled_optimal", "scrambled_best_known", "scrambled_excess"),
)
_SCORE_COLUMNS = (
    *("experiment", "run", "seed", "finished", "puzzle", "cells", "trained_on", "outcome"),
    *("play", "option", *_SCORE_NUMBERS),
)


@dataclass(frozen=True)
class Tables:
    """Each row begins with the `experiment`, which is its method's label, and the `seed`.

    Attributes:
        runs: a row for each run.
        boards: for each run and puzzle, the fields of `pegs evaluate`. A puzzle that was played
            with searches has instead a row for each search.
        distances: the rates from shuffled boards, for each run, puzzle and distance to the goal.
        scores: a row for each run, puzzle and `play`: greedy, a search, or its control. Every row
            has the same columns, and NaN where a number is not known.
    """

    runs: list[Row]
    boards: list[Row]
    distances: list[Row]
    scores: pd.DataFrame

    @classmethod
    def of(cls, report: Report) -> "Tables":
        runs = []
        boards = []
        distances = []
        scores = []
        for method in report.methods:
            for run in method.runs:
                identity = {"experiment": method.label, "seed": run.seed}
                source = {"run": run.folder, "finished": run.finished}
                runs.append(identity | _run_row(run))
                boards += [identity | row | source for row in _board_rows(run)]
                distances += [identity | row | source for row in _distance_rows(run)]
                scores += [identity | row | source for row in _score_rows(run)]

        types = dict.fromkeys(_SCORE_NUMBERS, "float") | {"finished": "bool"}
        return cls(
            runs, boards, distances, pd.DataFrame(scores, columns=_SCORE_COLUMNS).astype(types)
        )


def as_rows(table: pd.DataFrame) -> list[Row]:
    """With None for a missing value."""
    rows: Any = table.astype(object).where(table.notna(), None).to_dict("records")
    return rows


def _run_row(run: ReportedRun) -> Row:
    last = run.curves[-1] if run.curves else {}
    first_optimal = run.first_optimal
    successes = [row[_FIRST_SUCCESS] for row in run.curves if _FIRST_SUCCESS in row]
    held_out = [result for result in run.results.values() if result.trained_on is False]
    return {
        "run": run.folder,
        "status": run.status,
        "steps": int(last["step"]) if last else None,
        "seconds": last.get("seconds"),
        "steps_to_optimum": int(first_optimal["step"]) if first_optimal else None,
        "seconds_to_optimum": first_optimal.get("seconds"),
        "state": run.state,
        "weights": run.weights,
        "scored_at_step": run.evaluation.steps,
        "finished": run.finished,
        "first_success": int(successes[0]) if successes else None,
        "held_out_state": state_of(held_out) if held_out and not run.is_reference else None,
        "boards_played": len(run.results),
        "boards": len(run.puzzles),
        **_scrambled_columns(run),
    }


def _scrambled_columns(run: ReportedRun) -> Row:
    puzzle = run.scrambled_puzzle
    if puzzle is None:
        return {"scrambled_on": None} | _scrambled_rates(None)

    result = run.results[puzzle]
    assert result.scrambled
    boards = str(puzzle)
    if result.scrambled.sampling == "given":
        boards = f"{counted(result.scrambled.starts, 'given board')} of {puzzle}"
    return {"scrambled_on": boards} | _scrambled_rates(result)


def _scrambled_rates(result: Result | None) -> Row:
    rates = result.scrambled if result else None
    return {
        "scrambled_solved": rates.solved_rate if rates else None,
        "scrambled_optimal": rates.optimal_rate if rates else None,
        "scrambled_best_known": rates.best_known_rate if rates else None,
    }


def _board_rows(run: ReportedRun) -> list[Row]:
    results = run.results
    if not results and not run.evaluation.unreadable:
        return []

    rows = []
    for puzzle in run.puzzles:
        greedy = results.get(puzzle)
        if greedy is None:
            rows.append(_unplayed_row(run, puzzle))
            continue
        for result in run.searched(puzzle) or [greedy]:
            row = result.to_row() | {"outcome": outcome_of(result)}
            if result is not greedy and greedy.scrambled:
                row["greedy_solved_rate"] = greedy.scrambled.solved_rate
                row["greedy_optimal_rate"] = greedy.scrambled.optimal_rate
            rows.append(row)
    return rows


def _unplayed_row(run: ReportedRun, puzzle: Puzzle) -> Row:
    """The columns that every result has, left empty, and why there is no result."""
    columns = [field.name for field in fields(Result) if field.default is MISSING]
    row: Row = dict.fromkeys(columns)
    del row["solution"]
    row["puzzle"] = str(puzzle)
    row["outcome"] = "cannot read it" if puzzle in run.evaluation.unreadable else "not scored"
    return row


def _distance_rows(run: ReportedRun) -> list[Row]:
    rows = []
    for result in run.results.values():
        for rates in result.to_dict().get("by_distance", ()):
            rows.append({"puzzle": result.puzzle} | rates)
    return rows


def _score_rows(run: ReportedRun) -> list[Row]:
    rows = []
    for puzzle, greedy in run.results.items():
        plays = [(GREEDY, GREEDY, greedy)]
        for result in run.searched(puzzle):
            assert result.search
            search = result.search.search
            plays.append((search.label, search.option, result))
            if control := result.untrained:
                plays.append((f"untrained {search.label}", f"untrained_{search.option}", control))

        trained_on = None if run.is_reference else greedy.trained_on
        for play, option, result in plays:
            row = {"puzzle": str(puzzle), "cells": puzzle.cells, "trained_on": trained_on}
            rows.append(row | {"play": play, "option": option} | _score_row(result))
    return rows


def _score_row(result: Result) -> Row:
    is_optimum_known = result.lower_bound is None
    rates = result.scrambled
    scrambled_excess = None
    if rates:
        is_proved = rates.best_known_rate is None
        scrambled_excess = rates.mean_excess if is_proved else rates.mean_over_best_known
    return {
        "outcome": outcome_of(result),
        "solved": result.solved,
        "optimal": result.optimal_from_start if is_optimum_known else None,
        "steps": result.steps,
        "excess": result.excess,
        "fewest": result.certified if result.bfs is None else result.bfs,
        "formula": result.formula,
        "best_known": result.best_known,
        "starts": rates.starts if rates else None,
        "scrambled_excess": scrambled_excess,
        **_scrambled_rates(result),
    }
