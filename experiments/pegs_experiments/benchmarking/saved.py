"""The file of one entry: its JSON, and each game's steps, from which the score is derived again."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.rules import replay
from jumping_pegs.utils.files import MIB, read_text, user_path
from jumping_pegs.utils.writing import write_bytes
from pegs_experiments.benchmarking.entry import Entry, Play, SizeScore, Training
from pegs_experiments.benchmarking.track import BoardSet, load_track
from pegs_experiments.evaluation.results import Shorter
from pegs_experiments.evaluation.saved import checked_name, checked_seed, names_kind
from pegs_experiments.runs.layout import output_path

KIND = "jumping-pegs benchmark entry"
FORMAT = 1
_MAX_BYTES = 64 * MIB
_BASELINES = Path(__file__).parent / "baselines"


class _Size(BaseModel):
    model_config = ConfigDict(strict=True)

    puzzle: str
    steps: list[NonNegativeInt | None]
    unreadable: str | None


class _File(BaseModel):
    """The fields that are read back. The others are for people and scripts."""

    model_config = ConfigDict(strict=True)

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


def as_bytes(entry: Entry) -> bytes:
    record = {"kind": KIND, "format": FORMAT, **entry.to_dict()}
    record["sizes"] = [size.to_dict() | {"steps": size.steps} for size in entry.sizes]
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def save_entry(entry: Entry, file: str | Path) -> None:
    path = output_path(file)
    write_bytes(path, as_bytes(entry))


def entries_in(source: str | Path) -> list[Entry]:
    """The entry in a file, or those in a folder's own files. Anything else has none."""
    path = user_path(source)
    files = sorted(path.glob("*")) if path.is_dir() else [path]
    return [load_entry(file) for file in files if file.is_file() and names_kind(file, KIND)]


def baselines(track: str) -> list[Entry]:
    """The entries that ship with the package."""
    return entries_in(_BASELINES / track)


def load_entry(path: Path) -> Entry:
    text = read_text(path, _MAX_BYTES)
    try:
        return _checked(_File.model_validate_json(text))
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"{part}: " for part in fault["loc"])
        raise PegsError(f"{path} is damaged: {place}{fault['msg']}") from None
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
        sizes.append(SizeScore(boards, size.steps, size.unreadable))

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
