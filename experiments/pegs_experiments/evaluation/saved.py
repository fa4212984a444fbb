"""The file of outcomes, which a report reads without the agent. See docs/reports.md."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt, TypeAdapter, ValidationError

from jumping_pegs.errors import PegsError, TooLargeError, quoted, whole_number
from jumping_pegs.exact.references import Basis, References
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Move, replay
from jumping_pegs.utils.files import MIB, read_text, user_path
from pegs_agents.planners.choice import choose_search
from pegs_agents.planners.games import ENDINGS
from pegs_experiments.evaluation.deriving import result_of, with_search
from pegs_experiments.evaluation.outcomes import KEPT_MOVES, Outcomes
from pegs_experiments.evaluation.results import Rates, Result, Scrambled
from pegs_experiments.runs.layout import require_not_a_runs
from pegs_experiments.runs.storage import write_bytes

Record = TypeVar("Record", Rates, Scrambled, Result)

KIND = "jumping-pegs outcomes"
FORMAT = 1
_MAX_BYTES = 256 * MIB
_ENDING_NAMES: list[str] = [ending or "solved" for ending in ENDINGS]
_BASIS_NAMES = [basis.name.lower() for basis in Basis]


@dataclass(frozen=True)
class Played:
    """One puzzle's result, and the first moves of the game from its start."""

    puzzle: Puzzle
    result: Result
    moves: list[Move]


@dataclass(frozen=True)
class SavedFile:
    """A run's own file has no name."""

    played: list[Played]
    unreadable: Mapping[Puzzle, str]
    name: str | None = None
    seed: int = 0


def save_results(results: Iterable[Result], file: str | Path, name: str | None, seed: int) -> None:
    path = user_path(file)
    if path.is_dir():
        raise PegsError(f"{path} is a folder; name a file")
    require_not_a_runs(path)
    write_bytes(path, results_as_bytes(results, path.stem if name is None else name, seed))


def results_as_bytes(results: Iterable[Result], name: str, seed: int) -> bytes:
    played = []
    for result in results:
        if result.outcomes is None:
            raise PegsError(f"the result for {result.puzzle} has no games to save")
        played.append(Played(result.outcomes.puzzle, result, result.outcomes.opening_moves))
    if not played:
        raise PegsError("there are no results to save")
    return as_bytes(SavedFile(played, {}, checked_name(name), checked_seed(seed)))


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise PegsError(f"name must be one line of text, not {quoted(name)}")
    return name


def checked_seed(seed: object) -> int:
    return whole_number("seed", seed, 0, 2**32 - 1)


def as_bytes(saved: SavedFile) -> bytes:
    entries = list(map(_write_entry, saved.played))
    for puzzle, why in saved.unreadable.items():
        entries.append({"keys": puzzle.to_dict(), "unreadable": why})
    header = {"kind": KIND, "format": FORMAT, "name": saved.name, "seed": saved.seed}
    data = json.dumps(header | {"boards": entries}, separators=(",", ":")).encode()
    if len(data) > _MAX_BYTES:
        raise TooLargeError(f"outcomes are limited to {_MAX_BYTES // MIB} MiB; play fewer starts")
    return data


def holds_outcomes(path: Path) -> bool:
    """Whether a file is JSON that names our kind. It tells ours from others in a folder."""
    with path.open("rb") as stream:
        head = stream.read(16)
        return b"{" in head and f'"{KIND}"'.encode() in head + stream.read(_MAX_BYTES)


def load_file(path: Path) -> SavedFile:
    """Read and check a file. One from a run of format 2 has results alone, and no header."""
    text = read_text(path, _MAX_BYTES)
    try:
        record = json.loads(text)
        if (version := record.get("format", FORMAT)) != FORMAT:
            raise _NewerFormatError(
                f"{path} has format {quoted(version)} and this release reads {FORMAT}; "
                "upgrade jumping-pegs"
            )
        entries = record["boards"]
        name = record.get("name")
        return SavedFile(
            played=[_read_entry(entry) for entry in entries if "unreadable" not in entry],
            unreadable={
                Puzzle(**entry["keys"]): str(entry["unreadable"])
                for entry in entries
                if "unreadable" in entry
            },
            name=None if name is None else checked_name(name),
            seed=checked_seed(record.get("seed", 0)),
        )
    except _NewerFormatError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise PegsError(f"{path} is damaged: {place}: {first['msg']}") from None
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise PegsError(f"{path} is damaged: {error}") from None


class _NewerFormatError(PegsError):
    """A file that a later release wrote."""


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True)


class _Columns(_Strict):
    """`Outcomes` in a file: a list for each field, with an entry for each game."""

    sampling: str
    boards: list[str]
    reference: list[int]
    basis: list[str]
    steps: list[NonNegativeInt]
    illegal_actions: list[NonNegativeInt]
    ending: list[str]
    nodes_expanded: list[NonNegativeInt]
    began_well: list[bool] | None
    opening: list[list[int]] | None


class _Games(_Strict):
    """One planner's games on one puzzle."""

    start: _Columns
    scrambled: _Columns | None


class _Entry(_Strict):
    """All the games on one puzzle."""

    trained_on: bool | None
    family: str | None
    conjectured: int | None
    greedy: _Games
    search: dict[str, Any] | None = None
    searched: _Games | None = None
    untrained: _Games | None = None


def _write_entry(played: Played) -> dict[str, Any]:
    """`result` is for people and scripts. It is read back only where there are no outcomes."""
    result = played.result
    entry: dict[str, Any] = {"keys": played.puzzle.to_dict(), "result": result.to_dict()}
    if result.outcomes is None:
        return entry | {"played": played.moves}
    beside = result.search
    games = _Entry(
        trained_on=result.trained_on,
        family=result.family,
        conjectured=result.conjectured,
        greedy=_write_games(beside.greedy if beside else result),
    )
    if beside:
        games.search = beside.search.options
        games.searched = _write_games(result)
        games.untrained = _write_games(beside.untrained) if beside.untrained else None
    return entry | {"outcomes": games.model_dump()}


def _write_games(result: Result) -> _Games:
    assert result.outcomes
    scrambled = result.scrambled_outcomes
    return _Games(
        start=_write_columns(result.outcomes),
        scrambled=_write_columns(scrambled) if scrambled else None,
    )


def _write_columns(games: Outcomes) -> _Columns:
    return _Columns(
        sampling=games.sampling,
        boards=games.puzzle.texts(games.boards).tolist(),
        reference=games.references.moves.tolist(),
        basis=[_BASIS_NAMES[basis] for basis in games.references.basis.tolist()],
        steps=games.steps.tolist(),
        illegal_actions=games.illegal_actions.tolist(),
        ending=[_ENDING_NAMES[ending] for ending in games.endings.tolist()],
        nodes_expanded=games.nodes_expanded.tolist(),
        began_well=None if games.began_well is None else games.began_well.tolist(),
        opening=None if games.opening is None else games.opening.tolist(),
    )


def _read_entry(entry: dict[str, Any]) -> Played:
    puzzle = Puzzle(**entry["keys"])
    if "outcomes" not in entry:
        moves = [(source, target) for source, target in entry["played"]]
        replay(puzzle, moves)
        return Played(puzzle, _read_bare_result(entry["result"]), moves)

    saved = _Entry.model_validate(entry["outcomes"])

    def read(games: _Games) -> Result:
        start = _read_columns(puzzle, games.start)
        _check_opening(start)
        scrambled = _read_columns(puzzle, games.scrambled) if games.scrambled else None
        result = result_of(start, scrambled, saved.trained_on)
        return replace(result, family=saved.family, conjectured=saved.conjectured)

    greedy = read(saved.greedy)
    result = greedy
    search = choose_search(**saved.search) if saved.search else None
    if search and saved.searched:
        control = read(saved.untrained) if saved.untrained else None
        result = with_search(read(saved.searched), search, greedy, control)
    assert greedy.outcomes
    return Played(puzzle, result, greedy.outcomes.opening_moves)


def _read_columns(puzzle: Puzzle, columns: _Columns) -> Outcomes:
    for name, column in columns:
        if name != "opening" and isinstance(column, list) and len(column) != len(columns.boards):
            raise ValueError(f"{name} does not have an entry for each board of {puzzle}")
    basis = np.array(list(map(_BASIS_NAMES.index, columns.basis)), np.int8)
    games = Outcomes(
        puzzle=puzzle,
        sampling=columns.sampling,
        boards=puzzle.batch(*columns.boards),
        references=References(np.array(columns.reference, np.int64), basis),
        steps=np.array(columns.steps, np.int64),
        illegal_actions=np.array(columns.illegal_actions, np.int64),
        endings=np.array(list(map(_ENDING_NAMES.index, columns.ending)), np.int8),
        nodes_expanded=np.array(columns.nodes_expanded, np.int64),
        began_well=None if columns.began_well is None else np.array(columns.began_well, bool),
        opening=None if columns.opening is None else np.array(columns.opening, np.int64),
    )
    moves = games.steps - games.illegal_actions
    if (games.solved & (moves < games.references.moves)).any():
        raise ValueError(f"a solution of {puzzle} is shorter than the fewest moves")
    return games


def _check_opening(start: Outcomes) -> None:
    """Replay the kept moves of the game from the start, and hold its numbers to them."""
    (board,) = start.boards
    opening = start.opening_moves
    game = replay(start.puzzle, opening, board.tobytes())
    moves = start.steps[0] - start.illegal_actions[0]
    is_whole = moves <= KEPT_MOVES
    if len(opening) != min(moves, KEPT_MOVES) or (is_whole and game.solved != start.solved[0]):
        raise ValueError(f"the moves on {start.puzzle} do not give the result that is claimed")


def _read_bare_result(flat: dict[str, Any]) -> Result:
    """Undo `Result.to_dict`. Format 2 left illegal actions out of `excess`, so that is redone."""
    scrambled = None
    if "starts" in flat:
        layers = {row["distance"]: _from_flat(Rates, row) for row in flat.get("by_distance", ())}
        scrambled = replace(_from_flat(Scrambled, flat), by_distance=layers or None)
    result = replace(_from_flat(Result, flat, solution=None), scrambled=scrambled)
    if result.steps is None or result.optimum is None:
        return result
    return replace(result, excess=result.steps - result.optimum)


def _from_flat(kind: type[Record], flat: dict[str, Any], **others: Any) -> Record:
    """A dataclass from those of its fields that are numbers or text, each checked."""
    for each in fields(kind):
        if each.name in flat and each.name != "by_distance":
            others[each.name] = _checker(each.type).validate_python(flat[each.name])
    return kind(**others)


_checker: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
