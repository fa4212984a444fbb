"""Find the runs that a report is asked for, and read what they saved. Nothing is played here."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.files import printable, user_path
from pegs_agents.agent import Agent, training_puzzles
from pegs_agents.algorithms import find_algorithm
from pegs_agents.planners.search import Search
from pegs_experiments.evaluation.lookup import BASELINES, SHIPPED, load_agent, names_code, open_run
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.saved import Played, holds_outcomes, load_file
from pegs_experiments.evaluation.scorecard import Scorecard
from pegs_experiments.runs.config import Config, ForeignConfig, checked, saved_config
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.layout import LAST, METRICS, RECORD, SCORES, SWEEP_RECORD
from pegs_experiments.runs.metrics import Row, read_metrics
from pegs_experiments.sweep.record import read_entries

BASELINE = "baseline"
SAVED = "saved outcomes"
"""The `algo` of a seed that comes from `Results.save`."""
FINISHED = ("optimal", "steps", "minutes", "finished")


@dataclass(eq=False)
class ReportedRun:
    """One run, or a player that has no run.

    `status` is why training stopped, `unfinished`, `pending`, `baseline`, `failed: ...` or
    `damaged: ...`.
    """

    folder: str
    config: Config
    status: str
    agent: Agent | None = None
    curves: list[Row] = field(default_factory=list)
    boards: list[Puzzle] = field(default_factory=list)
    """The report's boards, whether or not it can play them."""
    results: dict[Puzzle, Result] = field(default_factory=dict)
    """Greedy play on those."""
    scrambled: dict[str, Any] = field(default_factory=dict)
    """The rates that the summary gives, and the `puzzle` that they are from."""
    card: Scorecard = field(default_factory=Scorecard)
    beams: dict[Puzzle, Result] = field(default_factory=dict)
    """Those of `searches` that are a beam's. Only programs of earlier releases read it."""
    copies: list[str] = field(default_factory=list)
    """Other folders that hold the same seed of the same experiment, and are not counted."""
    searches: dict[Search, dict[Puzzle, Result]] = field(default_factory=dict)
    """The results that each search helped."""

    def add_searched(self, puzzle: Puzzle, result: Result) -> None:
        assert result.search
        self.searches.setdefault(result.search.search, {})[puzzle] = result
        if result.beam:
            self.beams[puzzle] = result

    @property
    def first_optimal(self) -> Row | None:
        """The first scoring at which every training puzzle was optimal."""
        return next((row for row in self.curves if row.get("eval/optimal_rate") == 1), None)

    @property
    def state(self) -> str:
        """How the run ended or, if it finished, how it plays the puzzles that it trained on."""
        kind = self.status.partition(":")[0]
        if kind not in FINISHED:
            return {
                BASELINE: "reference",
                "unfinished": "interrupted",
                "pending": "not started",
            }.get(kind, kind)
        own = [r for p, r in self.card.results.items() if p in self.config.training_puzzles]
        own = own or [result for result in self.card.results.values() if result.trained_on]
        if not (results := own or list(self.card.results.values())):
            return "not scored"
        if not all(result.solved for result in results):
            return "did not solve"
        if any(result.excess or result.illegal_actions for result in results):
            return "solved with waste"
        return "optimal" if all(r.excess == 0 for r in results) else "solved, optimum unknown"


def read_source(source: str, code: dict[str, Any]) -> Iterator[ReportedRun]:
    """A baseline, `MODULE:NAME`, a run, a sweep, a file of outcomes, or a folder of those."""
    if source in BASELINES or names_code(source):
        options = {key: value for key, value in code.items() if key != "algo"}
        agent = load_agent(source, **options if names_code(source) else {})
        config = _named(source, source, training_puzzles(agent))
        yield ReportedRun(source, config, "finished" if agent.learned else BASELINE, agent)
    elif source in SHIPPED:
        yield _read_run(open_run(source).folder, source, None, code)
    elif user_path(source).is_file():
        if not holds_outcomes(user_path(source)):
            raise PegsError(f"{source} is not a run, nor a file that pegs evaluate --save wrote")
        yield _read_outcomes(user_path(source))
    elif not (seeds := list(_read_folder(user_path(source), code))):
        open_run(source)  # Says why it is no run.
    else:
        yield from seeds


def _named(algo: str, name: str, puzzles: Sequence[Puzzle] = ()) -> Config:
    keys = {"algo": algo, "name": name, "puzzles": [puzzle.to_dict() for puzzle in puzzles]}
    return checked(ForeignConfig, keys)


def _read_folder(folder: Path, code: dict[str, Any]) -> Iterator[ReportedRun]:
    planned = {}
    if (folder / SWEEP_RECORD).exists():
        with suppress(PegsError):  # Without the record, its runs are still found below.
            planned = {folder / entry["name"]: entry for entry in read_entries(folder)}
    for path, entry in planned.items():
        yield _read_run(path, str(path), entry, code)
    if any((folder / name).exists() for name in (RECORD, LAST)):
        yield _read_run(folder, str(folder), None, code)
    else:
        files = sorted(path for path in folder.glob("*") if path.is_file())
        yield from map(_read_outcomes, filter(holds_outcomes, files))
    marks = (RECORD, LAST, SWEEP_RECORD)
    inner = {path.parent for name in marks for path in folder.glob(f"*/{name}")}
    for path in sorted(inner - planned.keys()):
        yield from _read_folder(path, code)


def _read_outcomes(path: Path) -> ReportedRun:
    """As with a run, damage becomes its status."""
    name = printable(str(path))
    try:
        saved = load_file(path)
    except PegsError as damage:
        return ReportedRun(name, _named("unknown", name), f"damaged: {printable(str(damage))}")
    config = _named(SAVED, saved.name or name).model_copy(update={"seed": saved.seed})
    seed = ReportedRun(name, config, "finished")
    seed.card.unreadable.update(saved.unreadable)
    for played in saved.played:
        _add_played(seed, played)
    return seed


def _add_played(seed: ReportedRun, played: Played) -> None:
    """A game from a given board counts as a puzzle of its own, which starts there."""
    result = played.result
    puzzle = played.puzzle.starting_from(result.start)
    greedy = result.search.greedy if result.search else result
    seed.card.results[puzzle] = replace(greedy, puzzle=str(puzzle), start=None)
    seed.card.moves[puzzle] = played.moves
    if result.search:
        seed.add_searched(puzzle, replace(result, puzzle=str(puzzle), start=None))


def _read_run(
    folder: Path, name: str, entry: dict[str, Any] | None, code: dict[str, Any]
) -> ReportedRun:
    """Whatever is wrong with a run becomes its status."""
    name = printable(name)
    seed = ReportedRun(name, _named("unknown", name), "unfinished")
    error = entry and entry["error"]
    try:
        if entry:
            seed.config = saved_config(entry["config"])
            if entry["status"] != "done" and not (folder / RECORD).exists():
                seed.status = f"failed: {error}" if error else "pending"
                return seed
        run = Run(folder)
        seed.config, error = run.config, run.error or error
        if (folder / LAST).exists() or (folder / METRICS).exists():
            seed.curves = read_metrics(folder / METRICS)
        if not run.unborn:
            progress = run.progress()
            seed.status = progress.stopped or "unfinished"
            if progress.steps or not progress.unscored:
                _attach_player(seed, run, code.get("algo"))
    except PegsError as damage:
        seed.status = f"damaged: {printable(str(damage))}"
    if error:
        seed.status = f"failed: {error}"
    return seed


def _attach_player(seed: ReportedRun, run: Run, algo: str | None) -> None:
    if algo is not None and find_algorithm(algo).name == run.algorithm_name:
        seed.agent = run.agent(algo=algo)
    elif run.playable:
        seed.agent = run.agent()
    elif (run.folder / SCORES).exists():
        seed.card = Scorecard.load(run.folder / SCORES)
