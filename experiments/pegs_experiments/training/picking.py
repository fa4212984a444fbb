"""Pick a method that learns the puzzles, for a run that names no algorithm."""

from typing import Any

from pegs_experiments.runs.config import DEFAULT_UP_TO, take_puzzles

_RULES_OF_ANY_ROW = ("forward_only", "opposite_only")
"""With these keys a row is still a row, and the smaller ones get them too."""
_LONG_ROW_STEPS = 200
"""Uncut, the episodes of a long row would soon take up every env."""
_VALUE_FROM_THE_START = {
    "algo": "value",
    "n_envs": 128,
    "batch_size": 256,
    "eval_every": 8192,
    "eval_starts": 0,
    "patience": 1,
}
"""Short rounds, evaluated often and only from the standard start."""


def pick_method(keys: dict[str, Any]) -> dict[str, Any]:
    """The settings to add to a run's keys. A key that is given already is left out.

    The m-n rows get PPO, whose window learns a row from the smaller ones. All else gets `value`.
    """
    puzzles = take_puzzles({key: keys[key] for key in keys if key not in _RULES_OF_ANY_ROW})
    # A goal is that of one puzzle, so the smaller rows could not share it.
    are_rows = all(puzzle.classic for puzzle in puzzles) and "goal" not in keys
    if not are_rows:
        method = _VALUE_FROM_THE_START
        if (
            "network" in keys and "steps" not in keys
        ):  # One for any size would run its whole budget.
            method = method | {"early_stop": True}
    elif "puzzles" in keys and _can_add_rows(keys):
        longest_side = max(max(puzzle.size) for puzzle in puzzles if puzzle.size)
        method = {"algo": "ppo", "up_to": min(longest_side, DEFAULT_UP_TO)}
        if longest_side > DEFAULT_UP_TO:
            method["max_steps"] = _LONG_ROW_STEPS
    else:
        method = {"algo": "ppo"}
    return {key: value for key, value in method.items() if key not in keys}


def _can_add_rows(keys: dict[str, Any]) -> bool:
    """Not if the keys say which to add, or list the start boards, of which those would get none."""
    has_own_members = "up_to" in keys or "family" in keys
    return not has_own_members and keys.get("starts", "standard") in ("standard", "shuffled")
