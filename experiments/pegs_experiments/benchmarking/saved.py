"""Read and check the files that `Entry.save` writes."""

from pathlib import Path

from pydantic import NonNegativeInt

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.rules import replay
from jumping_pegs.utils.files import MIB, user_path
from pegs_experiments.benchmarking.entry import FORMAT, KIND, Entry, Play, SizeScore, Training
from pegs_experiments.benchmarking.track import BoardSet, load_track
from pegs_experiments.evaluation.outcomes import Shorter
from pegs_experiments.evaluation.saved import checked_name, checked_seed, names_kind
from pegs_experiments.runs.storage import FileModel, read_json

_MAX_BYTES = 64 * MIB
_BASELINES = Path(__file__).parent / "baselines"


class _Size(FileModel):
    puzzle: str
    steps: list[NonNegativeInt | None]
    unreadable: str | None


class _File(FileModel):
    """The fields that are read back. The others are for people and scripts."""

    format: int
    track: str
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
    shorter_than_best_known: list[Shorter]
    notes: list[str]
    is_named: bool = True


def entries_in(source: str | Path) -> list[Entry]:
    """The entry in a file, or those in a folder's own files. Anything else has none."""
    path = user_path(source)
    files = sorted(path.glob("*")) if path.is_dir() else [path]
    return [load_entry(file) for file in files if file.is_file() and names_kind(file, KIND)]


def baselines(track: str) -> list[Entry]:
    """The entries that ship with the package."""
    return entries_in(_BASELINES / track)


def load_entry(path: Path) -> Entry:
    saved = read_json(path, _File, _MAX_BYTES)
    try:
        return _checked(saved)
    except PegsError as error:
        raise PegsError(f"cannot use {path}: {error}") from None


def _checked(saved: _File) -> Entry:
    if saved.format != FORMAT:
        raise PegsError(f"it has format {saved.format}; upgrade jumping-pegs")
    track = load_track(saved.track, saved.validation, saved.quick)
    if saved.checksum != track.checksum:
        raise PegsError(f"it was played on another version of the track {track.name}")

    saved_counts = [(size.puzzle, len(size.steps)) for size in saved.sizes]
    if saved_counts != [(size.name, len(size.boards)) for size in track.sizes]:
        raise PegsError("it does not have one game for each board of the track")

    sizes = []
    for boards, size in zip(track.sizes, saved.sizes, strict=True):
        _require_possible(boards, size.steps, saved.shorter_than_best_known)
        sizes.append(SizeScore(boards, boards.outcomes(size.steps), size.unreadable))

    return Entry(
        track=track,
        name=checked_name(saved.name),
        seed=checked_seed(saved.seed),
        play=saved.play,
        search=None if saved.search is None else checked_name(saved.search),
        sizes=sizes,
        trained_outside=saved.trained_outside,
        training=saved.training,
        shorter_than_best_known=saved.shorter_than_best_known,
        notes=saved.notes,
        is_named=saved.is_named,
    )


def _require_possible(size: BoardSet, all_steps: list[int | None], shorter: list[Shorter]) -> None:
    """A game may be shorter than its reference only if the file has moves that show it."""
    solution_from = {game.board: game.solution for game in shorter}
    for board, length, steps in zip(size.boards, size.lengths, all_steps, strict=True):
        if steps is None or steps >= length:
            continue
        moves = solution_from.get(board)
        if moves is None or len(moves) > steps or not replay(size.puzzle, moves, board).solved:
            raise PegsError(f"a game on {size.name} beats its reference, but no moves show how")
