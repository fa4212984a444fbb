"""`python -m benchmarks.tuning TRACK DIR [METHOD...]`: tune a track's baselines, and enter them.

Each method gets the same budget: twelve settings, drawn from its table in
`experiments/configs/tuning/`, with seed 0 on the validation boards. On an exploration track those
are the two smallest validation rows. Run the command again to go on where it stopped.

The best has the highest score, then the most solved, then the least excess over all its
evaluations. No setting of `ppo` solved a validation row of `explore`, so that baseline is the first
drawn. The settings for `size` were chosen on the validation boards of `size-v1`.
"""

import random
import sys
import tomllib
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pegs_experiments import benchmark
from pegs_experiments.benchmarking.entry import Entry
from pegs_experiments.benchmarking.exploration import plan_track
from pegs_experiments.benchmarking.track import Track, load_track
from pegs_experiments.runs.config import make_config
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.sweep.runner import run_sweep

_SPACES = Path(__file__).parents[1] / "experiments/configs/tuning"
_DRAWS = 12
_SEEDS = 5

Keys = dict[str, Any]


def _draws(space: Keys) -> list[Keys]:
    rng = random.Random(0)
    return [
        {key: rng.choice(value) if type(value) is list else value for key, value in space.items()}
        for _ in range(_DRAWS)
    ]


def _entries(keys: Keys, track: Track, folder: Path, name: str) -> list[Entry]:
    """Train what is missing, and score it."""
    if track.training:
        plan = plan_track(keys, track)
        scored = [folder]
    else:
        seeds = range(1 if track.validation else _SEEDS)
        plan = {f"seed{seed}": make_config(**keys, seed=seed) for seed in seeds}
        scored = [folder / run for run in plan]

    runs = run_sweep(plan, folder, workers=None, scheduler=None, announce=lambda *_: None)
    if any(run["status"] != "done" for run in runs):
        sys.exit(f"{folder} is not finished")
    part: Keys = {"validation": track.validation, "quick": track.quick}
    return [benchmark(each, track.key, name=name, **part) for each in scored]


def _merit(keys: Keys, track: Track, folder: Path) -> tuple[float, float, float]:
    """The score, then the share solved, then the least waste over all of training's evaluations."""
    (entry,) = _entries(keys, track, folder, "trial")
    curves = [read_metrics(path) for path in folder.glob("*/metrics.csv")]
    waste = fmean(fmean(row["eval/excess_moves"] for row in rows) for rows in curves)
    print(f"{folder}: score {entry.score:.3f}, solved {entry.solved_rate:.3f}, waste {waste:.1f}")
    return entry.score, entry.solved_rate, -waste


def main(track_name: str, out: str, *methods: str) -> None:
    test = load_track(track_name)
    validation = load_track(track_name, validation=True, quick=bool(test.training))
    space_file = _SPACES / f"{'exploration' if test.training else test.name}.toml"
    spaces = tomllib.loads(space_file.read_text())

    for method in methods or spaces:
        folder = Path(out, method)
        draws = _draws(spaces[method])
        merits = [_merit(keys, validation, folder / str(n)) for n, keys in enumerate(draws)]
        best = draws[merits.index(max(merits))]
        print(f"Chosen for {method}: {best}")

        for entry in _entries(best, test, folder / "final", method):
            name = method if test.training else f"{method}-seed{entry.seed}"
            replace(entry, tuned=True).save(Path(out, "entries", f"{name}.json"), force=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
