"""The one way in which an agent is scored: planners play a suite, and outcomes become results."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent, Attempt
from pegs_agents.planners.games import Games
from pegs_agents.planners.greedy import Greedy
from pegs_agents.planners.planner import Planner
from pegs_agents.planners.search import Search, Searcher
from pegs_agents.user_envs.untouched import undisturbed_randomness
from pegs_experiments.evaluation.deriving import result_of, with_search
from pegs_experiments.evaluation.held_out import with_conjectures
from pegs_experiments.evaluation.outcomes import Outcomes
from pegs_experiments.evaluation.results import Result, Results
from pegs_experiments.evaluation.start_boards import StartBoards
from pegs_experiments.evaluation.suite import Problem, Suite


def score_suite(agent: Agent, suite: Suite, search: Search | None = None) -> Results:
    """A result for each of the suite's puzzles. With a search, greedy play stands beside it."""
    results: dict[Puzzle, Result] = {}
    with scoring(agent, search, suite.seed) as planners:
        for problem in suite:
            activity.report(f"Evaluating {problem.puzzle.short_name}", len(results) / len(suite))
            results[problem.puzzle] = planners.score(problem)
    if suite.board is None:
        results = with_conjectures(results, suite.family)
    return Results(results[puzzle] for puzzle in suite.puzzles)


@contextmanager
def scoring(agent: Agent, search: Search | None = None, seed: int = 0) -> Iterator["Planners"]:
    """New planners for the agent as it is now. The global generators are seeded, and put back."""
    with undisturbed_randomness(seed):
        yield Planners(agent, search, seed)


def play_once(agent: Agent, puzzle: Puzzle, board: str | None = None, seed: int = 0) -> Attempt:
    """The greedy game that scoring would play from a puzzle's start, with all its moves."""
    start = StartBoards.one(puzzle, board)
    with scoring(agent, seed=seed) as planners:
        return planners.greedy.attempt(puzzle, start.boards[0].tobytes(), int(start.limits[0]))


class Planners:
    """Greedy play and, if one is asked for, a search and its control."""

    def __init__(self, agent: Agent, search: Search | None, seed: int) -> None:
        self.greedy = Greedy(agent, seed)
        self._searcher = None if search is None else Searcher(agent, search)
        self._control = None if self._searcher is None else self._searcher.control()

    def score(self, problem: Problem) -> Result:
        greedy = _score(self.greedy, problem)
        if self._searcher is None:
            return greedy
        searched = _score(self._searcher, problem)
        control = None
        if self._control:
            control = _score(self._control, problem, control_of=searched)
        return with_search(searched, self._searcher.search, greedy, control)


def _score(planner: Planner, problem: Problem, control_of: Result | None = None) -> Result:
    """If the planner is a control, `control_of` is the trained search's result."""
    puzzle, start = problem.puzzle, problem.start
    (limit,) = _limits(start, control_of.outcomes if control_of else None).tolist()
    attempt = planner.attempt(puzzle, start.boards[0].tobytes(), limit)
    games = Games.replaying(puzzle, start.boards, [attempt], keep_moves=True)
    solution = None if attempt.failure else attempt.moves

    scrambled = solutions = None
    if boards := problem.scrambled:
        limits = _limits(boards, control_of.scrambled_outcomes if control_of else None)
        many = planner.play(puzzle, boards.boards, limits, keep_moves=boards.sampling == "given")
        scrambled = boards.outcomes(many)
        solutions = many.solutions
    return result_of(start.outcomes(games), scrambled, problem.trained_on, solution, solutions)


def _limits(boards: StartBoards, trained: Outcomes | None) -> np.ndarray:
    """A control may go twice as deep as the trained search's solution."""
    if trained is None:
        return boards.limits
    twice_as_deep = np.minimum(boards.limits, 2 * trained.steps)
    return np.where(trained.solved, twice_as_deep, boards.limits)
