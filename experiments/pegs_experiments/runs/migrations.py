"""Read the records of earlier formats. docs/runs.md lists what each format added."""

from collections.abc import Callable
from typing import Any

from jumping_pegs.errors import PegsError, quoted

FORMAT = 4
Record = dict[str, Any]

RENAMED_SETTINGS = {
    "ppo": {"trace": "gae_lambda", "epochs": "n_epochs"},
    "dqn": {
        "warm_up": "learning_starts",
        "target_every": "target_update_interval",
        "epsilon": "exploration_final_eps",
        "n_steps": "train_freq",
    },
}
"""By algorithm: the keys of runs, sweeps, entries and config files that now have SB3's names."""


def with_new_names(keys: Record, algo: object) -> Record:
    """Stored settings of this algorithm, under today's names."""
    new_names = RENAMED_SETTINGS.get(str(algo), {})
    for old, new in new_names.items():
        if old in keys and new in keys:
            raise PegsError(f"{old} is the old name of {new}; give only {new}")
    return {new_names.get(key, key): value for key, value in keys.items()}


def _from_1(record: Record) -> Record:
    """Format 2 added the algorithm's name, and the error that ended training."""
    return record | {"algorithm": record["config"]["algo"], "error": None}


def _unchanged(record: Record) -> Record:
    """What formats 3 and 4 added is optional to its readers, or has a default."""
    return record


_UPGRADES: dict[int, Callable[[Record], Record]] = {1: _from_1, 2: _unchanged, 3: _unchanged}
"""For each earlier format, the function that takes a record to the next one."""


class NewerFormatError(PegsError):
    """A record that a later release wrote."""


def migrated(record: Record, name: object) -> Record:
    """A run's record in the current format. Nothing is written."""
    while record["format"] != FORMAT:
        version = record["format"]
        if version not in _UPGRADES:
            raise NewerFormatError(
                f"{name} has run format {quoted(version)} and this release reads 1 to {FORMAT}; "
                "upgrade jumping-pegs"
            )
        upgrade = _UPGRADES[version]
        record = upgrade(record) | {"format": version + 1}
    return record
