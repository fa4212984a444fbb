"""What an agent did and believed on each board of one small puzzle, as training went on."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import state_count
from pegs_experiments.diagnosis.exact_values import Comparison

MAX_STATES = 700
_IDEAL_STATES = 140
"""Those of 3-3, whose map is easy to take in."""
MAX_CELLS = 16
_MAX_SNAPSHOTS = 32

Snapshot = dict[str, Any]
"""`actions[state]` and, for an agent with values, the `target`, `gamma`, `estimates` and `exact` of
a `Comparison`. `Snapshots` adds the `steps` of training."""


def choose_puzzle(puzzles: Sequence[Puzzle]) -> Puzzle | None:
    """The puzzle that makes the best map, or None if all are too large."""
    short = [puzzle for puzzle in puzzles if puzzle.cells <= MAX_CELLS]
    small = [puzzle for puzzle in short if state_count(puzzle) <= MAX_STATES]
    return min(small, key=_distance_from_ideal, default=None)


def _distance_from_ideal(puzzle: Puzzle) -> float:
    return abs(math.log(state_count(puzzle) / _IDEAL_STATES))


def snapshot_of(policy: np.ndarray, comparison: Comparison | None) -> Snapshot:
    snapshot: Snapshot = {"actions": policy.argmax(axis=1).astype(np.int16)}
    if comparison:
        snapshot["target"] = comparison.target
        snapshot["gamma"] = comparison.gamma
        snapshot["estimates"] = comparison.estimates.astype(np.float32)
        snapshot["truth"] = comparison.exact.astype(np.float32)
    return snapshot


class Snapshots:
    """Snapshots from evenly spaced evaluations, and from the latest. There are never many.

    Args:
        saved: what `state` gave, to go on from there.
    """

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {"frames": [], "count": 0, "stride": 1}
        self.snapshots: list[Snapshot] = saved["frames"]
        self._count: int = saved["count"]
        self._stride: int = saved["stride"]

    def add(self, steps: int, snapshot: Snapshot) -> None:
        if self.snapshots and not self._latest_is_on_stride:
            self.snapshots.pop()
        self.snapshots.append({"steps": steps, **snapshot})
        self._count += 1

        if self._latest_is_on_stride and len(self.snapshots) > _MAX_SNAPSHOTS:
            self.snapshots = self.snapshots[::2]  # Their number is odd, so the latest stays.
            self._stride *= 2

    @property
    def _latest_is_on_stride(self) -> bool:
        """Whether the latest snapshot is one to keep when another comes."""
        return (self._count - 1) % self._stride == 0

    def state(self) -> dict[str, Any]:
        return {"frames": self.snapshots, "count": self._count, "stride": self._stride}
