"""Read the runs of a report, and play each as `pegs evaluate` would.

Nothing that is played for one run depends on the other runs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jumping_pegs.errors import PegsError, one_of
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent, Estimator
from pegs_agents.planners.search import Search
from pegs_agents.user_code import is_users_error
from pegs_experiments.evaluation.final_scores import score_agent
from pegs_experiments.evaluation.harness import tabulate
from pegs_experiments.evaluation.scoring import play_suite
from pegs_experiments.evaluation.suite import Suite, choose_puzzles
from pegs_experiments.report.outcome_files import join_outcome_files
from pegs_experiments.report.reported_run import ReportedMethod, ReportedRun
from pegs_experiments.report.sources import read_source
from pegs_experiments.runs.own_code import TO_PLAY
from pegs_experiments.tables.methods import distinct, group, notes_on_copies

_MAX_SCRAMBLED = 6
"""Of the puzzles that the user names, at most this many are played from shuffled boards."""
_SCRAMBLED_BY_DEFAULT = "5-5"
"""For an agent that has no training puzzles, such as a baseline."""
_SEARCH_CELLS = 32
"""Unless puzzles are named, a search plays the training puzzles and the others up to this size."""


@dataclass(frozen=True)
class Report:
    """The scored runs by method, the `weights` asked for, and what was left out."""

    methods: list[ReportedMethod]
    weights: str
    left_out: list[str]

    @property
    def runs(self) -> list[ReportedRun]:
        return [run for method in self.methods for run in method.runs]


def collect(
    sources: Sequence[str],
    on: Sequence[Puzzle] = (),
    searches: Sequence[Search] = (),
    weights: str = "best",
    code: dict[str, Any] | None = None,
) -> Report:
    """Score the runs that `sources` name, each on its own puzzles or else on those of `on`."""
    code = code or {}
    one_of("weights", weights, ("best", "last"))
    found = []
    left_out = []
    for source in sources:
        runs, notes = read_source(source, code, weights)
        found += runs
        left_out += notes
    for key in code.keys() & TO_PLAY:
        if not any(key in run.code_named for run in found):
            raise PegsError(
                f"none of these runs needs that {key}, or they had another {key} of its name"
            )
    if weights == "last" and not any(run.saved for run in found):
        raise PegsError("--weights is for runs, and none is given")

    methods = group(join_outcome_files(distinct(found)))
    report = Report(methods, weights, left_out + notes_on_copies(methods))
    on = list(dict.fromkeys(on))
    for index, run in enumerate(report.runs):
        note = f"Scoring {index + 1} of {len(report.runs)}: {run.folder}"
        activity.report(note, index / len(report.runs), headline=True)
        try:
            if run.agent:
                _play(run, run.agent, on, searches)
        except PegsError as error:
            if is_users_error(error):
                raise
            run.status = f"failed: {error}"
        run.puzzles = on or _by_size(run.evaluation.results)
        run.scrambled_puzzle = _scrambled_puzzle(run, prefer_training=not on)
    return report


def _by_size(puzzles: Iterable[Puzzle]) -> list[Puzzle]:
    """The distinct puzzles, from the smallest to the largest."""
    return sorted(dict.fromkeys(puzzles), key=lambda puzzle: puzzle.cells)


def _play(run: ReportedRun, agent: Agent, on: list[Puzzle], searches: Sequence[Search]) -> None:
    """Play greedily, and then with each search."""
    if on:
        puzzles = on
        scrambled_on = _by_size(on)[-_MAX_SCRAMBLED:]
    else:
        puzzles = choose_puzzles(agent, starts=None, board=None)
        if run.config.puzzles:
            scrambled_on = [run.config.largest_puzzle]
            puzzles = _by_size(puzzles + scrambled_on)
        else:
            scrambled_on = load_puzzles(_SCRAMBLED_BY_DEFAULT)
    run.evaluation = score_agent(agent, puzzles, scrambled_on)

    if not isinstance(agent, Estimator):
        return
    to_search = [
        puzzle
        for puzzle, result in run.evaluation.results.items()
        if on or result.trained_on or puzzle.cells <= _SEARCH_CELLS
    ]
    for search in searches:
        suite = Suite.of(agent, to_search)
        results = tabulate(play_suite(agent, suite, search), suite)
        for puzzle, result in zip(to_search, results, strict=True):
            run.add_searched(puzzle, replace(result, solution=None))


def _scrambled_puzzle(run: ReportedRun, prefer_training: bool) -> Puzzle | None:
    """The largest that was played from shuffled boards. Saved scores may have many."""
    played = {puzzle: result for puzzle, result in run.results.items() if result.scrambled}
    trained_on = [puzzle for puzzle, result in played.items() if result.trained_on]
    candidates = _by_size(trained_on if prefer_training and trained_on else played)
    return candidates[-1] if candidates else None
