"""Rank the entries of a track, with the seeds of each method in one row."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, get_args

from jumping_pegs.errors import PegsError, counted, quoted
from pegs_agents.algorithms import BUILT_IN
from pegs_experiments.benchmarking.entry import Entry, Play
from pegs_experiments.benchmarking.saved import baselines
from pegs_experiments.benchmarking.track import Track
from pegs_experiments.formatting import percent
from pegs_experiments.runs.methods import INCIDENTAL_KEYS, Provenance, pooled

Row = dict[str, Any]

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
    def ranking(self) -> tuple[int, bool]:
        """Each class of play is ranked apart, and so is a search whose nodes nobody counted."""
        is_uncounted = self.first.play == "search" and not any(s.nodes for s in self.first.sizes)
        return get_args(Play).index(self.first.play), is_uncounted

    @property
    def score(self) -> float:
        """The mean over the seeds. It is rounded so that equal scores are equal as floats too."""
        return round(fmean(entry.score for entry in self.entries), _SCORE_DIGITS)


class Standing(NamedTuple):
    """One method's row of a table, and its entries."""

    row: Row
    entries: list[Entry]

    @property
    def label(self) -> str:
        """What tells it from the other methods of its table."""
        row = self.row
        remarks = [row["settings"], row["search"]]
        if row["play"] != "greedy" and not row["search"]:
            remarks.append(row["play"])
        if row["baseline"]:
            remarks.append("baseline")
        elif not row["checked"]:
            remarks.append("unchecked")
        if not row["comparable"]:
            remarks.append("not comparable")
        return ", ".join(filter(None, [row["method"], *remarks]))


Leaderboards = dict[str, list[Standing]]


def leaderboards(entries: Iterable[Entry], tracks: Iterable[Track] = ()) -> Leaderboards:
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
            methods += _methods(baselines(track), are_baselines=True)
        if methods:
            tables[title] = _standings(methods)
    return tables


def all_rows(tables: Leaderboards) -> list[Row]:
    return [standing.row for standings in tables.values() for standing in standings]


def _settings(entry: Entry) -> dict[str, Any]:
    """An entry of an earlier release lacks the later settings, whose defaults are what it did."""
    config = entry.training.config if entry.training else {}
    implied: Row = {"code_hashes": {}}
    if algorithm := BUILT_IN.get(str(config.get("algo"))):
        implied |= algorithm.settings().model_dump(mode="json")
    settings = implied | config
    return {key: settings[key] for key in settings if key not in {*INCIDENTAL_KEYS, "name"}}


def _provenance(entry: Entry) -> Provenance:
    known = {"entry": [entry.name, entry.play, entry.search, entry.trained_outside]}
    settings = known | _settings(entry) | {"seed": entry.seed}
    if entry.broken_rule:  # Such as an unfinished run, which is no seed of its method.
        return Provenance(settings, is_recorded=False, is_named=False)
    return Provenance(settings, is_recorded=entry.training is not None, is_named=entry.is_named)


def _methods(entries: list[Entry], are_baselines: bool) -> list[_Method]:
    distinct = {entry.as_bytes(): entry for entry in entries}  # One given twice counts once.
    methods = []
    for members in pooled(distinct.values(), _provenance):
        by_seed: dict[int, Entry] = {}
        for entry in members:
            earlier = by_seed.setdefault(entry.seed, entry)
            if [size.steps for size in earlier.sizes] != [size.steps for size in entry.sizes]:
                raise PegsError(
                    f"two entries of {entry.name} on {entry.track.name} have seed {entry.seed} "
                    "and different episodes; give each its own seed or name"
                )
        methods.append(_Method([by_seed[seed] for seed in sorted(by_seed)], are_baselines))
    return methods


def _standings(methods: list[_Method]) -> list[Standing]:
    """Each class of play in turn, best first. Methods with equal scores share a rank."""
    standings = []
    for ranking in sorted({method.ranking for method in methods}):
        in_class = [method for method in methods if method.ranking == ranking]
        in_class.sort(key=lambda method: (not method.first.comparable, -method.score))
        rivals = [method for method in in_class if method.first.comparable]
        for method in in_class:
            rank = None
            if method.first.comparable and method.first.play != "reference":
                rank = 1 + sum(rival.score > method.score for rival in rivals)
            row = _row(method, rank, _distinguishing_settings(method, methods))
            standings.append(Standing(row, method.entries))
    return standings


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
    # An entry's interval allows for its own episodes alone, so it says nothing of a mean of
    # entries.
    low, high = first.interval if len(entries) == 1 else (None, None)
    trainings = [entry.training for entry in entries if entry.training]
    seed_scores = {seed: score for entry in entries for seed, score in entry.seed_scores.items()}
    row = {
        "track": first.track.title,
        "play": first.play,
        "rank": rank,
        "method": first.name,
        "baseline": method.is_baseline,
        "tuned": first.tuned if method.is_baseline and first.training else None,
        "checked": all(entry.checked for entry in entries),
        "settings": ", ".join(settings),
        "search": first.search,
        "score": method.score,
        "low": low,
        "high": high,
        "seeds": list(seed_scores),
        "seed_scores": list(seed_scores.values()),
        "solved_rate": fmean(entry.solved_rate for entry in entries),
        "mean_excess": _mean([entry.mean_excess for entry in entries]),
        "mean_nodes": _mean([fmean(s.nodes) for entry in entries for s in entry.sizes if s.nodes]),
        "steps": _mean([training.steps for training in trainings]),
        "seconds": _mean([training.seconds for training in trainings]),
        "comparable": first.comparable,
        "why_not_comparable": first.why_not_comparable,
        "training_declared": first.trained_outside is not None,
        "unreadable_sizes": sum(size.unreadable is not None for size in first.sizes),
    }
    for index, size in enumerate(first.sizes):
        row[f"best_rate {size.puzzle}"] = fmean(entry.sizes[index].best_rate for entry in entries)
    if first.track.training:
        row |= {f"first_success {size.puzzle}": size.first_success for size in first.sizes}
        row |= {f"first_optimal {size.puzzle}": size.first_optimal for size in first.sizes}
    return row


def _mean(values: list[Any]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def readable(standings: list[Standing]) -> list[Row]:
    """A table's rows as text under plain headings, for people to read."""
    return [_readable_row(standing.row) for standing in standings]


def _readable_row(row: Row) -> Row:
    remarks = []
    if row["baseline"]:
        remarks.append("baseline")
    if row["tuned"] is not None:
        remarks.append("tuned" if row["tuned"] else "not tuned")
    if not row["checked"]:
        remarks.append("unchecked")
    if row["settings"]:
        remarks.append(row["settings"])
    if row["unreadable_sizes"]:
        remarks.append(f"cannot read {counted(row['unreadable_sizes'], 'size')}")
    if row["search"]:
        remarks.append(f"with {row['search']}")
    if row["mean_nodes"] is not None:
        remarks.append(f"{row['mean_nodes']:,.0f} nodes an episode")
    if not row["comparable"]:
        remarks.append(f"not comparable: {row['why_not_comparable']}")
    if not row["training_declared"]:
        remarks.append("training not declared")

    interval = None
    if row["low"] is not None:
        interval = f"{row['low']:.1%} to {row['high']:.1%}"
    seeds = zip(row["seeds"], row["seed_scores"], strict=True)
    is_uncounted = row["play"] == "search" and row["mean_nodes"] is None
    readable_row = {
        "play": "search, uncounted" if is_uncounted else row["play"],
        "rank": row["rank"],
        "method": f"{row['method']} ({'; '.join(remarks)})" if remarks else row["method"],
        "score": percent(row["score"]),
        "95% interval": interval,
        "each seed": ", ".join(f"{seed}: {percent(score)}" for seed, score in seeds),
        "solved": percent(row["solved_rate"]),
        "excess": row["mean_excess"],
        "steps": None if row["steps"] is None else round(row["steps"]),
        "seconds": None if row["seconds"] is None else round(row["seconds"]),
    }
    successes = {key.split()[1]: row[key] for key in row if key.startswith("first_success ")}
    if successes:
        reached = [f"{steps:,} on {puzzle}" for puzzle, steps in successes.items() if steps]
        readable_row["first success"] = reached[-1] if reached else None
    return readable_row
