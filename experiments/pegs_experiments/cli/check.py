"""`pegs check`."""

import sys
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from jumping_pegs.errors import PegsError, counted
from jumping_pegs.exact.move_analysis import analyse_alone
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.text.answers import Reader
from jumping_pegs.text.moves import WrittenMove
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import MIB, printable, read_stream, read_text
from jumping_pegs.utils.outputs import CSV, PICTURE
from pegs_experiments.cli.options import PUZZLE_HELP, Force, From, Json, Prove, Rules, with_rules
from pegs_experiments.cli.output import Outputs, arrow, picture_format, print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.formatting import csv_text, text_table
from pegs_experiments.grading.answer import Grade, graded
from pegs_experiments.grading.answer_file import Row, check_lines

_MAX_ANSWER_BYTES = 16 * MIB
_MAX_BATCH_BYTES = 256 * MIB
_FORM_NAMES = {
    "pairs": "from-to pairs",
    "boards": "one board after another",
    "sources": "the cells moved from",
    "pegs": "the pegs moved",
}


@with_rules
def check(
    puzzle: Annotated[str | None, Argument(metavar="PUZZLE", help=PUZZLE_HELP)] = None,
    moves: Annotated[str, Argument(metavar="MOVES", help="A file, or - for standard input.")] = "-",
    board: From = None,
    batch: Annotated[
        str | None, Option(metavar="FILE.jsonl", help="Grade lines that have puzzle and answer.")
    ] = None,
    moves_as: Annotated[
        str, Option(help="pairs, boards, sources or pegs. auto works it out.")
    ] = "auto",
    one_based: Annotated[
        bool, Option("--one-based", help="The answer counts cells from 1.")
    ] = False,
    require_optimal: Annotated[
        bool, Option("--require-optimal", help="Exit with 1 unless the solution is a shortest.")
    ] = False,
    json: Json = False,
    *,
    force: Force = False,
    strict: Annotated[
        bool, Option("--strict", help="Read only the form that the prompt of pegs tasks asks for.")
    ] = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="With --batch, write each grade; - prints them.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="With --batch, plot accuracy against size.")
    ] = None,
    prove: Prove = False,
    rules: Rules,
) -> None:
    """Grade a solution, or many. Exits with 1 if any is illegal or does not reach the goal.

    The Python API describes how an answer is read, under check, and the fields of --json, under
    Grade.

    A line of --batch has puzzle and answer. It may have id, from (also called start, board,
    start_board or initial_state), rule keys or a rules object, one_based, moves_as and strict.
    Flags override those. If its prompt ends with a tag such as <think>, or it has opens_thinking,
    the answer must end that thinking. Other keys are ignored, unless one looks like a misspelling
    or holds another board of the puzzle. A classic row past 12-12 is scored against the best known
    lengths, unless you give --prove.

    With --batch, --json has a grade or an error for each line in results, and a row for each puzzle
    in summary. The row (no puzzle) counts the lines whose puzzle cannot be read. A row has cells,
    tasks and answers; the counts unreadable, solved, optimal, illegal and, on long rows,
    in_best_known_length; solved_rate, optimal_rate and in_best_known_length_rate, which are means
    over the tasks; and median_first_illegal_move.

    Answers from one start are the samples of one task. With several, a row also has the unbiased
    pass@1 and pass@k, where k is the commonest number of samples. A task with fewer counts with all
    that it has.
    """
    reader = Reader(moves_as, one_based, strict)
    exactly_one_given = (puzzle is None) != (batch is None)
    if not exactly_one_given or (batch and board):
        raise PegsError("give either a PUZZLE, or --batch with the puzzles and boards in its lines")

    outputs = Outputs([(csv, CSV), (plot, PICTURE)], [batch], force=force, stdout_taken=json)
    if batch is not None:
        rows = _check_batch(batch, rules, reader, outputs, csv, plot, json, prove)
    elif csv or plot:
        raise PegsError("--csv and --plot need --batch")
    else:
        loaded = load_puzzle(str(puzzle), **rules).starting_from(board)
        rows = [_check_one(loaded, moves, reader, json, prove)]

    if not all(row.get("solved") for row in rows):
        raise Exit(1)
    if require_optimal and not all(row["excess"] == 0 for row in rows):
        raise Exit(1)


def _check_batch(
    name: str,
    rules: Rules,
    reader: Reader,
    outputs: Outputs,
    csv: Path | None,
    plot: Path | None,
    json: bool,
    prove: bool,
) -> list[Row]:
    """Grade each line of a file, write and print the results, and return a row for each line."""
    plot_format = picture_format(plot)
    text = _read(name, _MAX_BATCH_BYTES)
    with showing_progress():
        rows, summary = check_lines(text, rules, reader, prove)
    if not rows:
        raise PegsError(f"{name} has no answers")

    if csv:
        outputs.write(csv, csv_text([_for_csv(row) for row in rows]).encode(errors="replace"))
    if plot:
        from pegs_experiments.report.accuracy_plot import accuracy_plot  # Loads Altair.

        outputs.write(plot, accuracy_plot(summary, plot_format))

    if json:
        print_json({"results": rows, "summary": summary})
    elif not outputs.printing:
        _print_batch(rows, summary)
    return rows


def _print_batch(rows: list[Row], summary: list[Row]) -> None:
    for row in rows:
        if "error" in row:
            print(f"Line {row['line']}: {printable(row['error'])}")
        elif row["shorter_than_best_known"]:
            print(f"Line {row['line']} is shorter than the best known. Please keep it.")
    print(text_table([_with_spaced_keys(row) for row in summary]))


def _for_csv(row: Row) -> Row:
    """Every row has the same columns. An unreadable answer counts as not solved."""
    columns = ["line", "id", "puzzle", *(field.name for field in fields(Grade)), "error"]
    flat = {column: row.get(column) for column in columns if column != "lines"}
    flat["solved"] = bool(row.get("solved"))
    flat["first_line"], flat["last_line"] = row.get("lines") or (None, None)
    return flat


def _check_one(puzzle: Puzzle, name: str, reader: Reader, json: bool, prove: bool) -> Row:
    """Grade the answer in a file, print the grade, and return it as a row."""
    text = _read(name, _MAX_ANSWER_BYTES)
    with showing_progress():
        activity.report("Grading", headline=True)
        judge = partial(analyse_alone, prove=prove or None)
        grade, written = graded(puzzle, text, reader, judge)

    row = {"puzzle": str(puzzle), **vars(grade)}
    if json:
        print_json(row)
    else:
        _print_grade(grade, written)
    return row


def _with_spaced_keys(row: Row) -> Row:
    return {key.replace("_", " "): value for key, value in row.items() if "_rate" not in key}


def _read(name: str, limit: int) -> str:
    if name == "-":
        return read_stream(sys.stdin.buffer, "standard input", limit)
    return read_text(Path(name), limit)


def _print_grade(grade: Grade, written: list[WrittenMove]) -> None:
    first, last = grade.lines or (1, 1)
    lines = f"line {first}" if first == last else f"lines {first} to {last}"
    print(f"Read {lines} as {_FORM_NAMES[grade.read_as]}.")

    if grade.first_illegal_move:
        print(f"{_move_name(written, grade.first_illegal_move)} is illegal: {grade.reason}.")

    if grade.solved:
        print(f"Legal, and solved in {counted(grade.moves, 'move')}.")
    elif grade.legal:
        print(f"Legal, but not solved: {grade.final_board}")
    else:
        print(f"Not solved: {grade.final_board}")

    if grade.optimum is not None:
        excess = "" if grade.excess is None else f", so the excess is {grade.excess:,}"
        print(f"The fewest possible is {grade.optimum:,}{excess}.")
    elif grade.best_known is not None:
        _print_best_known(grade)
    elif grade.lower_bound is not None:
        print(f"There is no exact answer here; it needs at least {grade.lower_bound:,}.")
    else:
        print("The puzzle is unsolvable.")

    if grade.first_wasted_move:
        wasted = _move_name(written, grade.first_wasted_move)
        path = "a shortest path" if grade.best_known is None else "the best known solutions"
        print(f"{wasted} is the first to leave {path}.")
    if grade.first_dead_end_move:
        print(f"{_move_name(written, grade.first_dead_end_move)} leads into a dead end.")
    if grade.moves_needed:
        print(f"From {grade.final_board} it needs {counted(grade.moves_needed, 'more move')}.")
    if grade.hint:
        print(f"Hint: {grade.hint}.")


def _print_best_known(grade: Grade) -> None:
    print(f"The best known is {grade.best_known:,}; at least {grade.lower_bound:,} are needed.")
    if grade.shorter_than_best_known:
        print("This solution is shorter than the best known. Please keep it.")
    elif grade.over_best_known:
        print(f"This solution is {counted(grade.over_best_known, 'move')} longer.")


def _move_name(written: list[WrittenMove], number: int) -> str:
    """As in `Move 3 (1->2)`, counting from 1. A move with a negative source has no arrow."""
    move = written[number - 1]
    if move.source < 0:
        return f"Move {number:,}"
    return f"Move {number:,} ({arrow((move.source, move.target))})"
