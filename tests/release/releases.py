"""What each release stored, and what was asked of it."""

from dataclasses import dataclass
from pathlib import Path

from support import DATA


@dataclass(frozen=True)
class Release:
    """Paths are relative to `stored`, which holds files that the release made."""

    number: int
    commit: str
    stored: Path
    commands: tuple[str, ...]
    runs: str = "."
    """The folder of its runs."""
    resumed_steps: int = 30_000
    playable: tuple[str, ...] = ()
    without_code: tuple[str, ...] = ()
    """Runs and files of outcomes that a report shows from their saved scores."""

    @property
    def record(self):
        return DATA / f"release-{self.number}.json"

    def run(self, name):
        return self.stored / self.runs / name


RELEASES = (
    Release(
        1,
        "224873b",
        DATA / "format-1",
        resumed_steps=20_000,
        playable=("ppo", "dqn", "q-table", "value"),
        commands=(
            "solve 2-2 --count --all-states",
            "puzzles",
            "paper",
            "check square-3 {data}/format-1/square-3-moves.json",
            "evaluate pretrained 3-3 --starts 20 --solutions",
            "evaluate {data}/format-1/value --starts all --beam 2",
            "train 1-1 --algo q-table --out {scratch}/run",
            "sweep {data}/format-1/sweep.toml --out {scratch}/sweep",
            "report {data}/format-1/sweep {data}/format-1/value exact --beam 2",
        ),
    ),
    Release(
        2,
        "27cfc4d",
        DATA / "format-2",
        resumed_steps=60_000,
        without_code=("tracked", "plug-in"),
        commands=(
            "solve 2-2 --from BW_WB --count --all-states",
            "table W{{n}}__B{{n}} --up-to 6",
            "prove pretrained",
            "check square-3 {data}/format-1/square-3-moves.json",
            "evaluate exact --family W{{n}}__B{{n}} --up-to 3",
            "evaluate pretrained 3-3 --from WBWBWB_ --starts 20 --solutions",
            "evaluate {data}/format-2/conv 2-2 --starts all --beam 2",
            "train 1-1 --algo q-table --out {scratch}/run",
            "report {data}/format-2 random --on 2-1 2-2 --beam 2",
        ),
    ),
    Release(
        3,
        "57ba6ac",
        DATA / "format-3",
        runs="runs",
        playable=("ppo", "dqn", "q-table", "value", "conv"),
        without_code=("runs/tracked", "runs/plug-in", "outcomes"),
        commands=(
            "evaluate {data}/format-3/runs/conv 2-2 --starts 5 --astar 1",
            "evaluate pretrained 20-20 --starts 2",
            "diagnose {data}/format-3/runs/dqn 2-1",
            "benchmark pretrained --track standard --quick",
            "leaderboard {data}/format-3/entries",
            "train 1-1 --algo q-table --out {scratch}/run",
            "report {data}/format-3/runs {data}/format-3/outcomes --on 2-1 2-2",
        ),
    ),
    Release(
        4,
        "f1f1f54",
        DATA / "release-4",
        runs="runs",
        playable=("ppo", "dqn", "q-table", "value"),
        without_code=("runs/tracked", "outcomes"),
        commands=(
            "solve 6-6 --from BWBWBW_WBWBWB --method crossings",
            "evaluate {data}/release-4/runs/dqn --starts 5",
            "leaderboard {data}/release-4/entries",
            "train --config {data}/release-4/dqn.toml --out {scratch}/run",
            "report {data}/release-4/runs {data}/release-4/outcomes --on 2-1 2-2",
        ),
    ),
)
