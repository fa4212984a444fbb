"""Grade many answers at once, and sum them up by puzzle."""

import json
from collections.abc import Mapping
from contextlib import suppress
from statistics import median
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.definition import RULE_KEYS
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import unfenced
from pegs_experiments.grading.answer import graded

Row = dict[str, Any]


def check_lines(
    text: str, rules: Mapping[str, Any], moves_as: str, one_based: bool
) -> tuple[list[Row], list[Row]]:
    """A result for each JSON line that is not blank or a comment, and a summary for each puzzle.

    The answers to one puzzle are graded together, so that it is searched only once.
    """
    results: list[Row] = []
    loaded: dict[str, Puzzle] = {}
    groups: dict[Puzzle, list[tuple[Row, Any]]] = {}
    for number, line in enumerate(_lines(text), 1):
        if line.strip() and not line.lstrip().startswith(("#", "//")):
            row: Row = {"line": number, "puzzle": None}
            results.append(row)
            try:
                puzzle, answer = _read(line, row, rules, loaded)
                groups.setdefault(puzzle, []).append((row, answer))
            except PegsError as error:
                row["error"] = str(error)
    done = 0
    for puzzle, answers in groups.items():
        name = str(puzzle)
        for row, answer in answers:
            activity.report("Grading", (done := done + 1) / len(results))
            try:
                row |= {"puzzle": name} | vars(graded(puzzle, answer, moves_as, one_based)[0])
            except PegsError as error:
                row |= {"puzzle": name, "error": str(error)}
    by_size = sorted(groups.items(), key=lambda item: item[0].cells)
    return results, [_summary([row for row, _ in answers]) for _, answers in by_size]


def _lines(text: str) -> list[str]:
    """The lines or, if the whole text is a JSON array, its items."""
    text = unfenced(text)
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith("["):
            return list(map(json.dumps, json.loads(text)))
    return text.split("\n")


def _read(
    line: str, row: Row, rules: Mapping[str, Any], loaded: dict[str, Puzzle]
) -> tuple[Puzzle, Any]:
    try:
        fields = json.loads(line.rstrip(", \t"), parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise PegsError(f"this line is not JSON: {error}") from None
    if not isinstance(fields, dict) or not {"puzzle", "answer"} <= fields.keys():
        raise PegsError("a line must be an object with puzzle and answer")
    if type(fields.get("id")) in (str, int):
        row["id"] = fields["id"]
    named, own = fields["puzzle"], {key: fields[key] for key in RULE_KEYS if key in fields}
    if (key := repr((named, own, fields.get("from")))) not in loaded:
        named = tuple(named) if isinstance(named, list) else named
        loaded[key] = load_puzzle(named, **{**own, **rules}).starting_from(fields.get("from"))
    return loaded[key], fields["answer"]


def _summary(rows: list[Row]) -> Row:
    illegal = [row["first_illegal_move"] for row in rows if row.get("first_illegal_move")]
    unknown = any(row.get("lower_bound") is not None for row in rows)
    return {
        "puzzle": rows[0]["puzzle"],
        "answers": len(rows),
        "unreadable": sum("error" in row for row in rows),
        "solved": sum(bool(row.get("solved")) for row in rows),
        "optimal": None if unknown else sum(row.get("excess") == 0 for row in rows),
        "illegal": len(illegal),
        "median_first_illegal_move": median(illegal) if illegal else None,
    }
