"""`pegs check`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from jumping_pegs._support.files import MIB, read_stream, read_text
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.puzzle.move_lists import read_moves
from pegs_experiments.cli.options import From, Json, OnePuzzle, Rules, with_rules
from pegs_experiments.cli.output import arrow, print_json
from pegs_experiments.evaluation.grading import grade

_LIMIT = 64 * MIB


@with_rules
def check(
    puzzle: OnePuzzle,
    moves: Annotated[str, Argument(metavar="MOVES", help="A file, or - for standard input.")] = "-",
    board: From = None,
    require_optimal: Annotated[
        bool, Option("--require-optimal", help="Exit with 1 unless the solution is a shortest.")
    ] = False,
    json: Json = False,
    *,
    rules: Rules,
) -> None:
    """Grade a solution. Exits with 1 if it is illegal or does not reach the goal."""
    loaded = load_puzzle(puzzle, **rules).starting_from(board)
    if moves == "-":
        written = read_moves(read_stream(sys.stdin.buffer, "standard input", _LIMIT))
    else:
        written = read_moves(read_text(Path(moves), _LIMIT))
    result = grade(loaded, written)

    def named(number: int) -> str:
        return f"Move {number:,} ({arrow(written[number - 1][:2])})"

    if json:
        print_json({"puzzle": str(loaded), **vars(result)})
    else:
        if result.first_illegal_move:
            print(f"{named(result.first_illegal_move)} is illegal: {result.reason}.")
        if result.solved:
            print(f"Legal, and solved in {result.moves:,} moves.")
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
    if not result.solved or (require_optimal and result.excess != 0):
        raise Exit(1)
