"""Expand a sweep file into named, checked configs."""

import itertools
import math
import re
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.utils import activity
from pegs_experiments.runs.config import Config, make_config, overlay, read_config
from pegs_experiments.training.warm_start import inherited

MAX_RUNS = 10_000


def read_plan(path: Path) -> dict[str, Config]:
    """Each run's folder name and config: every `[[variant]]` crossed with the `[grid]`."""
    base = read_config(path)
    grid, variants = base.pop("grid", {}), base.pop("variant", [{}])
    if not isinstance(variants, list) or not variants or not all(type(v) is dict for v in variants):
        raise PegsError(f"{path}: write each variant as a [[variant]] table")
    if not isinstance(grid, dict):
        raise PegsError(f"{path}: write the grid as a [grid] table")
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise PegsError(f"{path}: the grid's {key} must be a list of values")
        if any(key in variant for variant in variants):
            raise PegsError(f"{path}: {key} is set by both the grid and a variant")
    if len(variants) * math.prod(map(len, grid.values())) > MAX_RUNS:
        raise TooLargeError(f"{path} is past the limit of {MAX_RUNS:,} runs")

    plan: dict[str, Config] = {}
    seen: set[str] = set()
    for variant, *values in itertools.product(variants, *grid.values()):
        if len(plan) > 100:
            activity.report(f"Checking the runs: {len(plan):,}")
        cell = dict(zip(grid, values, strict=True))
        keys = overlay(overlay(base, variant), cell)
        unnamed = {} if "name" in variant else variant
        words = [_word(key, value) for key, value in (unnamed | cell).items() if key != "seed"]
        if "name" in keys and "name" not in cell:
            words.insert(0, str(keys["name"]))
        name = " ".join(words)
        try:
            config = make_config(**inherited(keys | {"name": name or None}))
        except PegsError as error:
            raise type(error)(f"{path}: {name + ': ' if name else ''}{error}") from None
        if config.model_dump_json() not in seen:
            seen.add(config.model_dump_json())
            plan[_folder_name(config, plan)] = config
    return plan


def _word(key: str, value: Any) -> str:
    if key in ("algo", "name", "puzzles", "family"):
        items = value if isinstance(value, list) else [value]
        return "+".join(item.stem if isinstance(item, Path) else str(item) for item in items)
    return f"{key}={str(value).lower()}"


def _folder_name(config: Config, taken: dict[str, Config]) -> str:
    name = (config.name or config.algorithm.name).lower()
    stem = re.sub(r"[^a-z0-9_.+]+", "-", name).strip("-.")[:100]
    names = (f"{stem or 'run'}{f'-{n}' * (n > 1)}-seed{config.seed}" for n in itertools.count(1))
    return next(name for name in names if name not in taken)
