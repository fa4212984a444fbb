"""The report's numbers, as rows for tables and CSV."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import MISSING, fields
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

from jumping_pegs.errors import counted
from jumping_pegs.puzzle import Puzzle
from pegs_agents.planners.choice import SEARCHES
from pegs_experiments.evaluation.results import Result
from pegs_experiments.formatting import percent
from pegs_experiments.report.grouping import Experiment
from pegs_experiments.report.sources import ReportedRun
from pegs_experiments.report.verdicts import control_is_optimal, outcome, outcome_of, verdict

Rows = list[dict[str, Any]]


def interquartile_mean(values: Sequence[float]) -> tuple[float | None, float | None, float | None]:
    """The mean of the middle half, and its seeded 95% percentile bootstrap interval."""
    if not values:
        return None, None, None

    def middle(sample: Any, axis: int = -1) -> Any:
        return stats.trim_mean(sample, 0.25, axis=axis)

    if len(values) == 1:
        return float(values[0]), None, None
    with warnings.catch_warnings(action="ignore"):  # Equal values make SciPy warn.
        low, high = stats.bootstrap(
            (sorted(values),), middle, method="percentile", rng=np.random.default_rng(0)
        ).confidence_interval
    return float(middle(values)), float(low), float(high)


def summary_rows(experiments: list[Experiment]) -> Rows:
    rows = []
    for experiment in experiments:
        seeds = experiment.seeds
        reached = [first for seed in seeds if (first := seed.first_optimal)]
        scorings = [row for seed in seeds for row in seed.curves if "eval/solve_rate" in row]
        known = "eval/optimal_rate" in scorings[0] if scorings else not experiment.scored
        states = Counter(seed.state for seed in seeds)
        row: dict[str, Any] = {
            "experiment": experiment.label,
            "seeds": len(seeds),
            "failed_runs": states["failed"] + states["damaged"],
            "reached_optimum": len(reached) if known else None,
            "reached_share": len(reached) / len(seeds) if known else None,
        }
        for name, column in (("steps", "step"), ("seconds", "seconds")):
            estimate = interquartile_mean([each[column] for each in reached])
            row |= dict(zip((f"{name}_iqm", f"{name}_low", f"{name}_high"), estimate, strict=True))
        for key, values in _final_rates(experiment).items():
            row[key] = fmean(values) if values else None
        rows.append(
            row
            | {
                "scrambled_on": " or ".join(_scrambled_on(seeds)) or None,
                "states": ", ".join(f"{count} {state}" for state, count in states.items()),
                "answer": verdict(experiment),
                "boards_played": min((len(seed.results) for seed in experiment.scored), default=0),
                "boards": len(seeds[0].boards),
            }
        )
    return rows


def _final_rates(experiment: Experiment) -> dict[str, list[float]]:
    """The values of which each share is the mean. They are greedy unless they name a search."""
    seeds = experiment.seeds
    results = _with_optimum(result for seed in seeds for result in seed.results.values())
    held_out = [] if experiment.is_reference else [r for r in results if r.trained_on is False]
    scrambled = [seed.scrambled["optimal_rate"] for seed in seeds if seed.scrambled]
    is_one_kind = len(_scrambled_on(seeds)) == 1
    rates: dict[str, list[float]] = {
        "trained_optimal": [result.optimal_from_start for result in results if result.trained_on],
        "held_out_optimal": [result.optimal_from_start for result in held_out],
        "scrambled_optimal": scrambled if is_one_kind and None not in scrambled else [],
        "greedy_optimal": [result.optimal_from_start for result in results],
    }
    for kind in SEARCHES:
        settings = [search for search in experiment.searches if isinstance(search, kind)]
        # One share cannot stand for several widths or weights.
        helped = _with_optimum(experiment.searched(settings[0])) if len(settings) == 1 else []
        controlled = [result for result in helped if result.untrained]
        rates[f"{kind.option}_optimal"] = [result.optimal_from_start for result in helped]
        rates[f"untrained_{kind.option}_optimal"] = list(map(control_is_optimal, controlled))
    return rates


def _scrambled_on(seeds: list[ReportedRun]) -> list[str]:
    """The kinds of board behind the seeds' scrambled rates. Only those of one kind have a mean."""
    kinds = []
    for rates in (seed.scrambled for seed in seeds if seed.scrambled):
        if rates["sampling"] == "given":
            kinds.append(f"{counted(rates['starts'], 'given board')} of {rates['puzzle']}")
        else:
            kinds.append(rates["puzzle"])
    return list(dict.fromkeys(kinds))


def _with_optimum(results: Iterable[Result]) -> list[Result]:
    return [result for result in results if result.lower_bound is None]


def readable_summary(summary: Rows) -> Rows:
    def reached(row: dict[str, Any]) -> str | None:
        count = row["reached_optimum"]
        return None if count is None else f"{count} of {row['seeds']}"

    def interval(row: dict[str, Any], name: str, form: str) -> str | None:
        middle, low, high = (row[f"{name}_{part}"] for part in ("iqm", "low", "high"))
        if middle is None:
            return None
        return f"{middle:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")

    searched = {}
    for kind in SEARCHES:
        if any(row[f"{kind.option}_optimal"] is not None for row in summary):
            searched[kind.name] = f"{kind.option}_optimal"
            searched[f"untrained {kind.name}"] = f"untrained_{kind.option}_optimal"
    return [
        {
            "experiment": row["experiment"],
            "runs": row["states"],
            "reached optimum": reached(row),
            "steps to it": interval(row, "steps", ",.0f"),
            "seconds to it": interval(row, "seconds", ",.1f"),
            "boards played": f"{row['boards_played']} of {row['boards']}",
            "greedy optimal: trained": percent(row["trained_optimal"]),
            "held out": percent(row["held_out_optimal"]),
            "scrambled": f"{percent(row['scrambled_optimal'])} of {row['scrambled_on']}"
            if row["scrambled_on"]
            else None,
            **{heading: percent(row[column]) for heading, column in searched.items()},
        }
        for row in summary
    ]


def run_rows(experiments: list[Experiment]) -> Rows:
    rows = []
    for experiment in experiments:
        for seed in experiment.seeds:
            last, first = seed.curves[-1] if seed.curves else {}, seed.first_optimal or {}
            rows.append(
                {
                    **_who(experiment, seed),
                    "run": seed.folder,
                    "status": seed.status,
                    "steps": int(last["step"]) if last else None,
                    "seconds": last.get("seconds"),
                    "steps_to_optimum": int(first["step"]) if first else None,
                    "seconds_to_optimum": first.get("seconds"),
                    "state": seed.state,
                }
            )
    return rows


def board_rows(experiments: list[Experiment]) -> Rows:
    """A row for every run and board, as `pegs evaluate` gives it; with searches, one for each."""
    rows = []
    for experiment in experiments:
        for seed in experiment.scored:
            for puzzle in seed.boards:
                for row in _result_rows(seed, puzzle):
                    rows.append(_who(experiment, seed) | row)
    return rows


def _result_rows(seed: ReportedRun, puzzle: Puzzle) -> Rows:
    greedy = seed.results.get(puzzle)
    if greedy is None:
        blank = dict.fromkeys(field.name for field in fields(Result) if field.default is MISSING)
        del blank["solution"], blank["details"]
        return [blank | {"puzzle": str(puzzle), "outcome": outcome(seed, puzzle)}]
    searched = [results[puzzle] for results in seed.searches.values() if puzzle in results]
    rows = []
    for result in searched or [greedy]:
        row = result.to_dict() | {"outcome": outcome_of(result)}
        row.pop("by_distance", None)
        if searched and greedy.scrambled:
            row["greedy_solved_rate"] = greedy.scrambled.solved_rate
            row["greedy_optimal_rate"] = greedy.scrambled.optimal_rate
        rows.append(row)
    return rows


def distance_rows(experiments: list[Experiment]) -> Rows:
    return [
        _who(experiment, seed) | {"puzzle": result.puzzle} | layer
        for experiment in experiments
        for seed in experiment.seeds
        for result in seed.results.values()
        for layer in result.details.get("by_distance", ())
    ]


def all_tables(experiments: list[Experiment]) -> dict[str, Rows]:
    return {
        "summary": summary_rows(experiments),
        "runs": run_rows(experiments),
        "boards": board_rows(experiments),
        "distances": distance_rows(experiments),
    }


def _who(experiment: Experiment, seed: ReportedRun) -> dict[str, Any]:
    return {"experiment": experiment.label, "seed": seed.config.seed}
