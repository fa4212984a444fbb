"""The speed of the best known solutions and of their proofs, on one core."""

import sys
from collections.abc import Iterator
from statistics import median
from subprocess import run

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import hstack

from benchmarks.rows import shuffled
from benchmarks.timing import Row, median_seconds, seconds
from jumping_pegs import Puzzle, best_known, solve
from jumping_pegs.exact.bounds import lower_bounds
from jumping_pegs.exact.potential_bound import Potentials

_BOARDS = 2000
_PROOFS = 9
_PROOF_TARGETS = {20: 0.3, 50: 3, 100: 60}
"""By n, the seconds for the median shuffle of n-n."""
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

    _proof_seconds(Puzzle("20-20").starting_from(shuffled(rng, 20, 20)))  # Loads SciPy.
    for n, target in _PROOF_TARGETS.items():
        puzzles = [Puzzle(f"{n}-{n}").starting_from(shuffled(rng, n, n)) for _ in range(_PROOFS)]
        banded = median(map(_proof_seconds, puzzles))
        yield _row(f"proving a shuffle of {n}-{n}: seconds", banded, target, met=banded <= target)
        if n == 20:
            full = median(map(_full_program_seconds, puzzles))
            yield {"work": "the full program on those, as a multiple", "measured": full / banded}


def _proof_seconds(puzzle: Puzzle) -> float:
    def prove() -> None:
        assert solve(puzzle, prove=True).proved

    return seconds(prove)


def _full_program_seconds(puzzle: Puzzle) -> float:
    """The time for HiGHS to solve the dual of the program in which every term is free."""
    potentials = Potentials(puzzle)
    changes = potentials._move_changes.T
    flows = hstack([changes, -changes], format="csr")
    drop = potentials._drop_to_goal(puzzle.start)
    costs = np.ones(flows.shape[1])
    return seconds(lambda: linprog(costs, A_eq=flows, b_eq=drop, method="highs-ipm"))


def _row(work: str, measured: float, target: float, met: bool) -> Row:
    return {"work": work, "measured": measured, "target": target, "met": met}
