"""The file of outcomes, which a report reads without the agent.

It has `kind`, `format`, `name`, `seed`, and in `boards` an entry for each puzzle. An entry has the
puzzle's `keys`, its `result` as `--json` gives it, and the `outcomes` from which a report derives
every number again. Those have a `start` and a `scrambled` table for each of `greedy`, `searched`
and `untrained`, and a `flawed` one for the episode from a shuffled board that a report replays. A
table has these columns, with an entry for each episode:

- `boards`: where it began.
- `steps`, `illegal_actions` and `nodes_expanded`: what it took.
- `ending`: `solved`, or the failure.
- `reference`: the fewest moves known, or -1. Its `basis` is `search`, `formula`, `certificate`,
  `bound`, `unsolvable` or `unknown`.
- `best_known`: the best known lengths, where there are any.
- `began_well`: whether the first action was optimal. It is null without a table of distances.

The `start` and `flawed` tables also have the episode's first 12,000 moves as `opening`. Any table
has, by index, the `shorter_solutions` of episodes that beat the best known length. Those moves are
replayed on reading, and the rest is trusted.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import Field, NonNegativeInt, TypeAdapter

from jumping_pegs.errors import PegsError, TooLargeError, quoted, whole_number
from jumping_pegs.exact.reference import Basis, References
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Move, replay
from jumping_pegs.utils.files import MIB
from pegs_agents.planners.choice import choose_search
from pegs_agents.planners.rollouts import ENDINGS
from pegs_experiments.evaluation.metrics import result_of
from pegs_experiments.evaluation.outcomes import (
    KEPT_MOVES,
    Outcomes,
    PlannerOutcomes,
    PuzzleOutcomes,
)
from pegs_experiments.evaluation.results import Rates, Result, Scrambled
from pegs_experiments.runs.storage import FileModel, read_json

Record = TypeVar("Record", Rates, Scrambled, Result)

KIND = "jumping-pegs outcomes"
FORMAT = 1
_MAX_BYTES = 256 * MIB
_MAX_SEED = 2**32 - 1
_HEAD_BYTES = 16
"""A file is taken for JSON if a brace comes within its first so many bytes."""

# The file has these words where the arrays of `Outcomes` have their indices.
ENDING_NAMES: list[str] = [ending or "solved" for ending in ENDINGS]
_BASIS_NAMES = [basis.name.lower() for basis in Basis]


@dataclass(frozen=True)
class SavedFile:
    """The contents of a file of outcomes.

    `unreadable` says why the agent could not play each of those puzzles. `name` is what reports
    call the method; the file that a run keeps in its own folder has none, but has the `steps`
    of training at which it was made.
    """

    played: list[tuple[Puzzle, Result]]
    unreadable: Mapping[Puzzle, str]
    name: str | None = None
    seed: int = 0
    steps: int | None = None


def results_as_bytes(results: Iterable[Result], name: str, seed: int) -> bytes:
    played = []
    for result in results:
        episode = result.outcomes
        if episode is None:
            raise PegsError(f"the result for {result.puzzle} has no episodes to save")
        played.append((episode.puzzle, result))
    if not played:
        raise PegsError("there are no results to save")

    saved = SavedFile(played, unreadable={}, name=checked_name(name), seed=checked_seed(seed))
    return as_bytes(saved)


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise PegsError(f"name must be one line of text, not {quoted(name)}")
    return name


def checked_seed(seed: object) -> int:
    return whole_number("seed", seed, 0, _MAX_SEED)


def as_bytes(saved: SavedFile) -> bytes:
    entries = [_write_entry(puzzle, result) for puzzle, result in saved.played]
    for puzzle, reason in saved.unreadable.items():
        entries.append({"keys": puzzle.to_dict(), "unreadable": reason})

    record = {
        "kind": KIND,
        "format": FORMAT,
        "name": saved.name,
        "seed": saved.seed,
        "steps": saved.steps,
        "boards": entries,
    }
    data = json.dumps(record, separators=(",", ":")).encode()
    if len(data) > _MAX_BYTES:
        raise TooLargeError(f"outcomes are limited to {_MAX_BYTES // MIB} MiB; play fewer starts")
    return data


def holds_outcomes(path: Path) -> bool:
    return names_kind(path, KIND)


def names_kind(path: Path, kind: str) -> bool:
    """Whether a file looks like JSON and names this kind, unlike others in the same folder."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
        if b"{" not in head:
            return False
        contents = head + stream.read(_MAX_BYTES)
    return f'"{kind}"' in contents.decode(json.detect_encoding(contents), errors="replace")


class _Columns(FileModel):
    """`Outcomes` in a file: a list for each field, with an entry for each episode."""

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
    best_known: list[NonNegativeInt] | None = None
    shorter_solutions: dict[str, list[list[int]]] = Field(default_factory=dict)


class _Episodes(FileModel):
    """One planner's episodes on one puzzle."""

    start: _Columns
    scrambled: _Columns | None
    flawed: _Columns | None = None


class _Entry(FileModel):
    """All the episodes on one puzzle.

    If there was a search, `search` has its options, `searched` its episodes, and `untrained` those
    of its control.
    """

    trained_on: bool | None
    family: str | None
    conjectured: int | None
    greedy: _Episodes
    search: dict[str, Any] | None = None
    searched: _Episodes | None = None
    untrained: _Episodes | None = None
    training_slip: float = 0.0
    sampled: bool = False


class _Board(FileModel):
    """One puzzle. A run of format 2 has a `result` and the moves `played`, and no `outcomes`."""

    keys: dict[str, Any]
    unreadable: str | None = None
    outcomes: _Entry | None = None
    result: dict[str, Any] = Field(default_factory=dict)
    played: list[Move] = Field(default_factory=list)


class _Header(FileModel):
    """A run of format 2 has none of this."""

    format: int = FORMAT
    name: str | None = None
    seed: int = 0
    steps: NonNegativeInt | None = None


class _File(_Header):
    boards: list[_Board]


def load_file(path: Path) -> SavedFile:
    """Read and check a file."""
    version = read_json(path, _Header, _MAX_BYTES).format
    if version != FORMAT:
        raise PegsError(
            f"{path} has format {version} and this release reads {FORMAT}; upgrade jumping-pegs"
        )

    saved = read_json(path, _File, _MAX_BYTES)
    played = []
    unreadable = {}
    try:
        for board in saved.boards:
            puzzle = Puzzle(**board.keys)
            if board.unreadable is None:
                played.append((puzzle, _read_entry(puzzle, board)))
            else:
                unreadable[puzzle] = board.unreadable
        name = None if saved.name is None else checked_name(saved.name)
        return SavedFile(played, unreadable, name, checked_seed(saved.seed), saved.steps)
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise PegsError(f"{path} is damaged: {error}") from None


def _write_entry(puzzle: Puzzle, result: Result) -> dict[str, Any]:
    """One puzzle's entry in the file.

    Its `result` is for people and scripts. That is read back only where there are no `outcomes`,
    from which it is otherwise derived again.
    """
    entry: dict[str, Any] = {"keys": puzzle.to_dict(), "result": result.to_dict()}
    searched = result.search
    greedy = searched.greedy if searched else result
    episodes = _Entry(
        trained_on=result.trained_on,
        family=result.family,
        conjectured=result.conjectured,
        greedy=_write_episodes(greedy),
        training_slip=result.training_slip,
        sampled=result.sampled,
    )
    if searched:
        episodes.search = searched.search.options
        episodes.searched = _write_episodes(result)
        episodes.untrained = _write_episodes(searched.untrained) if searched.untrained else None
    entry["outcomes"] = episodes.model_dump()
    return entry


def _write_episodes(result: Result) -> _Episodes:
    assert result.outcomes
    scrambled = result.scrambled_outcomes
    return _Episodes(
        start=_write_columns(result.outcomes),
        scrambled=_write_columns(scrambled) if scrambled else None,
        flawed=_write_columns(scrambled.flawed) if scrambled and scrambled.flawed else None,
    )


def _write_columns(episodes: Outcomes) -> _Columns:
    best_known = episodes.references.best_known
    shorter_solutions = {}
    for episode, moves in episodes.shorter_solutions.items():
        shorter_solutions[str(episode)] = [list(move) for move in moves]

    return _Columns(
        sampling=episodes.sampling,
        boards=episodes.puzzle.texts(episodes.boards).tolist(),
        reference=episodes.references.moves.tolist(),
        basis=[_BASIS_NAMES[basis] for basis in episodes.references.basis.tolist()],
        steps=episodes.steps.tolist(),
        illegal_actions=episodes.illegal_actions.tolist(),
        ending=[ENDING_NAMES[ending] for ending in episodes.endings.tolist()],
        nodes_expanded=episodes.nodes_expanded.tolist(),
        began_well=None if episodes.began_well is None else episodes.began_well.tolist(),
        opening=None if episodes.opening is None else episodes.opening.tolist(),
        best_known=None if best_known is None else best_known.tolist(),
        shorter_solutions=shorter_solutions,
    )


def _read_entry(puzzle: Puzzle, board: _Board) -> Result:
    saved = board.outcomes
    if saved is None:
        replay(puzzle, board.played)  # Refuses an illegal move.
        return replace(_read_bare_result(board.result), opening=board.played)

    played = PuzzleOutcomes(
        trained_on=saved.trained_on,
        greedy=_read_episodes(puzzle, saved.greedy),
        search=choose_search(**saved.search) if saved.search else None,
        searched=_read_episodes(puzzle, saved.searched) if saved.searched else None,
        untrained=_read_episodes(puzzle, saved.untrained) if saved.untrained else None,
        training_slip=saved.training_slip,
        sampled=saved.sampled,
        family=saved.family,
        conjectured=saved.conjectured,
    )
    return result_of(played)


def _read_episodes(puzzle: Puzzle, episodes: _Episodes) -> PlannerOutcomes:
    start = _read_columns(puzzle, episodes.start)
    _check_opening(start)
    if episodes.scrambled is None:
        return PlannerOutcomes(start)

    scrambled = _read_columns(puzzle, episodes.scrambled)
    if episodes.flawed:
        flawed = _read_columns(puzzle, episodes.flawed)
        _check_opening(flawed)
        scrambled = replace(scrambled, flawed=flawed)
    return PlannerOutcomes(start, scrambled)


def _read_columns(puzzle: Puzzle, columns: _Columns) -> Outcomes:
    for name, column in columns:
        is_per_episode = isinstance(column, list) and name != "opening"
        if is_per_episode and len(column) != len(columns.boards):
            raise ValueError(f"{name} does not have an entry for each board of {puzzle}")

    basis = _indices_of(columns.basis, _BASIS_NAMES)
    best_known = None if columns.best_known is None else np.array(columns.best_known, np.int64)
    shorter_solutions = {}
    for episode, moves in columns.shorter_solutions.items():
        shorter_solutions[int(episode)] = [(source, target) for source, target in moves]

    episodes = Outcomes(
        puzzle=puzzle,
        sampling=columns.sampling,
        boards=puzzle.batch(*columns.boards),
        references=References(np.array(columns.reference, np.int64), basis, best_known),
        steps=np.array(columns.steps, np.int64),
        illegal_actions=np.array(columns.illegal_actions, np.int64),
        endings=_indices_of(columns.ending, ENDING_NAMES),
        nodes_expanded=np.array(columns.nodes_expanded, np.int64),
        began_well=None if columns.began_well is None else np.array(columns.began_well, bool),
        opening=None if columns.opening is None else np.array(columns.opening, np.int64),
        shorter_solutions=shorter_solutions,
    )

    legal_moves = episodes.steps - episodes.illegal_actions
    too_short = episodes.solved & (legal_moves < episodes.references.moves)
    if too_short.any():
        raise ValueError(f"a solution of {puzzle} is shorter than the fewest moves")
    _check_shorter_solutions(episodes)
    return episodes


def _check_shorter_solutions(episodes: Outcomes) -> None:
    for index, moves in episodes.shorter_solutions.items():
        if index not in episodes.shorter_than_best_known:
            raise ValueError(
                f"episode {index} of {episodes.puzzle} does not beat the best known length"
            )
        replayed = replay(episodes.puzzle, moves, episodes.boards[index].tobytes())
        claimed_moves = episodes.steps[index] - episodes.illegal_actions[index]
        if not replayed.solved or len(moves) != claimed_moves:
            raise ValueError(
                f"the moves on {episodes.puzzle} do not give the result that is claimed"
            )


def _indices_of(words: list[str], names: list[str]) -> np.ndarray:
    """The index of each word in `names`."""
    return np.array([names.index(word) for word in words], np.int8)


def _check_opening(start: Outcomes) -> None:
    """Replay the kept moves of the episode from the start, and check its numbers against them."""
    (board,) = start.boards
    opening = start.opening_moves
    replayed = replay(start.puzzle, opening, board.tobytes())

    claimed_moves = start.steps[0] - start.illegal_actions[0]
    wrong_length = len(opening) != min(claimed_moves, KEPT_MOVES)
    whole_episode_is_kept = claimed_moves <= KEPT_MOVES
    wrong_ending = whole_episode_is_kept and replayed.solved != start.solved[0]
    if wrong_length or wrong_ending:
        raise ValueError(f"the moves on {start.puzzle} do not give the result that is claimed")


def _read_bare_result(flat: dict[str, Any]) -> Result:
    """Undo `Result.to_dict`, for an entry that has no outcomes."""
    scrambled = None
    if "starts" in flat:
        by_distance = {}
        for row in flat.get("by_distance", ()):
            distance = row["distance"]
            by_distance[distance] = _from_flat(Rates, row)
        scrambled = _from_flat(Scrambled, flat, by_distance=by_distance or None)

    result = _from_flat(Result, flat, solution=None)
    result = replace(result, scrambled=scrambled)
    if result.steps is None or result.optimum is None:
        return result
    # Runs of format 2 left illegal actions out of `excess`, so it is worked out again.
    return replace(result, excess=result.steps - result.optimum)


def _from_flat(kind: type[Record], flat: dict[str, Any], **values: Any) -> Record:
    """Make a dataclass from `values` and those of its fields that `flat` has, each type-checked.

    `by_distance` has another form in `flat`, so it is left to the caller.
    """
    for each in fields(kind):
        if each.name in flat and each.name not in ("by_distance", "outcomes"):
            validator = _validator_for(each.type)
            values[each.name] = validator.validate_python(flat[each.name])
    return kind(**values)


_validator_for: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
