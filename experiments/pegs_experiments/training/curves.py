"""Score weights on the training puzzles, for curves, early stopping and the best checkpoint."""

from dataclasses import dataclass
from statistics import fmean

from jumping_pegs.errors import PegsError
from jumping_pegs.exact.reference import reference
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent, Attempt
from pegs_agents.planners.games import ENDINGS
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.scoring import scoring
from pegs_experiments.evaluation.start_boards import Wanted, can_sample
from pegs_experiments.evaluation.suite import Problem, Suite, starts_for_each
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row


@dataclass(frozen=True)
class CurvePoint:
    curves: Row
    showcase: Attempt
    """The game on the largest training puzzle."""
    optimal: bool = False
    """Whether every game, from scrambled boards too, is known to have been optimal."""
    showcase_puzzle: Puzzle | None = None

    @property
    def rank(self) -> list[float]:
        """Higher is better: the standard starts decide, and scrambled ones break ties."""
        curves = self.curves
        from_anywhere = curves.get("starts/optimal_rate", curves.get("starts/solved_rate", 0))
        return [curves["eval/solve_rate"], -curves["eval/learned_moves"], from_anywhere]


class TrainingEvaluator:
    """It never sees a held-out puzzle, and never draws from a learner's random numbers."""

    def __init__(self, config: Config) -> None:
        puzzles = config.training_puzzles
        self.showcase = config.largest_puzzle
        wanted = _wanted_starts(config)
        possible = {puzzle: starts for puzzle, starts in wanted.items() if can_sample(puzzle)}
        self._wants_scrambled = bool(wanted)
        self._scrambles_all = len(possible) == len(wanted)

        suite = Suite(puzzles, dict.fromkeys(puzzles, True), possible)
        self._problems: list[Problem] = []
        for problem in suite:
            activity.report("Finding the exact answers", len(self._problems) / len(suite))
            puzzle = problem.puzzle
            if reference(puzzle).solvable is False:
                raise PegsError(f"{puzzle} is unsolvable, so there is nothing to learn")
            if puzzle.start == puzzle.goal and not wanted:
                raise PegsError(f"{puzzle} starts solved, so there is nothing to learn")
            self._problems.append(problem)

    def score(self, agent: Agent) -> CurvePoint:
        results: dict[Puzzle, Result] = {}
        with scoring(agent) as planners:
            for problem in self._problems:
                activity.report("Scoring the training puzzles", len(results) / len(self._problems))
                results[problem.puzzle] = planners.score(problem)
        in_order = list(results.values())
        curves = self._from_the_start(in_order) | self._from_scrambled(in_order)
        from_anywhere = not self._wants_scrambled or curves.get("starts/optimal_rate") == 1
        optimal = curves.get("eval/optimal_rate") == 1 and from_anywhere
        return CurvePoint(curves, _opening(results[self.showcase]), optimal, self.showcase)

    def _from_the_start(self, results: list[Result]) -> Row:
        """An unsolved puzzle counts as its step limit, so the curves exist from step 0."""
        steps = []
        for problem, result in zip(self._problems, results, strict=True):
            steps.append(int(problem.start.limits[0]) if result.steps is None else result.steps)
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

    def _from_scrambled(self, results: list[Result]) -> Row:
        rates = [result.scrambled for result in results if result.scrambled]
        names = ["solved_rate"]
        # A mean over only some of the puzzles would pass for one over all.
        if self._scrambles_all and all(each.optimal_rate is not None for each in rates):
            names += ["optimal_rate", "mean_excess", "optimal_actions"]
        curves = {}
        for name in names:
            values = [getattr(each, name) for each in rates]
            known = [value for value in values if value is not None]
            if known:
                curves[f"starts/{name}"] = fmean(known)
        return curves


def _wanted_starts(config: Config) -> dict[Puzzle, Wanted]:
    """Boards that a list of starts leaves out may be somebody's test set, so they are not used."""
    count = config.eval_starts
    if not count:
        return {}
    listed = getattr(config, "starts", None)
    if not isinstance(listed, list):
        return dict.fromkeys(config.training_puzzles, count)
    dealt = starts_for_each(config.training_puzzles, listed)
    return {puzzle: boards[:count] for puzzle, boards in dealt.items() if isinstance(boards, list)}


def _opening(result: Result) -> Attempt:
    """The game from the start, as far as its moves are kept."""
    game = result.outcomes
    assert game
    return Attempt(game.opening_moves, ENDINGS[game.endings[0]], result.illegal_actions)
