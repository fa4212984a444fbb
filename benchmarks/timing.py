"""Time two things side by side."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

Work = Callable[[], object]
Row = dict[str, Any]


def seconds(work: Work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def compare(name: str, ours: Work, peer: Work, target: float | None, repeats: int = 5) -> Row:
    """Take turns at equal work. Our first call, which compiles, is timed apart."""
    first = seconds(ours)
    turns = [(seconds(peer), median(seconds(ours) for _ in range(3))) for _ in range(repeats)]
    theirs, mine = (median(column) for column in zip(*turns, strict=True))
    return ratio_row(name, mine, theirs, target) | {"compile s": max(0.0, first - mine)}


def ratio_row(name: str, ours: float, peer: float, target: float | None) -> Row:
    return {
        "work": name,
        "ours ms": 1000 * ours,
        "peer ms": 1000 * peer,
        "ratio": peer / ours,
        "target": target,
        "met": None if target is None else peer / ours >= target,
    }
