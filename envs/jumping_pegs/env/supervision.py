"""Control a private copy of an env from beneath its wrappers, for scoring.

Wrappers may drop `reset` options, change actions and hide infos. So the start board is fixed in
the unwrapped env, and the actions are written down as they arrive there.
"""

import copy

import numpy as np

from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.env.starts import Starts
from jumping_pegs.env.task import Task
from jumping_pegs.env.vector_base import VectorEnvBase
from jumping_pegs.env.witness import Witness
from jumping_pegs.puzzle import Puzzle


class Supervisor:
    """Makes an unwrapped env play one puzzle, which its encoder must be able to show.

    It plays without slips, so that its games can be replayed and compared with the fewest moves.

    A *lane* is one game of a batched env. A single env has only lane 0.
    """

    def __init__(self, env: JumpingPegsEnv | VectorEnvBase, puzzle: Puzzle) -> None:
        self._env = env
        env.task = copy.copy(env.task)
        env.task.slip = 0.0

        # The twin is the env's own version of the puzzle, whose colours may have other codes.
        equivalent, self._translation = env.task.encoder.match(puzzle)
        if equivalent is None:
            equivalent = _with_codes(puzzle, self._translation)
            env.task = _playing_only(env.task, equivalent)
        self._puzzle_index = env.task.puzzles.index(equivalent)

        if env.render_mode == "human":
            env.render_mode = None
        if isinstance(env, VectorEnvBase):
            from jumping_pegs.env.witnessed_batch import WitnessedBatch  # Loads Numba.

            self._batch = WitnessedBatch(env.task, env.batch.size)
            env.batch = self._batch
        else:
            env._puzzle_index = -1  # The next reset lays out the puzzle's windows anew.

    def watch(self, lane: int, board: bytes, limit: int) -> Witness:
        """From the next reset on, begin a lane at this coded board, and record its actions."""
        start = (self._puzzle_index, self._as_env_codes(board))
        witness = Witness(start, limit)
        if isinstance(self._env, VectorEnvBase):
            self._batch.witnesses[lane] = witness
        else:
            self._env._witness = witness
        return witness

    def is_at(self, lane: int, board: bytes) -> bool:
        """Whether a lane's present board is this one."""
        if isinstance(self._env, VectorEnvBase):
            _, codes = self._batch.position(lane)
        else:
            codes = bytes(self._env._game.codes)
        return codes == self._as_env_codes(board)

    def _as_env_codes(self, board: bytes) -> bytes:
        codes = np.frombuffer(board, np.uint8)
        return self._translation.take(codes).tobytes()


def _with_codes(puzzle: Puzzle, new_code: np.ndarray) -> Puzzle:
    """The same goal and rules, with each colour's code replaced by `new_code[code]`.

    Colours are coded in the order in which the start shows them. So the result has another start,
    on which the pegs are sorted by their new codes.
    """
    start = puzzle.batch(puzzle.start)[0]
    recoded = new_code.take(start)
    if np.array_equal(recoded, start):
        return puzzle

    order = np.argsort(recoded, kind="stable")
    new_start = puzzle.decode(start[order])
    return puzzle.starting_from(new_start)


def _playing_only(task: Task, puzzle: Puzzle) -> Task:
    """A copy of a task that plays only this new puzzle, in observations of the same shape."""
    encoder = copy.copy(task.encoder)
    encoder.cells = max(encoder.cells, puzzle.cells)  # Only a window can show a larger board.

    new_task = copy.copy(task)
    new_task.encoder = encoder
    new_task.puzzles = [puzzle]
    new_task.start_distribution = Starts()
    new_task.limits = [puzzle.step_limit]
    return new_task
