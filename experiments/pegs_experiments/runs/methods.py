"""The one rule for which runs are the seeds of one method.

Runs are pooled if their recorded settings agree. If something that could differ is not recorded,
they must also have a name that the user gave. A list of start boards is a seed's data, and not a
setting.

If one seed occurs with two such lists, each list makes a method. A seed that is given twice counts
once. Runs of one name may differ in `init`, and in how far they were resumed. If two tracked runs
have the same name, settings and seed, every run with that name and those settings stands alone.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pegs_experiments.runs.own_code import VALUES

Member = TypeVar("Member")

INCIDENTAL_KEYS = {"seed", "device", "threads", "checkpoint_seconds", "exact_states", "max_rows"}
"""The seed, and the settings that change no result."""
BOARD_LIST_KEYS = ("starts", "eval_starts")
"""The settings that may hold a list of boards."""


@dataclass(frozen=True)
class Provenance:
    """What is known of how a run or a benchmark entry was made.

    Attributes:
        settings: all that is recorded of it, its name and its seed included.
        is_recorded: whether that is all in which another run could differ.
        is_named: whether the user gave that name.
    """

    settings: Mapping[str, Any]
    is_recorded: bool
    is_named: bool

    @property
    def board_lists(self) -> dict[str, list[str]]:
        values = {key: self.settings.get(key) for key in BOARD_LIST_KEYS}
        return {key: value for key, value in values.items() if isinstance(value, list)}

    def method(self) -> dict[str, Any] | None:
        """The settings that the seeds of one method share. None if the run must stand alone."""
        if not self.is_named and (self._holds_more_than_its_source() or not self.is_recorded):
            return None

        shared = {key: value for key, value in self.settings.items() if key not in INCIDENTAL_KEYS}
        shared |= dict.fromkeys(self.board_lists, "a list")
        if self.is_named:
            # Each seed may go on from a run of its own, and its code may read other values.
            shared.pop("init", None)
            hashes = shared.get("code_hashes", {})
            shared["code_hashes"] = {key: hashes[key] for key in hashes if not key.endswith(VALUES)}
        return shared

    def _holds_more_than_its_source(self) -> bool:
        """Whether the bonus or the network is a closure, a partial or the like.

        Such code has its name or its hash recorded in angle brackets, as `<lambda>` is.
        """
        hashes = self.settings.get("code_hashes", {})
        records = [self.settings.get("bonus"), self.settings.get("network"), *hashes.values()]
        return any(str(record).startswith("<") for record in records)


def pooled(
    runs: Iterable[Member], provenance_of: Callable[[Member], Provenance]
) -> list[list[Member]]:
    """The runs of each method, in the order in which the methods first appear.

    If one seed occurs with two lists of start boards, the lists are what is being compared, and
    each makes a method.
    """
    provenances = [(run, provenance_of(run)) for run in runs]
    groups = []
    for members in _grouped(provenances, Provenance.method):
        by_seed = _grouped(members, lambda each: [each.settings.get("seed")])
        by_seed_and_lists = _grouped(
            members, lambda each: [each.settings.get("seed"), each.board_lists]
        )
        if len(by_seed_and_lists) > len(by_seed):
            groups += _grouped(members, lambda each: each.board_lists)
        else:
            groups.append(members)
    return [[run for run, _ in members] for members in groups]


def _grouped(
    members: list[tuple[Member, Provenance]], key_of: Callable[[Provenance], Any]
) -> list[list[tuple[Member, Provenance]]]:
    """A member whose key is None gets a group of its own."""
    groups: dict[object, list[tuple[Member, Provenance]]] = {}
    for run, provenance in members:
        key = key_of(provenance)
        hashable = object() if key is None else json.dumps(key, sort_keys=True)
        groups.setdefault(hashable, []).append((run, provenance))
    return list(groups.values())
