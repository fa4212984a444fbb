"""All that a report shows of one agent, in a form that a run can keep without its code."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from jumping_pegs.exact.crossings.rows import relies_on_best_known
from jumping_pegs.exact.search.limits import searchable
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.writing import write_bytes
from pegs_agents.agent import Agent
from pegs_agents.user_agents import SLOW_AGENT_CELLS
from pegs_experiments.evaluation.harness import tabulate
from pegs_experiments.evaluation.held_out import Scope, default_puzzles
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.saved import SavedFile, as_bytes, load_file
from pegs_experiments.evaluation.scoring import play_suite
from pegs_experiments.evaluation.suite import Suite, without_unreadable

STARTS = 2000
"""The shuffled boards that are sampled from a puzzle."""
_LONG_ROW_STARTS = 20
"""The same for a row too large to search, whose episodes are long."""
_LONG_ROW_CELLS = 101


@dataclass
class EvaluationResults:
    """One agent's greedy play, by puzzle.

    `unreadable` says why the agent could not play each of those puzzles. `steps` is the step of
    training at which a run's weights were saved or scored, if that is known.
    """

    results: dict[Puzzle, Result] = field(default_factory=dict)
    unreadable: dict[Puzzle, str] = field(default_factory=dict)
    steps: int | None = None

    def add(self, results: Sequence[Result]) -> None:
        """Take in results that have just been played. Whole solutions are too long to keep."""
        for result in results:
            episode = result.outcomes
            assert episode
            self.results[episode.puzzle] = replace(result, solution=None)

    def save(self, path: Path, steps: int) -> None:
        """Write a run's final scores, as they are after this many steps of training."""
        saved = SavedFile(list(self.results.items()), self.unreadable, steps=steps)
        write_bytes(path, as_bytes(saved))

    @classmethod
    def load(cls, path: Path) -> "EvaluationResults":
        saved = load_file(path)
        return cls(dict(saved.played), dict(saved.unreadable), saved.steps)


def puzzles_to_keep(agent: Agent, trained_on: Sequence[Puzzle]) -> list[Puzzle]:
    """The puzzles to score now, for a run that will be reported without its code.

    They are its training puzzles and those of `pegs evaluate`, smallest first.
    """
    held_out = default_puzzles(Scope.of(agent))
    if not agent.is_deterministic_markov:
        held_out = [puzzle for puzzle in held_out if puzzle.cells <= SLOW_AGENT_CELLS]

    distinct = dict.fromkeys([*trained_on, *without_unreadable(agent, held_out)])
    return sorted(distinct, key=lambda puzzle: puzzle.cells)


def sample_sizes(puzzles: Sequence[Puzzle], starts: int) -> dict[Puzzle, int]:
    """The shuffled boards to play, at most `starts`, for each puzzle that gets any."""
    sizes = {}
    for puzzle in puzzles:
        if searchable(puzzle):
            sizes[puzzle] = starts
        elif relies_on_best_known(puzzle) and puzzle.cells <= _LONG_ROW_CELLS:
            sizes[puzzle] = min(starts, _LONG_ROW_STARTS)
    return sizes if starts else {}


def score_agent(
    agent: Agent, puzzles: Sequence[Puzzle], scrambled_on: Sequence[Puzzle], starts: int = STARTS
) -> EvaluationResults:
    """Play each puzzle. Those of `scrambled_on` that have references get a sample of starts.

    A puzzle that the agent cannot read is noted, and not refused.
    """
    evaluation = EvaluationResults(steps=agent._checkpoint[1] if agent._checkpoint else None)
    for puzzle in puzzles:
        reason = agent.why_unreadable(puzzle)
        if reason:
            evaluation.unreadable[puzzle] = reason
    readable = [puzzle for puzzle in puzzles if puzzle not in evaluation.unreadable]

    suite = Suite.of(agent, readable, sample_sizes(scrambled_on, starts))
    evaluation.add(tabulate(play_suite(agent, suite), suite))
    return evaluation
