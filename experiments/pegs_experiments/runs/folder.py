"""The run folder. docs/reference/file-formats.md describes its format."""

import json
import platform
import re
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock

from jumping_pegs.errors import PegsError, one_line, quoted
from jumping_pegs.puzzle.loading import load_puzzles
from jumping_pegs.utils.files import MIB, read_bytes
from jumping_pegs.utils.run_layout import (
    BEST,
    EVENTS,
    LAST,
    LOCK,
    METRICS,
    RUN_FILES,
    RUN_JSON,
    SWEEP_JSON,
    require_not_a_run_file,
)
from jumping_pegs.utils.writing import PARTIAL
from pegs_agents.agent import Agent, Weights
from pegs_agents.algorithm import with_training_settings
from pegs_agents.algorithms import BUILT_IN, find_algorithm, installed_names
from pegs_agents.user_code import is_users_error
from pegs_experiments.runs.config import Config, as_flags, saved_config, validate, without_none
from pegs_experiments.runs.metrics import read_metrics
from pegs_experiments.runs.migrations import FORMAT, NewerFormatError, migrated
from pegs_experiments.runs.own_code import TO_PLAY, TO_TRAIN, is_same_code, loaded, users_code
from pegs_experiments.runs.storage import load_tree, save_tree, write_json

TRACKED = "tracked"
"""The `algo` of a run that somebody's own loop made."""
_RECORDED_PACKAGES = (
    "jumping-pegs",
    "gymnasium",
    "stable-baselines3",
    "sb3-contrib",
    "torch",
    "tensorboard",
    "numpy",
    "numba",
)
_MAX_RECORD_BYTES = 1024 * MIB
"""Room for the largest files of start boards, which the record lists."""
_DEVICE_TROUBLE = re.compile(r"(?i)out of memory|allocate memory|\b(?:cuda|cudnn|cublas|mps)")
"""What torch says when the fault is the machine's, and not the checkpoint's."""


@dataclass
class Progress:
    """How far training has come. It is saved inside the checkpoint, so the two always agree."""

    steps: int = 0
    seconds: float = 0.0
    schedule: float = 0.0
    """The largest `spent` so far. Learners follow it, so a larger budget rewinds no schedule."""
    streak: int = 0
    """Evaluations in a row that were optimal."""
    stopped: str | None = None
    """One of `Trained.stopped`, `finished` for a tracked run, or None."""
    event_files: dict[str, int] = field(default_factory=dict)
    """The length of each TensorBoard file, in bytes."""
    spent: float = 0.0
    """The share of the present budget spent."""
    unscored: bool = False
    """Whether an evaluation is due at this step, and has not been completed."""
    unlogged: dict[str, float] = field(default_factory=dict)
    """The learner's latest metrics since the last evaluation."""
    confirmation: dict[str, int] | None = None
    """Once the learner has found itself optimal everywhere: the solvable `boards` that were then
    played, and how many of those BFS found `optimal`."""

    @property
    def is_confirmed(self) -> bool:
        """Whether every solvable board was played in the fewest moves."""
        confirmation = self.confirmation
        return confirmation is not None and confirmation["optimal"] == confirmation["boards"]

    @property
    def finished(self) -> bool:
        return self.stopped not in (None, "interrupted")


class Run:
    """A saved run, which can be moved or copied. Opening one imports no code."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if (folder / SWEEP_JSON).is_file():
            raise PegsError(
                f"{folder} is a sweep; name one of the runs in it. To compare them, use pegs "
                "report. To continue the sweep, repeat its command"
            )
        if not (folder / RUN_JSON).is_file():
            why = f"it has no {RUN_JSON}" if folder.exists() else "there is no such folder"
            raise PegsError(f"{folder} is not a run: {why}")

        try:
            record = json.loads(read_bytes(folder / RUN_JSON, _MAX_RECORD_BYTES))
            self._record = migrated(record, folder)
            self.config = saved_config(self._record["config"])
            self.algorithm_name: str | None = self._record["algorithm"]
            """None for a tracked run."""
            self.error: str | None = self._record["error"]
            """What ended training, if an error did."""
            if not self.config.training_puzzles:
                raise PegsError("it lists no puzzles")
        except NewerFormatError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise PegsError(f"{folder / RUN_JSON} is damaged: {error}") from None

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, algo={self.config.algo!r}, seed={self.config.seed})"

    @classmethod
    def create(cls, folder: Path, config: Config) -> "Run":
        """Write a new run's record into a folder that the caller has locked."""
        require_unused(folder)

        versions = {name: metadata.version(name) for name in _RECORDED_PACKAGES}
        record = {
            "format": FORMAT,
            "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "seed": config.seed,
            "versions": {"python": platform.python_version(), **versions},
            "algorithm": None if config.algo == TRACKED else config.algorithm.name,
            "error": None,
            "first_budget": config.budget,
            "config": config.model_dump(mode="json"),
        }
        write_json(folder / RUN_JSON, record)
        return cls(folder)

    def reconfigure(self, config: Config, error: str | None = None) -> None:
        """Record changed settings, and the error that ended training. None clears that error."""
        record = self._record | {"error": error, "config": config.model_dump(mode="json")}
        if record != self._record:
            write_json(self.folder / RUN_JSON, record)
        self._record = record
        self.config = config
        self.error = error

    def first_budget(self) -> dict[str, Any] | None:
        """The `budget` that it was begun with. A resumed run of format 1 or 2 no longer knows."""
        if "first_budget" in self._record:
            return self._record["first_budget"]
        was_resumed = len(self.progress().event_files) > 1
        return None if was_resumed else self.config.budget

    def code_to_name(self, keys: Sequence[str] = TO_PLAY) -> dict[str, str]:
        """Those of these settings that name code which is neither built in nor installed."""
        code = users_code(self.config)
        if self.config.algo not in installed_names():
            code["algo"] = self.config.algo
        return {key: code[key] for key in keys if key in code}

    def with_code(
        self, given: Mapping[str, Any], needed: Sequence[str] = TO_PLAY, **changes: Any
    ) -> Config:
        """The run's config, with its code loaded and with any `changes`.

        `given` must name again each of the `needed` settings that is in `code_to_name`.
        """
        if self.algorithm_name is None:
            raise PegsError(
                f"{self.folder} is a tracked run, with no weights; pegs report shows its scores"
            )
        given = without_none(dict(given))
        missing = {key: name for key, name in self.code_to_name(needed).items() if key not in given}
        for key, name in missing.items():
            if name.startswith("<"):
                raise PegsError(f"{self.folder} needs its {key} {name}; give it again in Python")
        if missing:
            keywords = ", ".join(f"{key}=..." for key in missing)
            function = "resume" if needed == TO_TRAIN else "load_agent, or to train with init"
            raise PegsError(
                f"{self.folder} needs code that is not installed, and a run never imports any; "
                f"if you trust it, give {as_flags(missing)}. "
                f"In Python, pass {keywords} to {function}"
            )
        for key, code in given.items():
            if not self.was_made_with(key, code):
                kept = self.algorithm_name if key == "algo" else getattr(self.config, key, "none")
                name = find_algorithm(code).name if key == "algo" else code
                raise PegsError(f"{self.folder} keeps its {key}: {kept}, not {name}")

        keys = self.config.model_dump(mode="json") | changes
        config = validate(keys | {"algo": given.get("algo", self.config.algo)})
        # However the code was named this time, the run keeps the `algo` that it was made with.
        return loaded(config.model_copy(update={"algo": self.config.algo}), given)

    def was_made_with(self, key: str, code: Any) -> bool:
        """Whether this has the name of the run's `algo`, `network` or `bonus`."""
        if key == "algo":
            return find_algorithm(code).name == self.algorithm_name
        return is_same_code(str(getattr(self.config, key, "")), code)

    def agent(self, weights: str = "best", device: str = "cpu", **code: Any) -> Agent:
        """The agent with the `best` or the `last` weights. `code` is as for `with_code`."""
        if weights not in ("best", "last"):
            raise PegsError(f"weights must be best or last, not {quoted(weights)}")
        return self.agent_of(self.with_code(code, device=device), weights)

    def agent_of(self, config: Config, weights: str = "best") -> Agent:
        """`agent`, for the run's config with its code loaded."""
        path = self.folder / (BEST if weights == "best" else LAST)
        saved = load_tree(path, "weights", "steps" if weights == "best" else "progress")
        puzzles = self.config.training_puzzles
        with fitting(path):
            agent = config.algorithm.agent(config, puzzles, saved["weights"])
            agent._checkpoint = (weights, saved.get("progress", saved)["steps"])

        agent._run_folder = self.folder.absolute()
        agent.trained_on = puzzles
        agent.family = config.family
        agent.trained_before = load_puzzles(config.trained_before)
        return with_training_settings(agent, config)

    @property
    def has_no_checkpoint(self) -> bool:
        """Whether it stopped before its first checkpoint, so that starting again loses nothing."""
        if (self.folder / LAST).exists():
            return False

        metrics = self.folder / METRICS
        rows = read_metrics(metrics) if metrics.exists() else []
        is_tracked = self.algorithm_name is None
        return is_tracked or all(row["step"] == 0 for row in rows)

    def progress(self) -> Progress:
        """The progress at the last checkpoint, or at the very start if there is none yet."""
        if self.has_no_checkpoint:
            return Progress()

        checkpoint = self.folder / LAST
        if not checkpoint.exists():
            raise PegsError(f"{checkpoint} is missing, so this run cannot go on")
        with fitting(checkpoint):
            fields = load_tree(checkpoint, "progress")["progress"]
            return Progress(**fields)

    def learner_state(self) -> dict[str, Any]:
        """The learner's state at the last checkpoint, for `Learner.restore`."""
        state = dict(load_tree(self.folder / LAST, "learner")["learner"])
        if not state and self.config.algo in BUILT_IN:
            raise PegsError(f"{self.folder} keeps only its weights; go on from it with --init")
        return state

    def best_score(self) -> list[float] | None:
        """The rank that the best weights were saved with, or None if there are none yet."""
        path = self.folder / BEST
        if not path.exists():
            return None
        return load_tree(path, "score")["score"]

    def save_best(self, weights: Weights, steps: int, score: list[float]) -> None:
        save_tree(self.folder / BEST, {"weights": weights, "steps": steps, "score": score})

    def save_last(
        self,
        weights: Weights,
        progress: Progress,
        learner: dict[str, Any],
        diagnostics: dict[str, Any] | None = None,
    ) -> None:
        tree = {
            "weights": weights,
            "progress": asdict(progress),
            "learner": learner,
            "diagnostics": diagnostics,
        }
        save_tree(self.folder / LAST, tree)

    def diagnostics(self) -> dict[str, Any]:
        """The checkpoint's `film` and `episodes`. Formats 1 and 2 have neither."""
        if not (self.folder / LAST).exists():
            return {}
        tree = load_tree(self.folder / LAST, "diagnostics", optional=True)
        return tree["diagnostics"] or {}


def fresh_folder(config: Config, seeds: int | None = None) -> Path:
    """A folder name under `runs/` that no parallel run, or sweep of `seeds`, will choose."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    algo = re.sub(r"\W+", "-", config.algorithm.name)
    random_suffix = secrets.token_hex(2)
    which = f"{seeds}seeds" if seeds else f"seed{config.seed}"
    return Path("runs") / f"{algo}-{which}-{stamp}-{random_suffix}"


def remove_run(folder: Path) -> None:
    """Delete the files of a run that has nothing to keep, and leave its folder free for another."""
    shutil.rmtree(folder / EVENTS, ignore_errors=True)
    for name in (BEST, LAST, METRICS, RUN_JSON):
        (folder / name).unlink(missing_ok=True)


def require_unused(folder: Path) -> None:
    """Refuse to make a run anywhere but in a new or an empty folder."""
    require_not_a_run_file(folder)
    if (folder / RUN_JSON).exists():
        raise PegsError(f"{folder} already holds a run; use --resume, or choose another folder")
    if folder.exists() and not _is_empty_folder(folder):
        raise PegsError(f"{folder} exists and is not an empty folder; choose another")


def _is_empty_folder(path: Path) -> bool:
    """What is left by a run that was killed before it wrote its record does not count."""
    return path.is_dir() and set(path.iterdir()) <= {path / LOCK, *_half_written(path)}


def _half_written(folder: Path) -> list[Path]:
    return [file for name in RUN_FILES for file in folder.glob(f".{name}*{PARTIAL}")]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. With `flock`, the system frees the lock if the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise PegsError(
            f"{folder} is being written by another process; if none is running on any host, "
            f"delete {folder / LOCK}"
        ) from None
    with held:
        for leftover in _half_written(folder):
            leftover.unlink()
        yield


@contextmanager
def fitting(path: Path) -> Iterator[None]:
    """Report saved arrays that do not fit the run's config as damage."""
    try:
        yield
    except PegsError:
        raise
    except (KeyError, IndexError, ValueError, TypeError, RuntimeError) as error:
        if is_users_error(error):
            raise
        if isinstance(error, RuntimeError) and _DEVICE_TROUBLE.search(str(error)):
            raise PegsError(f"cannot load {path}: {one_line(error)}") from None
        raise PegsError(f"{path} is damaged: it does not fit the config in {RUN_JSON}") from None
