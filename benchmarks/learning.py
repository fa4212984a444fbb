"""How much `value` learns in a given time, on one core in float32."""

import tempfile
from collections.abc import Iterator
from typing import Any

from benchmarks.timing import Row
from pegs_experiments import evaluate, train


def rows() -> Iterator[Row]:
    keys: dict[str, Any] = {
        "algo": "value",
        "puzzles": "fore-and-aft",
        "bfloat16": False,
        "early_stop": False,
    }
    for minutes, target in ((1, 0.95), (2.5, 0.99)):
        with tempfile.TemporaryDirectory() as folder:
            trained = train(None, out=folder, minutes=minutes, **keys)
            results = evaluate(trained.run, starts=10_000)
        optimal_rate = results[0].to_dict()["optimal_rate"]
        yield {
            "work": f"value on fore-and-aft, {minutes} min",
            "steps": trained.steps,
            "% optimal": 100 * optimal_rate,
            "target": 100 * target,
            "met": optimal_rate >= target,
        }
