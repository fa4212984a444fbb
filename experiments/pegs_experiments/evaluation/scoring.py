"""The one way in which an agent is scored: planners play a suite, and outcomes become results."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from jumping_pegs.exact.reference import References
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent, Attempt
from pegs_agents.planners.games import ENDINGS, Games
from pegs_agents.planners.greedy import Greedy
from pegs_agents.planners.planner import Planner
from pegs_agents.planners.search import Search, Searcher
from pegs_agents.randomness import undisturbed_randomness
from pegs_agents.user_agents import ModelAgent
from pegs_experiments.evaluation.deriving import result_of, with_search
from pegs_experiments.evaluation.held_out import with_conjectures
from pegs_experiments.evaluation.outcomes import Outcomes
from pegs_experiments.evaluation.result_list import Results
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.start_boards import StartBoards
from pegs_experiments.evaluation.suite import Problem, Suite

_MOST_GAMES_RECORDED = 2000


def score_suite(agent: Agent, suite: Suite, search: Search | None = None) -> Results:
    """A result for each of the suite's puzzles. With a search, each also holds greedy play's."""
    results: dict[Puzzle, Result] = {}
    samples = isinstance(agent, ModelAgent) and agent.samples
    with scoring(agent, search, suite.seed) as planners:
        for problem in suite:
            share_done = len(results) / len(suite)
            activity.report(f"Evaluating {problem.puzzle.short_name}", share_done)
            result = planners.score(problem, keep_flaw=True)
            slip = agent.training_slip(problem.puzzle)
            results[problem.puzzle] = replace(result, training_slip=slip, sampled=samples)

    if suite.board is None:
        results = with_conjectures(results, suite.family)
    return Results(results[puzzle] for puzzle in suite.puzzles)


@contextmanager
def scoring(agent: Agent, search: Search | None = None, seed: int = 0) -> Iterator["Planners"]:
    """Give new planners for the agent as it is now.

    The global random generators are seeded inside the block, and put back after it.
    """
    with undisturbed_randomness(seed):
        yield Planners(agent, search, seed)


def play_once(agent: Agent, puzzle: Puzzle, board: str | None = None, seed: int = 0) -> Attempt:
    """The greedy game that scoring would play from a puzzle's start, with all its moves."""
    start = StartBoards.one(puzzle, board)
    codes = start.boards[0].tobytes()
    step_limit = int(start.limits[0])
    with scoring(agent, seed=seed) as planners:
        return planners.greedy.attempt(puzzle, codes, step_limit)


class Planners:
    """Greedy play and, if one is asked for, a search and its control.

    The control is the same search with the agent as it was before training.
    """

    def __init__(self, agent: Agent, search: Search | None, seed: int) -> None:
        self.greedy = Greedy(agent, seed)
        self._searcher: Searcher | None = None
        if search is not None:
            self._searcher = Searcher(agent, search)

    @cached_property
    def _control(self) -> Searcher | None:
        return self._searcher.control() if self._searcher else None

    def play(self, starts: StartBoards) -> Games:
        """The games of the search, or else of greedy play, with their moves."""
        _, games = _play(self._searcher or self.greedy, starts, starts.limits, keep_moves=True)
        return games

    def greedy_outcomes(self, starts: StartBoards) -> Outcomes:
        """Greedy play from these boards, without its moves."""
        outcomes, _ = _play(self.greedy, starts, starts.limits)
        return outcomes

    def score(self, problem: Problem, keep_flaw: bool = False) -> Result:
        """`keep_flaw` keeps the moves of one greedy game from a scrambled board, for reports."""
        greedy = _score(self.greedy, problem, keep_flaw=keep_flaw)
        if self._searcher is None:
            return greedy

        searched = _score(self._searcher, problem)
        control = None
        if self._control:
            control = _score(self._control, problem, control_of=searched)
        return with_search(searched, self._searcher.search, greedy, control)


def _play(
    planner: Planner, starts: StartBoards, limits: np.ndarray, keep_moves: bool = False
) -> tuple[Outcomes, Games]:
    """Let a planner play from each board, up to its own step limit. Every score begins here.

    A game that beats the best known solution is played again if its moves were not recorded. An
    agent that draws random numbers may not repeat it, and then only its length is kept.
    """
    puzzle = starts.puzzle
    if len(starts.boards) == 1:  # One long game is far quicker alone than as a batch of one.
        attempt = planner.attempt(puzzle, starts.boards[0].tobytes(), int(limits[0]))
        games = Games.replaying(puzzle, starts.boards, [attempt])
    else:
        games = planner.play(puzzle, starts.boards, limits, keep_moves)

    outcomes = starts.outcomes(games)
    solutions = {}
    for game in outcomes.shorter_than_best_known:
        if games.moves is not None:
            solutions[game] = games.moves[game]
            continue
        steps = int(games.steps[game])
        again = planner.attempt(puzzle, starts.boards[game].tobytes(), steps)
        if not again.failure and again.steps == steps:
            solutions[game] = again.moves
    return replace(outcomes, shorter_solutions=solutions), games


def _score(
    planner: Planner, problem: Problem, control_of: Result | None = None, keep_flaw: bool = False
) -> Result:
    """Let one planner play from the start and from any scrambled boards.

    If the planner is a control, `control_of` is the trained search's result.
    """
    limits = _step_limits(problem.start, control_of.outcomes if control_of else None)
    from_start, start_game = _play(planner, problem.start, limits)
    (solution,) = start_game.solutions or [None]

    scrambled = problem.scrambled
    if scrambled is None:
        return result_of(from_start, None, problem.trained_on, solution)

    limits = _step_limits(scrambled, control_of.scrambled_outcomes if control_of else None)
    are_given = scrambled.sampling == "given"
    keep_moves = are_given or (keep_flaw and len(limits) <= _MOST_GAMES_RECORDED)
    from_scrambled, games = _play(planner, scrambled, limits, keep_moves)
    if keep_flaw:
        flawed = _flawed_game(planner, scrambled, from_scrambled, games)
        from_scrambled = replace(from_scrambled, flawed=flawed)
    solutions = games.solutions if are_given else None
    return result_of(from_start, from_scrambled, problem.trained_on, solution, solutions)


def _flawed_game(
    planner: Planner, starts: StartBoards, outcomes: Outcomes, games: Games
) -> Outcomes | None:
    """If its moves were not recorded, the game is played again, and must come out the same."""
    game = outcomes.smallest_flaw()
    if game is None:
        return None
    references = References.of_each([starts.references[game]])
    alone = StartBoards(starts.puzzle, "given", starts.boards[[game]], references)
    if games.moves is not None:
        failure = ENDINGS[games.endings[game]]
        attempt = Attempt(games.moves[game], failure, int(games.illegal_actions[game]))
        return alone.outcomes(Games.replaying(starts.puzzle, alone.boards, [attempt]))

    again, _ = _play(planner, alone, alone.limits)
    return again if again.lengths == [outcomes.lengths[game]] else None


def _step_limits(boards: StartBoards, trained: Outcomes | None) -> np.ndarray:
    """The step limit of the game from each board.

    For a control, `trained` holds the trained search's games from the same boards. Where that
    found a solution, the control may go at most twice as deep.
    """
    if trained is None:
        return boards.limits
    twice_as_deep = np.minimum(boards.limits, 2 * trained.steps)
    return np.where(trained.solved, twice_as_deep, boards.limits)
