"""The exploration tracks, where an entry is a folder of runs: one for each row and seed."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from jumping_pegs.errors import PegsError, counted, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import printable
from pegs_agents.algorithms import find_algorithm
from pegs_experiments.benchmarking.entry import NO_EPISODES, Entry, SizeScore, Solved, Training
from pegs_experiments.benchmarking.track import BoardSet, Track, load_track
from pegs_experiments.evaluation.saved import checked_name
from pegs_experiments.evaluation.scorecard import Scorecard
from pegs_experiments.evaluation.scoring import play_once
from pegs_experiments.runs.config import PUZZLE_KEYS, Config, make_config
from pegs_experiments.runs.folder import TRACKED, Run
from pegs_experiments.runs.layout import METRICS, RECORD, SCORES
from pegs_experiments.runs.methods import INCIDENTAL_KEYS
from pegs_experiments.runs.metrics import read_metrics

_ROOM_FOR_LAST_ROUND = 1.05
"""A learner takes its steps in rounds, so it may end at this multiple of the budget."""
_SET_BY_TRACK = (*PUZZLE_KEYS, "seed", "grid", "variant", "init", "minutes")
_NOT_OF_THE_METHOD = {*INCIDENTAL_KEYS, "puzzles", "name", "max_steps", "eval_every", "alone"}


def plan_track(keys: dict[str, Any], track: Track) -> dict[str, Config]:
    """By the name of its folder, the config of each run that this method needs on the track."""
    if not track.training:
        raise PegsError(f"{track.name} scores one trained agent; give that to pegs benchmark")
    for key in _SET_BY_TRACK:
        if key in keys:
            raise PegsError(f"{track.name} sets the runs and their budget; leave out {key}")
    algorithm = find_algorithm(keys.get("algo", "ppo"))
    if "starts" not in algorithm.settings.model_fields:
        raise PegsError(f"{algorithm.name} is not comparable on {track.name}: {NO_EPISODES}")

    frozen = {key: values[0] for key, values in track.training.items()}
    plan = {}
    for size in track.sizes:
        for seed in size.seeds:
            config = make_config(**(frozen | size.rules | keys), puzzles=size.name, seed=seed)
            if why := _departure(config.model_dump(), size, track):
                raise PegsError(f"that goes against the track {track.name}: {why}")
            plan[f"{size.name}-seed{seed}"] = config
    return plan


def _departure(settings: dict[str, Any], size: BoardSet, track: Track) -> str | None:
    """How the settings of a run or of its env go against the track, if they do."""
    assert track.training
    puzzles = load_puzzles(settings["puzzles"])
    if set(puzzles) != {size.puzzle}:
        return f"it trains on {', '.join(map(str, puzzles))}, not on {size.puzzle}"
    if settings.get("init") or settings.get("trained_before"):
        return "it does not train afresh"
    if settings.get("early_stop") or settings.get("minutes"):
        return "it may stop early"

    for key, allowed in track.training.items():
        value = settings.get(key)
        is_default = value is None or (key == "max_steps" and value == size.puzzle.step_limit)
        if not is_default and value not in allowed:
            return f"{key} is {quoted(value)}, not {quoted(allowed[0] or 'the default')}"
    return None


def _why_a_miss(run: Run, size: BoardSet, track: Track) -> str | None:
    """Why a run does not count: by its settings, by what was seen of its env, or by its steps."""
    assert track.training
    settings = run.config.model_dump()
    if run.config.algo == TRACKED:
        del settings["early_stop"]  # Nothing but its own loop stops it.
    diagnostics = run.diagnostics()
    for each in [settings, *diagnostics.get("tasks", [])]:
        if why := _departure(each, size, track):
            return why

    seen = diagnostics.get("episodes") or {}
    if not seen.get("all_standard", True):
        return "an episode had another start or goal"
    progress = run.progress()
    if run.error or not progress.finished:
        return "it did not finish"

    (budget,) = track.training["steps"]
    steps = max(progress.steps, seen.get("steps", 0))
    if not budget <= steps <= _ROOM_FOR_LAST_ROUND * budget:
        return f"it took {steps:,} steps, not {budget:,}"
    return None


@dataclass(frozen=True)
class _Scored:
    """One run's last greedy game, and when it first did well. By default, a missing run's."""

    game: Solved | None = None
    first_success: int | None = None
    first_optimal: int | None = None


def enter_runs(folder: Path, track: Track, name: str | None, code: dict[str, Any]) -> Entry:
    """Score the runs in a folder. `code` names the `algo` or the `network` that they need."""
    runs, notes = _runs_that_count(folder, track)
    _require_one_method(list(runs.values()))
    missing = sum(len(size.boards) for size in track.sizes) - len(runs)
    if missing:
        notes.append(f"a missing run is a miss, and {counted(missing, 'run')} did not count")

    sizes = []
    for number, size in enumerate(track.sizes):
        activity.report(f"Playing {size.name}", number / len(track.sizes), headline=True)
        scored = [_score(runs.get((size.puzzle, seed)), size.puzzle, code) for seed in size.seeds]
        score = SizeScore.of_games(
            size,
            [each.game for each in scored],
            first_successes=[each.first_success for each in scored],
            first_optimals=[each.first_optimal for each in scored],
        )
        sizes.append(score)

    return Entry(
        track=track,
        name=checked_name(_default_name(folder, list(runs.values())) if name is None else name),
        seed=0,
        play="greedy",
        search=None,
        sizes=sizes,
        trained_outside=[],
        training=_training_of(list(runs.values())),
        notes=notes,
    )


def _runs_that_count(folder: Path, track: Track) -> tuple[dict[tuple[Puzzle, int], Run], list[str]]:
    """Those by their puzzle and seed, and a note for each run that does not count."""
    records = sorted(folder.rglob(RECORD))
    if not records:
        raise PegsError(f"{folder} holds no runs; pegs sweep --track {track.name} makes them")
    whole_track = load_track(track.key, track.validation)
    sizes = {(size.puzzle, seed): size for size in whole_track.sizes for seed in size.seeds}
    wanted = {(size.puzzle, seed) for size in track.sizes for seed in size.seeds}

    runs: dict[tuple[Puzzle, int], Run] = {}
    notes = []
    any_belongs = False
    for record in records:
        try:
            run = Run(record.parent)
            place = (run.config.largest_puzzle, run.config.seed)
            if place in sizes:
                any_belongs = True
                why = _why_a_miss(run, sizes[place], track)
            else:
                why = f"the track has no seed {place[1]} of {place[0]}"
        except PegsError as damage:
            why = str(damage)

        if why:
            notes.append(printable(f"{record.parent} does not count: {why}"))
        elif place in runs:
            raise PegsError(
                f"{runs[place].folder} and {run.folder} have one row and seed; keep one"
            )
        elif place in wanted:
            runs[place] = run
    if not any_belongs:
        raise PegsError(f"no run is of {track.title}. {notes[0]}")
    return runs, notes


def _method(run: Run) -> dict[str, Any]:
    return run.config.model_dump(mode="json", exclude=_NOT_OF_THE_METHOD)


def _require_one_method(runs: list[Run]) -> None:
    for run in runs[1:]:
        ours, theirs = _method(runs[0]), _method(run)
        differing = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
        if differing:
            raise PegsError(
                f"{runs[0].folder} and {run.folder} differ in {differing[0]}; an entry is one "
                "method, with the same settings on every row"
            )


def _score(run: Run | None, puzzle: Puzzle, code: dict[str, Any]) -> _Scored:
    if run is None:
        return _Scored()
    rows = read_metrics(run.folder / METRICS)
    successes = (row["episodes/first_success"] for row in rows if "episodes/first_success" in row)
    optimal = (row["step"] for row in rows if row.get("eval/optimal_rate") == 1)
    return _Scored(
        _last_game(run, puzzle, code),
        next(map(int, successes), None),
        next(map(int, optimal), None),
    )


def _last_game(run: Run, puzzle: Puzzle, code: dict[str, Any]) -> Solved | None:
    """A tracked run has no weights, but has saved the game of the last policy that it logged."""
    if run.config.algo != TRACKED:
        attempt = play_once(run.agent("last", **code), puzzle)
        return None if attempt.failure else Solved(attempt.moves, attempt.steps)

    if not (run.folder / SCORES).exists():
        return None
    game = Scorecard.load(run.folder / SCORES).results[puzzle].outcomes
    assert game
    return Solved(game.opening_moves, int(game.steps[0])) if game.solved[0] else None


def _default_name(folder: Path, runs: list[Run]) -> str:
    """The name that the runs share, or else the folder's."""
    names = {run.config.name for run in runs}
    shared = names.pop() if len(names) == 1 else None
    return shared or printable(folder.resolve().name)


def _training_of(runs: list[Run]) -> Training | None:
    """The method's settings, with the mean steps and seconds of a run."""
    if not runs:
        return None
    progresses = [run.progress() for run in runs]
    steps = round(fmean(progress.steps for progress in progresses))
    seconds = round(fmean(progress.seconds for progress in progresses), 1)
    return Training(_method(runs[0]), steps, seconds)
