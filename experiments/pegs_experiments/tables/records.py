"""What a run's folder says about it, and the search for runs in a folder."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.files import printable
from jumping_pegs.utils.run_layout import BEST, LAST, METRICS, RUN_JSON, SWEEP_JSON, is_run
from pegs_experiments.evaluation.lookup import SHIPPED
from pegs_experiments.runs.config import Config, ForeignConfig, checked, saved_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import Row, read_metrics
from pegs_experiments.runs.slips import without_slips
from pegs_experiments.runs.storage import load_tree
from pegs_experiments.sweep.record import SweepRun, read_entries

BASELINE = "baseline"
"""The `status` of an agent that does not learn, such as `random` or `exact`."""
SAVED = "saved outcomes"
"""The `algo` of a run that comes from `Results.save`."""
UNKNOWN = "unknown"
"""The `algo` of a run whose record cannot be read."""
_FINISHED = ("optimal", "steps", "minutes", "callback", "finished", BASELINE)
_STATE_OF_STATUS = {BASELINE: "reference", "unfinished": "interrupted", "pending": "not started"}
"""For a run that did not finish. Any other status, such as `failed`, is also its state."""


@dataclass(eq=False)
class RunRecord:
    """One run, as far as it can be known without loading its agent.

    Attributes:
        folder: where it was found, or the name by which it was asked for.
        config: its settings.
        status: why training stopped, or else `unfinished`, `pending`, `baseline`, `failed: ...`
            or `damaged: ...`.
        curves: the rows of its metrics file.
        saved: its folder, if that could be opened.
        first_budget: the budget that it was begun with, if that is known.
        scored_step: the step of the weights that stand for it: its best or, in a tracked run, the
            last that were evaluated.
        copies: other folders that hold the same seed of the same method, and are not counted.
        is_unpooled: whether it stands alone because two runs like it have one seed.
    """

    folder: str
    config: Config
    status: str
    curves: list[Row] = field(default_factory=list)
    saved: Run | None = None
    first_budget: dict[str, Any] | None = None
    scored_step: float | None = None
    copies: list[str] = field(default_factory=list)
    is_unpooled: bool = False

    @property
    def seed(self) -> int | None:
        """None if its record cannot be read."""
        return None if self.config.algo == UNKNOWN else self.config.seed

    @property
    def finished(self) -> bool:
        """Whether it has no training left to do. Only such runs count in a mean."""
        return self.status in _FINISHED

    @property
    def is_reference(self) -> bool:
        """Whether it is a baseline, such as `random` or `exact`, and not a learner."""
        return self.status == BASELINE

    @property
    def error(self) -> str | None:
        """Why it failed, or what is damaged."""
        return self.status.partition(": ")[2] or None

    @property
    def evaluations(self) -> list[Row]:
        """The rows at which the training puzzles were played. With slips, those played without."""
        rows = self.curves
        if self.config.has_slips:
            rows = [without_slips(row) for row in rows]
        return [row for row in rows if "eval/solve_rate" in row]

    @property
    def first_optimal(self) -> Row:
        """The first evaluation at which every training puzzle was optimal. Empty if none was."""
        return next((row for row in self.evaluations if row.get("eval/optimal_rate") == 1), {})

    @property
    def state(self) -> str:
        """How the run ended or, if it finished, how it plays its training puzzles."""
        if not self.finished or self.is_reference:
            ending, _, _ = self.status.partition(":")
            return _STATE_OF_STATUS.get(ending, ending)
        return self._training_state()

    def _training_state(self) -> str:
        row = next((row for row in self.evaluations if row["step"] == self.scored_step), None)
        if row is None:
            return "not scored"
        if row["eval/solve_rate"] < 1:
            return "did not solve"
        if "eval/optimal_rate" not in row:
            return "solved, optimum unknown"
        return "optimal" if row["eval/optimal_rate"] == 1 else "solved with waste"


def stand_in_config(algo: str, name: str, puzzles: Sequence[Puzzle] = ()) -> Config:
    """A config for something that has none, or whose own cannot be read."""
    keys = {"algo": algo, "name": name, "puzzles": [puzzle.to_dict() for puzzle in puzzles]}
    return checked(ForeignConfig, keys)


def damaged_status(damage: PegsError) -> str:
    return f"damaged: {printable(str(damage))}"


def read_record(folder: Path, name: str, sweep_entry: SweepRun | None = None) -> RunRecord:
    """Read a run's folder. Whatever is wrong with it becomes its status, and is not raised."""
    name = printable(name)
    record = RunRecord(name, stand_in_config(UNKNOWN, name), "unfinished")
    error = sweep_entry["error"] if sweep_entry else None
    try:
        if sweep_entry and sweep_entry["status"] != "done" and not (folder / RUN_JSON).exists():
            record.config = saved_config(sweep_entry["config"])
            record.status = "pending"
        else:
            record.saved = Run(folder)
            error = record.saved.error or error
            _read_training(record, record.saved)
    except PegsError as damage:
        record.status = damaged_status(damage)
        if sweep_entry and not record.saved:  # It is still a seed of its method.
            with suppress(PegsError):
                record.config = saved_config(sweep_entry["config"])

    if error:
        record.status = f"failed: {error}"
    return record


def _read_training(record: RunRecord, run: Run) -> None:
    record.config = run.config
    if (run.folder / LAST).exists() or (run.folder / METRICS).exists():
        record.curves = read_metrics(run.folder / METRICS)
    record.first_budget = run.first_budget()

    progress = run.progress()
    has_trained_on = any(row["step"] > progress.steps for row in record.curves)
    if progress.stopped and not has_trained_on:
        record.status = progress.stopped

    is_tracked = run.algorithm_name is None
    stopped_in_first_evaluation = progress.unscored and not progress.steps
    if is_tracked:
        record.scored_step = max((row["step"] for row in record.evaluations), default=None)
    elif not run.has_no_checkpoint and not stopped_in_first_evaluation:
        record.scored_step = load_tree(run.folder / BEST, "steps")["steps"]


def is_json(file: Path) -> bool:
    return file.suffix.lower() == ".json"


def read_shipped(name: str) -> RunRecord:
    record = read_record(SHIPPED[name], name)
    record.config = record.config.model_copy(update={"name": name})
    return record


@dataclass
class Contents:
    """What a folder holds, at any depth.

    Attributes:
        runs: its runs, with those that a sweep has planned and not begun.
        files: the other files that may hold results. In a subfolder, only a `.json` file may.
        left_out: a sentence for each folder that may hold runs, and was not read.
    """

    runs: list[RunRecord] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, top: Path) -> "Contents":
        """`top` may also be a single file."""
        if top.is_file():
            return cls(files=[top])
        contents = cls()
        planned: dict[Path, SweepRun] = {}
        for folder in _folders(top, set(), contents.left_out):
            for path, entry in _planned_runs(folder).items():
                planned[path] = entry
                contents.runs.append(read_record(path, str(path), entry))
            if folder in planned:
                continue
            if is_run(folder):
                contents.runs.append(read_record(folder, str(folder)))
                continue

            if (folder / BEST).exists() or (folder / METRICS).exists():
                contents.left_out.append(left_out(folder, f"has no {RUN_JSON}"))
            for file in sorted(folder.glob("[!.]*")):
                if (folder == top or is_json(file)) and file.is_file() and file.name != SWEEP_JSON:
                    contents.files.append(file)
        return contents


def left_out(path: object, reason: str) -> str:
    return printable(f"Left out {path}, which {reason}.")


def _folders(folder: Path, visited: set[Path], notes: list[str]) -> Iterator[Path]:
    """This folder and those below it. Links are followed, and no folder comes twice."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    try:
        subfolders = sorted(path for path in folder.iterdir() if path.is_dir())
    except OSError as error:
        notes.append(left_out(folder, f"cannot be read: {error.strerror}"))
        return

    yield folder
    for subfolder in subfolders:
        if subfolder.name.startswith("."):
            notes.append(left_out(subfolder, "is a hidden folder"))
        else:
            yield from _folders(subfolder, visited, notes)


def _planned_runs(folder: Path) -> dict[Path, SweepRun]:
    """If the folder is a sweep, the folder and the entry of each run in its record."""
    if (folder / SWEEP_JSON).exists():
        with suppress(PegsError):  # If the record is damaged, the runs are found as subfolders.
            return {folder / entry["name"]: entry for entry in read_entries(folder)}
    return {}
