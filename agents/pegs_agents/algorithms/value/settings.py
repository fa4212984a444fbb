"""The settings of `value`, with their defaults and limits."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from jumping_pegs.puzzle import Puzzle
from pegs_agents.settings import (
    BatchSize,
    Buffer,
    Envs,
    Epochs,
    Epsilon,
    Rate,
    Rollout,
    Settings,
    Trace,
    Width,
)


class ValueSettings(Settings):
    n_envs: Envs = 512
    n_steps: Rollout = 16
    batch_size: BatchSize = 1024
    epochs: Epochs = 2
    learning_rate: Rate = 2e-3
    epsilon: Epsilon = 0.1
    trace: Trace = 0.9
    buffer_size: Buffer = 65_536
    width: Width = 192
    blocks: int = Field(3, ge=0, le=16, description="Residual blocks of two layers.")
    muon_rate: float = Field(0.01, gt=0, le=1, description="The hidden matrices' step size.")
    weight_decay: float = Field(0.01, ge=0, le=1, description="Decoupled weight decay.")
    walk_length: int = Field(12, ge=1, description="A walker's mean steps before it restarts.")
    shuffled: float = Field(0.6, ge=0, le=1, description="The share of restarts from a shuffle.")
    from_start: float = Field(0.05, ge=0, le=1, description="The share from the standard start.")
    detour_cost: float | None = Field(
        None, ge=0, le=1000, description="In training, the price of breaking an -only rule."
    )
    symmetry: bool = Field(True, description="Treat mirror images of a board as one.")
    bfloat16: bool = Field(True, description="Train in bfloat16 where the hardware is fast at it.")

    def automatic(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        return {"eval_starts": 256}
