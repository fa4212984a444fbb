"""Grade many answers at once, and sum them up by puzzle."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from math import comb
from statistics import fmean, median, multimode
from typing import Any, NamedTuple

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.exact.crossings.rows import (
    MAX_PROVED_CELLS,
    is_shuffled_long_row,
    relies_on_best_known,
)
from jumping_pegs.exact.move_analysis import analyse_moves
from jumping_pegs.exact.reference import proved_references, reference
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.text.answers import Reader
from jumping_pegs.utils import activity
from pegs_experiments.grading.answer import Judge, graded
from pegs_experiments.grading.json_lines import json_lines
from pegs_experiments.grading.replies import reply_in
from pegs_experiments.grading.task_fields import READER_KEYS, named_puzzle, task_fields, usual_name

Row = dict[str, Any]

_NO_PUZZLE = "(no puzzle)"
"""What the summary calls the lines whose puzzle cannot be read."""
_KEYS_OF_OTHER_BOARDS = ("id", "puzzle", "answer", "final_board")


class _Line(NamedTuple):
    """A line, with where it is counted and the row that gets its result."""

    written: Row | PegsError
    puzzle: Puzzle | None
    task: Puzzle | str
    """The puzzle from the line's start or, if that cannot be read, what tells it from others."""
    row: Row


def check_lines(
    text: str, rules: Mapping[str, Any], reader: Reader, prove: bool = False
) -> tuple[list[Row], list[Row]]:
    """A result for each JSON line that is not blank or a comment, and a summary for each puzzle.

    A puzzle's answers are graded together, whatever their starts, so that it is searched once.
    `rules`, and the reader's settings that are not the default, override a line's own. A long
    row's boards are graded against the best known, unless they are to be proved.
    """
    chosen = {key: value for key, value in vars(reader).items() if value != getattr(Reader, key)}
    options = task_fields({**rules, **chosen})

    lines = [_read_line(number, written, options) for number, written in json_lines(text, "puzzle")]
    judge = _judge([line.task for line in lines if isinstance(line.task, Puzzle)], prove)

    lines_by_puzzle: dict[Puzzle | None, list[_Line]] = {}
    for line in lines:
        lines_by_puzzle.setdefault(line.puzzle, []).append(line)

    summaries = []
    graded_count = 0
    for puzzle in sorted(lines_by_puzzle, key=lambda puzzle: puzzle.cells if puzzle else 0):
        for line in lines_by_puzzle[puzzle]:
            graded_count += 1
            activity.report("Grading", graded_count / len(lines))
            try:
                _fill_row(line.row, line.written, options, judge)
            except PegsError as error:
                line.row["error"] = str(error)
        summaries.append(_summary(puzzle, lines_by_puzzle[puzzle]))
    return [line.row for line in lines], summaries


def _judge(tasks: list[Puzzle], prove: bool) -> Judge:
    """The proofs are made at once, on all cores. A task that can have none is its lines' error."""
    proved = {}
    if prove:
        long_rows = [task for task in set(tasks) if is_shuffled_long_row(task)]
        untabled = [task for task in long_rows if relies_on_best_known(task)]
        provable = [task for task in untabled if task.cells <= MAX_PROVED_CELLS]
        proved = dict(zip(provable, proved_references(provable), strict=True))
    return partial(
        analyse_moves, reference_of=lambda task: proved.get(task) or reference(task, prove)
    )


def _read_line(number: int, written: Row | PegsError, options: Mapping[str, Any]) -> _Line:
    """Find the puzzle and the task under which a line is counted, even if another key is wrong."""
    line = _Line(written, None, f"line {number}", {"line": number, "puzzle": None})
    if isinstance(written, PegsError):
        return line

    fields: dict[str, Any] = {}
    for key, value in written.items():
        with suppress(PegsError):
            fields |= task_fields({key: value})
    with suppress(PegsError):
        puzzle = named_puzzle(written["puzzle"], {**fields, **options})
        # If the next line fails, the start is known only by its text.
        line = line._replace(puzzle=puzzle, task=f"from {fields.get('from')}")
        line = line._replace(task=puzzle.starting_from(fields.get("from")))
    return line


def _fill_row(row: Row, written: Row | PegsError, options: Mapping[str, Any], judge: Judge) -> None:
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
        answer = reply_in(answer, written.get("prompt"), bool(written.get("opens_thinking")))
    reader = Reader(**{key: fields[key] for key in READER_KEYS if key in fields})
    grade, _ = graded(played, answer, reader, judge)
    row.update(vars(grade))


def _require_no_other_board(written: Row, played: Puzzle) -> None:
    """A board under a key that we do not know may be the start or the goal that was meant."""
    for key, value in written.items():
        if usual_name(key) or key in _KEYS_OF_OTHER_BOARDS:
            continue
        if _holds_another_board(value, played):
            raise PegsError(f"{quoted(key)} holds a board; call it from or goal, or leave it out")


def _holds_another_board(value: Any, played: Puzzle) -> bool:
    """As text, as a list of marks or of codes, or anywhere within an object."""
    if isinstance(value, dict):
        return any(_holds_another_board(item, played) for item in value.values())
    own_boards = [played.start, played.goal]
    if isinstance(value, list):
        own_boards += ["".join(map(str, played.encode(board))) for board in own_boards]
        value = "".join(map(str, value))

    board = str(value).replace(" ", "")
    if len(board) > len(played.start) or board in own_boards:
        return False
    return any(sorted(board) == sorted(own) for own in own_boards)


def _summary(puzzle: Puzzle | None, lines: list[_Line]) -> Row:
    """Sum up the results for one puzzle. A row with an `error` has none of a grade's fields.

    The answers from one start are the samples of one task. A rate is a mean over the tasks.
    """
    rows = [line.row for line in lines]
    tasks: dict[object, list[Row]] = {}
    for line in lines:
        tasks.setdefault(line.task, []).append(line.row)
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

    successes = {"solved": lambda row: row.get("solved", False)}
    if all(row.get("lower_bound") is None for row in rows):
        successes["optimal"] = lambda row: row.get("excess") == 0
    if any(row.get("best_known") is not None for row in rows):
        successes["in_best_known_length"] = _has_no_waste
    for name, is_success in successes.items():
        by_task = [list(map(is_success, samples)) for samples in tasks.values()]
        summary[name] = sum(map(sum, by_task))
        summary[f"{name}_rate"] = fmean(map(fmean, by_task))

    usual_samples = max(multimode(map(len, tasks.values())))
    if len(rows) > len(tasks):
        for k in sorted({1, usual_samples}):
            summary[f"pass@{k}"] = fmean(_pass_at(k, samples) for samples in tasks.values())
    return summary


def _has_no_waste(row: Row) -> bool:
    return row.get("excess") == 0 or row.get("over_best_known") == 0


def _pass_at(k: int, samples: list[Row]) -> float:
    """The chance that some one of k samples, drawn from these without replacement, is solved.

    If there are fewer than k, all are drawn.
    """
    k = min(k, len(samples))
    failures = sum(not row.get("solved") for row in samples)
    return 1 - comb(failures, k) / comb(len(samples), k)
