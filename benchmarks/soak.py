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

from jumping_pegs.utils.run_layout import BEST, LAST, METRICS, RUN_JSON
from pegs_agents.algorithms import BUILT_IN
from pegs_experiments import resume, train
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.runs.storage import load_tree

_SMALL = {"algo": "value", "n_envs": 32, "batch_size": 64, "width": 16, "blocks": 1, "steps": 8192}
RUNS: dict[str, dict[str, Any]] = {
    "ppo": {"n_envs": 32, "steps": 24_576, "starts": "shuffled"},
    "dqn": {"algo": "dqn", "steps": 16_384, "width": 32, "buffer_size": 4096},
    "q-table": {"algo": "q-table", "steps": 81_920, "scramble": 9},
    "value": _SMALL | {"value_steps": 4096, "steps": 40_000},
    "value, conv": _SMALL | {"network": "conv", "mix": 2},
}
_SHARED: dict[str, Any] = {
    "up_to": 2,
    "eval_every": 3000,
    "eval_starts": 8,
    "checkpoint_seconds": 0.05,
}
_SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
_TIMING_COLUMNS = ("seconds", "time/steps_per_second")
_DEFAULT_KILLS = 200

_STATUS_FINISHED = 0
_STATUS_CRASHED = 1
_STATUS_SAVED = 75
_STATUS_INTERRUPTED = 130


def _train_or_resume(folder: Path, keys: dict[str, Any]) -> None:
    """The body of a child process."""
    # This handles Ctrl-C until training installs its own handler.
    signal.signal(signal.SIGINT, lambda *_: os._exit(_STATUS_INTERRUPTED))
    has_begun = (folder / RUN_JSON).exists()
    trained = resume(folder) if has_begun else train(out=folder, **keys)
    os._exit(_STATUS_SAVED if trained.stopped == "interrupted" else _STATUS_FINISHED)


def _outcome(folder: Path) -> list[Any]:
    """What twins must share: the logged rows without timings, and the best and last weights."""
    rows = []
    for row in read_metrics(folder / METRICS):
        rows.append({key: value for key, value in row.items() if key not in _TIMING_COLUMNS})
    return [rows, _weight_bytes(folder / BEST), _weight_bytes(folder / LAST)]


def _weight_bytes(checkpoint: Path) -> dict[str, bytes]:
    weights = load_tree(checkpoint, "weights")["weights"]
    return {name: array.tobytes() for name, array in weights.items()}


def _soak_one_run(label: str, keys: dict[str, Any], rng: random.Random) -> int:
    """Kill and resume a run until it finishes, compare it with its twin, and count the kills."""
    forking = multiprocessing.get_context("fork")  # So that each attempt starts with torch loaded.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "killed")
        equivalent = train(out=Path(scratch, "twin"), **keys)
        longest_wait = 0.2 + min(equivalent.seconds, 1) / 2

        kills = 0
        while True:
            process = forking.Process(target=_train_or_resume, args=(folder, keys))
            process.start()
            assert process.pid is not None
            time.sleep(rng.uniform(0, longest_wait))
            os.kill(process.pid, rng.choice(_SIGNALS))
            process.join()
            if process.exitcode == _STATUS_FINISHED:
                break
            assert process.exitcode != _STATUS_CRASHED, f"{label}, failed"
            kills += 1

        assert _outcome(folder) == _outcome(equivalent.run), f"{label}, differs"
    return kills


def main(wanted: int) -> None:
    """Go round `RUNS`, with a new seed for each run, until there have been `wanted` kills."""
    algorithms = {keys.get("algo", "ppo") for keys in RUNS.values()}
    assert algorithms == set(BUILT_IN)

    rng = random.Random(0)
    kills = Counter[str]()
    runs = 0
    for seed, name in enumerate(itertools.cycle(RUNS)):
        if kills.total() >= wanted:
            break
        keys = _SHARED | RUNS[name] | {"seed": seed}
        new_kills = _soak_one_run(f"{name}, seed {seed}", keys, rng)
        if new_kills:
            kills[name] += new_kills
        runs += 1
    print(f"{kills.total()} kills in {runs} runs, each equal to its twin: {dict(kills)}")


if __name__ == "__main__":
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    main(int(sys.argv[1]) if len(sys.argv) > 1 else _DEFAULT_KILLS)
