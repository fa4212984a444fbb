"""Evaluate an agent on its training puzzles, for curves, early stopping and the best weights."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.reference import UNSOLVABLE, reference
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import boards_by_puzzle
from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent
from pegs_experiments.diagnosis.state_map import Snapshot
from pegs_experiments.evaluation.metrics import result_of
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.scoring import scoring
from pegs_experiments.evaluation.start_boards import StartBoards
from pegs_experiments.evaluation.suite import Problem, Suite
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row
from pegs_experiments.training.eval_starts import EvalStarts, start_kind, training_starts
from pegs_experiments.training.exact_curves import ExactCurves

_NO_SLIP = "no_slip/"
"""In a run with slips, what the tags of the replayed episodes begin with. Those have no slips."""


@dataclass(frozen=True)
class CurvePoint:
    """What one evaluation during training found."""

    curves: Row
    example: list[Move]
    """The first moves of the episode on the largest training puzzle."""
    optimal: bool = False
    """Whether every episode that counts towards early stopping is known to have been optimal."""
    example_puzzle: Puzzle | None = None
    snapshot: Snapshot | None = None
    rank: list[float] = field(default_factory=list)
    """Says which weights are the best. Higher is better, as lists compare."""


class TrainingEvaluator:
    """Evaluates agents on a run's training puzzles, always from the same boards.

    It never sees a held-out puzzle, and never draws from a learner's random numbers.

    A sample of the starts that the run trains from chooses the best weights, and decides on early
    stopping. Its curves are under `starts/`. But if `eval_starts` means other boards, those get
    `starts/`, and the sample gets `training_starts/`.
    """

    def __init__(self, config: Config) -> None:
        self._puzzles = config.training_puzzles
        self.example = config.largest_puzzle
        self._start_kind = start_kind(config)
        self._has_slips = config.has_slips

        suite = Suite(self._puzzles, dict.fromkeys(self._puzzles, True))
        self._problems: list[Problem] = []
        self._eval_starts: dict[str, EvalStarts] = {}
        self._deciding_group: str | None = None
        for problem in suite:
            activity.report("Finding the exact answers", len(self._problems) / len(suite))
            self._require_something_to_learn(problem.puzzle, config)
            self._problems.append(problem)

        if config.eval_starts:
            self._draw_eval_starts(config)
        self.exact = ExactCurves(config)

    def _draw_eval_starts(self, config: Config) -> None:
        asked: Any = config.eval_starts
        count = asked
        only_logged = None
        if isinstance(asked, list):
            only_logged = boards_by_puzzle(self._puzzles, asked)
            # The run must go just as it would without these boards.
            count = config.automatic(self._puzzles).get("eval_starts", 0)
        elif self._start_kind == "random walks":
            only_logged = dict.fromkeys(self._puzzles, asked)

        if only_logged:
            self._eval_starts["starts"] = EvalStarts(only_logged)
        if count:
            self._deciding_group = "training_starts" if only_logged else "starts"
            self._eval_starts[self._deciding_group] = EvalStarts(training_starts(config, count))

    def score(self, agent: Agent) -> CurvePoint:
        by_puzzle: dict[Puzzle, Result] = {}
        with scoring(agent) as planners:
            for problem in self._problems:
                share_done = len(by_puzzle) / len(self._problems)
                activity.report("Scoring the training puzzles", share_done)
                by_puzzle[problem.puzzle] = result_of(planners.play_problem(problem))
            played = self._standard_start_curves(list(by_puzzle.values()))

        for group, starts in self._eval_starts.items():
            with scoring(agent) as planners:
                played |= starts.curves(planners, group)

        prefix = _NO_SLIP if self._has_slips else ""
        examined = self.exact.examine(agent)
        curves = {prefix + tag: value for tag, value in played.items()} | examined.curves
        return CurvePoint(
            curves=curves,
            example=by_puzzle[self.example].opening,
            optimal=self._is_optimal(curves),
            example_puzzle=self.example,
            snapshot=examined.snapshot,
            rank=self._rank(played, examined.curves),
        )

    def count_optimal_boards(self, agent: Agent) -> tuple[int, int]:
        """Play from every solvable board. Return how many were optimal, and how many there are."""
        optimal = 0
        boards = 0
        with scoring(agent) as planners:
            for puzzle in self._puzzles:
                outcomes = planners.greedy_outcomes(StartBoards.several(puzzle, "all"))
                optimal += int((outcomes.excess == 0).sum())
                boards += len(outcomes.boards)
        return optimal, boards

    def _rank(self, played: Row, exact: Row) -> list[float]:
        """The starts that the run trains from come first, and the standard start breaks ties.

        The last three entries are the whole rank of a run that began before format 4.
        """
        group = self._deciding_group
        solved_rate = played.get(f"{group}/solved_rate", 0) if group else 0
        optimal_rate = played.get(f"{group}/optimal_rate", solved_rate) if group else 0
        if "eval/excess_moves" in exact:
            # With slips, the chance to finish in time differs by rounding alone among good agents.
            rank = [-exact["eval/excess_moves"], exact["eval/solve_rate"], 0]
        else:
            rank = [played["eval/solve_rate"], -played["eval/learned_moves"], optimal_rate]

        if self._start_kind == "standard":
            return rank
        if self._has_slips:  # The shortest way need not be the best one.
            return [solved_rate, *rank]
        return [optimal_rate, solved_rate, *rank]

    def _require_something_to_learn(self, puzzle: Puzzle, config: Config) -> None:
        if reference(puzzle) == UNSOLVABLE:
            raise PegsError(f"{puzzle} is unsolvable, so there is nothing to learn")
        if puzzle.start == puzzle.goal and not config.eval_starts:
            raise PegsError(f"{puzzle} starts solved, so there is nothing to learn")

    def _is_optimal(self, curves: Row) -> bool:
        """A rate that is absent is not known, and so does not count as optimal."""
        if self._deciding_group:
            if curves.get(f"{self._deciding_group}/optimal_rate") != 1:
                return False
            if self._start_kind == "listed":
                return True
        return curves.get("eval/optimal_rate") == 1

    def _standard_start_curves(self, results: list[Result]) -> Row:
        """An unsolved puzzle counts as its step limit, so the curves exist from step 0."""
        steps = []
        for problem, result in zip(self._problems, results, strict=True):
            if result.steps is None:
                steps.append(int(problem.start.limits[0]))
            else:
                steps.append(result.steps)
        curves = {
            "eval/solve_rate": fmean(result.solved for result in results),
            "eval/learned_moves": fmean(steps),
        }

        optima = [result.optimum for result in results if result.optimum is not None]
        if len(optima) == len(results):
            curves["eval/optimal_rate"] = fmean(result.optimal_from_start for result in results)
            curves["eval/optimal_moves"] = fmean(optima)
            curves["eval/excess_moves"] = fmean(steps) - fmean(optima)
        return curves
