"""All that a report shows of one agent, in a form that a run can keep without its code."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from jumping_pegs.exact.reference import searchable
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import sizes_up_to
from jumping_pegs.puzzle.rules import Move
from pegs_agents.agent import Agent
from pegs_agents.user_agents import SLOW_CELLS
from pegs_experiments.evaluation.held_out import default_puzzles, plays_any_row, rows_like
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.saved import Played, SavedFile, as_bytes, load_file
from pegs_experiments.evaluation.scoring import score_suite
from pegs_experiments.evaluation.suite import Suite
from pegs_experiments.runs.config import DEFAULT_UP_TO
from pegs_experiments.runs.storage import write_bytes

STARTS = 2000
_FURTHER_SIZES = ("20-20", "50-50")


@dataclass
class Scorecard:
    """Greedy results, and the first moves of each game from the start, solved or not."""

    results: dict[Puzzle, Result] = field(default_factory=dict)
    moves: dict[Puzzle, list[Move]] = field(default_factory=dict)
    unreadable: dict[Puzzle, str] = field(default_factory=dict)

    def add(self, results: Sequence[Result]) -> None:
        """Take in results that have just been played. Whole solutions are too long to keep."""
        for result in results:
            assert result.outcomes
            self.results[result.outcomes.puzzle] = replace(result, solution=None)
            self.moves[result.outcomes.puzzle] = result.outcomes.opening_moves

    def save(self, path: Path) -> None:
        played = [Played(each, self.results[each], self.moves[each]) for each in self.results]
        write_bytes(path, as_bytes(SavedFile(played, self.unreadable)))

    @classmethod
    def load(cls, path: Path) -> "Scorecard":
        saved = load_file(path)
        results = {each.puzzle: each.result for each in saved.played}
        moves = {each.puzzle: each.moves for each in saved.played}
        return cls(results, moves, dict(saved.unreadable))


def usual_boards(agent: Agent, trained_on: Sequence[Puzzle]) -> list[Puzzle]:
    """Its training puzzles, the boards of `pegs evaluate`, and two more rows for the charts."""
    held_out = default_puzzles(agent)
    if plays_any_row(agent, trained_on):
        held_out += rows_like(trained_on, _FURTHER_SIZES)
    if not agent.repeatable:
        held_out = [puzzle for puzzle in held_out if puzzle.cells <= SLOW_CELLS]
    return sorted(dict.fromkeys([*trained_on, *held_out]), key=lambda puzzle: puzzle.cells)


def boards_to_keep(agent: Agent, trained_on: Sequence[Puzzle]) -> list[Puzzle]:
    """For a run that will be reported without its code: also those of the default training."""
    if not plays_any_row(agent, trained_on):
        return usual_boards(agent, trained_on)
    return usual_boards(agent, [*trained_on, *rows_like(trained_on, sizes_up_to(DEFAULT_UP_TO))])


def score_agent(
    agent: Agent, puzzles: Sequence[Puzzle], scrambled_on: Sequence[Puzzle], starts: int = STARTS
) -> Scorecard:
    """Play each puzzle. Those of `scrambled_on` that can be searched get a sample of starts.

    A puzzle that the agent cannot read is noted, and not refused.
    """
    card = Scorecard()
    for puzzle in puzzles:
        if why := agent.why_unreadable(puzzle):
            card.unreadable[puzzle] = why
    readable = [puzzle for puzzle in puzzles if puzzle not in card.unreadable]
    wanted = {puzzle: starts for puzzle in scrambled_on if starts and searchable(puzzle)}
    card.add(score_suite(agent, Suite.of(agent, readable, wanted)))
    return card
