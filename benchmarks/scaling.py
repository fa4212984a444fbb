"""Time and memory at one size and at about ten times that size."""

import tracemalloc
from collections.abc import Iterator, Sequence
from functools import partial

from benchmarks.envs import batched_play, one_step
from benchmarks.search import all_states
from benchmarks.timing import Row, Work, median_seconds
from jumping_pegs import Puzzle
from jumping_pegs.puzzle.counting import state_count
from pegs_experiments import evaluate


def _peak_bytes(work: Work) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def _growth(name: str, work_ratio: float, timed: Sequence[Work], traced: Sequence[Work]) -> Row:
    """`timed` and `traced` each hold a smaller and a larger job, for time and for memory."""
    small_seconds, large_seconds = map(median_seconds, timed)
    small_bytes, large_bytes = map(_peak_bytes, traced)
    return {
        "what grows": name,
        "work x": work_ratio,
        "time x": large_seconds / small_seconds,
        "memory x": large_bytes / small_bytes,
        "larger: s": large_seconds,
        "larger: MiB": large_bytes / 2**20,
    }


def rows() -> Iterator[Row]:
    env_counts = (4096, 40960)
    plays = [batched_play("8-8", count) for count in env_counts]
    first_steps = [partial(one_step, count) for count in env_counts]
    yield _growth("envs, 4,096 to 40,960", 10.0, plays, first_steps)

    small = Puzzle("11-11")
    large = Puzzle("13-12")
    searches = [partial(all_states, small), partial(all_states, large)]
    state_ratio = state_count(large) / state_count(small)
    yield _growth("states, 11-11 to 13-12", state_ratio, searches, searches)

    replays = [partial(evaluate, "pretrained", size) for size in ("315-315", "1000-1000")]
    move_ratio = 1_002_000 / 99_855  # n(n + 2) moves for each.
    yield _growth("moves replayed, 315-315 to 1000-1000", move_ratio, replays, replays)
