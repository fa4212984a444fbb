"""The settings of `value`, with their defaults and limits."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from jumping_pegs.env.starts import KINDS
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import can_list_boards, state_count
from pegs_agents.algorithms.shared.settings import (
    NetworkName,
    require_defaults,
    users_network_reads_any_size,
)
from pegs_agents.settings import (
    BatchSize,
    Buffer,
    Envs,
    Epochs,
    Epsilon,
    Observation,
    Rate,
    Rollout,
    Settings,
    Width,
)

_ANY_SIZE_DEFAULTS = {
    "weight_decay": 0.03,
    "n_steps": 8,
    "batch_size": 256,
    "epochs": 1,
    "learning_rate": 3e-3,
    "trace": 0.8,
    "buffer_size": 32_768,
    "mix": 8,
    "symmetry": False,
    "bfloat16": False,
    "steps": 1_600_000,
    "early_stop": False,
    "eval_starts": 16,
}
"""The defaults that differ for a network that reads any size."""
_CONV_DEFAULTS = {"modes": 4, "width": 24, "blocks": 6}

_SMALL_BOARD_CELLS = 20
_SMALL_BOARD_DEFAULTS = {"batch_size": 512, "buffer_size": 32_768, "trace": 0.95}
_SMALL_MLP_DEFAULTS = {"width": 128, "blocks": 2, "muon_rate": 0.02}
"""On small boards, a smaller network learns sooner."""

_POLICY_ITERATION_DEFAULTS = {"n_envs": 256, "epochs": 1, "patience": 1}
_FEW_BOARDS = 250_000
_EVALUATION_UNIT = 8192


class ValueSettings(Settings):
    _built_in_code: ClassVar = {"network": ("mlp", "conv")}

    network: NetworkName = "mlp"
    observation: Observation = Field(None, description="For your own network: board or planes.")
    starts: str | list[str] = Field(
        "standard",
        description="The starts from which it must play optimally: standard or shuffled.",
    )
    value_steps: int | None = Field(
        None, ge=0, description="Steps of value iteration, before any policy iteration."
    )
    counts: bool = Field(
        True, description="For conv: give it the running counts of board minus goal."
    )
    modes: int = Field(
        0,
        ge=0,
        le=16,
        description="For conv: the number of pairs of sums in its soft-minimum output layer.",
    )
    mix: int | None = Field(None, ge=1, description="Puzzles sampled for each rollout, if not all.")
    n_envs: Envs = 512
    n_steps: Rollout = 16
    batch_size: BatchSize = 1024
    epochs: Epochs = 2
    learning_rate: Rate = 2e-3
    epsilon: Epsilon = 0.1
    trace: float = Field(0.9, ge=0, le=1, description="The lambda of its TD(lambda) targets.")
    buffer_size: Buffer = 65_536
    width: Width = 192
    blocks: int = Field(3, ge=0, le=16, description="Residual blocks of two layers.")
    muon_rate: float = Field(
        0.01,
        gt=0,
        le=1,
        description="The learning rate of the hidden layers, which use the Muon optimiser.",
    )
    weight_decay: float = Field(0.01, ge=0, le=1, description="Decoupled weight decay.")
    walk_length: int = Field(12, ge=1, description="The mean steps between an env's resets.")
    shuffled: float = Field(0.6, ge=0, le=1, description="The share of resets to a shuffled board.")
    from_start: float = Field(
        0.05, ge=0, le=1, description="The share of resets to the standard start."
    )
    detour_cost: float | None = Field(
        None,
        ge=0,
        le=1000,
        description="The training cost of a move that breaks --forward-only or --opposite-only.",
    )
    symmetry: bool = Field(True, description="Treat mirror images of a board as one.")
    bfloat16: bool = Field(True, description="Train in bfloat16 where the hardware is fast at it.")

    @model_validator(mode="after")
    def _settings_suit_the_network(self) -> Self:
        if self.network != "conv":
            require_defaults(self, ["counts", "modes"], "the conv network")
        if self.network in ("mlp", "conv"):
            if self.observation:
                raise ValueError(f"value's {self.network} has its own observation; give --algo ppo")
        else:
            require_defaults(self, ["width", "blocks", "muon_rate"], "the mlp and conv networks")
        if self.starts not in KINDS:
            raise ValueError(
                "value makes its own boards, so its starts are standard or shuffled; to train from "
                "a list, give --algo q-table or --algo ppo"
            )
        if self.observation == "window":
            raise ValueError("value needs the whole board; for a window, give --algo ppo")
        return self

    def env_options(self) -> dict[str, Any]:
        usual = "planes" if self.network == "conv" else "board"
        return {"observation": self.observation or usual, "starts": self.starts}

    def automatic(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        values = self._defaults_of_network(puzzles)
        if self._is_for_standard_start:
            values["eval_starts"] = 0
        return values

    @property
    def _is_for_standard_start(self) -> bool:
        """Whether the user gave `starts="standard"`. Otherwise `automatic` may change it."""
        return "starts" in self.model_fields_set and self.starts == "standard"

    def _defaults_of_network(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        if self.network == "conv":
            return _ANY_SIZE_DEFAULTS | _CONV_DEFAULTS
        if users_network_reads_any_size(self):
            return _ANY_SIZE_DEFAULTS | {"observation": "planes"}

        values: dict[str, Any] = {"eval_starts": 256}
        is_small = max(puzzle.cells for puzzle in puzzles) <= _SMALL_BOARD_CELLS
        if is_small:
            values |= _SMALL_BOARD_DEFAULTS
        if self.network != "mlp":
            values["bfloat16"] = False  # Its 8 bits would blur a count of moves in the last layer.
        elif is_small:
            values |= _SMALL_MLP_DEFAULTS

        if can_list_boards(puzzles) and not self._is_for_standard_start:
            values |= self._policy_iteration_defaults(puzzles)
        return values

    def _policy_iteration_defaults(self, puzzles: Sequence[Puzzle]) -> dict[str, Any]:
        """Value iteration need only come close, so it is short and has a small network."""
        boards = sum(map(state_count, puzzles))
        cells = max(puzzle.cells for puzzle in puzzles)

        steps_for_boards = 2000 * math.sqrt(boards)
        steps_for_long_solutions = min(300 * cells**2, 5_000_000)
        usual_start = max(steps_for_boards, steps_for_long_solutions)
        eval_every = _EVALUATION_UNIT * math.ceil(usual_start / 8 / _EVALUATION_UNIT)
        start = self.value_steps
        if start is None:
            start = 8 * eval_every
        has_few_boards = boards <= _FEW_BOARDS

        values: dict[str, Any] = _POLICY_ITERATION_DEFAULTS | {
            "starts": "shuffled",
            "value_steps": start,
            "steps": start + max(20_000_000, 100 * boards),
            "eval_every": eval_every,
            "batch_size": 256 if has_few_boards else 512,
        }
        if self.network == "mlp":
            values |= {"width": 64 if has_few_boards else 96, "blocks": 4, "muon_rate": 0.02}
        return values
