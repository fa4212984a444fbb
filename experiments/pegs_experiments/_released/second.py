"""The second release's ways of playing and scoring, on top of suites, planners and outcomes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent, Attempt
from pegs_agents.planners import games as planned
from pegs_agents.planners.choice import choose_search
from pegs_agents.planners.greedy import Greedy
from pegs_agents.planners.search import Searcher
from pegs_experiments.cli.progress import Show, showing_progress
from pegs_experiments.evaluation.deriving import scrambled_of
from pegs_experiments.evaluation.results import BeamFigures, Result, Results, Scrambled
from pegs_experiments.evaluation.scoring import score_suite
from pegs_experiments.evaluation.start_boards import StartBoards, Wanted
from pegs_experiments.evaluation.suite import Suite, require_readable, starts_for_each

_UNSOLVED = -1


@dataclass(frozen=True)
class Games:
    """What came of playing from some boards. Each field has an entry for each game."""

    moves: np.ndarray
    """The steps that each game took, or -1 if it was not solved."""
    second_boards: np.ndarray
    """Each board after the first action."""
    solutions: list[list[Move] | None] | None = None


def _as_released(games: planned.Games, keep_solutions: bool) -> Games:
    moves = np.where(games.solved, games.steps, _UNSOLVED)
    solutions = games.solutions if keep_solutions else None
    return Games(moves, games.second_boards, solutions)


def play(agent: Agent, puzzle: Puzzle, board: str | bytes | None = None) -> Attempt:
    """One greedy game, from this board or else from the start."""
    greedy = Greedy(agent)
    codes = bytes(Game(puzzle, board).codes)
    return greedy.attempt(puzzle, codes, puzzle.step_limit)


def play_games(
    agent: Agent, puzzle: Puzzle, boards: np.ndarray, keep_solutions: bool = False
) -> Games:
    """A greedy game from each coded board."""
    step_limits = np.full(len(boards), puzzle.step_limit)
    games = Greedy(agent).play(puzzle, boards, step_limits, keep_solutions)
    return _as_released(games, keep_solutions)


def replayed(
    puzzle: Puzzle, boards: np.ndarray, attempts: Sequence[Attempt], keep_solutions: bool = False
) -> Games:
    """The games of these attempts, one from each board. Each solution is checked."""
    games = planned.Games.replaying(puzzle, boards, attempts)
    return _as_released(games, keep_solutions)


class Sample:
    """Scrambled boards of one puzzle, with each one's `distance` from the goal if it is known."""

    def __init__(self, puzzle: Puzzle, wanted: Wanted, seed: int = 0) -> None:
        starts = StartBoards.several(puzzle, wanted, seed)
        self._starts = starts
        self.puzzle = puzzle
        self.boards = starts.boards
        self.sampling = starts.sampling
        self.distance = None if starts.table is None else starts.references.moves

    def score(self, games: Games, bound: bool = False) -> Scrambled:
        """The rates of games from these boards. `bound` asks for `mean_lower_bound` too."""
        # These games do not say how they failed. The rates are the same for any kind of failure.
        failed = planned.ENDINGS.index("step limit")
        zeros = np.zeros_like(games.moves)
        played = planned.Games(
            steps=games.moves,
            illegal_actions=zeros,
            endings=np.where(games.moves < 0, failed, planned.SOLVED),
            nodes_expanded=zeros,
            second_boards=games.second_boards,
            moves=None,
        )

        rates = scrambled_of(self._starts.outcomes(played), games.solutions)
        if bound:
            return rates
        return replace(rates, mean_lower_bound=None)


class ControlledBeam:
    """A beam search and its control, which is the same search with the untrained agent."""

    def __init__(self, agent: Agent, puzzle: Puzzle, width: int) -> None:
        search = choose_search(width)
        assert search
        self._puzzle = puzzle
        self._trained = Searcher(agent, search)
        self._control = self._trained.control()

    def search(self, board: bytes) -> tuple[Attempt, Attempt]:
        """The trained search's attempt, and the control's, which may go twice as deep."""
        assert self._control
        step_limit = self._puzzle.step_limit
        trained = self._trained.attempt(self._puzzle, board, step_limit)

        if not trained.failure:
            step_limit = min(step_limit, 2 * trained.steps)
        control = self._control.attempt(self._puzzle, board, step_limit)
        return trained, control

    def search_from(self, sample: Sample, beam: BeamFigures) -> tuple[Scrambled, BeamFigures]:
        """The search's rates from these boards, and `beam` with its figures for them filled in."""
        attempt_pairs = [self.search(bytes(board)) for board in sample.boards]
        trained, control = zip(*attempt_pairs, strict=True)

        keep_solutions = sample.sampling == "given"
        trained_games = replayed(sample.puzzle, sample.boards, trained, keep_solutions)
        trained_rates = sample.score(trained_games, bound=True)

        control_games = replayed(sample.puzzle, sample.boards, control)
        figures = replace(
            beam,
            mean_nodes_expanded=fmean(attempt.nodes_expanded for attempt in trained),
            untrained_scrambled=sample.score(control_games),
            untrained_mean_nodes_expanded=fmean(attempt.nodes_expanded for attempt in control),
        )
        return trained_rates, figures


def play_and_score(
    agent: Agent,
    chosen: Sequence[Puzzle],
    starts: Any = None,
    beam: int | None = None,
    seed: int = 0,
    board: str | None = None,
    family: str | None = None,
) -> Results:
    """`evaluate`, for an agent that is loaded and puzzles that are chosen."""
    require_readable(agent, chosen)
    starts_by_puzzle = starts_for_each(chosen, starts)
    suite = Suite.of(agent, chosen, starts_by_puzzle, board, seed, family)
    return score_suite(agent, suite, choose_search(beam))


def score_game(
    agent: Agent,
    puzzle: Puzzle,
    board: str | None = None,
    starts: Any = None,
    width: int | None = None,
    seed: int = 0,
) -> tuple[Result, Attempt]:
    """One puzzle's result, and the game from its start."""
    (result,) = play_and_score(agent, [puzzle], starts or None, width, seed, board)
    game = result.outcomes
    assert game
    attempt = Attempt(
        moves=result.solution or game.opening_moves,
        failure=planned.ENDINGS[game.endings[0]],
        illegal_actions=result.illegal_actions,
        nodes_expanded=int(game.nodes_expanded[0]),
    )
    return result, attempt


@contextmanager
def working(delay: float = 2.0) -> Iterator[Show]:
    """Give a function that reports progress, which is shown after `delay` seconds."""

    def show(share: float | None, note: str) -> None:
        activity.report(note, share, headline=True)

    with showing_progress(delay):
        yield show
