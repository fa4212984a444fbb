"""Put the runs that differ only in their seed together, and name each such experiment."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.definition import RULE_KEYS
from jumping_pegs.puzzle.loading import load_puzzles
from pegs_agents.planners.search import Search
from pegs_experiments.evaluation.results import Result
from pegs_experiments.report.sources import BASELINE, SAVED, ReportedRun
from pegs_experiments.runs.config import PUZZLE_KEYS, Config
from pegs_experiments.runs.folder import TRACKED

_INCIDENTAL = {"seed", "device", "threads", "checkpoint_seconds"}
_BUDGET = {"steps", "minutes", "early_stop"}


@dataclass
class Experiment:
    """Runs that differ only in their seed."""

    label: str
    seeds: list[ReportedRun]

    @property
    def is_reference(self) -> bool:
        return self.seeds[0].status == BASELINE

    @cached_property
    def scored(self) -> list[ReportedRun]:
        return [seed for seed in self.seeds if seed.results or seed.card.unreadable]

    @property
    def searches(self) -> list[Search]:
        """The searches that helped any seed."""
        return list(dict.fromkeys(search for seed in self.seeds for search in seed.searches))

    def searched(self, search: Search) -> list[Result]:
        """Every seed's results with that search."""
        return [r for seed in self.seeds for r in seed.searches.get(search, {}).values()]


def group(found: Sequence[ReportedRun]) -> list[Experiment]:
    """A budget tells experiments apart only where one seed was run under several."""
    unique = {Path(seed.folder).resolve(): seed for seed in found}
    resumable = {key for seed in found for key in seed.config.resumable}
    loose = _by_settings(
        _with_files_joined(list(unique.values())), _INCIDENTAL | _BUDGET | resumable
    )
    groups = []
    for seeds in loose:
        repeated = len({seed.config.seed for seed in seeds}) < len(seeds)
        for part in _by_settings(seeds, _INCIDENTAL) if repeated else [seeds]:
            groups += _one_run_a_seed(part)
    groups.sort(key=lambda seeds: seeds[0].status == BASELINE)
    labels = _labels([seeds[0].config for seeds in groups])
    return [Experiment(*pair) for pair in zip(labels, groups, strict=True)]


def description(config: Config) -> str:
    """The algorithm and its training puzzles."""
    if not config.puzzles:
        return config.algo
    largest, others = config.largest_puzzle, len(config.puzzles) - 1
    return f"{config.algo} on {largest}" + f" and {others} more" * bool(others)


def _with_files_joined(seeds: list[ReportedRun]) -> list[ReportedRun]:
    """Files of outcomes with one name and seed are one run, unless they contradict each other."""
    joined: list[ReportedRun] = []
    for seed in seeds:
        earlier = (other for other in joined if _are_parts_of_one_run(other, seed))
        if whole := next(earlier, None):
            _absorb(whole, seed)
        else:
            joined.append(seed)
    return joined


def _are_parts_of_one_run(first: ReportedRun, second: ReportedRun) -> bool:
    who = [(each.config.algo, each.config.name, each.config.seed) for each in (first, second)]
    if who[0] != who[1] or first.config.algo != SAVED:
        return False
    pairs = [(first.card.results, second.card.results)]
    for search in first.searches.keys() & second.searches.keys():
        pairs.append((first.searches[search], second.searches[search]))
    return all(
        _agree(ours[puzzle], theirs[puzzle])
        for ours, theirs in pairs
        for puzzle in ours.keys() & theirs.keys()
    )


def _agree(first: Result, second: Result) -> bool:
    """Whether each board that both played took the same steps, and ended alike."""
    if (first.steps, first.failure) != (second.steps, second.failure):
        return False
    ours = _scrambled_games(first)
    theirs = _scrambled_games(second)
    return all(ours[board] == theirs[board] for board in ours.keys() & theirs.keys())


def _scrambled_games(result: Result) -> dict[bytes, int | None]:
    """The steps from each board, or None where it was not solved."""
    games = result.scrambled_outcomes
    if games is None:
        return {}
    columns = zip(games.boards, games.steps.tolist(), games.solved, strict=True)
    return {bytes(board): steps if solved else None for board, steps, solved in columns}


def _absorb(whole: ReportedRun, part: ReportedRun) -> None:
    """Where both have a puzzle, the result with more scrambled boards is kept."""

    def says_more(result: Result, earlier: Result | None) -> bool:
        return earlier is None or len(_scrambled_games(result)) > len(_scrambled_games(earlier))

    whole.folder += f", {part.folder}"
    for puzzle, result in part.card.results.items():
        if says_more(result, whole.card.results.get(puzzle)):
            whole.card.results[puzzle] = result
            whole.card.moves[puzzle] = part.card.moves[puzzle]
    for search, results in part.searches.items():
        for puzzle, result in results.items():
            if says_more(result, whole.searches.get(search, {}).get(puzzle)):
                whole.add_searched(puzzle, result)


def _by_settings(seeds: list[ReportedRun], ignored: set[str]) -> list[list[ReportedRun]]:
    groups: dict[str, list[ReportedRun]] = {}
    for seed in seeds:
        key = json.dumps(seed.config.model_dump(mode="json", exclude=ignored), sort_keys=True)
        groups.setdefault(key, []).append(seed)
    return list(groups.values())


def _one_run_a_seed(seeds: list[ReportedRun]) -> list[list[ReportedRun]]:
    """A repeated seed is a copy, unless its config does not say what was run."""
    groups: list[dict[int, ReportedRun]] = [{}]
    for seed in sorted(seeds, key=lambda s: (s.config.seed, s.agent is None, -len(s.curves))):
        number = seed.config.seed
        if number in groups[0] and seed.config.algo not in (TRACKED, SAVED):
            groups[0][number].copies.append(seed.folder)
            continue
        if number in groups[-1]:
            groups.append({})
        next(each for each in groups if number not in each)[number] = seed
    return [list(each.values()) for each in groups]


def _labels(configs: list[Config]) -> list[str]:
    """Each experiment's name, with the settings that tell it from its namesakes."""
    names, labels, used = list(map(_name, configs)), [], Counter[str]()
    hidden = _INCIDENTAL | {"puzzles", "name", "trained_before", "settings"}
    settings = [c.model_dump(exclude=hidden) | getattr(c, "settings", {}) for c in configs]
    for name, own in zip(names, settings, strict=True):
        namesakes = [other for same, other in zip(names, settings, strict=True) if same == name]
        keys = [k for k in own if any(other.get(k, own[k]) != own[k] for other in namesakes)]
        label = " ".join([name, *(f"{key}={str(own[key])[:30]}" for key in keys)])
        used[label] += 1
        labels.append(label if used[label] == 1 else f"{label} ({used[label]})")
    return labels


def _name(config: Config) -> str:
    """A sweep names a run by what varies alone. Such a name gets the algorithm and puzzles too."""
    keys = {*config.model_dump(), *RULE_KEYS, *PUZZLE_KEYS}
    words = (config.name or "").split()
    varied = [word for word in words if "=" in word and word.partition("=")[0] in keys]
    rest = [word for word in words if word not in (*varied, config.algo, config.family)]
    if not config.puzzles or not all(_names_puzzles(word, config) for word in rest):
        return config.name or config.algo
    return " ".join([description(config), *varied])


def _names_puzzles(word: str, config: Config) -> bool:
    try:
        named = [] if word.endswith(".toml") else load_puzzles(word.split("+"))
    except PegsError:
        return False
    return [p.start for p in named] == [p.start for p in config.training_puzzles]
