"""The long waits of everyday use, beside the imports that no command can avoid."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import python
from benchmarks.timing import Row, median_seconds, ratio_row, seconds

_TWO_HOLES = str(Path(__file__).parents[1] / "experiments/solutions/value-two-holes")
_WAITS = {
    "pegs report of one run": (["report", "pretrained", "--out", "report.html"], 2),
    "pegs report of two agents and both baselines": (
        ["report", "pretrained", "pretrained-value", "random", "exact", "--out", "report.html"],
        5,
    ),
    "pretrained-value from 20 shuffles of 50-50": (
        ["evaluate", "pretrained-value", "50-50", "--starts", "20"],
        6,
    ),
    "a two-hole run up to n = 40": (["evaluate", _TWO_HOLES, "--up-to", "40"], None),
    "the exact answers for that, played at random": (
        ["evaluate", "random", "--family", "W{n}__B{n}", "--up-to", "40"],
        4,
    ),
}
"""Each command's arguments, and the most times as long as the imports that it should take."""


def rows() -> Iterator[Row]:
    import_torch = python("-c", "import torch, sb3_contrib")
    for name, (arguments, most_imports) in _WAITS.items():
        work = python("-m", "pegs_experiments", *arguments)
        work()  # Compiles.
        target = 1 / most_imports if most_imports else None
        label = f"{name} / importing torch and SB3"
        yield ratio_row(label, seconds(work), median_seconds(import_torch), target)
