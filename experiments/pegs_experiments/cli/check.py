"""`pegs check`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from jumping_pegs.errors import PegsError, counted, one_of
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.text.answers import FORMS
from jumping_pegs.text.move_lists import WrittenMove
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import MIB, read_stream, read_text
from pegs_experiments.cli.options import PUZZLE_HELP, From, Json, Rules, with_rules
from pegs_experiments.cli.output import arrow, print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.formatting import text_table
from pegs_experiments.grading.answer import Grade, graded
from pegs_experiments.grading.answer_file import check_lines

_LIMIT, _BATCH_LIMIT = 16 * MIB, 256 * MIB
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
        str, Option(help="pairs, boards, sources or pegs. auto takes one that solves the puzzle.")
    ] = "auto",
    one_based: Annotated[
        bool, Option("--one-based", help="The answer counts cells from 1.")
    ] = False,
    require_optimal: Annotated[
        bool, Option("--require-optimal", help="Exit with 1 unless the solution is a shortest.")
    ] = False,
    json: Json = False,
    *,
    rules: Rules,
) -> None:
    """Grade a solution, or many. Exits with 1 if any is illegal or does not reach the goal."""
    one_of("form of moves", moves_as, ("auto", *FORMS))
    if (puzzle is None) == (batch is None) or (batch and board):
        raise PegsError("give either a PUZZLE, or --batch with the puzzles and boards in its lines")
    if batch is not None:
        text = _read(batch, _BATCH_LIMIT)
        with showing_progress():
            rows, summary = check_lines(text, rules, moves_as, one_based)
        if not rows:
            raise PegsError(f"{batch} has no answers")
        if json:
            print_json({"results": rows, "summary": summary})
        else:
            errors = [f"Line {row['line']}: {row['error']}" for row in rows if "error" in row]
            table = text_table(
                [{k.replace("_", " "): v for k, v in row.items()} for row in summary]
            )
            print(*errors, table, sep="\n")
    else:
        loaded = load_puzzle(str(puzzle), **rules).starting_from(board)
        text = _read(moves, _LIMIT)
        with showing_progress():
            activity.report("Grading", headline=True)
            result, written = graded(loaded, text, moves_as, one_based)
        rows = [{"puzzle": str(loaded), **vars(result)}]
        if json:
            print_json(rows[0])
        else:
            _print_grade(result, written)
    if not all(row.get("solved") and (not require_optimal or row["excess"] == 0) for row in rows):
        raise Exit(1)


def _read(name: str, limit: int) -> str:
    if name == "-":
        return read_stream(sys.stdin.buffer, "standard input", limit)
    return read_text(Path(name), limit)


def _print_grade(result: Grade, written: list[WrittenMove]) -> None:
    def named(number: int) -> str:
        source, target, _ = written[number - 1]
        return f"Move {number:,}" + f" ({arrow((source, target))})" * (source >= 0)

    first, last = result.lines or (1, 1)
    lines = f"line {first}" if first == last else f"lines {first} to {last}"
    print(f"Read {lines} as {_FORM_NAMES[result.read_as]}.")
    if result.first_illegal_move:
        print(f"{named(result.first_illegal_move)} is illegal: {result.reason}.")
    if result.solved:
        print(f"Legal, and solved in {counted(result.moves, 'move')}.")
    else:
        print(f"{'Legal, but not' if result.legal else 'Not'} solved: {result.final_board}")
    if result.optimum is not None:
        excess = "" if result.excess is None else f", so the excess is {result.excess:,}"
        print(f"The fewest possible is {result.optimum:,}{excess}.")
    elif result.lower_bound is not None:
        print(f"There is no exact answer here; it needs at least {result.lower_bound:,}.")
    else:
        print("The puzzle is unsolvable.")
    if result.first_wasted_move:
        print(f"{named(result.first_wasted_move)} is the first to leave a shortest path.")
    if result.hint:
        print(f"Hint: {result.hint}.")
