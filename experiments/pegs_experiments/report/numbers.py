"""The report's numbers, as rows for tables and CSV."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import MISSING, fields, replace
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

from pegs_experiments.evaluation.results import Result
from pegs_experiments.formatting import percent
from pegs_experiments.report.grouping import Experiment
from pegs_experiments.report.sources import Seed
from pegs_experiments.report.verdicts import control_is_optimal, outcome, verdict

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
        for key, values in _final_rates(seeds).items():
            row[key] = fmean(values) if values else None
        rows.append(
            row
            | {
                "scrambled_on": next((s.scrambled["puzzle"] for s in seeds if s.scrambled), None),
                "states": ", ".join(f"{count} {state}" for state, count in states.items()),
                "answer": verdict(experiment),
            }
        )
    return rows


def _final_rates(seeds: list[Seed]) -> dict[str, list[float]]:
    """The shares are of greedy play, except the two that name the beam."""
    results = [result for seed in seeds for result in seed.results.values()]
    results = [result for result in results if result.lower_bound is None]
    beams = [r for seed in seeds for r in seed.beams.values() if r.lower_bound is None]
    learned = bool(seeds[0].config.puzzles)
    return {
        "trained_optimal": [r.optimal_from_start for r in results if r.trained_on],
        "held_out_optimal": [r.optimal_from_start for r in results if learned and not r.trained_on],
        "scrambled_optimal": [seed.scrambled["optimal_rate"] for seed in seeds if seed.scrambled],
        "greedy_optimal": [result.optimal_from_start for result in results],
        "beam_optimal": [result.optimal_from_start for result in beams],
        "untrained_beam_optimal": list(map(control_is_optimal, beams)),
    }


def readable_summary(summary: Rows) -> Rows:
    def reached(row: dict[str, Any]) -> str | None:
        count = row["reached_optimum"]
        return None if count is None else f"{count} of {row['seeds']}"

    def interval(row: dict[str, Any], name: str, form: str) -> str | None:
        middle, low, high = (row[f"{name}_{part}"] for part in ("iqm", "low", "high"))
        if middle is None:
            return None
        return f"{middle:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")

    beams = any(row["beam_optimal"] is not None for row in summary)
    return [
        {
            "experiment": row["experiment"],
            "runs": row["states"],
            "reached optimum": reached(row),
            "steps to it": interval(row, "steps", ",.0f"),
            "seconds to it": interval(row, "seconds", ",.1f"),
            "greedy optimal: trained": percent(row["trained_optimal"]),
            "held out": percent(row["held_out_optimal"]),
            "scrambled": f"{percent(row['scrambled_optimal'])} of {row['scrambled_on']}"
            if row["scrambled_on"]
            else None,
            **{
                name: percent(row[f"{name.replace(' ', '_')}_optimal"])
                for name in ("beam", "untrained beam") * beams
            },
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
    """A row for every run and board. With a beam, a row is as `pegs evaluate --beam` gives it."""
    blank = dict.fromkeys(field.name for field in fields(Result) if field.default is MISSING)
    del blank["solution"], blank["details"]
    rows = []
    for experiment in experiments:
        for seed in experiment.scored:
            for puzzle in seed.boards:
                row = blank | {"puzzle": str(puzzle)}
                if result := seed.beams.get(puzzle) or seed.results.get(puzzle):
                    row = replace(result, details={}, scrambled=None).to_dict()
                rows.append(_who(experiment, seed) | row | {"outcome": outcome(seed, puzzle)})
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


def _who(experiment: Experiment, seed: Seed) -> dict[str, Any]:
    return {"experiment": experiment.label, "seed": seed.config.seed}
