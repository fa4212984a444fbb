"""Label many boards at once with all that is known about them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from jumping_pegs.env.observations import DEFAULT_RADIUS, Encoder
from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.exact.distances import Distances
from jumping_pegs.puzzle.definition import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from jumping_pegs.utils import activity
from jumping_pegs.utils.memory import require_memory

_CHUNK = 2**15
_SAVED = ("boards", "observations", "masks", "distances", "optimal", "codes", "successors")


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Arrays with a row for each board."""

    puzzle: Puzzle
    boards: np.ndarray
    """The boards as text."""
    codes: np.ndarray
    """`[board, cell]`: 0 for a hole, and the colours from 1."""
    observations: np.ndarray
    masks: np.ndarray
    """`[board, action]`: whether the action is legal."""
    successors: np.ndarray
    """`[board, action, cell]`: the coded board after the action, which an illegal one keeps."""
    distances: np.ndarray
    """The fewest moves to the goal, or -1 if it is out of reach."""
    optimal: np.ndarray
    """`[board, action]`: whether the action begins a shortest solution."""

    def __len__(self) -> int:
        return len(self.boards)

    def __repr__(self) -> str:
        return f"Dataset({len(self):,} boards of {self.puzzle})"

    def save(self, file: str | Path | BinaryIO) -> None:
        """Write the arrays as `.npz`, which `numpy.load` reads without unpickling."""
        np.savez_compressed(file, **{name: getattr(self, name) for name in _SAVED})


def dataset(
    puzzle: PuzzleLike | Distances,
    boards: Any = None,
    *,
    count: int | None = None,
    seed: int = 0,
    observation: str = "board",
    radius: int = DEFAULT_RADIUS,
) -> Dataset:
    """Label some boards, as text or coded, or else a uniform sample of the solvable ones.

    Args:
        puzzle: a puzzle or, to search it only once over several calls, its `Distances`.
        count: the size of the sample, which has no repeats; by default every solvable board.
        observation, radius: as in the environment.
    """
    from jumping_pegs.puzzle.compiled_rules import find_moves  # Loads Numba.

    exact = puzzle if isinstance(puzzle, Distances) else None
    loaded = puzzle.puzzle if isinstance(puzzle, Distances) else load_puzzle(puzzle)
    encoder = Encoder(loaded, observation, radius)
    if boards is not None and count is not None:
        raise PegsError("give either boards or a count of boards to draw")
    codes = None if boards is None else loaded.checked(boards)
    count = None if count is None else whole_number("count", count, 1, 10**12)
    exact = exact or Distances(loaded)
    size = min(count or exact.solvable, exact.solvable) if codes is None else len(codes)
    each = 4 * encoder.size + (loaded.actions + 10) * (loaded.cells + 2)
    require_memory(f"{size:,} labelled boards", size * each)
    codes = exact.sample(count, seed) if codes is None else codes

    observations = np.empty((size, *encoder.shape), np.float32)
    masks, optimal = np.zeros((2, size, loaded.actions), bool)
    successors, distances = np.repeat(codes[:, None], loaded.actions, 1), exact.of_batch(codes)
    for first in range(0, size, _CHUNK):
        activity.report("Labelling boards", first / size)
        some = codes[first : first + _CHUNK]
        observations[first : first + _CHUNK] = encoder.encode(loaded, some)
        rows, actions, after = find_moves(loaded, some).successors()
        rows += first
        masks[rows, actions], successors[rows, actions] = True, after
        closer = exact.of_batch(after) == distances[rows] - 1
        optimal[rows, actions] = closer & (distances[rows] > 0)
    return Dataset(
        loaded, loaded.texts(codes), codes, observations, masks, successors, distances, optimal
    )
