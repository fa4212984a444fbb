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


def median_seconds(work: Work) -> float:
    """The median of three runs."""
    return median(seconds(work) for _ in range(3))


def compare(name: str, ours: Work, peer: Work, target: float | None, repeats: int = 5) -> Row:
    """Time ours and a peer in turns, at equal work, and give the medians as a row.

    Our first call is timed apart, because it compiles. `target` is the least acceptable ratio of
    the peer's time to ours.
    """
    first_call = seconds(ours)

    peer_times = []
    our_times = []
    for _ in range(repeats):
        peer_times.append(seconds(peer))
        our_times.append(median_seconds(ours))

    our_time = median(our_times)
    row = ratio_row(name, our_time, median(peer_times), target)
    row["compile s"] = max(0.0, first_call - our_time)
    return row


def ratio_row(name: str, ours: float, peer: float, target: float | None) -> Row:
    """A row for two times in seconds."""
    ratio = peer / ours
    return {
        "work": name,
        "ours ms": 1000 * ours,
        "peer ms": 1000 * peer,
        "ratio": ratio,
        "target": target,
        "met": None if target is None else ratio >= target,
    }
