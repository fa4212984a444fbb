"""Score weights on the training puzzles, for curves, early stopping and the best checkpoint."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from jumping_pegs._support import activity
from jumping_pegs.errors import PegsError
from jumping_pegs.exact.reference import reference
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import deal_boards
from pegs_agents.agent import Agent, Attempt
from pegs_experiments.evaluation.games import play, play_games
from pegs_experiments.evaluation.samples import Sample, can_sample
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row


@dataclass(frozen=True)
class Score:
    curves: Row
    showcase: Attempt
    """The game on the largest training puzzle."""
    optimal: bool = False
    """Whether every game, from scrambled boards too, is known to have been optimal."""

    @property
    def rank(self) -> list[float]:
        """Higher is better: the standard starts decide, and scrambled ones break ties."""
        curves = self.curves
        from_anywhere = curves.get("starts/optimal_rate", curves.get("starts/solved_rate", 0))
        return [curves["eval/solve_rate"], -curves["eval/learned_moves"], from_anywhere]


class Scorer:
    """It never sees a held-out puzzle, and never draws from a learner's random numbers."""

    def __init__(self, config: Config) -> None:
        self._puzzles = config.training_puzzles
        self.showcase = config.largest_puzzle
        self._optima, self._samples = [], []
        self._starts = config.eval_starts or 0
        # Boards that a list leaves out may be somebody's test set, so they must choose nothing.
        starts = getattr(config, "starts", None)
        listed = deal_boards(self._puzzles, starts) if isinstance(starts, list) else []
        for number, puzzle in enumerate(self._puzzles):
            activity.report("Finding the exact answers", number / len(self._puzzles))
            if reference(puzzle).solvable is False:
                raise PegsError(f"{puzzle} is unsolvable, so there is nothing to learn")
            if puzzle.start == puzzle.goal and not self._starts:
                raise PegsError(f"{puzzle} starts solved, so there is nothing to learn")
            self._optima.append(reference(puzzle).optimum)
            if self._starts and can_sample(puzzle):
                boards = [puzzle.decode(codes) for index, codes in listed if index == number]
                if boards or not listed:
                    self._samples.append(Sample(puzzle, boards[: self._starts] or self._starts))
        self._sampled_all = len(self._samples) == (
            len({i for i, _ in listed}) or len(self._puzzles)
        )

    def score(self, agent: Agent) -> Score:
        """An unsolved puzzle counts as its step limit, so the curves exist from step 0."""
        attempts: dict[Puzzle, Attempt] = {}
        for puzzle in self._puzzles:
            activity.report("Scoring the training puzzles", len(attempts) / len(self._puzzles))
            attempts[puzzle] = play(agent, puzzle)
        moves = [p.step_limit if a.failure else a.steps for p, a in attempts.items()]
        curves = {
            "eval/solve_rate": fmean(not attempt.failure for attempt in attempts.values()),
            "eval/learned_moves": fmean(moves),
        }
        optima = [optimum for optimum in self._optima if optimum is not None]
        if len(optima) == len(moves):
            curves["eval/optimal_rate"] = fmean(a == b for a, b in zip(moves, optima, strict=True))
            curves["eval/optimal_moves"] = fmean(optima)
            curves["eval/excess_moves"] = fmean(moves) - fmean(optima)
        rates = [
            sample.score(play_games(agent, sample.puzzle, sample.boards))
            for sample in self._samples
        ]
        # A mean over only some of the puzzles would pass for one over all.
        complete = self._sampled_all and all(r.optimal_rate is not None for r in rates)
        for key in ("solved_rate", *("optimal_rate", "mean_excess", "optimal_actions") * complete):
            if known := [value for each in rates if (value := getattr(each, key)) is not None]:
                curves[f"starts/{key}"] = fmean(known)
        from_anywhere = not self._starts or curves.get("starts/optimal_rate") == 1
        optimal = curves.get("eval/optimal_rate") == 1 and from_anywhere
        return Score(curves, attempts[self.showcase], optimal)


@contextmanager
def undisturbed_randomness() -> Iterator[None]:
    """Put the global generators back, so that scoring a random policy changes no training."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            stack.enter_context(torch.random.fork_rng(devices))
        yield
