"""`pegs paper`."""

from typing import Any

from pegs_experiments.cli.options import Json
from pegs_experiments.cli.output import print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.formatting import text_table
from pegs_experiments.paper import recompute

_TITLES = {1: "N-N boards, A(n) = n(n + 2)", 2: "M-N boards, B(n) = n^2 + 3n + 1"}


def paper(json: Json = False) -> None:
    """Recompute the paper that this project starts from: its tables and its observations."""
    with showing_progress():
        found = recompute()
    if json:
        print_json(found)
        return

    for number, title in _TITLES.items():
        rows = [_board_row(board) for board in found["boards"] if board["table"] == number]
        print(f"Table {number}: {title}\n{text_table(rows)}\n")
    print("* restored from context\n")
    print(f"Table 3: A(n + 1) - B(n) = n + 2\n{text_table(found['differences'])}\n")

    print("Observations, tried on every shortest solution of those boards")
    for observation in found["observations"]:
        _print_observation(observation)


def _board_row(board: dict[str, Any]) -> dict[str, Any]:
    attempts = []
    for moves, restored in zip(board["attempts"], board["restored"], strict=True):
        mark = "*" if restored else ""
        attempts.append(f"{moves}{mark}")

    return {
        "board": board["puzzle"],
        "students' attempts": " ".join(attempts),
        "their minimum": board["minimum"],
        "formula": board["formula"],
        "BFS": board["bfs"],
    }


def _print_observation(observation: dict[str, Any]) -> None:
    checked = observation["checked"]
    failures = observation["counterexamples"]
    print(f"{observation['number']}. {observation['claim']}")
    print(f"   Holds for {checked - len(failures)} of {checked}.")
    for failure in failures:
        boards = " ".join(failure["boards"])
        print(f"   Counterexample, {failure['puzzle']}, moving {failure['movers']}: {boards}")
