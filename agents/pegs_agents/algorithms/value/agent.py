"""The value agent: a network that estimates how many moves a board still needs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch

from jumping_pegs.env.observations import Encoder, difference_in_kind
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import as_keys
from jumping_pegs.utils.memory import require_memory
from pegs_agents.agent import Estimator, Weights
from pegs_agents.algorithms.shared.devices import find_device
from pegs_agents.algorithms.shared.tensors import to_tensors
from pegs_agents.algorithms.value.conv import ConvNetwork
from pegs_agents.algorithms.value.mlp import CostNetwork
from pegs_agents.algorithms.value.settings import ValueSettings
from pegs_agents.algorithms.value.symmetry import Symmetries

_BATCH = 1024
_CONV_NUMBERS = {"cpu": 2**17, "cuda": 2**26}
"""Hidden numbers in one batch of the convolutional network. On a CPU they should stay in cache."""
_CONV_CELLS = 101
_symmetries = lru_cache(maxsize=256)(Symmetries)


def build_network(settings: ValueSettings, encoder: Encoder) -> CostNetwork | ConvNetwork:
    if settings.network == "conv":
        return ConvNetwork(encoder, settings.width, settings.blocks, settings.counts)
    return CostNetwork(encoder.size, settings.width, settings.blocks)


def network_bytes(settings: ValueSettings, encoder: Encoder) -> int:
    """The size of the weights, found without making them."""
    with torch.device("meta"):
        return sum(4 * tensor.numel() for tensor in build_network(settings, encoder).parameters())


class ValueAgent(Estimator):
    """Plays the move whose next board has the lowest estimate."""

    def __init__(
        self,
        settings: ValueSettings,
        puzzles: Sequence[Puzzle],
        weights: Weights | None,
        device: str | None = None,
    ) -> None:
        self._settings, self.trained_on = settings, puzzles
        self.device, self.dtype = find_device(device or settings.device), torch.float32
        self.encoder = self.observer = settings.encoder(puzzles)
        self._any_size = settings.network == "conv"
        if self._any_size:
            self.default_cells = _CONV_CELLS  # Each move costs a pass over the whole board.
        require_memory("the network", 2 * network_bytes(settings, self.encoder))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.network = build_network(settings, self.encoder)
        if weights is not None:
            self.network.load_state_dict(to_tensors(weights))
        self.network.to(self.device)

    def untrained(self) -> "ValueAgent":
        return ValueAgent(self._settings, self.trained_on, None, str(self.device))

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if not self._any_size:
            return super().why_unreadable(puzzle)
        first = self.trained_on[0]
        why = (
            "only one is a ring" if first.ring != puzzle.ring else difference_in_kind(first, puzzle)
        )
        return why and f"it was trained on {first}, and {why}"

    def prepare(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """Boards as `estimate` takes them. Those of the training puzzles have one shape."""
        if self._settings.symmetry:
            twin, codes = self.encoder.match(puzzle)
            if twin and twin != puzzle:
                puzzle, boards = twin, codes.take(boards)
            boards = _symmetries(puzzle).canonical(boards)
        return self.encoder.shown(puzzle, boards)

    def estimate(self, prepared: np.ndarray) -> torch.Tensor:
        """The network's raw output."""
        return self.network.estimate(self.encoder, prepared, self.dtype)

    def cost_to_go(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        prepared, costs, size = self.prepare(puzzle, boards), np.empty(len(boards), "f"), _BATCH
        if self._any_size:
            numbers = _CONV_NUMBERS.get(self.device.type, _CONV_NUMBERS["cpu"])
            size = max(1, numbers // (puzzle.cells * self._settings.width))
        elif self.dtype != torch.float32:
            # The CPU's bfloat16 kernels are compiled for each batch size, so use only a few.
            prepared = np.pad(prepared, [(0, -len(boards) % 128), (0, 0)])
        with torch.no_grad():
            for first in range(0, len(boards), size):
                estimates = self.estimate(prepared[first : first + size]).cpu().numpy()
                costs[first : first + size] = estimates[: len(boards) - first]
        solved = as_keys(boards) == np.void(puzzle.encode(puzzle.goal))
        return np.where(solved, 0, np.maximum(costs, 1))
