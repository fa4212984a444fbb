"""The random draws of a single env: its start boards and its slips."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from jumping_pegs.env.generator import PCG64
from jumping_pegs.env.starts import Position
from jumping_pegs.env.task import Task

if TYPE_CHECKING:
    from jumping_pegs.env.batch import Batch


class StartSampler:
    """Draws through a `Batch` of one env, so that a seed gives the batched envs' episodes."""

    def __init__(self) -> None:
        self._batch: Batch | None = None

    def sample(self, task: Task, rng: np.random.Generator) -> Position:
        """Draw a puzzle's index and a coded board."""
        if not task.varies:
            (puzzle,) = task.puzzles
            return 0, puzzle.encode(puzzle.start)
        with self._seeded_batch(task, rng) as batch:
            batch.reset()
        return batch.position(0)

    def slip(self, task: Task, rng: np.random.Generator, action: int, mask: np.ndarray) -> int:
        """Draw the action that is carried out when this one is chosen."""
        legal = mask.view(bool)
        with self._seeded_batch(task, rng) as batch:
            (carried_out,) = batch.slipped(np.array([action]), legal[None])
        return int(carried_out)

    @contextmanager
    def _seeded_batch(self, task: Task, rng: np.random.Generator) -> Iterator["Batch"]:
        """The batch, with the random stream that `rng` keeps between draws."""
        if self._batch is None or self._batch.task.puzzles is not task.puzzles:
            from jumping_pegs.env.batch import Batch  # Loads Numba.

            self._batch = Batch(task, 1)
        batch = self._batch
        if batch.tasks[0] is not task:  # An option has been set.
            batch.follow([task])

        # Any other kind of generator cannot keep the stream, and so seeds a new one each time.
        bits = rng.bit_generator
        if isinstance(bits, PCG64) and bits.stream is not None:
            batch.state.streams[0] = bits.stream
        else:
            batch.seed(0, rng)
        yield batch
        if isinstance(bits, PCG64):
            bits.stream = int(batch.state.streams[0])
