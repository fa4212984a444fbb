"""Put the runs that differ only in their seed together, and name each such experiment."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.definition import RULE_KEYS
from jumping_pegs.puzzle.loading import load_puzzles
from pegs_agents.planners.search import Search
from pegs_experiments.evaluation.results import Result
from pegs_experiments.report.sources import BASELINE, SAVED, ReportedRun
from pegs_experiments.runs.config import BUDGET_KEYS, PUZZLE_KEYS, Config
from pegs_experiments.runs.folder import TRACKED
from pegs_experiments.runs.methods import INCIDENTAL_KEYS, method_key, pooled

_UNLABELLED_KEYS = INCIDENTAL_KEYS | {
    "alone",
    "puzzles",
    "name",
    "trained_before",
    "settings",
    "code_hashes",
}
"""These are never added to a label as `key=value`."""
_LONGEST_VALUE = 30
"""A setting's value is cut to this many characters in a label."""


@dataclass
class Experiment:
    """Runs that differ only in their seed.

    Attributes:
        label: what the report calls it. No other experiment has the same.
        seeds: the runs, one for each seed.
    """

    label: str
    seeds: list[ReportedRun]

    @property
    def is_reference(self) -> bool:
        """Whether it is a baseline, such as `random` or `exact`, and not a learner."""
        return self.seeds[0].status == BASELINE

    @cached_property
    def scored(self) -> list[ReportedRun]:
        """The runs that have results, or that were found unable to read some board."""
        return [run for run in self.seeds if run.results or run.evaluation.unreadable]

    @property
    def searches(self) -> list[Search]:
        """The searches with which any of the runs was played."""
        searches = [search for run in self.seeds for search in run.searches]
        return list(dict.fromkeys(searches))

    def searched(self, search: Search) -> list[Result]:
        """Every run's results with that search."""
        results: list[Result] = []
        for run in self.seeds:
            results += run.searches.get(search, {}).values()
        return results


def group(found: Sequence[ReportedRun]) -> list[Experiment]:
    """Sort runs into experiments, with the baselines last."""
    runs_by_folder = {Path(run.folder).resolve(): run for run in found}
    runs = _join_outcome_files(list(runs_by_folder.values()))

    groups = []
    for method in pooled(runs, _method_key):
        groups += _with_each_seed_once(method)
    groups.sort(key=lambda members: members[0].status == BASELINE)

    labels = _labels(groups)
    return [Experiment(label, members) for label, members in zip(labels, groups, strict=True)]


def description(config: Config) -> str:
    """The algorithm and its training puzzles, such as `ppo on rows up to 5-5`."""
    puzzles = config.training_puzzles if config.puzzles else []
    if not puzzles:
        return config.algo
    if len(puzzles) == 1:
        return f"{config.algo} on {config.largest_puzzle}"
    if is_every_row(puzzles):
        return f"{config.algo} on rows up to {config.largest_puzzle}"
    return f"{config.algo} on {config.largest_puzzle} and {len(puzzles) - 1} more"


def is_every_row(puzzles: Sequence[Puzzle]) -> bool:
    """Whether these are the m-n rows from 1-1 up to some n-n, each once."""
    sides = range(1, math.isqrt(len(puzzles)) + 1)
    every_size = set(itertools.product(sides, sides))
    return len(puzzles) == len(every_size) and {puzzle.size for puzzle in puzzles} == every_size


def _join_outcome_files(runs: list[ReportedRun]) -> list[ReportedRun]:
    """Files of outcomes with one name and seed are one run, unless they contradict each other."""
    joined: list[ReportedRun] = []
    for run in sorted(runs, key=lambda run: run.folder):  # So the arguments' order decides nothing.
        matches = (earlier for earlier in joined if _are_parts_of_one_run(earlier, run))
        whole = next(matches, None)
        if whole is None:
            joined.append(run)
        else:
            _absorb(whole, run)
    return [run for run in runs if run in joined]


def _are_parts_of_one_run(first: ReportedRun, second: ReportedRun) -> bool:
    if first.config.algo != SAVED or second.config.algo != SAVED:
        return False
    if first.config.name != second.config.name or first.config.seed != second.config.seed:
        return False

    if not _all_agree(first.evaluation.results, second.evaluation.results):
        return False
    common_searches = first.searches.keys() & second.searches.keys()
    return all(
        _all_agree(first.searches[search], second.searches[search]) for search in common_searches
    )


def _all_agree(first: dict[Puzzle, Result], second: dict[Puzzle, Result]) -> bool:
    common_puzzles = first.keys() & second.keys()
    return all(_agree(first[puzzle], second[puzzle]) for puzzle in common_puzzles)


def _agree(first: Result, second: Result) -> bool:
    """Whether each board that both played took the same steps, and ended alike."""
    if first.steps != second.steps or first.failure != second.failure:
        return False
    first_steps = _steps_by_scrambled_board(first)
    second_steps = _steps_by_scrambled_board(second)
    common_boards = first_steps.keys() & second_steps.keys()
    return all(first_steps[board] == second_steps[board] for board in common_boards)


def _steps_by_scrambled_board(result: Result) -> dict[bytes, int | None]:
    """The steps from each board, or None where it was not solved."""
    outcomes = result.scrambled_outcomes
    if outcomes is None:
        return {}
    episodes = zip(outcomes.boards, outcomes.steps.tolist(), outcomes.solved, strict=True)
    steps_by_board = {}
    for board, steps, solved in episodes:
        steps_by_board[bytes(board)] = steps if solved else None
    return steps_by_board


def _absorb(whole: ReportedRun, part: ReportedRun) -> None:
    """Add the results of `part` to `whole`."""
    whole.folder += f", {part.folder}"
    for puzzle, result in part.evaluation.results.items():
        if _replaces(result, whole.evaluation.results.get(puzzle)):
            whole.evaluation.results[puzzle] = result

    for search, results in part.searches.items():
        for puzzle, result in results.items():
            earlier = whole.searches.get(search, {}).get(puzzle)
            if _replaces(result, earlier):
                whole.add_searched(puzzle, result)


def _replaces(result: Result, earlier: Result | None) -> bool:
    """Of two results on one puzzle, that with more scrambled boards is kept."""
    if earlier is None:
        return True
    return len(_steps_by_scrambled_board(result)) > len(_steps_by_scrambled_board(earlier))


def _method_key(run: ReportedRun) -> str | None:
    """The run's `method_key`. A named run that was resumed counts with its first budget."""
    config = run.config
    settings = config.model_dump(mode="json")
    is_named = config.name is not None and not settings.get("alone")
    if is_named and run.first_budget:
        settings |= run.first_budget
    return method_key(settings, is_recorded=config.algo != TRACKED, is_named=is_named)


def _with_each_seed_once(runs: list[ReportedRun]) -> list[list[ReportedRun]]:
    """Make experiments of one method's runs, in which no seed is repeated.

    A second run of a seed is normally a copy, which is noted and not counted. But two tracked runs
    or files of outcomes may be of different methods. Which goes with which is then not known, so
    each run stands alone.
    """
    by_seed: dict[int, ReportedRun] = {}
    in_order = sorted(runs, key=_by_seed_then_completeness)
    for run in in_order:
        first = by_seed.setdefault(run.config.seed, run)
        if first is run:
            continue
        if run.config.algo in (TRACKED, SAVED):
            return [[each] for each in in_order]
        first.copies.append(run.folder)
    return [list(by_seed.values())]


def _by_seed_then_completeness(run: ReportedRun) -> tuple[int, bool, int, str]:
    """Among the runs of one seed, those with an agent come first, and then the longest."""
    return run.config.seed, run.agent is None, -len(run.curves), run.folder


def _labels(groups: list[list[ReportedRun]]) -> list[str]:
    """Each experiment's name, followed by the settings in which it differs from others so named.

    Labels that are still equal are numbered: `ppo on 5-5`, `ppo on 5-5 (2)`.
    """
    names = [_name(members[0].config) for members in groups]
    all_settings = [_label_settings(members) for members in groups]
    settings_by_name: dict[str, list[dict[str, Any]]] = {}
    for name, settings in zip(names, all_settings, strict=True):
        settings_by_name.setdefault(name, []).append(settings)

    labels = []
    times_used = Counter[str]()
    for name, settings in zip(names, all_settings, strict=True):
        differences = _differences(settings, settings_by_name[name])
        label = " ".join([name, *differences])
        times_used[label] += 1
        if times_used[label] > 1:
            label = f"{label} ({times_used[label]})"
        labels.append(label)
    return labels


def _label_settings(runs: list[ReportedRun]) -> dict[str, Any]:
    """The settings that a label may show. Those in a nested `settings` table are taken singly.

    Where resuming has given the runs several budgets, all are shown: `steps=2048/4096`.
    """
    config = runs[0].config
    settings = config.model_dump(exclude=_UNLABELLED_KEYS)
    for key in BUDGET_KEYS:
        values = dict.fromkeys(run.config.budget[key] for run in runs)
        if len(values) > 1:
            settings[key] = "/".join(str(value) for value in values)
    for key in config.code_hashes.keys() & settings.keys():
        # Shown only beside a method with other code under the same name.
        settings[f"hash({settings[key]})"] = config.code_hashes[key]
    return settings | getattr(config, "settings", {})


def _differences(settings: dict[str, Any], others: list[dict[str, Any]]) -> list[str]:
    """`key=value` for each setting to which one of the others gives another value.

    Of a table such as `policy_kwargs`, only the entries that differ are given.
    """
    words = []
    for key, value in settings.items():
        other_values = [other.get(key, value) for other in others]
        if all(isinstance(table, dict) for table in other_values):
            left_out = dict.fromkeys(value)
            words += _differences(value, [left_out | table for table in other_values])
        elif any(other_value != value for other_value in other_values):
            words.append(f"{key}={_shortened(str(value))}")
    return words


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _name(config: Config) -> str:
    """The run's own name, unless it has none or a sweep made it.

    A sweep names a run only by what varies, such as `dqn gamma=0.9`. That is filled out with the
    algorithm and the puzzles: `dqn on 5-5 gamma=0.9`.
    """
    setting_keys = {*config.model_dump(), *RULE_KEYS, *PUZZLE_KEYS}
    setting_words = []
    other_words = []
    for word in (config.name or "").split():
        key, equals_sign, _ = word.partition("=")
        if equals_sign and key in setting_keys:
            setting_words.append(word)
        elif word not in (config.algo, config.family):
            other_words.append(word)

    if config.puzzles and all(_names_training_puzzles(word, config) for word in other_words):
        return " ".join([description(config), *setting_words])
    return config.name or config.algo


def _names_training_puzzles(word: str, config: Config) -> bool:
    """Whether a word such as `1-1+2-1` lists exactly the puzzles that the run trained on."""
    try:
        puzzles = [] if word.endswith(".toml") else load_puzzles(word.split("+"))
    except PegsError:
        return False
    named_starts = [puzzle.start for puzzle in puzzles]
    training_starts = [puzzle.start for puzzle in config.training_puzzles]
    return named_starts == training_starts
