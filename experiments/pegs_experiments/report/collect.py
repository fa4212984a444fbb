"""Score everything in a report on the same boards."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles
from jumping_pegs.utils import activity
from pegs_agents.agent import Estimator
from pegs_agents.planners.choice import choose_search
from pegs_agents.planners.search import Search
from pegs_agents.user_code import is_users_error
from pegs_experiments.evaluation.scorecard import score_agent, usual_boards
from pegs_experiments.evaluation.scoring import score_suite
from pegs_experiments.evaluation.suite import Suite
from pegs_experiments.paper import PAPER_SIZES
from pegs_experiments.report.grouping import Experiment, group
from pegs_experiments.report.sources import BASELINE, ReportedRun, read_source

_MOST_SCRAMBLED = 6
_SEARCH_CELLS = 32
"""Unless boards are named, a search plays the training puzzles and the others up to this size."""


def collect(
    sources: Sequence[str],
    beam: int | None,
    on: Sequence[Puzzle] | None = None,
    code: dict[str, Any] | None = None,
    say: Callable[[float, str], None] | None = None,
    astar: float | None = None,
    max_nodes: int | None = None,
) -> list[Experiment]:
    """Read, group and score. The boards are `on`, or else those that `evaluate` gives any run."""
    asked = (choose_search(beam=beam), choose_search(astar=astar, max_nodes=max_nodes))
    searches = [search for search in asked if search]
    experiments = group([seed for source in sources for seed in read_source(source, code or {})])
    seeds = [seed for experiment in experiments for seed in experiment.seeds]
    boards = list(dict.fromkeys(on)) if on else _usual_boards(seeds)
    largest = [s.config.largest_puzzle for s in seeds if s.config.puzzles and s.status != BASELINE]
    saved = [p for seed in seeds for p, result in seed.card.results.items() if result.scrambled]
    shared = _by_size(on or largest or saved or load_puzzles("5-5"))[-_MOST_SCRAMBLED:]
    for number, seed in enumerate(seeds):
        note = f"Scoring {number + 1} of {len(seeds)}: {seed.folder}"
        activity.report(note, number / len(seeds), headline=True)
        if say:  # Only programs of earlier releases give it.
            say(number / len(seeds), note)
        try:
            _score(seed, boards, shared, searches, named=bool(on))
        except PegsError as error:
            if is_users_error(error):
                raise
            seed.status = f"failed: {error}"
        seed.results = {p: seed.card.results[p] for p in boards if p in seed.card.results}
        for results in seed.searches.values():
            for puzzle in results.keys() - set(boards):
                del results[puzzle]
        seed.boards = boards
    _choose_scrambled(seeds, shared)
    return experiments


def _by_size(puzzles: Iterable[Puzzle]) -> list[Puzzle]:
    return sorted(dict.fromkeys(puzzles), key=lambda puzzle: puzzle.cells)


def _usual_boards(seeds: list[ReportedRun]) -> list[Puzzle]:
    boards: list[Puzzle] = []
    for seed in seeds:
        own = seed.config.training_puzzles
        if seed.agent and seed.agent.learned:
            boards += usual_boards(seed.agent, own)
        boards += [*own, *seed.card.results]
    return _by_size(boards or load_puzzles(PAPER_SIZES))


def _score(
    seed: ReportedRun,
    boards: list[Puzzle],
    shared: list[Puzzle],
    searches: list[Search],
    named: bool,
) -> None:
    """Its training puzzles are always played, since its state rests on them."""
    if (agent := seed.agent) is None:
        return
    own = seed.config.training_puzzles
    affordable = [puzzle for puzzle in boards if named or puzzle.cells <= agent.default_cells]
    scrambled = shared + ([] if named else _by_size(own)[-1:])
    seed.card = score_agent(agent, list(dict.fromkeys(affordable + own)), scrambled)
    if not isinstance(agent, Estimator):
        return
    readable = [puzzle for puzzle in boards if puzzle in seed.card.results]
    chosen = [p for p in readable if named or p in own or p.cells <= _SEARCH_CELLS]
    for search in searches:
        results = score_suite(agent, Suite.of(agent, chosen), search)
        for puzzle, result in zip(chosen, results, strict=True):
            seed.add_searched(puzzle, replace(result, solution=None))


def _choose_scrambled(seeds: list[ReportedRun], shared: list[Puzzle]) -> None:
    """The summary's rate is from one puzzle for each seed: the largest of the first kind it has.

    The kinds are: shared and played by all, played by all, trained on, and any.
    """
    sampled = [[p for p, result in seed.results.items() if result.scrambled] for seed in seeds]
    known = [set(each) for each in sampled if each]
    common = set.intersection(*known) if known else set()
    for seed, puzzles in zip(seeds, sampled, strict=True):
        for_all = [puzzle for puzzle in puzzles if puzzle in common]
        asked_for = [puzzle for puzzle in for_all if puzzle in shared]
        own = [puzzle for puzzle in puzzles if puzzle in seed.config.training_puzzles]
        if choices := asked_for or for_all or own or puzzles:
            rates = seed.results[choices[-1]].scrambled
            assert rates
            seed.scrambled = rates.to_dict() | {"puzzle": str(choices[-1])}
