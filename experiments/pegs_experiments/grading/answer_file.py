"""Grade many answers at once, and sum them up by puzzle."""

from collections.abc import Mapping
from contextlib import suppress
from math import comb
from statistics import fmean, median
from typing import Any

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text.answers import Reader
from jumping_pegs.text.markup import opened_thinking
from jumping_pegs.utils import activity
from pegs_experiments.grading.answer import graded
from pegs_experiments.grading.json_lines import json_lines
from pegs_experiments.grading.task_fields import READER_KEYS, named_puzzle, task_fields, usual_name

Row = dict[str, Any]

_NO_PUZZLE = "(no puzzle)"
"""What the summary calls the lines whose puzzle cannot be read."""
_KEYS_OF_OTHER_BOARDS = ("id", "puzzle", "answer", "final_board")


def check_lines(text: str, rules: Mapping[str, Any], reader: Reader) -> tuple[list[Row], list[Row]]:
    """A result for each JSON line that is not blank or a comment, and a summary for each puzzle.

    A puzzle's answers are graded together, whatever their starts, so that it is searched once.
    `rules`, and the reader's settings that are not the default, override a line's own.
    """
    chosen = {key: value for key, value in vars(reader).items() if value != getattr(Reader, key)}
    options = task_fields({**rules, **chosen})

    results = []
    lines_by_puzzle: dict[Puzzle | None, list[tuple[Row, Any]]] = {}
    for number, written in json_lines(text, "puzzle"):
        row: Row = {"line": number, "puzzle": None}
        results.append(row)
        lines_by_puzzle.setdefault(_puzzle_of(written, options), []).append((row, written))

    summaries = []
    graded_count = 0
    for puzzle in sorted(lines_by_puzzle, key=lambda puzzle: puzzle.cells if puzzle else 0):
        for row, written in lines_by_puzzle[puzzle]:
            graded_count += 1
            activity.report("Grading", graded_count / len(results))
            try:
                _fill_row(row, written, options)
            except PegsError as error:
                row["error"] = str(error)
        summaries.append(_summary(puzzle, [row for row, _ in lines_by_puzzle[puzzle]]))
    return results, summaries


def _puzzle_of(written: Row | PegsError, options: Mapping[str, Any]) -> Puzzle | None:
    """The puzzle under which a line is counted, even if one of its other keys is wrong."""
    if isinstance(written, PegsError):
        return None
    fields: dict[str, Any] = {}
    for key, value in written.items():
        with suppress(PegsError):
            fields |= task_fields({key: value})
    with suppress(PegsError):
        return named_puzzle(written["puzzle"], {**fields, **options})
    return None


def _fill_row(row: Row, written: Row | PegsError, options: Mapping[str, Any]) -> None:
    if isinstance(written, PegsError):
        raise written
    if type(written.get("id")) in (str, int):
        row["id"] = written["id"]

    fields = {**task_fields(written), **options}
    puzzle = named_puzzle(written["puzzle"], fields)
    row["puzzle"] = str(puzzle)
    played = puzzle.starting_from(fields.get("from"))
    row["puzzle"] = str(played)
    _require_no_other_board(written, played)

    answer = written.get("answer")
    if answer is None:
        raise PegsError("the line has no answer")
    if isinstance(answer, str):
        answer = opened_thinking(str(written.get("prompt"))) + answer
    reader = Reader(**{key: fields[key] for key in READER_KEYS if key in fields})
    grade, _ = graded(played, answer, reader)
    row.update(vars(grade))


def _require_no_other_board(written: Row, played: Puzzle) -> None:
    """A board under a key that we do not know may be the start or the goal that was meant."""
    for key, value in written.items():
        if usual_name(key) or key in _KEYS_OF_OTHER_BOARDS:
            continue
        board = "".join(map(str, value)) if isinstance(value, list) else str(value)
        has_its_pegs = len(board) == len(played.start) and sorted(board) == sorted(played.start)
        if has_its_pegs and board not in (played.start, played.goal):
            raise PegsError(f"{quoted(key)} holds a board; call it from or goal, or leave it out")


def _summary(puzzle: Puzzle | None, rows: list[Row]) -> Row:
    """Sum up the results for one puzzle. A row with an `error` has none of a grade's fields.

    The answers from one start are the samples of one task. A rate is a mean over the tasks.
    """
    tasks: dict[object, list[Row]] = {}
    for row in rows:
        tasks.setdefault(row["puzzle"] or row["line"], []).append(row)
    illegal_moves = [row["first_illegal_move"] for row in rows if row.get("first_illegal_move")]

    summary: Row = {
        "puzzle": str(puzzle or _NO_PUZZLE),
        "cells": puzzle.cells if puzzle else None,
        "tasks": len(tasks),
        "answers": len(rows),
        "unreadable": sum("error" in row for row in rows),
        "solved": None,
        "optimal": None,
        "illegal": len(illegal_moves),
        "median_first_illegal_move": median(illegal_moves) if illegal_moves else None,
    }

    # For each count: a field of a grade, and the value that is a success.
    successes: dict[str, tuple[str, object]] = {"solved": ("solved", True)}
    if all(row.get("lower_bound") is None for row in rows):
        successes["optimal"] = ("excess", 0)
    if any(row.get("best_known") is not None for row in rows):
        successes["in_best_known_length"] = ("over_best_known", 0)
    for name, (field, wanted) in successes.items():
        by_task = [[row.get(field) == wanted for row in samples] for samples in tasks.values()]
        summary[name] = sum(map(sum, by_task))
        summary[f"{name}_rate"] = fmean(map(fmean, by_task))

    fewest_samples = min(map(len, tasks.values()))
    if len(rows) > len(tasks):
        for k in sorted({1, fewest_samples}):
            summary[f"pass@{k}"] = fmean(_pass_at(k, samples) for samples in tasks.values())
    return summary


def _pass_at(k: int, samples: list[Row]) -> float:
    """The chance that some one of k samples, drawn from these without replacement, is solved."""
    failures = sum(not row.get("solved") for row in samples)
    return 1 - comb(failures, k) / comb(len(samples), k)
