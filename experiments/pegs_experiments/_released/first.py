"""Names of the first release."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent, Attempt
from pegs_agents.algorithms import BUILT_IN
from pegs_experiments._released.second import ControlledBeam, Games, Sample, play_games, replayed
from pegs_experiments.cli import make_app
from pegs_experiments.cli.train import for_arguments
from pegs_experiments.evaluation.results import BeamFigures
from pegs_experiments.formatting import csv_text
from pegs_experiments.report.charts import sheet
from pegs_experiments.report.comparison import methods
from pegs_experiments.report.grouping import Experiment, description
from pegs_experiments.report.sources import ReportedRun
from pegs_experiments.runs.config import config_class
from pegs_experiments.runs.storage import write_bytes

CONFIGS = {name: config_class(algorithm) for name, algorithm in BUILT_IN.items()}
PPOConfig, DQNConfig, QTableConfig, ValueConfig = map(
    CONFIGS.get, ("ppo", "dqn", "q-table", "value")
)


class Starts(Sample):
    def __init__(self, puzzle: Puzzle, count: int | None, seed: int = 0) -> None:
        super().__init__(puzzle, "all" if count is None else count, seed)

    def play(self, agent: Agent) -> Games:
        return play_games(agent, self.puzzle, self.boards)

    def replay(self, attempts: list[Attempt]) -> Games:
        return replayed(self.puzzle, self.boards, attempts)

    def rates(self, played: Games) -> dict[str, Any]:
        return self.score(played).to_dict()


class BeamTrial(ControlledBeam):
    def rates(self, starts: Sample) -> dict[str, Any]:
        scrambled, beam = self.search_from(starts, BeamFigures(0, None, 0, None, 0))
        means = {key: v for key, v in beam.to_dict().items() if "mean" in key or "rate" in key}
        return scrambled.to_dict() | means


app, train = make_app([]), for_arguments(())


def chart(seeds: list[ReportedRun], form: str) -> bytes:
    return sheet(methods([Experiment(description(seeds[0].config), seeds)]), form)


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    write_bytes(path, csv_text(rows).encode())
