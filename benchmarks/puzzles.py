"""`pegs train PUZZLE` on seeds 0 to 4, beside plain `pegs train`. All must end optimal."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.timing import Row
from pegs_experiments import evaluate, load_agent

SEEDS = range(5)
TARGETS = {
    "5-5": 3,
    "8-8": 3,
    "12-7": 3,
    "20-20": 3,
    "square-3": 5,
    "fore-and-aft": 5,
    "WWWW__BBBB": 5,
    "RRGG_BB": 5,
    "4-4 --ring": 5,
    "6-6 --forward-only": 5,
    "5-5 --max-jump 2": 5,
    "square-5": None,
}
"""The most time that each command may take, as a multiple of plain `pegs train`."""
MAX_SECONDS = 600


def train(arguments: str) -> tuple[float, bool]:
    """The seconds of the whole command, and whether its run plays the first puzzle optimally."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pegs_experiments", "train", "--out", folder]
        began = time.perf_counter()
        subprocess.run([*command, *arguments.split()], capture_output=True, check=True)
        seconds = time.perf_counter() - began

        agent = load_agent(folder)
        (result,) = evaluate(agent, agent.trained_on[0])
    return seconds, result.optimal


def rows() -> Iterator[Row]:
    train("2-2 --ring")  # These two compile what the rest need.
    train("")

    for puzzle, target in TARGETS.items():
        plain_seconds, _ = train("")
        runs = [train(f"{puzzle} --seed {seed}") for seed in SEEDS]
        times = [seconds for seconds, _ in runs]
        optimal_seeds = sum(is_optimal for _, is_optimal in runs)

        most_seconds = target * plain_seconds if target else MAX_SECONDS
        yield {
            "pegs train": puzzle,
            "optimal seeds": optimal_seeds,
            "median s": median(times),
            "slowest s": max(times),
            "slowest / plain": max(times) / plain_seconds,
            "target": target,
            "met": optimal_seeds == len(SEEDS) and max(times) <= most_seconds,
        }
