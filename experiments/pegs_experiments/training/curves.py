"""Score weights on the training puzzles, for curves, early stopping and the best checkpoint."""

from dataclasses import dataclass
from statistics import fmean

from jumping_pegs.errors import PegsError
from pegs_agents.agent import Agent, Attempt
from pegs_experiments.evaluation.games import play
from pegs_experiments.evaluation.reference import reference
from pegs_experiments.evaluation.samples import MAX_WALKED_CELLS, Starts
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.metrics import Row


@dataclass(frozen=True)
class Score:
    curves: Row
    showcase: Attempt
    """The game on the largest training puzzle."""

    @property
    def rank(self) -> list[float]:
        """Higher is better: the standard starts decide, and scrambled ones break ties."""
        curves = self.curves
        from_anywhere = curves.get("starts/optimal_rate", curves.get("starts/solved_rate", 0))
        return [curves["eval/solve_rate"], -curves["eval/learned_moves"], from_anywhere]

    @property
    def optimal(self) -> bool:
        curves = self.curves
        return curves.get("eval/optimal_rate") == 1 == curves.get("starts/optimal_rate", 1)


class Scorer:
    """It never sees a held-out puzzle, and never draws from a learner's random numbers."""

    def __init__(self, config: Config) -> None:
        self._puzzles = config.training_puzzles
        self.showcase = config.largest_puzzle
        for puzzle in self._puzzles:
            if reference(puzzle).solvable is False:
                raise PegsError(f"{puzzle} is unsolvable, so there is nothing to learn")
            if puzzle.start == puzzle.goal and not config.eval_starts:
                raise PegsError(f"{puzzle} starts solved, so there is nothing to learn")
        self._optima = [reference(puzzle).optimum for puzzle in self._puzzles]
        self._starts = [
            Starts(puzzle, config.eval_starts)
            for puzzle in self._puzzles
            if config.eval_starts and puzzle.cells <= MAX_WALKED_CELLS
        ]

    def score(self, agent: Agent) -> Score:
        """An unsolved puzzle counts as its step limit, so the curves exist from step 0."""
        attempts = {puzzle: play(agent, puzzle) for puzzle in self._puzzles}
        moves = [p.step_limit if a.failure else len(a.moves) for p, a in attempts.items()]
        curves = {
            "eval/solve_rate": fmean(not attempt.failure for attempt in attempts.values()),
            "eval/learned_moves": fmean(moves),
        }
        optima = [optimum for optimum in self._optima if optimum is not None]
        if len(optima) == len(moves):
            curves["eval/optimal_rate"] = fmean(a == b for a, b in zip(moves, optima, strict=True))
            curves["eval/optimal_moves"] = fmean(optima)
            curves["eval/excess_moves"] = fmean(moves) - fmean(optima)
        rates = [starts.rates(starts.play(agent)) for starts in self._starts]
        for key in ("solved_rate", "optimal_rate", "mean_excess", "optimal_actions"):
            if known := [each[key] for each in rates if each[key] is not None]:
                curves[f"starts/{key}"] = fmean(known)
        return Score(curves, attempts[self.showcase])
