"""Evaluate an agent on its training puzzles, for curves, early stopping and the best weights."""

from dataclasses import dataclass
from statistics import fmean

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.reference import UNSOLVABLE, reference
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import boards_by_puzzle
from jumping_pegs.puzzle.rules import Move
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent
from pegs_experiments.diagnosis.state_map import Frame
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.scoring import scoring
from pegs_experiments.evaluation.start_boards import Wanted, can_sample
from pegs_experiments.evaluation.suite import Problem, Suite
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row
from pegs_experiments.training.exact_curves import ExactCurves

_NO_SLIP = "no_slip/"
"""In a run with slips, what the tags of the replayed games begin with. Those have no slips."""


@dataclass(frozen=True)
class CurvePoint:
    """What one evaluation during training found."""

    curves: Row
    showcase: list[Move]
    """The first moves of the game on the largest training puzzle."""
    optimal: bool = False
    """Whether every game, from scrambled boards too, is known to have been optimal."""
    showcase_puzzle: Puzzle | None = None
    frame: Frame | None = None

    @property
    def rank(self) -> list[float]:
        """Higher is better, as lists compare. Standard starts decide; scrambled ones break ties."""
        curves = self.curves
        has_slips = _NO_SLIP + "eval/solve_rate" in curves
        if has_slips and "eval/excess_moves" in curves:
            # With slips, the chance to finish in time differs by rounding alone among good agents.
            return [-curves["eval/excess_moves"], curves["eval/solve_rate"], 0]

        without_slips = {tag.removeprefix(_NO_SLIP): value for tag, value in curves.items()}
        solved_from_scrambled = without_slips.get("starts/solved_rate", 0)
        tie_break = without_slips.get("starts/optimal_rate", solved_from_scrambled)
        return [without_slips["eval/solve_rate"], -without_slips["eval/learned_moves"], tie_break]


class TrainingEvaluator:
    """Evaluates agents on a run's training puzzles, always from the same boards.

    It never sees a held-out puzzle, and never draws from a learner's random numbers.
    """

    def __init__(self, config: Config) -> None:
        puzzles = config.training_puzzles
        self.showcase = config.largest_puzzle
        wanted = _wanted_starts(config)
        possible = {puzzle: starts for puzzle, starts in wanted.items() if can_sample(puzzle)}
        self._wants_scrambled = bool(wanted)
        self._can_scramble_all = len(possible) == len(wanted)

        trained_on = dict.fromkeys(puzzles, True)
        suite = Suite(puzzles, trained_on, possible)
        self._problems: list[Problem] = []
        for problem in suite:
            activity.report("Finding the exact answers", len(self._problems) / len(suite))
            self._require_something_to_learn(problem.puzzle)
            self._problems.append(problem)

        self._has_slips = config.has_slips
        self.exact = ExactCurves(config)

    def score(self, agent: Agent) -> CurvePoint:
        by_puzzle: dict[Puzzle, Result] = {}
        with scoring(agent) as planners:
            for problem in self._problems:
                share_done = len(by_puzzle) / len(self._problems)
                activity.report("Scoring the training puzzles", share_done)
                by_puzzle[problem.puzzle] = planners.score(problem)

        results = list(by_puzzle.values())
        curves = self._standard_start_curves(results) | self._scrambled_start_curves(results)
        showcase_game = by_puzzle[self.showcase].opening
        if self._has_slips:
            curves = {_NO_SLIP + tag: value for tag, value in curves.items()}

        examined = self.exact.examine(agent)
        curves |= examined.curves
        is_optimal = self._is_optimal(curves)
        return CurvePoint(curves, showcase_game, is_optimal, self.showcase, examined.frame)

    def _require_something_to_learn(self, puzzle: Puzzle) -> None:
        if reference(puzzle) == UNSOLVABLE:
            raise PegsError(f"{puzzle} is unsolvable, so there is nothing to learn")
        if puzzle.start == puzzle.goal and not self._wants_scrambled:
            raise PegsError(f"{puzzle} starts solved, so there is nothing to learn")

    def _is_optimal(self, curves: Row) -> bool:
        """A rate that is absent is not known, and so does not count as optimal."""
        if self._wants_scrambled and curves.get("starts/optimal_rate") != 1:
            return False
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

    def _scrambled_start_curves(self, results: list[Result]) -> Row:
        """The mean over the puzzles of each rate from scrambled boards."""
        per_puzzle = [result.scrambled for result in results if result.scrambled]
        names = ["solved_rate"]
        # These need every puzzle's optima: a mean over only some would pass for one over all.
        optima_known = all(rates.optimal_rate is not None for rates in per_puzzle)
        if self._can_scramble_all and optima_known:
            names += ["optimal_rate", "mean_excess", "optimal_actions"]

        curves = {}
        for name in names:
            values = [getattr(rates, name) for rates in per_puzzle]
            known = [value for value in values if value is not None]
            if known:
                curves[f"starts/{name}"] = fmean(known)
        return curves


def _wanted_starts(config: Config) -> dict[Puzzle, Wanted]:
    """For each training puzzle, how many scrambled boards to play, or which.

    A run that trains from a list of boards is evaluated on those alone, because the boards that
    the list leaves out may be somebody's test set.
    """
    count = config.eval_starts
    if not count:
        return {}

    listed = getattr(config, "starts", None)
    if not isinstance(listed, list):
        return dict.fromkeys(config.training_puzzles, count)

    dealt = boards_by_puzzle(config.training_puzzles, listed)
    return {puzzle: boards[:count] for puzzle, boards in dealt.items()}
