"""The report's numbers, as rows for tables and CSV."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

from pegs_experiments.formatting import percent
from pegs_experiments.report.collect import BASELINE, Experiment, Seed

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
        curves = [seed.curves[0] for seed in seeds if seed.curves]
        known = "eval/optimal_rate" in curves[0] if curves else seeds[0].status != BASELINE
        row: dict[str, Any] = {
            "experiment": experiment.label,
            "seeds": len(seeds),
            "failed_runs": sum(not s.results or s.status.startswith("failed") for s in seeds),
            "reached_optimum": len(reached) if known else None,
            "reached_share": len(reached) / len(seeds) if known else None,
        }
        for name, column in (("steps", "step"), ("seconds", "seconds")):
            estimate = interquartile_mean([each[column] for each in reached])
            row |= dict(zip((f"{name}_iqm", f"{name}_low", f"{name}_high"), estimate, strict=True))
        for key, values in _final_rates(seeds).items():
            row[key] = fmean(values) if values else None
        rows.append(row)
    return rows


def _final_rates(seeds: list[Seed]) -> dict[str, list[float]]:
    results = [result for seed in seeds for result in seed.results.values()]
    results = [result for result in results if result.lower_bound is None]
    return {
        "trained_optimal": [r.excess == 0 for r in results if r.trained_on],
        "held_out_optimal": [r.excess == 0 for r in results if not r.trained_on],
        "scrambled_optimal": [seed.scrambled["optimal_rate"] for seed in seeds if seed.scrambled],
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

    return [
        {
            "experiment": row["experiment"],
            "reached optimum": reached(row),
            "steps to it": interval(row, "steps", ",.0f"),
            "seconds to it": interval(row, "seconds", ",.1f"),
            "optimal: trained": percent(row["trained_optimal"]),
            "held out": percent(row["held_out_optimal"]),
            "scrambled": percent(row["scrambled_optimal"]),
            "failed runs": row["failed_runs"],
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
                }
            )
    return rows


def board_rows(experiments: list[Experiment]) -> Rows:
    return [
        _who(experiment, seed) | replace(result, details={}, scrambled=None).to_dict()
        for experiment in experiments
        for seed in experiment.seeds
        for result in seed.results.values()
    ]


def distance_rows(experiments: list[Experiment]) -> Rows:
    return [
        _who(experiment, seed) | {"puzzle": str(seed.config.largest_puzzle)} | layer
        for experiment in experiments
        for seed in experiment.seeds
        for layer in seed.scrambled.get("by_distance", ())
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
