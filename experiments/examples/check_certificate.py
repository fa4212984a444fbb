"""Check a file of `pegs solve --certificate`: `python check_certificate.py FILE`."""

import json
import sys
from itertools import pairwise, product
from pathlib import Path

proof = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
start, goal, moves, terms = proof["board"], proof["goal"], proof["moves"], proof["terms"]
if proof["format"] != 1 or not isinstance(start, str) or not isinstance(goal, str):
    sys.exit("this is no certificate of format 1")
white = goal.replace("_", "")[-1]

board = list(start)
for source, target in moves:
    is_legal = min(source, target) >= 0 and board[target] == "_" and abs(source - target) in (1, 2)
    if not is_legal:
        sys.exit(f"{source}->{target} is illegal")
    board[source], board[target] = board[target], board[source]
if board != list(goal) or goal.count("_") != 1:
    sys.exit("the moves do not reach the goal, or that has not one hole")


def potential(pegs: tuple[int, ...], hole: int, position: int = 0, count: int = 0) -> int:
    """The sum of the terms between these pegs, with `count` white pegs before the first."""
    total = 0
    for gap, (left, right) in enumerate(pairwise(pegs)):
        side = 0 if hole < gap else 1 if hole == gap else 2
        total += int(terms[position + gap][count][left][right][side])
        count += left
    return total


def potential_of(row: str) -> int:
    return potential((0, *(int(mark == white) for mark in row if mark != "_"), 0), row.index("_"))


# Each move takes the hole past one peg or two. Try them all, wherever there is room for them.
last, whites = len(goal), goal.count(white)  # The pegs 0 and `last` are black dummies.
largest_change = 1
for pegs in [*product((0, 1), repeat=3), *product((0, 1), repeat=4)]:
    pegs_after = (pegs[0], *reversed(pegs[1:-1]), pegs[-1])
    for first, count in product(range(last - len(pegs) + 2), range(whites + 1)):
        end = first + len(pegs) - 1
        has_white_dummy = (first == 0 and pegs[0]) or (end == last and pegs[-1])
        whites_after = whites - count - sum(pegs)
        has_room = count <= max(0, first - 1) and 0 <= whites_after <= max(0, last - 1 - end)
        if has_room and not has_white_dummy:
            before = potential(pegs, 0, first, count)
            after = potential(pegs_after, len(pegs) - 2, first, count)
            largest_change = max(largest_change, abs(before - after))

needed = -((potential_of(goal) - potential_of(start)) // largest_change)  # Rounded up.
if needed < len(moves):
    sys.exit(f"not proved: the solution has {len(moves)} moves, and the bound is {needed}")
print(f"Proved: {len(moves)} moves are the fewest from {start} to {goal}.")
