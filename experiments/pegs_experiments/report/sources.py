"""Find the runs that a report is asked for, and read what they saved. Nothing is played here."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.files import printable, user_path
from jumping_pegs.utils.run_layout import LAST, METRICS, RUN_JSON, SCORES, SWEEP_JSON, is_run
from pegs_agents.agent import Agent, training_puzzles
from pegs_agents.planners.search import Search
from pegs_agents.user_code import OtherCodeError
from pegs_experiments.benchmarking.saved import entry_files
from pegs_experiments.diagnosis.state_map import Snapshot, Snapshots
from pegs_experiments.evaluation.final_scores import EvaluationResults
from pegs_experiments.evaluation.lookup import BASELINES, SHIPPED, load_agent, names_code, open_run
from pegs_experiments.evaluation.outcomes import Shorter
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.saved import holds_outcomes, load_file
from pegs_experiments.runs.config import Config, ForeignConfig, checked, saved_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.metrics import Row, read_metrics
from pegs_experiments.runs.own_code import TO_PLAY
from pegs_experiments.sweep.record import SweepRun, read_entries

BASELINE = "baseline"
"""The `status` of an agent that does not learn, such as `random` or `exact`."""
SAVED = "saved outcomes"
"""The `algo` of a run that comes from `Results.save`."""
_UNKNOWN = "unknown"
FINISHED = ("optimal", "steps", "minutes", "callback", "finished")
"""The statuses of a run that trained to its end."""
_STATE_OF_STATUS = {BASELINE: "reference", "unfinished": "interrupted", "pending": "not started"}
"""For a run that did not finish. Any other status, such as `failed`, is also its state."""


@dataclass(eq=False)
class ReportedRun:
    """One run in a report. A baseline, a user's code or a file of outcomes counts as a run too.

    Attributes:
        folder: where it was found, or the name by which it was asked for.
        config: its settings.
        status: why training stopped, or else `unfinished`, `pending`, `baseline`, `failed: ...`
            or `damaged: ...`.
        agent: its agent, if that can be loaded.
        curves: the rows of its metrics file.
        boards: the report's boards, whether or not it can play them.
        results: its greedy results on those boards.
        scrambled: the rates from scrambled boards that the summary gives, and under `puzzle` the
            name of the puzzle that they are from.
        card: all its greedy results and moves, on the report's boards or not.
        copies: other folders that hold the same seed of the same experiment, and are not counted.
        searches: its results with each search.
        snapshots: what its agent did on the boards of a small training puzzle, as training went on.
        first_budget: the budget that it was begun with, if that is known.
        path: the folder that it was read from, if it has one.
        weights: which of them its results are of, `best` or `last`, if it is a run.
        stale_scores: the step of saved scores that are not shown, because it trained on after it.
        code_named: which of `algo` and `network` it needed, and was given.
    """

    folder: str
    config: Config
    status: str
    agent: Agent | None = None
    curves: list[Row] = field(default_factory=list)
    boards: list[Puzzle] = field(default_factory=list)
    results: dict[Puzzle, Result] = field(default_factory=dict)
    scrambled: dict[str, Any] = field(default_factory=dict)
    evaluation: EvaluationResults = field(default_factory=EvaluationResults)
    copies: list[str] = field(default_factory=list)
    searches: dict[Search, dict[Puzzle, Result]] = field(default_factory=dict)
    snapshots: list[Snapshot] = field(default_factory=list)
    first_budget: dict[str, Any] | None = None
    path: Path | None = None
    weights: str | None = None
    stale_scores: int | None = None
    code_named: list[str] = field(default_factory=list)

    def add_searched(self, puzzle: Puzzle, result: Result) -> None:
        """Keep a result under the search that produced it."""
        assert result.search
        results = self.searches.setdefault(result.search.search, {})
        results[puzzle] = result

    @property
    def seed(self) -> int | None:
        """None if its record cannot be read."""
        return None if self.config.algo == _UNKNOWN else self.config.seed

    @property
    def title(self) -> str:
        return "This run" if self.seed is None else f"Seed {self.seed}"

    @property
    def shorter_than_best_known(self) -> list[Shorter]:
        """Its episodes, greedy or searched, that beat a best known length."""
        episodes: list[Shorter] = []
        for results in (self.results, *self.searches.values()):
            for result in results.values():
                episodes += result.shorter_than_best_known
        return episodes

    @property
    def first_optimal(self) -> Row | None:
        """The metrics of the first evaluation at which every training puzzle was optimal."""
        for row in self.curves:
            if row.get("eval/optimal_rate") == 1:
                return row
        return None

    @property
    def state(self) -> str:
        """How the run ended or, if it finished, how it plays the puzzles that it trained on."""
        ending, _, _ = self.status.partition(":")
        if ending not in FINISHED:
            return _STATE_OF_STATUS.get(ending, ending)

        results = self._results_for_state()
        if not results:
            return "not scored"
        logged = self._evaluation_of_unplayed()
        if logged.get("eval/solve_rate", 1) < 1 or not all(result.solved for result in results):
            return "did not solve"
        if logged.get("eval/optimal_rate", 1) < 1 or any(
            result.excess or result.over_best_known or result.illegal_actions for result in results
        ):
            return "solved with waste"
        if all(result.excess == 0 for result in results):
            return "optimal"
        return "solved, optimum unknown"

    @property
    def knows_training_boards(self) -> bool:
        """Whether `state` is about its training puzzles, and not about all that it played."""
        return bool(self.config.puzzles) or any(
            r.trained_on for r in self.evaluation.results.values()
        )

    def _evaluation_of_unplayed(self) -> Row:
        """If some training puzzles were not played here, training's own row for these weights."""
        if self.evaluation.results.keys() >= set(self.config.training_puzzles):
            return {}
        row = next((row for row in self.curves if row["step"] == self.evaluation.steps), {})
        prefix = "no_slip/" if self.config.has_slips else ""
        return {tag.removeprefix(prefix): row[tag] for tag in row if tag.startswith(prefix)}

    def _results_for_state(self) -> list[Result]:
        """Its results on its training puzzles, or all its results if it has none of those.

        The config of saved outcomes lists no puzzles, but each result says if it was trained on.
        """
        results = self.evaluation.results
        in_config = [
            result for puzzle, result in results.items() if puzzle in self.config.training_puzzles
        ]
        marked_as_trained = [result for result in results.values() if result.trained_on]
        return in_config or marked_as_trained or list(results.values())


def read_source(source: str, code: dict[str, Any]) -> Iterator[ReportedRun]:
    """The runs that one argument of `pegs report` names.

    Args:
        source: a baseline, `MODULE:NAME`, a run, a sweep, a file of outcomes, or a folder of those.
        code: the options for a user's own code. `algo` and `network` are for the runs that need
            them, `weights` is for all runs, and the others are for `MODULE:NAME`.
    """
    if source in BASELINES or names_code(source):
        yield _read_agent(source, code)
        return
    if source in SHIPPED:
        shipped = read_run(open_run(source).folder, source, code)
        shipped.config = shipped.config.model_copy(update={"name": source})
        yield shipped
        return

    path = user_path(source)
    if path.is_file():
        if holds_outcomes(path):
            yield _read_outcomes(path)
        elif not entry_files(path):  # Benchmark entries have a section of their own.
            raise PegsError(f"{source} is not a run, nor a file that pegs evaluate --save wrote")
        return

    runs = list(_read_folder(path, code))
    if not runs and not entry_files(path):
        open_run(source)  # Raises an error that says why this is not a run.
    yield from runs


def _stand_in_config(algo: str, name: str, puzzles: Sequence[Puzzle] = ()) -> Config:
    """A config for something that has none, or whose own cannot be read."""
    keys = {"algo": algo, "name": name, "puzzles": [puzzle.to_dict() for puzzle in puzzles]}
    return checked(ForeignConfig, keys)


def _read_agent(source: str, code: dict[str, Any]) -> ReportedRun:
    """A baseline or a user's `MODULE:NAME`, neither of which has a folder."""
    options = {}
    if names_code(source):
        options = {key: value for key, value in code.items() if key not in (*TO_PLAY, "weights")}
    agent = load_agent(source, **options)

    config = _stand_in_config(source, source, training_puzzles(agent))
    status = "finished" if agent.learned else BASELINE
    return ReportedRun(source, config, status, agent)


def _read_folder(folder: Path, code: dict[str, Any]) -> Iterator[ReportedRun]:
    """A sweep's planned runs, then the folder's own run or files of outcomes, then subfolders."""
    planned = _planned_runs(folder)
    for path, entry in planned.items():
        yield read_run(path, str(path), code, entry)

    if is_run(folder):
        yield read_run(folder, str(folder), code)
    else:
        for path in sorted(folder.glob("*")):
            if path.is_file() and holds_outcomes(path):
                yield _read_outcomes(path)

    subfolders: set[Path] = set()
    for file_name in (RUN_JSON, LAST, SWEEP_JSON):
        subfolders.update(path.parent for path in folder.glob(f"*/{file_name}"))
    for subfolder in sorted(subfolders - planned.keys()):
        yield from _read_folder(subfolder, code)


def _planned_runs(folder: Path) -> dict[Path, SweepRun]:
    """If the folder is a sweep, the folder and the entry of each run in its record."""
    if (folder / SWEEP_JSON).exists():
        with suppress(PegsError):  # If the record is damaged, the runs are found as subfolders.
            return {folder / entry["name"]: entry for entry in read_entries(folder)}
    return {}


def _read_outcomes(path: Path) -> ReportedRun:
    """Read a file that `Results.save` wrote. As with a run, any damage becomes its status."""
    name = printable(str(path))
    try:
        saved = load_file(path)
    except PegsError as damage:
        return ReportedRun(name, _stand_in_config(_UNKNOWN, name), _damaged_status(damage))

    is_sampled = any(result.sampled for _, result in saved.played)
    config = _stand_in_config(SAVED, (saved.name or name) + (", sampled" if is_sampled else ""))
    config = config.model_copy(update={"seed": saved.seed})
    run = ReportedRun(name, config, "finished")
    run.evaluation.unreadable.update(saved.unreadable)
    for puzzle, result in saved.played:
        _add_played(run, puzzle, result)
    return run


def _add_played(run: ReportedRun, puzzle: Puzzle, result: Result) -> None:
    """An episode from a given board counts as a puzzle of its own, which starts there."""
    puzzle = puzzle.starting_from(result.start)
    greedy = result.search.greedy if result.search else result
    run.evaluation.results[puzzle] = replace(greedy, puzzle=str(puzzle), start=None)
    if result.search:
        run.add_searched(puzzle, replace(result, puzzle=str(puzzle), start=None))


def read_run(
    folder: Path, name: str, code: dict[str, Any], sweep_entry: SweepRun | None = None
) -> ReportedRun:
    """Read a run's folder. Whatever is wrong with it becomes its status, and is not raised."""
    name = printable(name)
    run = ReportedRun(name, _stand_in_config(_UNKNOWN, name), "unfinished", path=folder)
    error = sweep_entry["error"] if sweep_entry else None

    try:
        if sweep_entry:
            run.config = saved_config(sweep_entry["config"])
            never_began = sweep_entry["status"] != "done" and not (folder / RUN_JSON).exists()
            if never_began:
                run.status = f"failed: {error}" if error else "pending"
                return run

        saved_run = Run(folder)
        run.config = saved_run.config
        error = saved_run.error or error
        if (folder / LAST).exists() or (folder / METRICS).exists():
            run.curves = read_metrics(folder / METRICS)

        run.first_budget = saved_run.first_budget()
        if not saved_run.has_no_checkpoint:
            progress = saved_run.progress()
            run.status = progress.stopped or "unfinished"
            run.snapshots = Snapshots(saved_run.diagnostics().get("film")).snapshots
            stopped_in_first_evaluation = progress.unscored and not progress.steps
            if not stopped_in_first_evaluation:
                _load_agent_or_scores(run, saved_run, code)
    except PegsError as damage:
        run.status = _damaged_status(damage)

    if error:
        run.status = f"failed: {error}"
    return run


def _damaged_status(damage: PegsError) -> str:
    return f"damaged: {printable(str(damage))}"


def _load_agent_or_scores(run: ReportedRun, saved_run: Run, code: dict[str, Any]) -> None:
    """Load the agent if its code is named or installed, and otherwise any scores that it saved."""
    needed = saved_run.code_to_name()
    if all(key in code and saved_run.was_made_with(key, code[key]) for key in needed):
        weights = code.get("weights", "best")
        with suppress(OtherCodeError):  # That network may be meant for another of the runs.
            run.agent = saved_run.agent(weights, **{key: code[key] for key in needed})
            run.code_named = list(needed)
            run.weights = weights
            return
    if (saved_run.folder / SCORES).exists():
        _load_scores(run, saved_run)


def _load_scores(run: ReportedRun, saved_run: Run) -> None:
    """Scores stand for a run only if it has not trained since. Earlier releases kept no step."""
    evaluation = EvaluationResults.load(saved_run.folder / SCORES)
    checkpoint_step = saved_run.progress().steps
    last_step = max([checkpoint_step, *(int(row["step"]) for row in run.curves)])
    is_tracked = saved_run.algorithm_name is None
    if last_step > checkpoint_step:
        run.status = "unfinished"

    scored_at = checkpoint_step if evaluation.steps is None else evaluation.steps
    if scored_at < last_step:
        run.stale_scores = scored_at
    elif is_tracked or evaluation.steps is not None or run.status in FINISHED:
        run.evaluation = evaluation
        run.weights = "last" if is_tracked else "best"
