"""The boards, other than the standard start, on which a run is evaluated."""

import random
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import boards_by_puzzle
from pegs_experiments.evaluation.metrics import scrambled_of
from pegs_experiments.evaluation.results import Scrambled
from pegs_experiments.evaluation.scoring import Planners
from pegs_experiments.evaluation.start_boards import StartBoards, StartSpec, can_sample
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row

StartKind = Literal["standard", "shuffled", "random walks", "listed"]
Count = int | Literal["all"]

_WALKS_FOR_ALL = 1000
"""Random walks cannot be listed, so this many stand in where all the starts are asked for."""


def start_kind(config: Config) -> StartKind:
    """Where the run's episodes begin."""
    options = config.training_options()
    if options.get("scramble"):
        return "random walks"
    starts = options.get("starts", "standard")
    return starts if starts in ("standard", "shuffled") else "listed"


def training_starts(config: Config, count: Count, seed: int = 0) -> dict[Puzzle, StartSpec]:
    """For each training puzzle, boards of the kind that the run trains from, or else shuffles.

    A run that trains from a list gets only boards of that list. The others may be a test set.
    """
    puzzles = config.training_puzzles
    options = config.training_options()
    kind = start_kind(config)
    if kind == "random walks":
        walks = _WALKS_FOR_ALL if count == "all" else count
        return {each: _random_walks(each, options["scramble"], walks, seed) for each in puzzles}
    if kind == "listed":
        starts = options["starts"]
        listed = boards_by_puzzle(puzzles, [starts] if isinstance(starts, str) else starts)
        return {puzzle: _sample(boards, count, seed) for puzzle, boards in listed.items()}
    return dict.fromkeys(puzzles, count)


def _random_walks(puzzle: Puzzle, scramble: int, count: int, seed: int) -> list[str]:
    env = JumpingPegsEnv(puzzle, scramble=scramble)
    env.reset(seed=seed)
    boards = []
    for _ in range(count):
        env.reset()
        boards.append(env.board)
    return boards


def _sample(boards: Sequence[str], count: Count, seed: int) -> Sequence[str]:
    if count == "all" or count >= len(boards):
        return boards
    return random.Random(seed).sample(boards, count)


class EvalStarts:
    """Boards of some puzzles, drawn once and played at each evaluation."""

    def __init__(self, wanted: Mapping[Puzzle, StartSpec], seed: int = 0) -> None:
        self._starts = [
            StartBoards.several(puzzle, boards, seed)
            for puzzle, boards in wanted.items()
            if can_sample(puzzle) or not isinstance(boards, int)
        ]
        self._has_every_puzzle = len(self._starts) == len(wanted)

    def play(self, planners: Planners) -> dict[Puzzle, Scrambled]:
        return {
            starts.puzzle: scrambled_of(planners.greedy_outcomes(starts)) for starts in self._starts
        }

    def curves(self, planners: Planners, group: str) -> Row:
        """The mean over the puzzles of each rate, under tags that begin with `group`."""
        per_puzzle = [rates for rates in self.play(planners).values() if rates.starts]
        names = ["solved_rate"]
        # These need every puzzle's optima: a mean over only some would pass for one over all.
        optima_known = all(rates.optimal_rate is not None for rates in per_puzzle)
        if self._has_every_puzzle and optima_known:
            names += ["optimal_rate", "mean_excess", "optimal_actions"]

        curves = {}
        for name in names:
            values = [getattr(rates, name) for rates in per_puzzle]
            known = [value for value in values if value is not None]
            if known:
                curves[f"{group}/{name}"] = fmean(known)
        return curves
