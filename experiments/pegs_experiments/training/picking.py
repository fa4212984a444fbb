"""Pick a method that learns the puzzles, for a run that names no algorithm."""

from typing import Any

from jumping_pegs.puzzle.counting import can_list_boards
from jumping_pegs.puzzle.definition import RULE_KEYS
from pegs_agents.algorithms import BUILT_IN
from pegs_experiments.runs.config import DEFAULT_UP_TO, PUZZLE_KEYS, config_class, take_puzzles

_RULES_OF_ANY_ROW = ("forward_only", "opposite_only")
"""With these keys a row is still a row, and the smaller ones get them too."""
_LONG_ROW_STEPS = 200
"""Uncut, the episodes of a long row would soon take up every env."""
_VALUE_FROM_THE_START = {
    "algo": "value",
    "starts": "standard",
    "n_envs": 128,
    "batch_size": 256,
    "eval_every": 8192,
    "patience": 1,
}
"""Short iterations, evaluated often and only from the standard start."""


def pick_method(keys: dict[str, Any]) -> dict[str, Any]:
    """The settings to add to a run's keys. A key that is given already is left out.

    Shuffled starts get `value`, which can become optimal from every board. Otherwise the m-n rows
    get PPO, whose window learns a row from the smaller ones, and all else gets `value`.
    """
    puzzles = take_puzzles({key: keys[key] for key in keys if key not in _RULES_OF_ANY_ROW})
    # A goal is that of one puzzle, so the smaller rows could not share it.
    are_rows = all(puzzle.classic for puzzle in puzzles) and "goal" not in keys
    suits_value = _value_takes(keys) and (can_list_boards(puzzles) or not are_rows)
    method: dict[str, Any]
    if keys.get("starts") == "shuffled" and suits_value:
        method = {"algo": "value"}
    elif not are_rows:
        method = _VALUE_FROM_THE_START
        # A network for any size would run its whole budget.
        if "network" in keys and "steps" not in keys:
            method = method | {"early_stop": True}
    elif "puzzles" in keys and _can_add_rows(keys):
        longest_side = max(max(puzzle.size) for puzzle in puzzles if puzzle.size)
        method = {"algo": "ppo", "up_to": min(longest_side, DEFAULT_UP_TO)}
        if longest_side > DEFAULT_UP_TO:
            method["max_steps"] = _LONG_ROW_STEPS
    else:
        method = {"algo": "ppo"}
    return {key: value for key, value in method.items() if key not in keys}


def _value_takes(keys: dict[str, Any]) -> bool:
    """Whether `value` has all of these settings. Only a user's network takes an observation."""
    known = {*config_class(BUILT_IN["value"]).model_fields, *PUZZLE_KEYS, *RULE_KEYS}
    has_own_network = keys.get("network", "mlp") not in ("mlp", "conv")
    if not has_own_network or keys.get("observation") == "window":
        known.remove("observation")
    return keys.keys() <= known


def _can_add_rows(keys: dict[str, Any]) -> bool:
    """Not if the keys say which to add, or list the start boards, of which those would get none."""
    has_own_members = "up_to" in keys or "family" in keys
    return not has_own_members and keys.get("starts", "standard") in ("standard", "shuffled")
