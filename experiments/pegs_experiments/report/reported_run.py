"""A run with its agent and its results, and the words for how those went."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent
from pegs_agents.planners.search import Search
from pegs_experiments.evaluation.final_scores import EvaluationResults
from pegs_experiments.evaluation.outcomes import Shorter
from pegs_experiments.evaluation.results import Result
from pegs_experiments.tables.methods import Method
from pegs_experiments.tables.records import RunRecord

UNSOLVED = "not solved"


@dataclass(eq=False)
class ReportedRun(RunRecord):
    """One run in a report. A baseline, a user's code or a file of outcomes counts as a run too.

    Attributes:
        agent: its agent, if that can be loaded.
        evaluation: all its greedy results, played now or saved.
        searches: its results with each search.
        puzzles: those that the report shows for it, whether or not it has a result on them.
        scrambled_puzzle: the one whose shuffled boards stand for it in the summary.
        weights: which of them its results are of, `best` or `last`, if it has a folder.
        stale_scores: the step of saved scores that are not shown, because it trained on after it.
        code_named: which of `algo` and `network` it needed, and was given.
    """

    agent: Agent | None = None
    evaluation: EvaluationResults = field(default_factory=EvaluationResults)
    searches: dict[Search, dict[Puzzle, Result]] = field(default_factory=dict)
    puzzles: list[Puzzle] = field(default_factory=list)
    scrambled_puzzle: Puzzle | None = None
    weights: str | None = None
    stale_scores: int | None = None
    code_named: list[str] = field(default_factory=list)

    @property
    def results(self) -> dict[Puzzle, Result]:
        """Its greedy results on the puzzles that the report shows."""
        played = self.evaluation.results
        return {puzzle: played[puzzle] for puzzle in self.puzzles if puzzle in played}

    def searched(self, puzzle: Puzzle) -> list[Result]:
        return [results[puzzle] for results in self.searches.values() if puzzle in results]

    def add_searched(self, puzzle: Puzzle, result: Result) -> None:
        """Keep a result under the search that produced it."""
        assert result.search
        results = self.searches.setdefault(result.search.search, {})
        results[puzzle] = result

    @property
    def shorter_than_best_known(self) -> list[Shorter]:
        """Its episodes, greedy or searched, that beat a best known length."""
        episodes: list[Shorter] = []
        for puzzle, greedy in self.results.items():
            for result in (greedy, *self.searched(puzzle)):
                episodes += result.shorter_than_best_known
        return episodes

    def _training_state(self) -> str:
        """From its results. If they leave out a training puzzle, from its curves."""
        results = self.evaluation.results
        training_puzzles = self.config.training_puzzles if self.config.puzzles else []
        if self.saved and not results.keys() >= set(training_puzzles):
            return super()._training_state()

        in_config = [results[puzzle] for puzzle in training_puzzles if puzzle in results]
        marked_as_trained = [result for result in results.values() if result.trained_on]
        return state_of(in_config or marked_as_trained or results.values())


ReportedMethod = Method[ReportedRun]


def outcome_of(result: Result) -> str:
    """`not solved`, `optimal`, `wasteful`, `best known`, or with no reference only `solved`."""
    if not result.solved:
        return UNSOLVED
    if result.optimal_from_start:
        return "optimal"
    if result.over_best_known == 0:
        return "best known"
    if result.excess is None and result.over_best_known is None and not result.illegal_actions:
        return "solved"
    return "wasteful"


def state_of(results: Iterable[Result]) -> str:
    """The worst of their outcomes, as the state of a run."""
    outcomes = {outcome_of(result) for result in results}
    if not outcomes:
        return "not scored"
    if UNSOLVED in outcomes:
        return "did not solve"
    if "wasteful" in outcomes:
        return "solved with waste"
    return "optimal" if outcomes == {"optimal"} else "solved, optimum unknown"
