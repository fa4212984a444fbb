"""`python -m benchmarks.soak [KILLS]`: kill training at random moments, and resume it.

Every resumed run must equal its unbroken twin in its weights and in each logged row.
"""

import itertools
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from pegs_agents.algorithms import BUILT_IN
from pegs_experiments import resume, train
from pegs_experiments.runs.layout import BEST, LAST, METRICS, RECORD
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.runs.storage import load_tree

_SMALL = {"algo": "value", "n_envs": 32, "batch_size": 64, "width": 16, "blocks": 1, "steps": 8192}
RUNS: dict[str, dict[str, Any]] = {
    "ppo": {"n_envs": 32, "steps": 24_576, "starts": "shuffled"},
    "dqn": {"algo": "dqn", "steps": 16_384, "width": 32, "buffer_size": 4096},
    "q-table": {"algo": "q-table", "steps": 81_920, "scramble": 9},
    "value": _SMALL,
    "value, conv": _SMALL | {"network": "conv", "mix": 2},
}
_SHARED: dict[str, Any] = {
    "up_to": 2,
    "eval_every": 3000,
    "eval_starts": 8,
    "checkpoint_seconds": 0.05,
}
_SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)


def _work(folder: Path, keys: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # Until the run takes it over.
    trained = resume(folder) if (folder / RECORD).exists() else train(out=folder, **keys)
    os._exit(75 if trained.stopped == "interrupted" else 0)


def _outcome(folder: Path) -> list[Any]:
    timings = ("seconds", "time/steps_per_second")
    rows = [
        {k: v for k, v in row.items() if k not in timings} for row in read_metrics(folder / METRICS)
    ]
    weights = [load_tree(folder / name, "weights")["weights"] for name in (BEST, LAST)]
    return [rows, *({name: array.tobytes() for name, array in each.items()} for each in weights)]


def main(wanted: int) -> None:
    assert {keys.get("algo", "ppo") for keys in RUNS.values()} == set(BUILT_IN)
    rng, kills, runs = random.Random(0), Counter[str](), 0
    forking = multiprocessing.get_context("fork")  # So that each attempt starts with torch loaded.
    for seed, (name, own) in enumerate(itertools.cycle(RUNS.items())):
        if kills.total() >= wanted:
            break
        with tempfile.TemporaryDirectory() as scratch:
            keys: dict[str, Any] = _SHARED | own | {"seed": seed}
            folder = Path(scratch, "killed")
            twin = train(out=Path(scratch, "twin"), **keys)
            while True:
                (process := forking.Process(target=_work, args=(folder, keys))).start()
                time.sleep(rng.uniform(0, 0.2 + min(twin.seconds, 1) / 2))
                os.kill(process.pid or 0, rng.choice(_SIGNALS))
                process.join()
                if process.exitcode == 0:
                    break
                assert process.exitcode != 1, f"{name}, seed {seed}, failed"
                kills[name] += 1
            assert _outcome(folder) == _outcome(twin.run), f"{name}, seed {seed}, differs"
            runs += 1
    print(f"{kills.total()} kills in {runs} runs, each equal to its twin: {dict(kills)}")


if __name__ == "__main__":
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
