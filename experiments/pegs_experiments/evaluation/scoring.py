"""Play an agent from chosen boards. Every score in the package begins here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from jumping_pegs.exact.reference import References
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent, Trajectory
from pegs_agents.planners.greedy import Greedy
from pegs_agents.planners.planner import Planner
from pegs_agents.planners.rollouts import ENDINGS, Rollouts
from pegs_agents.planners.search import Search, Searcher
from pegs_agents.randomness import fork_rng
from pegs_agents.user_agents import ModelAgent
from pegs_experiments.evaluation.outcomes import Outcomes, PlannerOutcomes, PuzzleOutcomes
from pegs_experiments.evaluation.start_boards import StartBoards
from pegs_experiments.evaluation.suite import Problem, Suite

_MAX_EPISODES_RECORDED = 2000


def play_suite(
    agent: Agent, suite: Suite, search: Search | None = None
) -> dict[Puzzle, PuzzleOutcomes]:
    """Play each of the suite's puzzles greedily, and also by the search if there is one."""
    played: dict[Puzzle, PuzzleOutcomes] = {}
    samples = isinstance(agent, ModelAgent) and agent.samples
    with scoring(agent, search, suite.seed) as planners:
        for problem in suite:
            puzzle = problem.puzzle
            activity.report(f"Evaluating {puzzle.short_name}", len(played) / len(suite))
            outcomes = planners.play_problem(problem, keep_example=True)
            slip = agent.training_slip(puzzle)
            played[puzzle] = replace(outcomes, training_slip=slip, sampled=samples)
    return played


@contextmanager
def scoring(agent: Agent, search: Search | None = None, seed: int = 0) -> Iterator["Planners"]:
    """Give new planners for the agent as it is now.

    The global random generators are seeded inside the block, and put back after it.
    """
    with fork_rng(seed):
        yield Planners(agent, search, seed)


def play_once(agent: Agent, puzzle: Puzzle, board: str | None = None, seed: int = 0) -> Trajectory:
    """The greedy episode that scoring would play from a puzzle's start, with all its moves."""
    start = StartBoards.one(puzzle, board)
    codes = start.boards[0].tobytes()
    step_limit = int(start.limits[0])
    with scoring(agent, seed=seed) as planners:
        return planners.greedy.trajectory(puzzle, codes, step_limit)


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
    def _untrained_searcher(self) -> Searcher | None:
        return self._searcher.control() if self._searcher else None

    def play(self, starts: StartBoards) -> Rollouts:
        """The episodes of the search, or else of greedy play, with their moves."""
        _, rollouts = _play_boards(
            self._searcher or self.greedy, starts, starts.limits, keep_moves=True
        )
        return rollouts

    def greedy_outcomes(self, starts: StartBoards) -> Outcomes:
        """Greedy play from these boards, without its moves."""
        outcomes, _ = _play_boards(self.greedy, starts, starts.limits)
        return outcomes

    def play_problem(self, problem: Problem, keep_example: bool = False) -> PuzzleOutcomes:
        """`keep_example` keeps the moves of one suboptimal greedy episode, for reports."""
        greedy = _planner_outcomes(self.greedy, problem, keep_example=keep_example)
        if self._searcher is None:
            return PuzzleOutcomes(problem.trained_on, greedy)

        searched = _planner_outcomes(self._searcher, problem)
        untrained = None
        if self._untrained_searcher:
            untrained = _planner_outcomes(
                self._untrained_searcher, problem, trained_outcomes=searched
            )
        search = self._searcher.search
        return PuzzleOutcomes(problem.trained_on, greedy, search, searched, untrained)


def _play_boards(
    planner: Planner, starts: StartBoards, limits: np.ndarray, keep_moves: bool = False
) -> tuple[Outcomes, Rollouts]:
    """Let a planner play from each board, up to its own step limit.

    An episode that beats the best known solution is played again if its moves were not recorded. An
    agent that draws random numbers may not repeat it, and then only its length is kept.
    """
    puzzle = starts.puzzle
    if len(starts.boards) == 1:  # One long episode is far quicker alone than as a batch of one.
        trajectory = planner.trajectory(puzzle, starts.boards[0].tobytes(), int(limits[0]))
        rollouts = Rollouts.replaying(puzzle, starts.boards, [trajectory])
    else:
        rollouts = planner.play(puzzle, starts.boards, limits, keep_moves)

    outcomes = starts.outcomes(rollouts)
    solutions = {}
    for episode in outcomes.shorter_than_best_known:
        if rollouts.moves is not None:
            solutions[episode] = rollouts.moves[episode]
            continue
        steps = int(rollouts.steps[episode])
        again = planner.trajectory(puzzle, starts.boards[episode].tobytes(), steps)
        if not again.failure and again.steps == steps:
            solutions[episode] = again.moves
    return replace(outcomes, shorter_solutions=solutions), rollouts


def _planner_outcomes(
    planner: Planner,
    problem: Problem,
    trained_outcomes: PlannerOutcomes | None = None,
    keep_example: bool = False,
) -> PlannerOutcomes:
    """Let one planner play from the start and from any shuffled boards.

    If the planner is a control, `trained_outcomes` holds the trained search's episodes.
    """
    limits = _step_limits(problem.start, trained_outcomes.start if trained_outcomes else None)
    from_start, start_episode = _play_boards(planner, problem.start, limits)
    (solution,) = start_episode.solutions or [None]

    scrambled = problem.scrambled
    if scrambled is None:
        return PlannerOutcomes(from_start, solution=solution)

    limits = _step_limits(scrambled, trained_outcomes.scrambled if trained_outcomes else None)
    are_given = scrambled.sampling == "given"
    keep_moves = are_given or (keep_example and len(limits) <= _MAX_EPISODES_RECORDED)
    from_scrambled, rollouts = _play_boards(planner, scrambled, limits, keep_moves)
    if keep_example:
        flawed = _suboptimal_example(planner, scrambled, from_scrambled, rollouts)
        from_scrambled = replace(from_scrambled, flawed=flawed)
    solutions = rollouts.solutions if are_given else None
    return PlannerOutcomes(from_start, from_scrambled, solution, solutions)


def _suboptimal_example(
    planner: Planner, starts: StartBoards, outcomes: Outcomes, rollouts: Rollouts
) -> Outcomes | None:
    """If its moves were not recorded, the episode is played again, and must come out the same."""
    episode = outcomes.easiest_suboptimal()
    if episode is None:
        return None
    references = References.of_each([starts.references[episode]])
    alone = StartBoards(starts.puzzle, "given", starts.boards[[episode]], references)
    if rollouts.moves is not None:
        failure = ENDINGS[rollouts.endings[episode]]
        trajectory = Trajectory(
            rollouts.moves[episode], failure, int(rollouts.illegal_actions[episode])
        )
        return alone.outcomes(Rollouts.replaying(starts.puzzle, alone.boards, [trajectory]))

    again, _ = _play_boards(planner, alone, alone.limits)
    return again if again.lengths == [outcomes.lengths[episode]] else None


def _step_limits(boards: StartBoards, trained_outcomes: Outcomes | None) -> np.ndarray:
    """The step limit of the episode from each board.

    For a control, `trained_outcomes` holds the trained search's episodes from the same boards.
    Where that found a solution, the control may go at most twice as deep.
    """
    if trained_outcomes is None:
        return boards.limits
    twice_as_deep = np.minimum(boards.limits, 2 * trained_outcomes.steps)
    return np.where(trained_outcomes.solved, twice_as_deep, boards.limits)
