"""Expand a sweep file into named, checked configs."""

import itertools
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError, TooLargeError
from jumping_pegs.utils import activity
from pegs_experiments.runs.config import (
    Config,
    make_config,
    migrated_file_keys,
    overlay,
    read_config,
    saved_config,
)
from pegs_experiments.sweep.record import read_entries
from pegs_experiments.training.warm_start import inherited

MAX_RUNS = 10_000
_RUNS_BEFORE_PROGRESS = 100
"""A plan of up to this many runs is checked without showing progress."""
_LONGEST_STEM = 100
"""A folder's name takes at most this many bytes from its run's name."""
_SELF_EXPLANATORY_KEYS = ("algo", "name", "puzzles", "family")
"""A run's name shows these by their value alone, and other settings as `key=value`."""


def read_plan(path: Path, out: Path | None = None) -> dict[str, Config]:
    """Each run's folder name and config: every `[[variant]]` crossed with the `[grid]`.

    Combinations that give the same config are one run. `out` is the sweep's folder.
    """
    stored = _stored_configs(out) if out else {}
    earlier_defaults = _earlier_defaults(stored.values())
    stored_folders: dict[tuple[str | None, int], list[str]] = {}
    for folder_name, config in stored.items():
        stored_folders.setdefault((config.name, config.seed), []).append(folder_name)
    base = read_config(path)
    grid = base.pop("grid", {})
    variants = base.pop("variant", [{}])
    _check_grid_and_variants(path, grid, variants)
    keys_in_file = {*base, *grid, *itertools.chain.from_iterable(variants)}

    plan: dict[str, Config] = {}
    seen: set[str] = set()
    for variant, *grid_values in itertools.product(variants, *grid.values()):
        if len(plan) > _RUNS_BEFORE_PROGRESS:
            activity.report(f"Checking the runs: {len(plan):,}")
        grid_point = dict(zip(grid, grid_values, strict=True))
        config = _run_config(path, base, variant, grid_point, earlier_defaults, keys_in_file)

        config_json = config.model_dump_json()
        if config_json not in seen:
            seen.add(config_json)
            # A run keeps its folder, even if an earlier release named that in another way.
            own_folders = stored_folders.get((config.name, config.seed), [])
            folder_name = (
                own_folders.pop(0) if own_folders else _folder_name(config, {*plan, *stored})
            )
            plan[folder_name] = config
    return plan


def seeds_plan(keys: dict[str, Any], count: int) -> dict[str, Config]:
    """The plan for one run's keys with `count` seeds, from its own seed on."""
    first_seed = make_config(**keys).seed
    plan = {}
    for seed in range(first_seed, first_seed + count):
        config = make_config(**keys | {"seed": seed})
        plan[_folder_name(config, set())] = config
    return plan


def _stored_configs(out: Path) -> dict[str, Config]:
    """By folder name, the runs in a sweep's record."""
    try:
        return {entry["name"]: saved_config(entry["config"]) for entry in read_entries(out)}
    except PegsError:  # It is new, or its record is damaged and will be written again.
        return {}


def _earlier_defaults(configs: Iterable[Config]) -> dict[str, dict[str, Any]]:
    """For each of a sweep's runs of `value`, by name: the settings that keep its method as it was.

    New runs of `value` have had other defaults since, but a sweep must go on as it began.
    """
    by_name = {}
    for config in configs:
        if config.algo != "value":
            continue
        settings = config.model_dump()
        kept: dict[str, Any] = {}
        if settings["network"] == "conv" and settings["modes"] == 0:
            kept["modes"] = 0
        if settings["starts"] == "standard":
            kept |= {"starts": "standard", "eval_starts": settings["eval_starts"]}
        by_name[config.name or ""] = kept
    return by_name


def _shared_by_all(tables: list[dict[str, Any]]) -> dict[str, Any]:
    first, *others = tables or [{}]
    return {key: first[key] for key in first if all(t.get(key) == first[key] for t in others)}


def _check_grid_and_variants(path: Path, grid: Any, variants: Any) -> None:
    are_tables = isinstance(variants, list) and all(type(variant) is dict for variant in variants)
    if not are_tables or not variants:
        raise PegsError(f"{path}: write each variant as a [[variant]] table")
    if not isinstance(grid, dict):
        raise PegsError(f"{path}: write the grid as a [grid] table")

    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise PegsError(f"{path}: the grid's {key} must be a list of values")
        if any(key in variant for variant in variants):
            raise PegsError(f"{path}: {key} is set by both the grid and a variant")

    grid_points = math.prod(len(values) for values in grid.values())
    if len(variants) * grid_points > MAX_RUNS:
        raise TooLargeError(f"{path} is past the limit of {MAX_RUNS:,} runs")


def _run_config(
    path: Path,
    base: dict[str, Any],
    variant: dict[str, Any],
    grid_point: dict[str, Any],
    earlier_defaults: dict[str, dict[str, Any]],
    keys_in_file: set[str],
) -> Config:
    """The checked config of one run. An error names the file and the run."""
    settings = overlay(base, variant)
    settings = overlay(settings, grid_point)
    name = _run_name(settings, variant, grid_point)
    if name in earlier_defaults:
        settings = earlier_defaults[name] | settings
    elif settings.get("algo") == "value":  # A run that is added must be comparable with the rest.
        shared = _shared_by_all(list(earlier_defaults.values()))
        file_varies_method = any(
            key in shared and key in keys_in_file for key in ("starts", "modes")
        )
        if not file_varies_method:
            settings = shared | settings

    try:
        named_settings = settings | {"name": name or None}
        algo = inherited(named_settings).get("algo", "ppo")
        return make_config(**inherited(migrated_file_keys(named_settings, algo)))
    except PegsError as error:
        place = f"{path}: {name}" if name else str(path)
        raise type(error)(f"{place}: {error}") from None


def _run_name(settings: dict[str, Any], variant: dict[str, Any], grid_point: dict[str, Any]) -> str:
    """Any name that the file gives, then a word for each setting that varies, except the seed.

    A variant's own name stands for all of its settings.
    """
    words = []
    if "name" in settings and "name" not in grid_point:
        words.append(str(settings["name"]))

    varied = grid_point if "name" in variant else variant | grid_point
    for key, value in varied.items():
        if key != "seed":
            words.append(_setting_as_word(key, value))
    return " ".join(words)


def _setting_as_word(key: str, value: Any) -> str:
    """Such as `masks=false`, `dqn` or `1-1+2-1`."""
    if key not in _SELF_EXPLANATORY_KEYS:
        return f"{key}={str(value).lower()}"
    items = value if isinstance(value, list) else [value]
    texts = [item.stem if isinstance(item, Path) else str(item) for item in items]
    return "+".join(texts)


def _folder_name(config: Config, taken: set[str]) -> str:
    """Such as `no-masks-seed0` or, if that is taken, `no-masks-2-seed0`."""
    name = config.name or config.algorithm.name
    safe_name = re.sub(r"[^\w.+]+", "-", name.lower()).strip("-.")
    stem = safe_name.encode()[:_LONGEST_STEM].decode(errors="ignore") or "run"

    folder_name = f"{stem}-seed{config.seed}"
    number = 1
    while folder_name in taken:
        number += 1
        folder_name = f"{stem}-{number}-seed{config.seed}"
    return folder_name
