"""Grade many answers at once, and sum them up by puzzle."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from statistics import median
from typing import Any, NamedTuple

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text.answers import Reader
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import unfenced
from pegs_experiments.grading.answer import graded
from pegs_experiments.grading.task_fields import READER_KEYS, named_puzzle, task_fields

Row = dict[str, Any]


class _Answer(NamedTuple):
    row: Row
    """The row of results that its grade will go into."""
    text: Any
    fields: dict[str, Any]
    """What `task_fields` found on its line, with the command's options."""


def check_lines(
    text: str, rules: Mapping[str, Any], moves_as: str, one_based: bool, strict: bool = False
) -> tuple[list[Row], list[Row]]:
    """A result for each JSON line that is not blank or a comment, and a summary for each puzzle.

    A puzzle's answers are graded together, whatever their starts, so that it is searched once.
    """
    options = {**rules, "one_based": one_based or None, "strict": strict or None}
    options["moves_as"] = None if moves_as == "auto" else moves_as
    results, answers_by_puzzle = _read_answers(text, task_fields(options))

    graded_count = 0
    for puzzle, answers in answers_by_puzzle.items():
        for answer in answers:
            graded_count += 1
            activity.report("Grading", graded_count / len(results))
            _fill_row(puzzle, answer)

    summaries = []
    for puzzle in sorted(answers_by_puzzle, key=lambda puzzle: puzzle.cells):
        rows = [answer.row for answer in answers_by_puzzle[puzzle]]
        summaries.append(_summary(puzzle, rows))
    return results, summaries


def _read_answers(
    text: str, options: Mapping[str, Any]
) -> tuple[list[Row], dict[Puzzle, list[_Answer]]]:
    """Begin a row of results for each line, and group the answers by their puzzles.

    `options` override a line's own. A line whose puzzle cannot be read gets an `error` in its row,
    and joins no group.
    """
    rows: list[Row] = []
    answers_by_puzzle: dict[Puzzle, list[_Answer]] = {}
    for number, line in json_lines(text):
        row: Row = {"line": number, "puzzle": None}
        rows.append(row)
        try:
            written = _parse_line(line)
            if type(written.get("id")) in (str, int):
                row["id"] = written["id"]
            fields = {**task_fields(written), **options}
            puzzle = named_puzzle(written["puzzle"], fields)
        except PegsError as error:
            row["error"] = str(error)
            continue

        answers = answers_by_puzzle.setdefault(puzzle, [])
        answers.append(_Answer(row, written.get("answer"), fields))
    return rows, answers_by_puzzle


def _fill_row(puzzle: Puzzle, answer: _Answer) -> None:
    row = answer.row
    row["puzzle"] = str(puzzle)
    try:
        played = puzzle.starting_from(answer.fields.get("from"))
        row["puzzle"] = str(played)
        reader = Reader(**{key: answer.fields[key] for key in READER_KEYS if key in answer.fields})
        if answer.text is None:
            raise PegsError("the line has no answer")
        grade, _ = graded(played, answer.text, reader.moves_as, reader.one_based, reader.strict)
        row.update(vars(grade))
    except PegsError as error:
        row["error"] = str(error)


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
    if not isinstance(fields, dict) or "puzzle" not in fields:
        raise PegsError("a line must be an object with puzzle and answer")
    return fields


def _summary(puzzle: Puzzle, rows: list[Row]) -> Row:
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
        "puzzle": str(puzzle),
        "cells": puzzle.cells,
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
