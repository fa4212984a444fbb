"""Read runs and sweeps, play their saved weights, and group the seeds of each experiment."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jumping_pegs._support.files import user_path
from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles
from pegs_agents.agent import Agent, Estimator
from pegs_experiments.evaluation.harness import Result, evaluate
from pegs_experiments.evaluation.held_out import plays_any_row
from pegs_experiments.evaluation.lookup import BASELINES, load_agent, open_run
from pegs_experiments.evaluation.scorecard import STARTS, Scorecard, score_agent
from pegs_experiments.paper import PAPER_SIZES
from pegs_experiments.runs.config import Config, make_config, saved_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.layout import METRICS, RECORD, SCORES
from pegs_experiments.runs.metrics import Row, read_metrics
from pegs_experiments.sweep.runner import SWEEP_RECORD, read_entries

BASELINE = "baseline"
_FURTHER_SIZES = ("10-10", "20-20", "50-50", "100-100")
_INCIDENTAL = {"seed", "device", "threads", "checkpoint_seconds"}


@dataclass
class Seed:
    """One run. If it could not be read or played, `agent` is None and `status` says why."""

    folder: str
    config: Config
    status: str
    agent: Agent | None = None
    curves: list[Row] = field(default_factory=list)
    results: dict[Puzzle, Result] = field(default_factory=dict)
    scrambled: dict[str, Any] = field(default_factory=dict)

    @property
    def first_optimal(self) -> Row | None:
        """The first scoring at which every training puzzle was optimal."""
        return next((row for row in self.curves if row.get("eval/optimal_rate") == 1), None)


@dataclass
class Experiment:
    """Runs that differ only in their seed."""

    label: str
    seeds: list[Seed]


def collect(sources: Sequence[str], beam: int | None) -> list[Experiment]:
    saved = [seed for source in sources if source not in BASELINES for seed in _read(source)]
    found = list({Path(seed.folder).resolve(): seed for seed in saved}.values())
    found += _baselines([name for name in BASELINES if name in sources], found)
    groups: dict[str, list[Seed]] = {}
    for seed in found:
        _play(seed, beam)
        groups.setdefault(json.dumps(seed.config.model_dump(exclude=_INCIDENTAL)), []).append(seed)
    for seeds in groups.values():
        seeds.sort(key=lambda seed: seed.config.seed)
    labels = _labels([seeds[0].config for seeds in groups.values()])
    return [Experiment(*pair) for pair in zip(labels, groups.values(), strict=True)]


def _read(source: str) -> Iterator[Seed]:
    """A run, a sweep, or a folder of either."""
    folder, planned = user_path(source), set()
    if (folder / SWEEP_RECORD).exists():
        for entry in read_entries(folder):
            path = folder / entry["name"]
            planned.add(path)
            try:
                seed = _open(Run(path), str(path))
            except PegsError as error:
                status = f"failed: {error}" if entry["status"] == "done" else entry["status"]
                seed = Seed(str(path), saved_config(entry["config"]), status)
            if entry["error"]:
                seed.status = f"failed: {entry['error']}"
            yield seed
    inner = {path.parent for name in (RECORD, SWEEP_RECORD) for path in folder.glob(f"*/{name}")}
    if (folder / RECORD).exists() or not (inner or planned):
        yield _open(open_run(source), source)
    for path in sorted(inner - planned):
        yield from _read(str(path))


def _baselines(names: list[str], saved: list[Seed]) -> list[Seed]:
    """Each named baseline on each set of puzzles that the runs were trained on."""
    seeds = []
    for config in {str(s.config.puzzles): s.config for s in saved}.values() or [make_config()]:
        for name in names:
            own = make_config(name=f"{name} on {_puzzles(config)}", puzzles=config.puzzles)
            seeds.append(Seed(name, own, BASELINE, load_agent(name)))
    return seeds


def _open(run: Run, name: str) -> Seed:
    status = run.progress().stopped or "unfinished"
    seed = Seed(name, run.config, status, curves=read_metrics(run.folder / METRICS))
    if run.playable:
        seed.agent = run.agent()
    elif (run.folder / SCORES).exists():
        seed.results = Scorecard.load(run.folder / SCORES).results
        seed.scrambled = seed.results[run.config.largest_puzzle].details
    return seed


def _play(seed: Seed, beam: int | None) -> None:
    if (agent := seed.agent) is None:
        return
    own, rows = seed.config.training_puzzles, load_puzzles([*PAPER_SIZES, *_FURTHER_SIZES])
    further = rows if plays_any_row(agent, own) else []
    puzzles = sorted(dict.fromkeys(own + further), key=lambda puzzle: puzzle.cells)
    try:
        results = evaluate(agent, puzzles, beam=beam if isinstance(agent, Estimator) else None)
    except TooLargeError as error:
        seed.agent, seed.status = None, f"failed: {error}"
        return
    seed.results = dict(zip(puzzles, results, strict=True))
    largest = seed.config.largest_puzzle
    seed.scrambled = score_agent(agent, [largest], [largest], STARTS).results[largest].details


def _labels(configs: list[Config]) -> list[str]:
    """Each experiment's name, with the settings that tell it from its namesakes."""
    names = [config.name or f"{config.algo} on {_puzzles(config)}" for config in configs]
    settings = [config.model_dump(exclude=_INCIDENTAL | {"puzzles", "name"}) for config in configs]
    labels, used = [], Counter[str]()
    for name, own in zip(names, settings, strict=True):
        namesakes = [other for same, other in zip(names, settings, strict=True) if same == name]
        keys = [
            key for key in own if any(other.get(key, own[key]) != own[key] for other in namesakes)
        ]
        label = " ".join([name, *(f"{key}={own[key]}" for key in keys)])
        used[label] += 1
        labels.append(label if used[label] == 1 else f"{label} ({used[label]})")
    return labels


def _puzzles(config: Config) -> str:
    largest, others = config.largest_puzzle, len(config.puzzles) - 1
    return f"{largest} and {others} more" if others else str(largest)
