"""`load_episodes`."""

import hashlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path
from jumping_pegs.utils.run_layout import SCORES
from pegs_experiments.benchmarking.entry import Entry
from pegs_experiments.benchmarking.saved import entry_files, load_entry
from pegs_experiments.evaluation.lookup import SHIPPED
from pegs_experiments.evaluation.outcomes import Outcomes
from pegs_experiments.evaluation.results import Result
from pegs_experiments.evaluation.saved import ENDING_NAMES, holds_outcomes, load_file
from pegs_experiments.tables.methods import distinct, group, notes_on_copies
from pegs_experiments.tables.records import Contents, RunRecord, is_json, left_out

_COUNTS = ("steps", "optimum", "excess", "best_known")


def load_episodes(source: Any) -> pd.DataFrame:
    """A table with a row for each episode.

    Args:
        source: what `evaluate` or `benchmark` returned, a file that either saved, a tracked run,
            a folder that holds those at any depth, or a list of any of these.

    Returns:
        The columns `puzzle`, `board`, `steps`, `optimum`, `excess`, `optimal` and `ending`.
        `steps` is missing if the episode was not solved, `optimum` and `optimal` if the optimum is
        not proved, and `excess` in either case. Where there is no proof, `best_known` has the best
        known length. These columns tell the episodes apart:

        - `start`: `standard` for the puzzle's own start, or else how the boards were chosen:
          `all`, `uniform`, `random walks` or `given`;
        - `play`: `greedy`, `sampled`, `search`, or `untrained` for a search's control;
        - `search`, such as `a beam of 16`;
        - `method`, `seed`, and `file` or `run`, for saved episodes; `track`, for benchmark entries.

        A warning names anything that is left out.

    Raises:
        PegsError: if the source holds no episodes, or a file is damaged.

    Example:
        >>> from pegs_experiments import evaluate
        >>> episodes = load_episodes(evaluate("exact", "2-2", starts="all"))
        >>> episodes.groupby("start").size().to_dict()
        {'all': 30, 'standard': 1}
    """
    sources = list(_flattened(source))
    notes: list[str] = []
    tables: list[pd.DataFrame] = []
    for each in sources:
        if isinstance(each, Result):
            tables += _of_result(each, notes)
        elif isinstance(each, Entry):
            tables += _of_entry(each)
    paths = [each for each in sources if isinstance(each, Path)]
    tables += _of_paths(paths, notes)

    if not tables:
        raise PegsError(" ".join(["there are no episodes to load.", *notes[:1]]))
    for note in notes:
        warnings.warn(note, stacklevel=2)
    episodes = pd.concat(tables, ignore_index=True)
    return episodes.astype(dict.fromkeys(_COUNTS, "Int64") | {"optimal": "boolean"})


def _flattened(source: Any) -> Iterator[Result | Entry | Path]:
    if isinstance(source, Result | Entry):
        yield source
    elif isinstance(source, str | Path):
        yield SHIPPED.get(str(source), user_path(source))
    elif isinstance(source, list | tuple):
        for item in source:
            yield from _flattened(item)
    else:
        raise PegsError(f"a {type(source).__name__} holds no episodes; give what evaluate returns")


def _of_paths(paths: list[Path], notes: list[str]) -> Iterator[pd.DataFrame]:
    """A run or a file that is given twice counts once."""
    runs = []
    files = {}
    for path in paths:
        if not path.exists():
            raise PegsError(f"there is no file or folder {path}")
        contents = Contents.of(path)
        runs += contents.runs
        files.update({file.resolve(): file for file in contents.files})
        notes += contents.left_out

    methods = group(distinct(runs))
    notes += notes_on_copies(methods)
    for method in methods:
        for run in method.runs:
            yield from _labelled(_of_run(run, notes), method=method.label, seed=run.seed)

    originals: dict[bytes, Path] = {}
    for file in files.values():
        if not holds_outcomes(file) and not entry_files(file):
            if is_json(file) or file in paths:
                notes.append(left_out(file, "holds neither outcomes nor a benchmark entry"))
            continue
        original = originals.setdefault(hashlib.sha256(file.read_bytes()).digest(), file)
        if original == file:
            yield from _labelled(_of_file(file, notes), file=str(file))
        else:
            notes.append(left_out(file, f"is a copy of {original}"))


def _of_file(file: Path, notes: list[str]) -> Iterator[pd.DataFrame]:
    if entry_files(file):
        yield from _of_entry(load_entry(file))
        return
    saved = load_file(file)
    for _, result in saved.played:
        yield from _labelled(_of_result(result, notes), method=saved.name, seed=saved.seed)


def _of_run(run: RunRecord, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Only tracked runs and runs with the user's code save their episodes."""
    file = Path(run.folder) / SCORES
    if not run.finished:
        notes.append(left_out(run.folder, f"did not finish ({run.state})"))
    elif not file.exists():
        notes.append(left_out(run.folder, "keeps no episodes; load those of evaluate(run)"))
    else:
        yield from _labelled(_of_file(file, notes), run=run.folder)


def _labelled(tables: Iterator[pd.DataFrame], **columns: Any) -> Iterator[pd.DataFrame]:
    return (table.assign(**columns) for table in tables)


def _of_result(result: Result, notes: list[str]) -> Iterator[pd.DataFrame]:
    if result.outcomes is None:
        notes.append(left_out(result.puzzle, "was saved by an older release and has no episodes"))
        return

    greedy = result.search.greedy if result.search else result
    plays: list[tuple[str, str | None, Result]] = []
    plays.append(("sampled" if greedy.sampled else "greedy", None, greedy))
    if result.search:
        search = result.search.search.description
        plays.append(("search", search, result))
        if result.untrained:
            plays.append(("untrained", search, result.untrained))

    for play, search_name, played in plays:
        for outcomes in (played.outcomes, played.scrambled_outcomes):
            if outcomes:
                table = _of_outcomes(outcomes, result.puzzle)
                yield table.assign(play=play, search=search_name, trained_on=result.trained_on)


def _of_entry(entry: Entry) -> Iterator[pd.DataFrame]:
    """An entry keeps no reason for a miss. On an exploration track each episode is of one seed."""
    for size in entry.sizes:
        table = _of_outcomes(size.outcomes, size.puzzle).drop(columns="illegal_actions")
        yield table.assign(
            ending=np.where(size.outcomes.solved, "solved", "not solved"),
            play=entry.play,
            search=entry.search,
            method=entry.name,
            seed=size.boards.seeds if entry.track.training else entry.seed,
            track=entry.track.title,
        )


def _of_outcomes(outcomes: Outcomes, puzzle: str) -> pd.DataFrame:
    references = outcomes.references
    excess = np.where(references.proved, outcomes.excess, np.nan)
    best_known = np.nan if references.best_known is None else references.best_known
    columns = {
        "puzzle": puzzle,
        "board": outcomes.puzzle.texts(outcomes.boards),
        "steps": np.where(outcomes.solved, outcomes.steps, np.nan),
        "optimum": np.where(references.proved, references.moves, np.nan),
        "excess": excess,
        "optimal": np.where(references.proved, excess == 0, np.nan),
        "ending": np.array(ENDING_NAMES)[outcomes.endings],
        "best_known": np.where(references.proved, np.nan, best_known),
        "illegal_actions": outcomes.illegal_actions,
        "solvable": outcomes.solvable,
        "start": outcomes.sampling,
    }
    return pd.DataFrame(columns)
