"""`pegs paper`."""

from pegs_experiments.cli.options import Json
from pegs_experiments.cli.output import print_json
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.formatting import text_table
from pegs_experiments.paper import recompute

_TITLES = {1: "N-N boards, A(n) = n(n + 2)", 2: "M-N boards, B(n) = n^2 + 3n + 1"}


def paper(json: Json = False) -> None:
    """Recompute the essay that this project starts from: its tables and its observations."""
    with showing_progress():
        found = recompute()
    if json:
        print_json(found)
        return
    for number, title in _TITLES.items():
        rows = [
            {
                "board": board["puzzle"],
                "students' attempts": " ".join(
                    f"{moves}{'*' * restored}"
                    for moves, restored in zip(board["attempts"], board["restored"], strict=True)
                ),
                "their minimum": board["minimum"],
                "formula": board["formula"],
                "BFS": board["bfs"],
            }
            for board in found["boards"]
            if board["table"] == number
        ]
        print(f"Table {number}: {title}\n{text_table(rows)}\n")
    print("* restored from context\n")
    print(f"Table 3: A(n + 1) - B(n) = n + 2\n{text_table(found['differences'])}\n")
    print("Observations, tried on every shortest solution of those boards")
    for each in found["observations"]:
        failures = each["counterexamples"]
        print(f"{each['number']}. {each['claim']}")
        print(f"   Holds for {each['checked'] - len(failures)} of {each['checked']}.")
        for failure in failures:
            boards = " ".join(failure["boards"])
            print(f"   Counterexample, {failure['puzzle']}, moving {failure['movers']}: {boards}")
