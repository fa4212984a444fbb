"""The speed of the best known solutions, on one core."""

import sys
from collections.abc import Iterator
from subprocess import run

import numpy as np

from benchmarks.rows import shuffled
from benchmarks.timing import Row, median_seconds, seconds
from jumping_pegs import Puzzle, best_known
from jumping_pegs.exact.bounds import lower_bounds

_BOARDS = 2000
_SOLVE_AND_MEASURE = """
import re, sys
from pegs_experiments import cli
assert cli.run(["solve", "1000-1000", "--from", sys.argv[1], "--threads", "1", "--json"]) == 0
print(re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1])"""


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    puzzle = Puzzle("50-50")
    boards = puzzle.batch(*[shuffled(rng, 50, 50) for _ in range(_BOARDS)])
    best_known(puzzle, boards)  # Compiles, and makes the tables.
    rate = _BOARDS / median_seconds(lambda: best_known(puzzle, boards))
    bound_rate = _BOARDS / median_seconds(lambda: lower_bounds(puzzle, boards))
    yield _row("best_known: 50-50 boards a second", rate, 1000, met=rate >= 1000)
    yield {"work": "the same, as a multiple of the lower bound's", "measured": rate / bound_rate}

    command = [sys.executable, "-c", _SOLVE_AND_MEASURE, shuffled(rng, 1000, 1000)]
    first_run = run(command, capture_output=True, text=True, check=True)  # Compiles.
    elapsed = seconds(lambda: run(command, capture_output=True, check=True))
    peak_mib = int(first_run.stdout.splitlines()[-1]) / 1024
    yield _row("pegs solve of a 1000-1000 shuffle: seconds", elapsed, 10, met=elapsed < 10)
    yield _row("the same: peak MiB, compiling included", peak_mib, 1024, met=peak_mib < 1024)


def _row(work: str, measured: float, target: int, met: bool) -> Row:
    return {"work": work, "measured": measured, "target": target, "met": met}
