"""Rank the entries of a track, with the seeds of each method in one row."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, get_args

from jumping_pegs.errors import PegsError, counted, quoted
from pegs_experiments.benchmarking.entry import Entry, Play, interval
from pegs_experiments.benchmarking.saved import baselines
from pegs_experiments.benchmarking.track import Track
from pegs_experiments.formatting import percent

Row = dict[str, Any]

_PER_RUN_KEYS = {"seed", "name", "init", "device", "threads", "checkpoint_seconds", "exact_states"}
"""The settings in which the seeds of one method may differ."""
_SCORE_DIGITS = 12


@dataclass(frozen=True)
class _Method:
    """The entries of one method, in order of seed."""

    entries: list[Entry]
    is_baseline: bool

    @property
    def first(self) -> Entry:
        return self.entries[0]

    @property
    def score(self) -> float:
        """The mean over the seeds. It is rounded so that equal scores are equal as floats too."""
        return round(fmean(entry.score for entry in self.entries), _SCORE_DIGITS)


def leaderboards(entries: Iterable[Entry], tracks: Iterable[Track] = ()) -> dict[str, list[Row]]:
    """By title, a table for each of these tracks and for each that the entries were played on.

    A whole test set's table has the shipped baselines too.
    """
    entries = list(entries)
    all_tracks = [*tracks, *(entry.track for entry in entries)]
    tracks_by_title = {track.title: track for track in all_tracks}

    tables = {}
    for title, track in tracks_by_title.items():
        on_track = [entry for entry in entries if entry.track.title == title]
        methods = _methods(on_track, are_baselines=False)
        if not track.quick and not track.validation:
            methods += _methods(baselines(track.name), are_baselines=True)
        tables[title] = _rows(methods)
    return tables


def all_rows(tables: dict[str, list[Row]]) -> list[Row]:
    return [row for rows in tables.values() for row in rows]


def _settings(entry: Entry) -> dict[str, Any]:
    config = entry.training.config if entry.training else {}
    return {key: value for key, value in config.items() if key not in _PER_RUN_KEYS}


def _methods(entries: list[Entry], are_baselines: bool) -> list[_Method]:
    """Entries are seeds of one method if all else that is known of them agrees."""
    seeds_by_method: dict[object, dict[int, Entry]] = {}
    for entry in entries:
        known = [entry.name, entry.play, entry.search, entry.trained_outside, _settings(entry)]
        seeds = seeds_by_method.setdefault(json.dumps(known, sort_keys=True), {})

        earlier = seeds.setdefault(entry.seed, entry)  # The same entry given twice counts once.
        if earlier.sizes != entry.sizes:
            raise PegsError(
                f"two entries of {entry.name} on {entry.track.name} have seed {entry.seed} and "
                "different games; give each its own seed or name"
            )

    methods = []
    for seeds in seeds_by_method.values():
        methods.append(_Method([seeds[seed] for seed in sorted(seeds)], are_baselines))
    return methods


def _rows(methods: list[_Method]) -> list[Row]:
    """Each class of play in turn, best first. Methods with equal scores share a rank."""
    rows = []
    for play in get_args(Play):
        in_class = [method for method in methods if method.first.play == play]
        in_class.sort(key=lambda method: (not method.first.comparable, -method.score))
        rivals = [method for method in in_class if method.first.comparable]
        for method in in_class:
            rank = None
            if method.first.comparable and play != "reference":
                rank = 1 + sum(rival.score > method.score for rival in rivals)
            rows.append(_row(method, rank, _distinguishing_settings(method, methods)))
    return rows


def _distinguishing_settings(method: _Method, methods: list[_Method]) -> list[str]:
    """The settings that tell it from other methods of its name, such as `width=32`."""
    ours = _settings(method.first)
    differing = set()
    for other in methods:
        if (other.first.name, other.is_baseline) == (method.first.name, method.is_baseline):
            theirs = _settings(other.first)
            differing |= {key for key in ours if ours[key] != theirs.get(key)}
    return [f"{key}={quoted(ours[key])}" for key in sorted(differing)]


def _row(method: _Method, rank: int | None, settings: list[str]) -> Row:
    entries = method.entries
    first = method.first
    low, high = interval(method.score, first.track)
    trainings = [entry.training for entry in entries if entry.training]
    row = {
        "track": first.track.title,
        "play": first.play,
        "rank": rank,
        "method": first.name,
        "baseline": method.is_baseline,
        "settings": ", ".join(settings),
        "search": first.search,
        "score": method.score,
        "low": low,
        "high": high,
        "seeds": [entry.seed for entry in entries],
        "seed_scores": [entry.score for entry in entries],
        "solved_rate": fmean(entry.solved_rate for entry in entries),
        "mean_excess": _mean([entry.mean_excess for entry in entries]),
        "steps": _mean([training.steps for training in trainings]),
        "seconds": _mean([training.seconds for training in trainings]),
        "comparable": first.comparable,
        "why_not_comparable": first.why_not_comparable,
        "training_declared": first.trained_outside is not None,
        "unreadable_sizes": sum(size.unreadable is not None for size in first.sizes),
    }
    for index, size in enumerate(first.sizes):
        row[f"best_rate {size.puzzle}"] = fmean(entry.sizes[index].best_rate for entry in entries)
    return row


def _mean(values: list[Any]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def readable(rows: list[Row]) -> list[Row]:
    """A table's rows as text under plain headings, for people to read."""
    return [_readable_row(row) for row in rows]


def _readable_row(row: Row) -> Row:
    remarks = []
    if row["baseline"]:
        remarks.append("baseline")
    if row["settings"]:
        remarks.append(row["settings"])
    if row["unreadable_sizes"]:
        remarks.append(f"cannot read {counted(row['unreadable_sizes'], 'size')}")
    if row["search"]:
        remarks.append(f"with {row['search']}")
    if not row["comparable"]:
        remarks.append(f"not comparable: {row['why_not_comparable']}")
    if not row["training_declared"]:
        remarks.append("training not declared")

    seeds = zip(row["seeds"], row["seed_scores"], strict=True)
    return {
        "play": row["play"],
        "rank": row["rank"],
        "method": f"{row['method']} ({'; '.join(remarks)})" if remarks else row["method"],
        "score": percent(row["score"]),
        "95% interval": f"{row['low']:.1%} to {row['high']:.1%}",
        "each seed": ", ".join(f"{seed}: {percent(score)}" for seed, score in seeds),
        "solved": percent(row["solved_rate"]),
        "excess": row["mean_excess"],
        "steps": None if row["steps"] is None else round(row["steps"]),
        "seconds": None if row["seconds"] is None else round(row["seconds"]),
    }
