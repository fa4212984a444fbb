"""Read the puzzle that a task names, from a JSON line or from a row of a dataset."""

import difflib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.definition import RULE_KEYS
from jumping_pegs.puzzle.loading import load_puzzle

READER_KEYS = ("moves_as", "one_based", "strict")
_KEYS = ("from", "rules", *RULE_KEYS, *READER_KEYS)
_OTHER_NAMES = {
    "start": "from",
    "board": "from",
    "start_board": "from",
    "start_state": "from",
    "initial_board": "from",
    "initial_state": "from",
    "goal_board": "goal",
    "goal_state": "goal",
    "one_indexed": "one_based",
    "circular": "ring",
    "forward": "forward_only",
    "opposite": "opposite_only",
}
_CLOSENESS_OF_A_TYPO = 0.85


def task_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the fields that say what was asked, under their usual names, and without nulls.

    Other fields, such as a model's name, are the user's own. One that is nearly ours is refused.
    """
    pairs = list(fields.items())
    for key, value in fields.items():
        if usual_name(key) == "rules" and value is not None:
            pairs += _rules_in(value)

    found: dict[str, Any] = {}
    for key, value in pairs:
        name = usual_name(key)
        if name is None or name == "rules" or value is None:
            continue
        if found.setdefault(name, value) != value:
            raise PegsError(f"{name} is given in two ways")
    return found


def named_puzzle(name: Any, fields: Mapping[str, Any]) -> Puzzle:
    """The puzzle under the rules among `task_fields`, with its own start and not their `from`."""
    rules = {key: fields[key] for key in RULE_KEYS if key in fields}
    return load_puzzle(tuple(name) if isinstance(name, list) else name, **rules)


def _rules_in(rules: Any) -> list[tuple[str, Any]]:
    if not isinstance(rules, Mapping):
        raise PegsError(f'rules must look like {{"ring": true}}, not {quoted(rules)}')
    for key in rules:
        if usual_name(key) not in RULE_KEYS:
            raise PegsError(f"{quoted(key)} is no rule; choose from {', '.join(RULE_KEYS)}")
    return list(rules.items())


@lru_cache(maxsize=256)
def usual_name(key: str) -> str | None:
    """`forward_only` for `--forward-only` or `forwardOnly`. None for a key that is not ours."""
    words = re.sub("(?<=[a-z])(?=[A-Z])|[- ]", "_", key).strip("_").lower()
    name = _OTHER_NAMES.get(words, words)
    if name in _KEYS:
        return name
    if name == "form":
        raise PegsError("unknown key 'form'; did you mean from, or moves_as?")
    if nearest := difflib.get_close_matches(name[:40], _KEYS, 1, _CLOSENESS_OF_A_TYPO):
        raise PegsError(f"unknown key {quoted(key)}; did you mean {nearest[0]}?")
    return None
