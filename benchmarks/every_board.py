"""`pegs train PUZZLE --starts shuffled`, beside plain `pegs train`. All must end optimal.

`python -m benchmarks.every_board [PUZZLE... | random] [FLAG...]` runs a part, with further flags
for `pegs train`, such as `--no-bfloat16`.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

from benchmarks.timing import Row
from jumping_pegs import PegsError, Puzzle, solve
from jumping_pegs.puzzle.counting import state_count
from pegs_experiments.formatting import text_table
from pegs_experiments.runs.config import as_flags

TARGETS = {"5-5": 2.5, "7-7": 6, "W{6}__B{6}": 6, "8-8": 12, "fore-and-aft": 12, "9-9": 40}
"""The most time that each of seeds 0 to 4 may take, as a multiple of plain `pegs train`."""
LARGEST = "10-10"
"""It has one seed, and this many seconds."""
LARGEST_SECONDS = 600

_RANDOM_PUZZLES = 20
_RANDOM_BOARDS = range(200, 50_000)
_SHAPES = [(1, 7), (1, 8), (1, 9), (1, 10), (1, 12), (2, 4), (2, 5), (3, 3), (3, 4)]


class Timed(NamedTuple):
    seconds: float
    mebibytes: int
    is_optimal: bool
    """From every board, as BFS confirmed."""


def train(*arguments: str) -> Timed:
    """Run the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pegs_experiments", "train", "--json", "--out", folder]
        began = time.perf_counter()
        process = subprocess.Popen(
            [*command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began

    assert process.stdout
    starts = json.load(process.stdout)["starts"]
    is_optimal = bool(starts) and not starts["is_sample"] and starts["optimal"] == starts["boards"]
    return Timed(seconds, usage.ru_maxrss // 1024, is_optimal)


def rows(puzzles: Sequence[str] = ("5-5", "7-7"), flags: Sequence[str] = ()) -> Iterator[Row]:
    train("2-2", "--starts", "shuffled")  # These two compile what the rest need.
    train()

    for puzzle in puzzles:
        plain_seconds = median(train().seconds for _ in range(3))
        seeds = range(1 if puzzle == LARGEST else 5)
        runs = [train(puzzle, "--starts", "shuffled", f"--seed={seed}", *flags) for seed in seeds]
        slowest = max(run.seconds for run in runs)

        most_seconds = TARGETS[puzzle] * plain_seconds if puzzle in TARGETS else LARGEST_SECONDS
        yield {
            "pegs train --starts shuffled": puzzle,
            "optimal seeds": sum(run.is_optimal for run in runs),
            "seconds of each": " ".join(f"{run.seconds:.0f}" for run in runs),
            "plain s": plain_seconds,
            "slowest / plain": slowest / plain_seconds,
            "target": TARGETS.get(puzzle),
            "MiB": max(run.mebibytes for run in runs),
            "met": all(run.is_optimal for run in runs) and slowest <= most_seconds,
        }


def random_rows(flags: Sequence[str] = ()) -> Iterator[Row]:
    """Rows, rings and grids with several holes or colours, any goal, and any rules."""
    rng = random.Random(0)
    for _ in range(_RANDOM_PUZZLES):
        puzzle, rules = _random_puzzle(rng)
        rule_flags = as_flags(rules).split()
        run = train(puzzle.start, *rule_flags, "--starts", "shuffled", *flags)
        yield {
            "puzzle": " ".join([puzzle.start, *rule_flags]),
            "boards": state_count(puzzle),
            "seconds": run.seconds,
            "optimal": run.is_optimal,
        }


def _random_puzzle(rng: random.Random) -> tuple[Puzzle, dict[str, Any]]:
    """Draw until the puzzle is small and can be solved."""
    while True:
        height, width = rng.choice(_SHAPES)
        holes = rng.choice([1, 1, 2, 3])
        colours = rng.choice(["WB", "WB", "WBG", "WBGR"])
        cells = ["_"] * holes + rng.choices(colours, k=height * width - holes)
        start, goal = (_shuffled_board(cells, width, rng) for _ in range(2))

        rules: dict[str, Any] = {"goal": goal, "max_jump": rng.choice([0, 1, 1, 1, 2])}
        for rule in ("ring", "forward_only", "opposite_only"):
            if rng.random() < 1 / 3:
                rules[rule] = True
        try:
            puzzle = Puzzle(start, **rules)
        except PegsError:  # Such as a grid that is to be a ring.
            continue
        if state_count(puzzle) in _RANDOM_BOARDS and solve(puzzle).moves:
            return puzzle, rules


def _shuffled_board(cells: list[str], width: int, rng: random.Random) -> str:
    marks = "".join(rng.sample(cells, len(cells)))
    return "/".join(marks[first : first + width] for first in range(0, len(marks), width))


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    given_flags = [word for word in sys.argv[1:] if word.startswith("--")]
    named = [word for word in sys.argv[1:] if word not in given_flags] or [*TARGETS, LARGEST]
    found = random_rows(given_flags) if named == ["random"] else rows(named, given_flags)
    print(text_table(list(found)))
