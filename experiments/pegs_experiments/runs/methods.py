"""The one rule for which runs are the seeds of one method, in reports and on leaderboards.

Runs are pooled if their recorded settings agree. If something that could differ is not recorded,
they must also have a name that the user gave.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from pegs_experiments.runs.own_code import VALUES

Seed = TypeVar("Seed")

INCIDENTAL_KEYS = {"seed", "device", "threads", "checkpoint_seconds", "exact_states", "max_rows"}
"""The seed, and the settings that change no result."""


def method_key(settings: Mapping[str, Any], *, is_recorded: bool, is_named: bool) -> str | None:
    """What the seeds of one method share. None for a run that must stand alone.

    Args:
        settings: all that is recorded of the run, its name included.
        is_recorded: whether that is all in which another run could differ.
        is_named: whether the user gave that name.
    """
    if not is_named and (holds_more_than_its_source(settings) or not is_recorded):
        return None

    # Under one name, each seed may go on from a run of its own.
    ignored = INCIDENTAL_KEYS | {"init"} if is_named else INCIDENTAL_KEYS
    kept = {key: value for key, value in settings.items() if key not in ignored}
    if is_named:
        kept = with_source_hashes_only(kept)
    return json.dumps(kept, sort_keys=True)


def with_source_hashes_only(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Under a name, runs are pooled even if data differs, such as a script's arguments."""
    hashes = settings.get("code_hashes", {})
    of_source = {key: hashes[key] for key in hashes if not key.endswith(VALUES)}
    return {**settings, "code_hashes": of_source}


def holds_more_than_its_source(settings: Mapping[str, Any]) -> bool:
    """Whether a run's bonus or network is a closure, a partial or the like.

    Such code has its name or its hash recorded in angle brackets, as `<lambda>` is.
    """
    hashes = settings.get("code_hashes", {})
    records = [settings.get("bonus"), settings.get("network"), *hashes.values()]
    return any(str(record).startswith("<") for record in records)


def pooled(seeds: Iterable[Seed], key_of: Callable[[Seed], str | None]) -> list[list[Seed]]:
    """The methods, in the order in which they first appear."""
    methods: dict[object, list[Seed]] = {}
    for seed in seeds:
        methods.setdefault(key_of(seed) or object(), []).append(seed)
    return list(methods.values())
