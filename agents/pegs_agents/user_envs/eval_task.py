"""The task that an evaluation env plays."""

import copy

import numpy as np

from jumping_pegs.env.starts import Position, Starts
from jumping_pegs.env.task import Task
from jumping_pegs.puzzle import Puzzle


class EvalTask:
    """A training task, changed to have one puzzle that its encoder can show, and no slips.

    Without slips, its episodes can be replayed and compared with the fewest moves.
    """

    def __init__(self, training_task: Task, puzzle: Puzzle) -> None:
        task = copy.copy(training_task)
        task.slip = 0.0

        # The task's own version of the puzzle may have other codes for the colours.
        equivalent, self._task_code = task.encoder.match(puzzle)
        if equivalent is None:
            equivalent = _with_codes(puzzle, self._task_code)
            task.puzzles = [equivalent]
            task.limits = [equivalent.step_limit]
            task.start_distribution = Starts()
            task.encoder = copy.copy(task.encoder)
            task.encoder.cells = max(task.encoder.cells, puzzle.cells)  # A window fits any board.

        self.task = task
        self._puzzle_index = task.puzzles.index(equivalent)

    def position(self, board: bytes) -> Position:
        """A coded board of the puzzle, as a position of the task."""
        codes = np.frombuffer(board, np.uint8)
        return self._puzzle_index, self._task_code.take(codes).tobytes()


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
