"""Read and check the files that `Entry.save` writes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.utils.files import MIB, user_path
from jumping_pegs.utils.run_layout import RUN_JSON, SWEEP_JSON
from pegs_experiments.benchmarking.actions import solves
from pegs_experiments.benchmarking.entry import FORMAT, KIND, Entry, Play, SizeScore, Training
from pegs_experiments.benchmarking.track import TRACK_FILES, BoardSet, Track, load_track
from pegs_experiments.evaluation.saved import checked_name, checked_seed, holds_outcomes, names_kind
from pegs_experiments.runs.migrations import with_new_names
from pegs_experiments.runs.storage import FileModel, read_json

_MAX_BYTES = 64 * MIB
BASELINES = Path(__file__).parent / "baselines"


class _Size(FileModel):
    puzzle: str
    steps: list[NonNegativeInt | None]
    unreadable: str | None
    actions: list[str | None] | None = None
    nodes: list[NonNegativeInt] | None = None
    first_successes: list[NonNegativeInt | None] | None = None
    first_optimals: list[NonNegativeInt | None] | None = None


class _File(FileModel):
    """The fields that are read back. The others are for people and scripts."""

    format: PositiveInt
    track: str
    version: int
    checksum: str
    validation: bool
    quick: bool
    name: str
    seed: int
    play: Play
    search: str | None
    trained_outside: list[str] | None
    training: Training | None
    sizes: list[_Size]
    notes: list[str]
    is_named: bool = True
    tuned: bool = False
    checked: bool = True
    broken_rule: str | None = None


def entry_files(source: str | Path) -> list[Path]:
    """The file itself if it is an entry, or those in a folder and its subfolders."""
    return [file for file in _files_in(user_path(source)) if names_kind(file, KIND)]


def entries_in(source: str | Path) -> list[Entry]:
    return [load_entry(file) for file in entry_files(source)]


def unknown_files(source: str | Path) -> list[Path]:
    """A folder's JSON files that are neither entries nor outcomes, such as an empty one."""
    files = [file for file in _files_in(user_path(source)) if file.suffix.lower() == ".json"]
    return [file for file in files if not (names_kind(file, KIND) or holds_outcomes(file))]


def _files_in(path: Path, only_json: bool = False) -> Iterator[Path]:
    """Runs and hidden folders hold no entries. In a subfolder, only a `.json` file can be one."""
    if path.is_file():
        if path.name != SWEEP_JSON and (path.suffix == ".json" or not only_json):
            yield path
    elif not (path / RUN_JSON).exists():
        for child in sorted(path.glob("[!.]*")):
            if child.is_file():
                yield from _files_in(child, only_json)
            elif not child.is_symlink():
                yield from _files_in(child, only_json=True)


def baselines(track: Track) -> list[Entry]:
    """The entries that ship with the package. The tests replay them."""
    return [load_entry(file, replay=False) for file in entry_files(BASELINES / track.key)]


def load_entry(path: Path, replay: bool = True) -> Entry:
    saved = read_json(path, _File, _MAX_BYTES)
    try:
        return _checked(saved, replay)
    except PegsError as error:
        raise PegsError(f"cannot use {path}: {error}") from None


def _checked(saved: _File, replay: bool) -> Entry:
    if saved.format > FORMAT:
        raise PegsError(f"it has format {saved.format}; upgrade jumping-pegs")
    key = f"{saved.track}-v{saved.version}"
    if key not in TRACK_FILES:
        raise PegsError(f"this release has no track {quoted(key)}; upgrade jumping-pegs")
    track = load_track(key, saved.validation, saved.quick)
    if saved.checksum != track.checksum:
        raise PegsError(f"it was played on another version of the track {track.name}")
    if saved.search and saved.play in ("greedy", "sampled"):
        raise PegsError(f"it names a search, so its play is not {saved.play}")
    if [size.puzzle for size in saved.sizes] != [size.name for size in track.sizes]:
        raise PegsError("it does not have one episode for each board of the track")

    sizes = []
    for boards, size in zip(track.sizes, saved.sizes, strict=True):
        _require_possible(boards, size, track.max_nodes)
        if replay and size.actions is not None:
            _require_moves_give_steps(boards, size.steps, size.actions)
        further = size.model_dump(exclude={"puzzle", "steps"})
        sizes.append(SizeScore(boards, boards.outcomes(size.steps), **further))

    return Entry(
        track=track,
        name=checked_name(saved.name),
        seed=checked_seed(saved.seed),
        play=saved.play,
        search=None if saved.search is None else checked_name(saved.search),
        sizes=sizes,
        trained_outside=saved.trained_outside,
        training=saved.training and _with_new_names(saved.training),
        notes=saved.notes,
        is_named=saved.is_named,
        tuned=saved.tuned,
        is_watched=saved.checked,
        broken_rule=None if saved.broken_rule is None else checked_name(saved.broken_rule),
    )


def _with_new_names(training: Training) -> Training:
    config = with_new_names(training.config, training.config.get("algo"))
    return replace(training, config=config)


def _require_possible(boards: BoardSet, size: _Size, max_nodes: int | None) -> None:
    lists = [values for values in vars(size).values() if isinstance(values, list)]
    if any(len(values) != len(boards.boards) for values in lists):
        raise PegsError("it does not have one episode for each board of the track")

    for episode, steps in enumerate(size.steps):
        if steps is None:
            continue
        if not boards.lengths[episode] <= steps <= boards.starts.limits[episode]:
            raise PegsError(
                f"an episode on {boards.name} beats the fewest moves, or the step limit"
            )
        if size.nodes and max_nodes and size.nodes[episode] > max_nodes:
            raise PegsError(f"an episode on {boards.name} counts, but is past the budget of nodes")


def _require_moves_give_steps(
    boards: BoardSet, all_steps: list[int | None], all_actions: list[str | None]
) -> None:
    for board, steps, actions in zip(boards.boards, all_steps, all_actions, strict=True):
        replayed = None
        if actions is not None and solves(boards.puzzle, board, actions):
            replayed = len(actions)
        if steps != replayed:
            raise PegsError(f"the moves of an episode on {boards.name} do not give its steps")
