"""`load_runs` and `load_curves`."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path
from pegs_experiments.evaluation.lookup import SHIPPED
from pegs_experiments.tables.methods import Method, distinct, group, notes_on_copies
from pegs_experiments.tables.records import Contents, RunRecord, is_json, left_out, read_shipped
from pegs_experiments.tables.settings import flat_settings


def load_runs(*paths: str | Path) -> pd.DataFrame:
    """A table with a row for each run. It loads no agent and plays no episode.

    A finished run's `state` is the worst result of its best weights on a training puzzle, from the
    standard start: `optimal`, `solved with waste`, `did not solve`, or `solved, optimum unknown`.
    It can disagree with the last values of the curves. Any other run is `interrupted` (or still
    running), `not started`, `failed` or `damaged`. Hidden folders are not searched.

    Args:
        paths: runs, sweeps, or folders that hold them at any depth.

    Returns:
        The columns `run` (its folder), `method`, `seed`, `state`, `finished` and `error`; a column
        for each setting; and the last value of `step`, `seconds` and each curve. Runs that crashed
        or are unfinished have rows too, so filter by `finished` before you average. A warning
        names anything that is left out, such as a second copy of a run.

    Raises:
        PegsError: if one of the paths holds no run.

    Example:
        >>> runs = load_runs("pretrained")
        >>> runs[["method", "algo", "puzzles", "state"]].to_dict("records")
        [{'method': 'pretrained', 'algo': 'ppo', 'puzzles': 'rows up to 5-5', 'state': 'optimal'}]
    """
    methods, notes = read_methods(paths)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return runs_table(methods)


def load_curves(*paths: str | Path) -> pd.DataFrame:
    """A table with a row for each run and each step at which it logged.

    Args:
        paths: as for `load_runs`.

    Returns:
        The columns `run`, `method`, `seed`, `state` and `finished`; the settings that differ among
        the runs; and `step`, `seconds` and a column for each TensorBoard tag. A warning names
        anything that is left out, such as a run that has no curves.

    Raises:
        PegsError: if one of the paths holds no run.

    Example:
        >>> curves = load_curves("pretrained")
        >>> float(curves["eval/excess_moves"].iloc[-1])
        0.0
    """
    methods, notes = read_methods(paths)
    for method in methods:
        for run in method.runs:
            if not run.curves:
                notes.append(left_out(run.folder, f"has no curves ({run.error or run.state})"))
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return curves_table(methods)


def read_methods(paths: Iterable[str | Path]) -> tuple[list[Method[RunRecord]], list[str]]:
    """The runs at these paths by method, and a sentence for each thing that is left out."""
    runs = []
    notes = []
    for path in paths:
        if not isinstance(path, str | Path):
            raise PegsError(f"give each folder as an argument, not a {type(path).__name__}")
        if path in SHIPPED:
            runs.append(read_shipped(str(path)))
            continue
        contents = Contents.of(user_path(path))
        if not contents.runs:
            raise PegsError(f"{path} is not a run, a sweep or a folder of runs")
        runs += contents.runs
        notes += contents.left_out
        notes += [left_out(file, "is not a run") for file in contents.files if is_json(file)]
    if not runs:
        raise PegsError("give at least one run, sweep or folder of runs")

    methods = group(distinct(runs))
    return methods, notes + notes_on_copies(methods)


def runs_table(methods: Iterable[Method[Any]]) -> pd.DataFrame:
    identities = []
    settings = []
    last_values = []
    for method in methods:
        for run in method.runs:
            identities.append(_identity(method, run) | {"error": run.error})
            settings.append(flat_settings(run.config))
            last_values.append({tag: row[tag] for row in run.curves for tag in row})

    parts = [pd.DataFrame(rows) for rows in (identities, settings, last_values)]
    table = pd.concat(parts, axis="columns")
    return table.astype({column: "Int64" for column in ("seed", "step") if column in table})


def curves_table(methods: Iterable[Method[Any]]) -> pd.DataFrame:
    identities: list[dict[str, Any]] = []
    settings = []
    rows = []
    run_of_row = []
    for method in methods:
        for run in method.runs:
            run_of_row += [len(identities)] * len(run.curves)
            identities.append(_identity(method, run))
            settings.append(flat_settings(run.config))
            rows += run.curves

    all_settings = pd.DataFrame(settings).drop(columns="name", errors="ignore")
    varying = all_settings.loc[:, all_settings.nunique(dropna=False) > 1]
    runs = pd.concat([pd.DataFrame(identities), varying], axis="columns")
    curves = pd.DataFrame(rows) if rows else pd.DataFrame(columns=["step", "seconds"])
    runs_by_row = runs.iloc[run_of_row].reset_index(drop=True)
    table = pd.concat([runs_by_row, curves], axis="columns")
    return table.astype({"seed": "int64", "step": "int64"})


def _identity(method: Method[Any], run: RunRecord) -> dict[str, Any]:
    return {
        "run": run.folder,
        "method": method.label,
        "seed": run.seed,
        "state": run.state,
        "finished": run.finished,
    }
