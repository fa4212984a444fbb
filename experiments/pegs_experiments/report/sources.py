"""Find the runs that a report is asked for, and load their agents or their saved scores."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path
from jumping_pegs.utils.run_layout import SCORES
from pegs_agents.agent import training_puzzles
from pegs_agents.user_code import OtherCodeError
from pegs_experiments.benchmarking.saved import entry_files
from pegs_experiments.evaluation.final_scores import EvaluationResults
from pegs_experiments.evaluation.lookup import BASELINES, SHIPPED, load_agent, names_code, open_run
from pegs_experiments.evaluation.saved import holds_outcomes
from pegs_experiments.report.outcome_files import read_outcomes
from pegs_experiments.report.reported_run import ReportedRun
from pegs_experiments.runs.folder import Run
from pegs_experiments.runs.own_code import TO_PLAY
from pegs_experiments.tables.records import (
    BASELINE,
    Contents,
    RunRecord,
    damaged_status,
    is_json,
    left_out,
    read_shipped,
    stand_in_config,
)


def read_source(
    source: str, code: dict[str, Any], weights: str
) -> tuple[list[ReportedRun], list[str]]:
    """The runs that one argument of `pegs report` names, and a sentence for each thing left out.

    Args:
        source: a baseline, `MODULE:NAME`, a run, a sweep, a file of outcomes, or a folder of those.
        code: the options for a user's own code. `algo` and `network` are for the runs that need
            them, and the others are for `MODULE:NAME`.
        weights: `best` or `last`.
    """
    if source in BASELINES or names_code(source):
        return [_read_agent(source, code)], []
    if source in SHIPPED:
        return [load_run(read_shipped(source), code, weights)], []

    path = user_path(source)
    contents = Contents.of(path)
    runs = [load_run(record, code, weights) for record in contents.runs]
    notes = contents.left_out
    for file in contents.files:
        if holds_outcomes(file):
            runs.append(read_outcomes(file))
        elif is_json(file) and not entry_files(file):  # Entries have a section of their own.
            notes.append(left_out(file, "is not an entry, nor a file of outcomes"))

    if not runs and not entry_files(path):
        if path.is_file():
            raise PegsError(f"{source} is not a run, nor a file that pegs evaluate --save wrote")
        open_run(source)  # Raises an error that says why this is not a run.
    return runs, notes


def _read_agent(source: str, code: dict[str, Any]) -> ReportedRun:
    """A baseline or a user's `MODULE:NAME`, neither of which has a folder."""
    options = {}
    if names_code(source):
        options = {key: value for key, value in code.items() if key not in TO_PLAY}
    agent = load_agent(source, **options)

    config = stand_in_config(source, source, training_puzzles(agent))
    status = "finished" if agent.learned else BASELINE
    return ReportedRun(source, config, status, agent=agent)


def load_run(record: RunRecord, code: dict[str, Any], weights: str) -> ReportedRun:
    """Load the agent if its code is named or installed, and otherwise any scores that it saved."""
    run = ReportedRun(**vars(record))
    saved = run.saved
    if saved is None or run.scored_step is None:
        return run

    try:
        needed = saved.code_to_name()
        if all(key in code and saved.was_made_with(key, code[key]) for key in needed):
            with suppress(OtherCodeError):  # That network may be meant for another of the runs.
                run.agent = saved.agent(weights, **{key: code[key] for key in needed})
                run.code_named = list(needed)
                run.weights = weights
                run.scored_step = saved.progress().steps if weights == "last" else run.scored_step
                return run
        _load_scores(run, saved, saved.folder / SCORES)
    except PegsError as damage:
        if not run.error:
            run.status = damaged_status(damage)
    return run


def _load_scores(run: ReportedRun, saved: Run, file: Path) -> None:
    """Scores stand for a run only if it has not trained since. Earlier releases kept no step."""
    if not file.exists():
        return
    evaluation = EvaluationResults.load(file)
    checkpoint_step = saved.progress().steps
    last_step = max([checkpoint_step, *(int(row["step"]) for row in run.curves)])
    is_tracked = saved.algorithm_name is None

    scored_at = checkpoint_step if evaluation.steps is None else evaluation.steps
    if scored_at < last_step:
        run.stale_scores = scored_at
    elif is_tracked or evaluation.steps is not None or run.finished:
        run.evaluation = evaluation
        run.weights = "last" if is_tracked else "best"
