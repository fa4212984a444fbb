"""Score everything in a report on the same boards."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError, one_of
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles
from jumping_pegs.utils import activity
from pegs_agents.agent import Estimator
from pegs_agents.algorithms import NAMES
from pegs_agents.planners.choice import choose_search
from pegs_agents.planners.search import Search
from pegs_agents.user_code import is_users_error
from pegs_experiments.evaluation.final_scores import score_agent, usual_boards
from pegs_experiments.evaluation.harness import tabulate
from pegs_experiments.evaluation.lookup import BASELINES
from pegs_experiments.evaluation.scoring import play_suite
from pegs_experiments.evaluation.suite import Suite
from pegs_experiments.paper import PAPER_SIZES
from pegs_experiments.report.grouping import Experiment, group
from pegs_experiments.report.sources import BASELINE, FINISHED, ReportedRun, read_run, read_source
from pegs_experiments.report.worker_pool import worker_pool
from pegs_experiments.runs.folder import TRACKED
from pegs_experiments.runs.own_code import TO_PLAY, users_code

_MAX_SCRAMBLED = 6
"""Every agent plays scrambled boards of at most this many shared puzzles."""
_MAX_TRAINING_PUZZLES = 100
_MAX_HELPERS = 3
_CELLS_WORTH_SHARING = 500
"""With fewer cells in all the boards, scoring takes less time than starting a process does."""
_SEARCH_CELLS = 32
"""Unless boards are named, a search plays the training puzzles and the others up to this size."""


def collect(
    sources: Sequence[str],
    beam: int | None,
    on: Sequence[Puzzle] | None = None,
    code: dict[str, Any] | None = None,
    astar: float | None = None,
    max_nodes: int | None = None,
    cores: int = 1,
    weights: str | None = None,
) -> list[Experiment]:
    """Read the runs that `sources` name, group them into experiments, and score them.

    All are scored on the same boards: `on`, or else every board that `evaluate` gives any of them.
    With several `cores`, other processes score some of the runs, which changes no result.

    A tracked run has only its last policy, so beside one the `weights` are by default the last.
    """
    beam_search = choose_search(beam=beam)
    astar_search = choose_search(astar=astar, max_nodes=max_nodes)
    searches = [search for search in (beam_search, astar_search) if search]

    found = _read_sources(sources, code or {}, weights or "best")
    if weights is None and any(run.config.algo == TRACKED for run in found):
        found = _read_sources(sources, code or {}, "last")
    for key in TO_PLAY:
        if key in (code or {}) and not any(key in run.code_named for run in found):
            raise PegsError(
                f"none of these runs needs that {key}, or they had another {key} of its name"
            )
    experiments = group(found)
    runs = [run for experiment in experiments for run in experiment.seeds]

    boards = list(dict.fromkeys(on)) if on else _default_boards(runs)
    shared_scrambled = _puzzles_to_scramble(runs, on)
    score = partial(
        _score,
        boards=boards,
        shared_scrambled=shared_scrambled,
        searches=searches,
        boards_were_named=bool(on),
    )

    jobs = {}
    for index, run in enumerate(runs[1:], start=1):  # This process begins with the first.
        is_ours = run.config.algo in (*NAMES, *BASELINES) and not users_code(run.config)
        if run.agent and is_ours:
            jobs[index] = partial(_load_and_score, run.path, run.folder, run.weights, score)
    is_long_work = sum(puzzle.cells for puzzle in boards) >= _CELLS_WORTH_SHARING
    processes = min(cores - 1, len(jobs), _MAX_HELPERS) if is_long_work else 0

    with worker_pool(jobs, processes) as workers:
        for index, run in enumerate(runs):
            note = f"Scoring {index + 1} of {len(runs)}: {run.folder}"
            share_done = index / len(runs)
            activity.report(note, share_done, headline=True)

            if scored := workers.claim(index):
                run.evaluation, run.searches = scored
            else:
                _score_or_fail(run, score)
            _keep_results_on(run, boards)

    _choose_scrambled_rates(runs, shared_scrambled)
    return experiments


def _read_sources(sources: Sequence[str], code: dict[str, Any], weights: str) -> list[ReportedRun]:
    options = code | {"weights": one_of("weights", weights, ("best", "last"))}
    return [run for source in sources for run in read_source(source, options)]


def _score_or_fail(run: ReportedRun, score: Callable[[ReportedRun], None]) -> None:
    try:
        score(run)
    except PegsError as error:
        if is_users_error(error):
            raise
        run.status = f"failed: {error}"


def _load_and_score(
    path: Path | None, name: str, weights: str | None, score: Callable[[ReportedRun], None]
) -> tuple[Any, ...]:
    """In another process: read a run again, and give what scoring adds to it."""
    run = read_run(path, name, {"weights": weights}) if path else next(read_source(name, {}))
    assert run.agent
    score(run)
    return run.evaluation, run.searches


def _by_size(puzzles: Iterable[Puzzle]) -> list[Puzzle]:
    """The distinct puzzles, from the smallest to the largest."""
    return sorted(dict.fromkeys(puzzles), key=lambda puzzle: puzzle.cells)


def _training_puzzles_shown(run: ReportedRun) -> list[Puzzle]:
    """Of very many, only the n-n rows, if it has those."""
    puzzles = run.config.training_puzzles
    even_rows = [puzzle for puzzle in puzzles if puzzle.size and puzzle.size[0] == puzzle.size[1]]
    return even_rows if even_rows and len(puzzles) > _MAX_TRAINING_PUZZLES else puzzles


def _default_boards(runs: list[ReportedRun]) -> list[Puzzle]:
    """Every board that some run trained on, is usually evaluated on, or has a saved result for."""
    boards: list[Puzzle] = []
    for run in runs:
        training_puzzles = _training_puzzles_shown(run)
        if run.agent and run.agent.learned:
            boards += usual_boards(run.agent, training_puzzles)
        boards += training_puzzles
        boards += run.evaluation.results.keys()
    return _by_size(boards or load_puzzles(PAPER_SIZES))


def _puzzles_to_scramble(runs: list[ReportedRun], on: Sequence[Puzzle] | None) -> list[Puzzle]:
    """The puzzles whose scrambled boards every agent plays."""
    largest_trained = []
    saved_scrambled: list[Puzzle] = []
    for run in runs:
        has_scores = run.agent or run.evaluation.results
        if run.config.puzzles and run.status != BASELINE and has_scores:
            largest_trained.append(run.config.largest_puzzle)
        for puzzle, result in run.evaluation.results.items():
            if result.scrambled:
                saved_scrambled.append(puzzle)

    candidates = on or largest_trained or saved_scrambled or load_puzzles("5-5")
    return _by_size(candidates)[-_MAX_SCRAMBLED:]


def _score(
    run: ReportedRun,
    boards: list[Puzzle],
    shared_scrambled: list[Puzzle],
    searches: list[Search],
    boards_were_named: bool,
) -> None:
    """Play the run's agent, if it has one: greedily, and then with each search.

    It always plays the training puzzles that are shown, because `run.state` depends on them.
    """
    agent = run.agent
    if agent is None:
        return

    training_puzzles = _training_puzzles_shown(run)
    if boards_were_named:
        affordable = boards
        scrambled_on = shared_scrambled
    else:
        affordable = [puzzle for puzzle in boards if puzzle.cells <= agent.default_cells]
        largest_trained = _by_size(training_puzzles)[-1:]
        scrambled_on = shared_scrambled + largest_trained
    to_play = list(dict.fromkeys(affordable + training_puzzles))
    run.evaluation = score_agent(agent, to_play, scrambled_on)

    if not isinstance(agent, Estimator):
        return
    to_search = [puzzle for puzzle in boards if puzzle in run.evaluation.results]
    if not boards_were_named:
        to_search = [
            puzzle
            for puzzle in to_search
            if puzzle in training_puzzles or puzzle.cells <= _SEARCH_CELLS
        ]
    for search in searches:
        suite = Suite.of(agent, to_search)
        results = tabulate(play_suite(agent, suite, search), suite)
        for puzzle, result in zip(to_search, results, strict=True):
            run.add_searched(puzzle, replace(result, solution=None))


def _keep_results_on(run: ReportedRun, boards: list[Puzzle]) -> None:
    """Limit the results that the report shows to its own boards. The run keeps them all."""
    run.boards = boards
    all_results = run.evaluation.results
    run.results = {puzzle: all_results[puzzle] for puzzle in boards if puzzle in all_results}
    for search_results in run.searches.values():
        for puzzle in search_results.keys() - set(boards):
            del search_results[puzzle]


def _choose_scrambled_rates(runs: list[ReportedRun], shared_scrambled: list[Puzzle]) -> None:
    """Choose, for each run, the one puzzle whose scrambled rates the summary gives.

    It is the last, which by default is the largest, in the first of these lists that is not empty:

    1. those of `shared_scrambled` for which all runs have rates;
    2. any for which all runs have rates;
    3. those that this run trained on;
    4. any for which this run has rates.

    A run with no scrambled rates does not count among "all runs", nor does one that was cut short.
    """
    puzzles_by_run = {}
    for run in runs:
        puzzles = [puzzle for puzzle, result in run.results.items() if result.scrambled]
        if puzzles:
            puzzles_by_run[run] = puzzles
    if not puzzles_by_run:
        return
    finished = [run for run in puzzles_by_run if run.status in (*FINISHED, BASELINE)]
    puzzle_sets = [set(puzzles_by_run[run]) for run in finished or puzzles_by_run]
    in_every_run = set.intersection(*puzzle_sets)

    for run, puzzles in puzzles_by_run.items():
        common = [puzzle for puzzle in puzzles if puzzle in in_every_run]
        common_and_shared = [puzzle for puzzle in common if puzzle in shared_scrambled]
        trained_on = [puzzle for puzzle in puzzles if puzzle in run.config.training_puzzles]
        candidates = common_and_shared or common or trained_on or puzzles

        chosen = candidates[-1]
        rates = run.results[chosen].scrambled
        assert rates
        run.scrambled = rates.to_dict() | {"puzzle": str(chosen)}
