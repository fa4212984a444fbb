"""Exact values, beside plain value iteration on SciPy's sparse matrices."""

import sys
from collections.abc import Iterator
from subprocess import run

import numpy as np

from benchmarks.timing import Row, median_seconds, ratio_row, seconds
from jumping_pegs import MDP

_SLIP = 0.25
_TOLERANCE = 1e-9
_SOLVE_AND_MEASURE = """
import re, sys
from jumping_pegs import MDP
MDP("10-10", slip=float(sys.argv[1])).solve()
print(re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1])"""


def rows() -> Iterator[Row]:
    MDP("2-2", _SLIP).solve()  # Compiles.
    for slip in (0.0, _SLIP):
        yield _beside_scipy("8-8", slip)

    elapsed = median_seconds(lambda: MDP("8-8").solve())
    yield _row("all of 8-8, listed and solved: seconds", elapsed, 1)

    command = [sys.executable, "-c", _SOLVE_AND_MEASURE, str(_SLIP)]
    outputs = []
    elapsed = seconds(lambda: outputs.append(run(command, capture_output=True, check=True).stdout))
    yield _row(f"10-10 with slip {_SLIP}, in a new process: seconds", elapsed, 60)
    yield _row("the same: peak MiB", int(outputs[0]) / 1024, 2048)


def _beside_scipy(puzzle: str, slip: float) -> Row:
    """Both are given the states. SciPy is given its matrix too."""
    mdp = MDP(puzzle, slip)
    transitions = mdp.transitions()
    rewards = mdp.rewards
    values = np.zeros(len(mdp))

    def value_iteration() -> None:
        while True:
            q = rewards + (transitions @ values).reshape(rewards.shape)
            new_values = q.max(axis=1)
            change = np.abs(new_values - values).max()
            values[:] = new_values
            if change < _TOLERANCE:
                return

    peer = seconds(value_iteration)
    assert np.allclose(values, mdp.solve().v)
    return ratio_row(f"V* of {puzzle} with slip {slip}", median_seconds(mdp.solve), peer, None)


def _row(work: str, measured: float, target: int) -> Row:
    return {"work": work, "measured": measured, "target": target, "met": measured <= target}
