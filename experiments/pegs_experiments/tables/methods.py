"""Group runs into methods, and label each method by what tells it from the others."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pegs_experiments.runs.folder import TRACKED
from pegs_experiments.runs.methods import INCIDENTAL_KEYS, Provenance, pooled
from pegs_experiments.tables.records import SAVED, RunRecord, left_out
from pegs_experiments.tables.settings import flat_settings

Record = TypeVar("Record", bound=RunRecord)

_LONGEST_VALUE = 30
"""A setting's value is cut to this many characters in a label."""


@dataclass
class Method(Generic[Record]):
    """The runs that differ only in their seed. No other method has the same `label`."""

    label: str
    runs: list[Record]

    @property
    def is_reference(self) -> bool:
        return self.runs[0].is_reference


def distinct(runs: Iterable[Record]) -> list[Record]:
    """A run that is given twice counts once. The folder `./exact` is not the baseline `exact`."""
    by_place = {(Path(run.folder).resolve(), run.saved is None): run for run in runs}
    return list(by_place.values())


def group(runs: Iterable[Record]) -> list[Method[Record]]:
    """Sort runs into methods, with the baselines last."""
    groups = []
    for members in pooled(runs, _provenance):
        groups += _with_each_seed_once(members)
    groups.sort(key=lambda members: members[0].is_reference)
    return [Method(*pair) for pair in zip(_labels(groups), groups, strict=True)]


def notes_on_copies(methods: Iterable[Method[Any]]) -> list[str]:
    notes = []
    for method in methods:
        for run in method.runs:
            reason = f"repeats seed {run.seed} of {run.folder}"
            notes += [left_out(copy, reason) for copy in run.copies]
    return notes


def _provenance(run: RunRecord) -> Provenance:
    """A named run that was resumed counts with its first budget."""
    config = run.config
    settings = config.model_dump(mode="json")
    is_named = config.name is not None and not settings.get("alone")
    if is_named and run.first_budget:
        settings |= run.first_budget
    return Provenance(settings, is_recorded=config.algo != TRACKED, is_named=is_named)


def _with_each_seed_once(runs: list[Record]) -> list[list[Record]]:
    """Make methods of these runs, in which no seed is repeated.

    A second run of a seed is normally a copy, which is noted and not counted. But two tracked runs
    or files of outcomes may be of different methods. Which goes with which is then not known, so
    each run stands alone.
    """
    by_seed: dict[int, Record] = {}
    in_order = sorted(runs, key=_by_seed_then_completeness)
    for run in in_order:
        first = by_seed.setdefault(run.config.seed, run)
        if first is run:
            continue
        if run.config.algo in (TRACKED, SAVED):
            for each in in_order:
                each.is_unpooled = True
            return [[each] for each in in_order]
        first.copies.append(run.folder)
    return [list(by_seed.values())]


def _by_seed_then_completeness(run: RunRecord) -> tuple[int, bool, int, str]:
    """Among the runs of one seed, the finished ones come first, and then the longest."""
    return run.config.seed, not run.finished, -len(run.curves), run.folder


def _labels(groups: Sequence[Sequence[RunRecord]]) -> list[str]:
    """Each method's name, or else its algorithm, and then its unusual settings.

    A setting is unusual unless more than half of the methods with that name have the same value.
    Labels that are still equal are numbered: `ppo`, `ppo (2)`.
    """
    names = [runs[0].config.name or runs[0].config.algo for runs in groups]
    all_settings = [_label_settings(runs) for runs in groups]
    methods_with_name = Counter(names)
    methods_with_value = Counter[tuple[str, str, str]]()
    for name, settings in zip(names, all_settings, strict=True):
        methods_with_value.update((name, *item) for item in settings.items())

    labels = []
    for name, settings in zip(names, all_settings, strict=True):
        words = [name]
        for key, value in settings.items():
            is_unusual = methods_with_value[name, key, value] <= methods_with_name[name] / 2
            if is_unusual:
                words.append(f"{key}={_shortened(value)}")
        label = numbered = " ".join(words)
        number = 1
        while numbered in labels:
            number += 1
            numbered = f"{label} ({number})"
        labels.append(numbered)
    return labels


def _label_settings(runs: Sequence[RunRecord]) -> dict[str, str]:
    """Where the seeds differ, as after resuming one, all their values show: `2048/4096`."""
    values: dict[str, dict[Any, None]] = {}
    for run in runs:
        for key, value in flat_settings(run.config).items():
            if key not in INCIDENTAL_KEYS:
                values.setdefault(key, {})[str(value)] = None
    return {key: "/".join(distinct) for key, distinct in values.items()}


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
