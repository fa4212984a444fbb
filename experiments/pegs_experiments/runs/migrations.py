"""Read the runs of earlier formats. Each is read as it is, and becomes the latest if it is resumed.

- Format 3 has no `confirmation` in its progress, no `code_hashes` and no outputs of a user's
  network, so its code is checked only by name, even after a resume. It chooses its best weights by
  the standard start, and has the old names of `RENAMED_SETTINGS`.
- Format 2 also has no `first_budget` or `diagnostics`. Its `scores.json` has results without their
  outcomes, and rates from shuffled boards for one size. Its conv runs keep `modes` 0, as do their
  `--init` children and further seeds in their sweeps.
- Format 1 also lacks `scores.json`, `algorithm`, `error` and the newer settings.

A resumed run of format 1 or 2 gets no regret, visits or first success, and its map has no earlier
frames. Their `ppo` runs, such as `pretrained`, kept no critic.
"""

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
