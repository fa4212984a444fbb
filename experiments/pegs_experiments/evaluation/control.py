"""Run a beam search beside its control: the same beam with an untrained network."""

from dataclasses import replace
from statistics import fmean

from jumping_pegs._support import activity
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent, Attempt, Estimator
from pegs_agents.beam import BeamSearch
from pegs_experiments.evaluation.games import replayed
from pegs_experiments.evaluation.results import Beam, Scrambled
from pegs_experiments.evaluation.samples import Sample


class ControlledBeam:
    """On a small puzzle a wide beam is just BFS. The control shows what learning added."""

    def __init__(self, agent: Agent, puzzle: Puzzle, width: int) -> None:
        if not isinstance(agent, Estimator):
            raise PegsError("a beam needs a value agent, which estimates the moves still to go")
        self._limit = puzzle.step_limit
        self._trained = BeamSearch(agent, puzzle, width)
        self._control = BeamSearch(agent.untrained(), puzzle, width)

    def search(self, board: bytes) -> tuple[Attempt, Attempt]:
        """Both attempts. The control may go twice as deep as the trained beam's solution."""
        trained = self._trained.run(board, self._limit)
        depth = self._limit if trained.failure else min(self._limit, 2 * len(trained.moves))
        return trained, self._control.run(board, depth)

    def search_from(self, sample: Sample, beam: Beam) -> tuple[Scrambled, Beam]:
        """The trained beam's rates from these starts, and `beam` with the control's added."""
        pairs = []
        for number, board in enumerate(sample.boards):
            activity.report("Searching with the beam", number / len(sample.boards))
            pairs.append(self.search(bytes(board)))
        trained, control = zip(*pairs, strict=True)
        games = replayed(sample.puzzle, sample.boards, trained, sample.sampling == "given")
        return sample.score(games, bound=True), replace(
            beam,
            mean_nodes_expanded=fmean(each.nodes_expanded for each in trained),
            untrained_scrambled=sample.score(replayed(sample.puzzle, sample.boards, control)),
            untrained_mean_nodes_expanded=fmean(each.nodes_expanded for each in control),
        )
