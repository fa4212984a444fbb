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


@dataclass(frozen=True)
class Games:
    moves: np.ndarray
    """The steps that each game took, or -1 if it was not solved."""
    second_boards: np.ndarray
    solutions: list[list[Move] | None] | None = None


def _as_released(games: planned.Games) -> Games:
    return Games(np.where(games.solved, games.steps, -1), games.second_boards, games.solutions)


def play(agent: Agent, puzzle: Puzzle, board: str | bytes | None = None) -> Attempt:
    return Greedy(agent).attempt(puzzle, bytes(Game(puzzle, board).codes), puzzle.step_limit)


def play_games(
    agent: Agent, puzzle: Puzzle, boards: np.ndarray, keep_solutions: bool = False
) -> Games:
    limits = np.full(len(boards), puzzle.step_limit)
    return _as_released(Greedy(agent).play(puzzle, boards, limits, keep_solutions))


def replayed(
    puzzle: Puzzle, boards: np.ndarray, attempts: Sequence[Attempt], keep_solutions: bool = False
) -> Games:
    return _as_released(planned.Games.replaying(puzzle, boards, attempts, keep_solutions))


class Sample:
    def __init__(self, puzzle: Puzzle, wanted: Wanted, seed: int = 0) -> None:
        self._starts = starts = StartBoards.several(puzzle, wanted, seed)
        self.puzzle = puzzle
        self.boards = starts.boards
        self.sampling = starts.sampling
        self.distance = None if starts.table is None else starts.references.moves

    def score(self, games: Games, bound: bool = False) -> Scrambled:
        zeros = np.zeros_like(games.moves)
        endings = np.where(games.moves < 0, planned.ENDINGS.index("step limit"), planned.SOLVED)
        played = planned.Games(games.moves, zeros, endings, zeros, games.second_boards, None)
        rates = scrambled_of(self._starts.outcomes(played), games.solutions)
        return rates if bound else replace(rates, mean_lower_bound=None)


class ControlledBeam:
    def __init__(self, agent: Agent, puzzle: Puzzle, width: int) -> None:
        search = choose_search(width)
        assert search
        self._puzzle = puzzle
        self._trained = Searcher(agent, search)
        self._control = self._trained.control()

    def search(self, board: bytes) -> tuple[Attempt, Attempt]:
        assert self._control
        limit = self._puzzle.step_limit
        trained = self._trained.attempt(self._puzzle, board, limit)
        if not trained.failure:
            limit = min(limit, 2 * trained.steps)
        return trained, self._control.attempt(self._puzzle, board, limit)

    def search_from(self, sample: Sample, beam: BeamFigures) -> tuple[Scrambled, BeamFigures]:
        trained, control = zip(*map(self.search, map(bytes, sample.boards)), strict=True)
        games = replayed(sample.puzzle, sample.boards, trained, sample.sampling == "given")
        return sample.score(games, bound=True), replace(
            beam,
            mean_nodes_expanded=fmean(each.nodes_expanded for each in trained),
            untrained_scrambled=sample.score(replayed(sample.puzzle, sample.boards, control)),
            untrained_mean_nodes_expanded=fmean(each.nodes_expanded for each in control),
        )


def play_and_score(
    agent: Agent,
    chosen: Sequence[Puzzle],
    starts: Any = None,
    beam: int | None = None,
    seed: int = 0,
    board: str | None = None,
    family: str | None = None,
) -> Results:
    require_readable(agent, chosen)
    suite = Suite.of(agent, chosen, starts_for_each(chosen, starts), board, seed, family)
    return score_suite(agent, suite, choose_search(beam))


def score_game(
    agent: Agent,
    puzzle: Puzzle,
    board: str | None = None,
    starts: Any = None,
    width: int | None = None,
    seed: int = 0,
) -> tuple[Result, Attempt]:
    (result,) = play_and_score(agent, [puzzle], starts or None, width, seed, board)
    assert result.outcomes
    attempt = Attempt(
        result.solution or result.outcomes.opening_moves,
        planned.ENDINGS[result.outcomes.endings[0]],
        result.illegal_actions,
        int(result.outcomes.nodes_expanded[0]),
    )
    return result, attempt


@contextmanager
def working(delay: float = 2.0) -> Iterator[Show]:
    with showing_progress(delay):
        yield lambda share, note: activity.report(note, share, headline=True)
