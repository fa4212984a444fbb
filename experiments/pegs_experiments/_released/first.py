"""Names of the first release."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.writing import write_bytes
from pegs_agents.agent import Agent, Attempt
from pegs_agents.algorithms import BUILT_IN
from pegs_experiments._released.second import ControlledBeam, Games, Sample, play_games, replayed
from pegs_experiments.cli import make_app
from pegs_experiments.cli.train import for_arguments
from pegs_experiments.evaluation.results import BeamFigures
from pegs_experiments.evaluation.start_boards import Wanted
from pegs_experiments.formatting import csv_text
from pegs_experiments.report.charts import sheet
from pegs_experiments.report.comparison import methods
from pegs_experiments.report.grouping import Experiment, description
from pegs_experiments.report.sources import ReportedRun
from pegs_experiments.runs.config import config_class

CONFIGS = {name: config_class(algorithm) for name, algorithm in BUILT_IN.items()}
PPOConfig = CONFIGS["ppo"]
DQNConfig = CONFIGS["dqn"]
QTableConfig = CONFIGS["q-table"]
ValueConfig = CONFIGS["value"]

app = make_app([])
train = for_arguments(())

_SCRAMBLED_BEAM_KEYS = (
    "mean_nodes_expanded",
    "untrained_mean_nodes_expanded",
    "untrained_solved_rate",
    "untrained_optimal_rate",
)


class Starts(Sample):
    """`count` scrambled boards of a puzzle, or all the solvable ones for None."""

    def __init__(self, puzzle: Puzzle, count: int | None, seed: int = 0) -> None:
        wanted: Wanted = "all" if count is None else count
        super().__init__(puzzle, wanted, seed)

    def play(self, agent: Agent) -> Games:
        return play_games(agent, self.puzzle, self.boards)

    def replay(self, attempts: list[Attempt]) -> Games:
        return replayed(self.puzzle, self.boards, attempts)

    def rates(self, played: Games) -> dict[str, Any]:
        return self.score(played).to_dict()


class BeamTrial(ControlledBeam):
    def rates(self, starts: Sample) -> dict[str, Any]:
        """The search's rates from these boards, with its mean nodes and its control's figures."""
        # `search_from` adds to the figures of the game from the start, which are not wanted here.
        blank = BeamFigures(
            width=0,
            greedy_moves=None,
            nodes_expanded=0,
            untrained_moves=None,
            untrained_nodes_expanded=0,
        )
        scrambled, beam = self.search_from(starts, blank)
        figures = beam.to_dict()
        return scrambled.to_dict() | {key: figures[key] for key in _SCRAMBLED_BEAM_KEYS}


def chart(seeds: list[ReportedRun], form: str) -> bytes:
    """The charts of one experiment's runs, as a file of this format."""
    experiment = Experiment(description(seeds[0].config), seeds)
    return sheet(methods([experiment]), form)


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    write_bytes(path, csv_text(rows).encode())
