"""The run folder. docs/runs.md describes its format."""

import json
import platform
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock

from jumping_pegs._support.files import MIB, read_text
from jumping_pegs.errors import PegsError, quoted
from pegs_agents.agent import Agent, Weights
from pegs_agents.algorithms import make_agent
from pegs_experiments.runs.config import Config, validate
from pegs_experiments.runs.storage import load_tree, save_tree, write_json

FORMAT = 1
RECORD, BEST, LAST, LOCK = "run.json", "best.npz", "last.npz", ".lock"
METRICS, EVENTS = "metrics.csv", "tensorboard"
_PACKAGES = "jumping-pegs gymnasium stable-baselines3 sb3-contrib torch tensorboard numpy numba"


@dataclass
class Progress:
    """How far training has come. It is saved inside the checkpoint, so the two always agree."""

    steps: int = 0
    seconds: float = 0.0
    schedule: float = 0.0
    """The share of the budget spent. It never falls, even if the budget grows."""
    streak: int = 0
    """Scorings in a row that were optimal."""
    stopped: str | None = None
    """`optimal`, `steps`, `minutes`, `interrupted`, or None in mid-run."""
    event_files: dict[str, int] = field(default_factory=dict)
    """The length of each TensorBoard file."""

    @property
    def finished(self) -> bool:
        return self.stopped not in (None, "interrupted")


class Run:
    """A saved run. It holds no path, so it can be moved or copied."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / RECORD).is_file():
            why = f"it has no {RECORD}" if folder.exists() else "there is no such folder"
            raise PegsError(f"{folder} is not a run: {why}")
        try:
            self._record = json.loads(read_text(folder / RECORD, 16 * MIB))
            version = self._record["format"]
            if version == FORMAT:
                self.config = validate(self._record["config"])
                if not self.config.training_puzzles:
                    raise PegsError("it lists no puzzles")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise PegsError(f"{folder / RECORD} is damaged: {error}") from None
        if version != FORMAT:
            raise PegsError(
                f"{folder} has run format {quoted(version)} and this release reads {FORMAT}; "
                "upgrade jumping-pegs"
            )

    @classmethod
    def create(cls, folder: Path, config: Config) -> "Run":
        """Write a new run's record into a folder that the caller has locked."""
        require_unused(folder)
        versions = {name: metadata.version(name) for name in _PACKAGES.split()}
        record = {
            "format": FORMAT,
            "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "seed": config.seed,
            "versions": {"python": platform.python_version(), **versions},
            "config": config.model_dump(),
        }
        write_json(folder / RECORD, record)
        return cls(folder)

    def reconfigure(self, config: Config) -> None:
        if config.model_dump() != self.config.model_dump():
            self.config, self._record["config"] = config, config.model_dump()
            write_json(self.folder / RECORD, self._record)

    def agent(self, weights: str = "best", device: str = "cpu") -> Agent:
        """The agent with the `best` or the `last` weights."""
        if weights not in ("best", "last"):
            raise PegsError(f"weights must be best or last, not {quoted(weights)}")
        path = self.folder / (BEST if weights == "best" else LAST)
        saved = load_tree(path, "weights")["weights"]
        with fitting(path):
            return make_agent(self.config, self.config.training_puzzles, saved, device)

    def progress(self) -> Progress:
        """The progress at the last checkpoint, or at the very start if there is none yet."""
        if not (self.folder / LAST).exists():
            return Progress()
        with fitting(self.folder / LAST):
            return Progress(**load_tree(self.folder / LAST, "progress")["progress"])

    def learner_state(self) -> dict[str, Any]:
        return dict(load_tree(self.folder / LAST, "learner")["learner"])

    def best_score(self) -> list[float] | None:
        path = self.folder / BEST
        return load_tree(path, "score")["score"] if path.exists() else None

    def save_best(self, weights: Weights, steps: int, score: list[float]) -> None:
        save_tree(self.folder / BEST, {"weights": weights, "steps": steps, "score": score})

    def save_last(self, weights: Weights, progress: Progress, learner: dict[str, Any]) -> None:
        tree = {"weights": weights, "progress": asdict(progress), "learner": learner}
        save_tree(self.folder / LAST, tree)


def fresh_folder(config: Config) -> Path:
    """A folder name under `runs/` that no parallel run will choose."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    return Path("runs") / f"{config.algo}-seed{config.seed}-{stamp}-{secrets.token_hex(2)}"


def require_unused(folder: Path) -> None:
    """Refuse a folder that holds anything but what a run killed at birth leaves."""
    if (folder / RECORD).exists():
        raise PegsError(f"{folder} already holds a run; use --resume, or choose another folder")
    harmless = {LOCK, f".{RECORD}.partial"}
    if folder.exists() and (not folder.is_dir() or {p.name for p in folder.iterdir()} - harmless):
        raise PegsError(f"{folder} exists and is not an empty folder; choose another")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The system frees the lock if the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise PegsError(f"{folder} is being written by another process") from None
    with held:
        yield


@contextmanager
def fitting(path: Path) -> Iterator[None]:
    """Report saved arrays that do not fit the run's config as damage."""
    try:
        yield
    except PegsError:
        raise
    except (KeyError, IndexError, ValueError, TypeError, RuntimeError):
        raise PegsError(f"{path} is damaged: it does not fit the config in {RECORD}") from None
