"""The batch inside a supervised env. See `supervision`."""

from typing import Any

import numpy as np

from jumping_pegs.env.batch import Batch
from jumping_pegs.env.kernels import StepResult
from jumping_pegs.env.starts import Position
from jumping_pegs.env.task import Task
from jumping_pegs.env.witness import Witness


class WitnessedBatch(Batch):
    """A batch in which some rows have a witness, which sets their start and notes their actions."""

    def __init__(self, task: Task, size: int) -> None:
        self.witnesses: dict[int, Witness] = {}
        super().__init__(task, size)

    def reset(self, rows: np.ndarray | None = None, start: Position | None = None) -> None:
        super().reset(rows, start)
        if rows is None:
            rows = self._all_rows
        for row in rows.tolist():
            witness = self.witnesses.get(row)
            if witness:
                witness.note_reset()
                super().reset(np.array([row]), witness.start)
                self._limits[row] = witness.limit

    def step(self, actions: Any, skip: np.ndarray | None = None) -> StepResult:
        outcome = super().step(actions, skip)
        for row, witness in self.witnesses.items():
            was_skipped = skip is not None and skip[row]
            if not was_skipped:
                witness.note_action(int(actions[row]))
        return outcome
