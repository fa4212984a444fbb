"""`pegs puzzles`."""

import jumping_pegs
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.notation import NAMED_BOARDS
from pegs_experiments.cli.options import Json
from pegs_experiments.cli.output import print_json
from pegs_experiments.formatting import text_table


def puzzles(json: Json = False) -> None:
    """List the named puzzles."""
    rows = [
        {"name": name, "start": board, "states": state_count(jumping_pegs.Puzzle(board))}
        for name, board in NAMED_BOARDS.items()
    ]
    if json:
        print_json({"puzzles": rows})
    else:
        print(text_table(rows))
