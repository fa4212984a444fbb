"""A run's settings as the cells of a table."""

import itertools
import json
import math
from collections.abc import Mapping
from typing import Any

from jumping_pegs.errors import counted
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.folder import TRACKED
from pegs_experiments.runs.methods import BOARD_LIST_KEYS
from pegs_experiments.tables.records import SAVED, UNKNOWN

_NOT_SETTINGS = {"seed", "alone", "settings", "puzzles", "trained_before"}
_ALSO_OF_TRACKED_RUNS = {"algo", "name", "family", "eval_starts", "exact_states"}
"""A tracked run's record has the other fields of `Config` too, but only as unused defaults."""
_OWN_COLUMNS = {"run", "method", "seed", "state", "finished", "error", "step", "seconds"}


def flat_settings(config: Config) -> dict[str, Any]:
    """Each value is a number, a text or None, so that a table can be grouped by it.

    A nested table gives keys such as `policy_kwargs.net_arch`. A tracker's own `settings` stand
    beside the others. One whose name another column has, or a curve could have, gets the prefix
    `settings.`.
    """
    if config.algo in (UNKNOWN, SAVED):
        return {}
    omitted = _NOT_SETTINGS
    if config.algo == TRACKED:
        omitted = omitted | (Config.model_fields.keys() - _ALSO_OF_TRACKED_RUNS)

    settings = config.model_dump(mode="json", exclude=omitted)
    settings["puzzles"] = puzzles_text(config)
    for key in BOARD_LIST_KEYS:
        if isinstance(settings.get(key), list):
            settings[key] = counted(len(settings[key]), "board")

    flat: dict[str, Any] = {}
    trackers_settings = getattr(config, "settings", {})
    for key, value in [*_flattened(settings).items(), *_flattened(trackers_settings).items()]:
        is_taken = key in flat or key in _OWN_COLUMNS or "/" in key
        flat[f"settings.{key}" if is_taken else key] = value
    return flat


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            flat[prefix + key] = json.dumps(value, ensure_ascii=False)
        else:
            flat[prefix + key] = value
    return flat


def puzzles_text(config: Config) -> str:
    """The training puzzles: `rows up to 5-5` if they are all of those, and otherwise each name."""
    puzzles = config.training_puzzles if config.puzzles else []
    sides = range(1, math.isqrt(len(puzzles)) + 1)
    sizes = [puzzle.size for puzzle in puzzles]
    every_size = set(itertools.product(sides, sides))
    is_every_row = len(sizes) == len(every_size) and set(sizes) == every_size
    if is_every_row and len(puzzles) > 1:
        return f"rows up to {config.largest_puzzle}"
    return ", ".join(map(str, puzzles))
