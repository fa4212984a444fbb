"""Grade many answers at once, and sum them up by puzzle."""

import json
from collections.abc import Iterator, Mapping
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
_Answers = dict[Puzzle, list[tuple[Row, Any]]]
"""The answers to each puzzle, each with the row of results that its grade will go into."""


def check_lines(
    text: str, rules: Mapping[str, Any], moves_as: str, one_based: bool
) -> tuple[list[Row], list[Row]]:
    """A result for each JSON line that is not blank or a comment, and a summary for each puzzle.

    The answers to one puzzle are graded together, so that it is searched only once.
    """
    results, answers_by_puzzle = _read_answers(text, rules)

    graded_count = 0
    for puzzle, answers in answers_by_puzzle.items():
        puzzle_name = str(puzzle)
        for row, answer in answers:
            graded_count += 1
            activity.report("Grading", graded_count / len(results))
            row["puzzle"] = puzzle_name
            try:
                grade, _ = graded(puzzle, answer, moves_as, one_based)
                row.update(vars(grade))
            except PegsError as error:
                row["error"] = str(error)

    summaries = []
    for puzzle in sorted(answers_by_puzzle, key=lambda puzzle: puzzle.cells):
        rows = [row for row, _ in answers_by_puzzle[puzzle]]
        summaries.append(_summary(rows))
    return results, summaries


def _read_answers(text: str, rules: Mapping[str, Any]) -> tuple[list[Row], _Answers]:
    """Begin a row of results for each line, and group the answers by their puzzles.

    A line that cannot be read gets an `error` in its row, and joins no group.
    """
    rows: list[Row] = []
    answers_by_puzzle: _Answers = {}
    puzzle_cache: dict[str, Puzzle] = {}
    for number, line in json_lines(text):
        row: Row = {"line": number, "puzzle": None}
        rows.append(row)
        try:
            fields = _parse_line(line)
            if type(fields.get("id")) in (str, int):
                row["id"] = fields["id"]
            puzzle = _puzzle_of(fields, rules, puzzle_cache)
        except PegsError as error:
            row["error"] = str(error)
            continue

        answers = answers_by_puzzle.setdefault(puzzle, [])
        answers.append((row, fields["answer"]))
    return rows, answers_by_puzzle


def json_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank or a comment, with its number and without a last comma."""
    for number, line in enumerate(_lines(text), start=1):
        is_comment = line.lstrip().startswith(("#", "//"))
        if line.strip() and not is_comment:
            yield number, line.rstrip(", \t")


def _lines(text: str) -> list[str]:
    """The lines or, if the whole text is a JSON array, its items."""
    text = unfenced(text)
    if text.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return [json.dumps(item) for item in json.loads(text)]
    return text.split("\n")


def _parse_line(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise PegsError(f"this line is not JSON: {error}") from None
    if not isinstance(fields, dict) or "puzzle" not in fields or "answer" not in fields:
        raise PegsError("a line must be an object with puzzle and answer")
    return fields


def _puzzle_of(
    fields: dict[str, Any], rules: Mapping[str, Any], cache: dict[str, Puzzle]
) -> Puzzle:
    """The puzzle that a line names. `rules` override the line's own."""
    name = fields["puzzle"]
    board = fields.get("from")
    line_rules = {key: fields[key] for key in RULE_KEYS if key in fields}

    cache_key = repr((name, line_rules, board))
    if cache_key not in cache:
        if isinstance(name, list):
            name = tuple(name)
        puzzle = load_puzzle(name, **{**line_rules, **rules})
        cache[cache_key] = puzzle.starting_from(board)
    return cache[cache_key]


def _summary(rows: list[Row]) -> Row:
    """Sum up the results for one puzzle. A row with an `error` has none of a grade's fields."""
    unreadable = [row for row in rows if "error" in row]
    solved = [row for row in rows if row.get("solved")]
    optimal = [row for row in rows if row.get("excess") == 0]
    illegal = [row for row in rows if row.get("first_illegal_move")]
    optimum_is_unknown = any(row.get("lower_bound") is not None for row in rows)

    median_first_illegal_move = None
    if illegal:
        median_first_illegal_move = median(row["first_illegal_move"] for row in illegal)

    summary = {
        "puzzle": rows[0]["puzzle"],
        "answers": len(rows),
        "unreadable": len(unreadable),
        "solved": len(solved),
        "optimal": None if optimum_is_unknown else len(optimal),
        "illegal": len(illegal),
        "median_first_illegal_move": median_first_illegal_move,
    }
    if any(row.get("best_known") is not None for row in rows):
        summary["in_best_known_length"] = sum(row.get("over_best_known") == 0 for row in rows)
    return summary
