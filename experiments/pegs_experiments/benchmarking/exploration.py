"""The exploration tracks, where an entry is a folder of runs: one for each row and seed."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from jumping_pegs.errors import PegsError, counted, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzles
from jumping_pegs.utils import activity
from jumping_pegs.utils.files import printable
from jumping_pegs.utils.run_layout import METRICS, RUN_JSON, SCORES
from pegs_agents.algorithms import find_algorithm
from pegs_agents.user_code import OtherCodeError, is_users_error
from pegs_experiments.benchmarking.entry import (
    NO_EPISODES,
    UNFINISHED,
    Entry,
    SizeScore,
    Solved,
    Training,
)
from pegs_experiments.benchmarking.track import BoardSet, Track, load_track
from pegs_experiments.evaluation.final_scores import EvaluationResults
from pegs_experiments.evaluation.saved import checked_name
from pegs_experiments.evaluation.scoring import play_once
from pegs_experiments.runs.config import PUZZLE_KEYS, Config, make_config, migrated_file_keys
from pegs_experiments.runs.folder import TRACKED, Run
from pegs_experiments.runs.methods import INCIDENTAL_KEYS, Provenance
from pegs_experiments.runs.metrics import read_metrics

_ROOM_FOR_LAST_ROUND = 1.05
"""A learner takes its steps in iterations, so it may end at this multiple of the budget."""
_SET_BY_TRACK = (*PUZZLE_KEYS, "seed", "grid", "variant", "init", "minutes")
_NOT_OF_THE_METHOD = {*INCIDENTAL_KEYS, "puzzles", "name", "max_steps", "eval_every", "alone"}
_NOT_AFRESH = "it does not train afresh"

_Place = tuple[Puzzle, int]
"""A run's row and seed."""
_Seen = Literal["all", "some", "none"]


def plan_track(keys: dict[str, Any], track: Track) -> dict[str, Config]:
    """By the name of its folder, the config of each run that this method needs on the track."""
    if not track.training:
        raise PegsError(f"{track.name} scores one trained agent; give that to pegs benchmark")
    for key in _SET_BY_TRACK:
        if key in keys:
            raise PegsError(f"{track.name} sets the runs and their budget; leave out {key}")
    algorithm = find_algorithm(keys.get("algo", "ppo"))
    takes_env_settings = "reward" in algorithm.settings.model_fields
    if not takes_env_settings:
        raise PegsError(f"{algorithm.name} is not comparable on {track.name}: {NO_EPISODES}")

    keys = migrated_file_keys(keys, algorithm)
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
        return _NOT_AFRESH
    is_ours_to_stop = settings.get("algo") != TRACKED
    if is_ours_to_stop and (settings.get("early_stop") or settings.get("minutes")):
        return "it may stop early"

    for key, allowed in track.training.items():
        value = settings.get(key)
        is_default = value is None or (key == "max_steps" and value == size.puzzle.step_limit)
        if not is_default and value not in allowed:
            wanted = quoted(allowed[0]) if allowed[0] else "the default"
            return f"{key} is {quoted(value)}, not {wanted}"
    return None


def _broken_rule(run: Run, size: BoardSet, track: Track) -> str | None:
    """The rule that a run breaks by its settings, by what was seen of its env, or by its steps."""
    assert track.training
    diagnostics = run.diagnostics()
    for settings in [run.config.model_dump(), *diagnostics.get("tasks", [])]:
        if why := _departure(settings, size, track):
            return why
    if diagnostics.get("trained_elsewhere"):
        return _NOT_AFRESH

    seen = diagnostics.get("episodes") or {}
    if not seen.get("all_standard", True):
        return "an episode had another start or goal"
    if not seen.get("all_default_limits", True):
        return "an episode had another max_steps than the default"
    progress = run.progress()
    if not progress.finished:
        return UNFINISHED

    (budget,) = track.training["steps"]
    steps = max(progress.steps, seen.get("steps", 0))
    if not budget <= steps <= _ROOM_FOR_LAST_ROUND * budget:
        return f"it took {steps:,} steps, not {budget:,}"
    return None


@dataclass(frozen=True)
class _Scored:
    """One run's last episode, and when it first did well. By default, a missing run's.

    Attributes:
        repeats: whether its policy plays that episode again under another seed.
        seen: how many of its steps of training were watched.
    """

    episode: Solved | None = None
    repeats: bool = True
    first_success: int | None = None
    first_optimal: int | None = None
    seen: _Seen = "all"


def enter_runs(folder: Path, track: Track, name: str | None, code: dict[str, Any]) -> Entry:
    """Score the runs in a folder. `code` names the `algo` or the `network` that they need."""
    runs, notes = _runs_that_count(folder, track)
    sizes = _places(track)
    broken_rules = {place: _broken_rule(run, sizes[place], track) for place, run in runs.items()}
    _require_one_method([run for place, run in runs.items() if not broken_rules[place]], name)

    scored: dict[_Place, _Scored] = {}
    for number, (place, run) in enumerate(runs.items()):
        activity.report(f"Playing {run.folder}", number / len(runs), headline=True)
        if code or run.config.algo != TRACKED:
            run.with_code(code)  # Code that is missing or wrong is refused, and is no miss.
        try:
            scored[place] = _score(run, code)
        except PegsError as damage:
            if is_users_error(damage) or isinstance(damage, OtherCodeError):
                raise
            notes.append(_left_out(run.folder, damage))

    missing = len(sizes) - len(scored)
    if missing:
        notes.append(f"a missing run is a miss, and {counted(missing, 'run')} did not count")
    unseen = [each for each in scored.values() if each.seen != "all"]
    if unseen:
        notes.append(
            f"{counted(len(unseen), 'run')} took steps that nobody saw, so the entry is unchecked"
        )

    breaches = [
        printable(f"in {runs[place].folder}, {broken_rules[place]}")
        for place in scored
        if broken_rules[place]
    ]
    if len(breaches) > 1:
        notes.append(f"{len(breaches)} runs broke a rule of the track")

    counting = [runs[place] for place in scored]
    return Entry(
        track=track,
        name=checked_name(_default_name(folder, counting) if name is None else name),
        seed=0,
        play="greedy" if all(each.repeats for each in scored.values()) else "sampled",
        search=None,
        sizes=[_size_score(size, scored) for size in track.sizes],
        trained_outside=[],
        training=_training_of(counting),
        notes=notes,
        is_watched=not unseen,
        broken_rule=breaches[0] if breaches else None,
    )


def _size_score(size: BoardSet, scored: dict[_Place, _Scored]) -> SizeScore:
    of_size = [scored.get((size.puzzle, seed), _Scored()) for seed in size.seeds]
    first_successes = None
    if all(each.seen != "none" for each in of_size):
        first_successes = [each.first_success for each in of_size]
    return SizeScore.of_episodes(
        size,
        [each.episode for each in of_size],
        first_successes=first_successes,
        first_optimals=[each.first_optimal for each in of_size],
    )


def _places(track: Track) -> dict[_Place, BoardSet]:
    return {(size.puzzle, seed): size for size in track.sizes for seed in size.seeds}


def _runs_that_count(folder: Path, track: Track) -> tuple[dict[_Place, Run], list[str]]:
    """Those by their place, and a note for each run that crashed or is not of the track."""
    records = sorted({*folder.glob(RUN_JSON), *folder.rglob(f"*/{RUN_JSON}")})
    if not records:
        raise PegsError(f"{folder} holds no runs; pegs sweep --track {track.name} makes them")
    # Quick mode passes over the track's other runs without a note.
    all_places = _places(load_track(track.key, track.validation))
    wanted_places = _places(track)

    runs: dict[_Place, Run] = {}
    notes = []
    any_belongs = False
    for record in records:
        try:
            run = Run(record.parent)
            puzzle = run.config.largest_puzzle
            seed = run.config.seed
            place = (puzzle, seed)
            if place not in all_places:
                raise PegsError(f"the track has no run of {puzzle} with seed {seed}")
            any_belongs = True
            if run.error or run.progress().stopped is None:
                raise PegsError("it crashed, or is still training")
        except PegsError as reason:
            notes.append(_left_out(record.parent, reason))
            continue

        if place in runs:
            raise PegsError(
                f"{runs[place].folder} and {run.folder} have one row and seed; keep one"
            )
        if place in wanted_places:
            runs[place] = run
    if not any_belongs:
        raise PegsError(f"no run is of {track.title}; see --track and --validation. {notes[0]}")
    return runs, notes


def _left_out(folder: Path, reason: PegsError) -> str:
    return printable(f"{folder} does not count: {reason}")


def _settings(run: Run) -> dict[str, Any]:
    """What all runs of an entry share. Only its name says which loop made a tracked run."""
    settings = run.config.model_dump(mode="json", exclude=_NOT_OF_THE_METHOD)
    if run.config.algo == TRACKED:
        settings["name"] = run.config.name
    return settings


def _method(run: Run, name: str | None) -> dict[str, Any]:
    is_named = name is not None or run.config.name is not None
    method = Provenance(_settings(run), is_recorded=True, is_named=is_named).method()
    if method is None:
        raise PegsError(
            f"the code of {run.folder} is a lambda, a closure, a partial or an object, so give "
            "the entry a name to say that its runs are one method"
        )
    return method


def _require_one_method(runs: list[Run], name: str | None) -> None:
    for run in runs[1:]:
        first_method = _method(runs[0], name)
        method = _method(run, name)
        for key in first_method | method:
            if first_method.get(key) != method.get(key):
                difference = "their bonus's or network's code" if key == "code_hashes" else key
                raise PegsError(
                    f"{runs[0].folder} and {run.folder} differ in {difference}; an entry is one "
                    "method, with the same settings on every row"
                )


def _score(run: Run, code: dict[str, Any]) -> _Scored:
    puzzle = run.config.largest_puzzle
    diagnostics = run.diagnostics()
    if run.config.algo == TRACKED:
        episode = _saved_episode(run, puzzle)
        repeats = diagnostics.get("repeats", True)
    else:
        agent = run.agent("last", **code)
        attempt = play_once(agent, puzzle, seed=0)
        episode = None if attempt.failure else Solved(attempt.moves, attempt.steps)
        repeats = attempt == play_once(agent, puzzle, seed=1)

    rows = read_metrics(run.folder / METRICS)
    successes = (row["episodes/first_success"] for row in rows if "episodes/first_success" in row)
    optimal = (row["step"] for row in rows if row.get("eval/optimal_rate") == 1)
    return _Scored(
        episode=episode,
        repeats=repeats,
        first_success=next(map(int, successes), None),
        first_optimal=next(map(int, optimal), None),
        seen=_steps_seen(diagnostics.get("episodes") or {}, run.progress().steps),
    )


def _steps_seen(episodes: dict[str, Any], logged_steps: int) -> _Seen:
    """Many loops count a call that only resets an episode as a step too."""
    calls = episodes.get("steps", 0) + episodes.get("resets", 0)
    if calls >= logged_steps:
        return "all"
    return "some" if calls else "none"


def _saved_episode(run: Run, puzzle: Puzzle) -> Solved | None:
    """A tracked run has no weights, but has saved the episode of the last policy that it logged."""
    episode = EvaluationResults.load(run.folder / SCORES).results[puzzle].outcomes
    assert episode
    return Solved(episode.opening_moves, int(episode.steps[0])) if episode.solved[0] else None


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
    return Training(_settings(runs[0]), steps, seconds)
