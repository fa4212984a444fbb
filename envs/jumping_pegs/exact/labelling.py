"""Label many boards at once with their legal actions, distances and optimal actions."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from jumping_pegs.env.observations import DEFAULT_RADIUS, Encoder
from jumping_pegs.errors import PegsError, TooLargeError, whole_number
from jumping_pegs.exact.crossings.rows import best_known, has_best_known
from jumping_pegs.exact.distances import Distances
from jumping_pegs.puzzle.counting import state_count
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import require_memory
from jumping_pegs.utils.outputs import output_path
from jumping_pegs.utils.writing import replacing

_CHUNK = 2**15
"""The boards that are labelled at once."""
_MAX_COUNT = 10**12
_MAX_SEED = 2**128
_SAVED = (
    "boards",
    "observations",
    "masks",
    "distances",
    "optimal",
    "codes",
    "successors",
    "best_known",
    "best_known_actions",
)


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Labelled boards, as `dataset` makes them. `len` gives the number of boards.

    Every array has a row for each board. Actions are numbered as in the environment. On a classic
    row too large to search, the last two attributes take the place of `distances` and `optimal`.
    The two that do not apply are None.

    Attributes:
        puzzle: the `Puzzle` whose goal and rules the labels are for.
        boards: `[board]` strings, the boards as text.
        codes: `[board, cell]` uint8, with 0 for a hole and the colours from 1.
        observations: `[board, ...]` float32, what the environment would show.
        masks: `[board, action]` bool, whether the action is legal.
        successors: `[board, action, cell]` uint8, the coded board after the action. An illegal
            action leaves the board as it is.
        distances: `[board]` integers, the fewest moves to the goal, or -1 if it is out of reach.
        optimal: `[board, action]` bool, whether the action begins a shortest solution. No action
            does at the goal, or where the goal is out of reach.
        best_known: `[board]` integers, the length of the best known solution.
        best_known_actions: `[board, action]` bool, whether the action begins such a solution.
    """

    puzzle: Puzzle
    boards: np.ndarray
    codes: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    successors: np.ndarray
    distances: np.ndarray | None
    optimal: np.ndarray | None
    best_known: np.ndarray | None = None
    best_known_actions: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.boards)

    def __repr__(self) -> str:
        return f"Dataset({len(self):,} boards of {self.puzzle})"

    def save(self, file: str | Path | BinaryIO, *, force: bool = False) -> None:
        """Write the arrays as a compressed `.npz`, which `numpy.load` reads without unpickling.

        Each array is saved under its attribute's name. The puzzle is not saved.

        Args:
            file: a path, or a file open for binary writing. `.npz` is added to a path that
                does not end with it. If the write fails, an earlier file is kept.
            force: replace the file if it exists.

        Raises:
            PegsError: if the file exists and `force` is not given, or it belongs to a run.
        """
        arrays = {name: getattr(self, name) for name in _SAVED if getattr(self, name) is not None}
        if not isinstance(file, str | os.PathLike):
            np.savez_compressed(file, **arrays)
            return

        path = output_path(os.fspath(file).removesuffix(".npz") + ".npz", force=force)
        with replacing(path) as stream:
            np.savez_compressed(stream, **arrays)


def dataset(
    puzzle: PuzzleLike | Distances,
    boards: Any = None,
    *,
    count: int | None = None,
    seed: int = 0,
    observation: str = "board",
    radius: int = DEFAULT_RADIUS,
) -> Dataset:
    """Label boards with exact answers, for supervised learning or to check a policy.

    It labels the boards given, or else a uniform sample of the solvable ones. Either way the whole
    puzzle is searched, as by `Distances`. If a classic row is too large for that, the labels are
    those of `best_known`, and `boards` or `count` must be given.

    Args:
        puzzle: a `Puzzle` or anything that `load_puzzle` accepts. To search a puzzle only once
            over several calls, give its `Distances`.
        boards: the boards to label, as text or coded as `[board, cell]`. They keep their order,
            and need not be solvable.
        count: the size of the sample, which has no repeats and is in random order. None, or more
            than there are, gives every solvable board.
        seed: the seed of the sample.
        observation: the kind of observation, as in the environment: `"board"`, `"window"` or
            `"planes"`.
        radius: how many cells a window shows on each side of a hole, as in the environment.

    Returns:
        A `Dataset` with a row for each board.

    Raises:
        TooLargeError: the search or the arrays do not fit in memory.
        PegsError: both `boards` and `count` are given, a board does not fit the puzzle, or
            another argument cannot be used.

    Example:
        >>> from jumping_pegs import dataset
        >>> labelled = dataset("2-2", ["WW_BB", "BB_WW"])
        >>> labelled.distances.tolist()
        [8, 0]
        >>> labelled.optimal[0].tolist()
        [False, True, True, False]
        >>> dataset("2-2", count=10)
        Dataset(10 boards of 2-2)
    """
    if isinstance(puzzle, Distances):
        table = puzzle
        loaded = table.puzzle
    else:
        table = None
        loaded = load_puzzle(puzzle)

    # The arguments are checked before the search, which may be long.
    encoder = Encoder(loaded, observation, radius)
    if boards is not None and count is not None:
        raise PegsError("give either boards or a count of boards to draw")
    codes = None if boards is None else loaded.checked(boards)
    if count is not None:
        count = whole_number("count", count, 1, _MAX_COUNT)
    if table is None:
        table = _search(loaded, wants_every_board=codes is None and count is None)

    if codes is not None:
        _require_room_for(len(codes), loaded, encoder)
    else:
        solvable = state_count(loaded) if table is None else table.solvable
        size = solvable if count is None else min(count, solvable)
        _require_room_for(size, loaded, encoder)
        codes = _shuffles(loaded, size, seed) if table is None else table.sample(count, seed)
    return _label(loaded, table, encoder, codes)


def _search(puzzle: Puzzle, wants_every_board: bool) -> Distances | None:
    """Every board's distance, or None if the best known lengths must stand in."""
    try:
        return Distances(puzzle)
    except TooLargeError as error:
        if not has_best_known(puzzle):
            raise
        if wants_every_board:
            raise TooLargeError(f"{error}; give boards or a count, for best known labels") from None
        return None


def _shuffles(puzzle: Puzzle, count: int, seed: int) -> np.ndarray:
    """So many distinct arrangements of the pegs, drawn uniformly."""
    rng = np.random.default_rng(whole_number("seed", seed, 0, _MAX_SEED))
    goal = puzzle.batch(puzzle.goal)
    boards = goal[:0]
    while len(boards) < count:
        drawn = rng.permuted(np.repeat(goal, count - len(boards), axis=0), axis=1)
        boards = np.concatenate([boards, drawn])
        _, first_of_each = np.unique(boards, axis=0, return_index=True)
        boards = boards[np.sort(first_of_each)]
    return boards


def _require_room_for(size: int, puzzle: Puzzle, encoder: Encoder) -> None:
    """Raise `TooLargeError` unless a dataset of this many boards fits in memory."""
    observation_bytes = 4 * encoder.size
    # For each action a successor and two flags, and about ten boards' worth for all the rest.
    label_bytes = (puzzle.actions + 10) * (puzzle.cells + 2)
    require_memory(f"{size:,} labelled boards", size * (observation_bytes + label_bytes))


def _label(puzzle: Puzzle, table: Distances | None, encoder: Encoder, codes: np.ndarray) -> Dataset:
    """The dataset of these coded boards. Without a table, its lengths are the best known."""
    from jumping_pegs.puzzle.compiled_rules import find_moves  # Loads Numba.

    lengths_of = partial(best_known, puzzle) if table is None else table.of_batch
    size = len(codes)
    observations = np.empty((size, *encoder.shape), np.float32)
    masks = np.zeros((size, puzzle.actions), bool)
    gets_nearer = np.zeros((size, puzzle.actions), bool)
    successors = np.repeat(codes[:, None], puzzle.actions, axis=1)  # Right for illegal actions.
    lengths = lengths_of(codes)

    for first in range(0, size, _CHUNK):
        activity.report("Labelling boards", first / size)
        chunk = slice(first, first + _CHUNK)
        observations[chunk] = encoder.encode(puzzle, codes[chunk])

        # These have an entry for each legal action of each board in the chunk.
        rows, actions, next_boards = find_moves(puzzle, codes[chunk]).successors()
        rows += first
        masks[rows, actions] = True
        successors[rows, actions] = next_boards

        length_after = lengths_of(next_boards)
        gets_nearer[rows, actions] = (length_after >= 0) & (length_after < lengths[rows])

    is_exact = table is not None
    return Dataset(
        puzzle=puzzle,
        boards=puzzle.texts(codes),
        codes=codes,
        observations=observations,
        masks=masks,
        successors=successors,
        distances=lengths if is_exact else None,
        optimal=gets_nearer if is_exact else None,
        best_known=None if is_exact else lengths,
        best_known_actions=None if is_exact else gets_nearer,
    )
