"""Time and memory at one size and at about ten times that size."""

import tracemalloc
from collections.abc import Callable, Iterator
from statistics import median

from benchmarks.envs import batched_play, one_step
from benchmarks.search import all_states
from benchmarks.timing import Row, Work, seconds
from jumping_pegs import Puzzle
from jumping_pegs.exact.search.limits import state_count
from pegs_experiments import evaluate


def _peak(work: Work) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _growth(name: str, work: float, timed: list[Work], traced: list[Work]) -> Row:
    small, large = (median(seconds(each) for _ in range(3)) for each in timed)
    low, high = map(_peak, traced)
    return {
        "what grows": name,
        "work x": work,
        "time x": large / small,
        "memory x": high / low,
        "larger: s": large,
        "larger: MiB": high / 2**20,
    }


def _each(function: Callable[..., object], *sizes: object) -> list[Work]:
    return [lambda size=size: function(size) for size in sizes]  # type: ignore[misc]


def rows() -> Iterator[Row]:
    timed = [batched_play("8-8", size) for size in (4096, 40960)]
    yield _growth("envs, 4,096 to 40,960", 10.0, timed, _each(one_step, 4096, 40960))
    small, large = Puzzle("11-11"), Puzzle("13-12")
    searches = _each(all_states, small, large)
    work = state_count(large) / state_count(small)
    yield _growth("states, 11-11 to 13-12", work, searches, searches)
    replays = _each(lambda size: evaluate("pretrained", size), "315-315", "1000-1000")
    yield _growth("moves replayed, 315-315 to 1000-1000", 1002000 / 99855, replays, replays)
