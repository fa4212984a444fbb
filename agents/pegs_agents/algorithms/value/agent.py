"""The value agent: a network that estimates how many moves a board still needs."""

from collections.abc import Callable, Sequence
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

_MLP_BATCH_SIZE = 1024
_BFLOAT16_BATCH_MULTIPLE = 128
_CONV_BATCH_ACTIVATIONS = {"cpu": 2**17, "cuda": 2**26}
"""The activations of one conv layer for one batch. On a CPU they should stay in cache."""
_CONV_DEFAULT_CELLS = 101
"""The largest row that conv plays by default. Each move costs a pass over the whole board."""

_symmetries = lru_cache(maxsize=256)(Symmetries)


def build_network(settings: ValueSettings, encoder: Encoder) -> CostNetwork | ConvNetwork:
    if settings.network == "conv":
        return ConvNetwork(
            encoder, settings.width, settings.blocks, settings.counts, settings.modes
        )
    return CostNetwork(encoder.size, settings.width, settings.blocks)


def network_bytes(settings: ValueSettings, encoder: Encoder) -> int:
    """The size of the weights, found without making them."""
    with torch.device("meta"):
        network = build_network(settings, encoder)
    parameter_count = sum(tensor.numel() for tensor in network.parameters())
    return torch.float32.itemsize * parameter_count


class ValueAgent(Estimator):
    """Plays the move whose next board has the lowest estimate.

    Without `weights`, it has the untrained network that `settings.seed` gives.
    """

    is_learning = False
    """A learner's targets come from the same arithmetic as its gradients, with no fast path."""

    def __init__(
        self,
        settings: ValueSettings,
        puzzles: Sequence[Puzzle],
        weights: Weights | None,
        device: str | None = None,
    ) -> None:
        self._settings = settings
        self.trained_on = puzzles
        self.device = find_device(device or settings.device)
        self.dtype = torch.float32
        self.encoder = settings.encoder(puzzles)
        self._is_conv = settings.network == "conv"
        if self._is_conv:
            self.default_cells = _CONV_DEFAULT_CELLS

        require_memory("the network", 2 * network_bytes(settings, self.encoder))
        with torch.random.fork_rng(devices=[]):  # Leaves the caller's random numbers as they were.
            torch.default_generator.manual_seed(settings.seed)
            self.network = build_network(settings, self.encoder)
        if weights is not None:
            self.network.load_state_dict(to_tensors(weights))
        self.network.to(self.device)

    def untrained(self) -> "ValueAgent":
        return ValueAgent(self._settings, self.trained_on, None, str(self.device))

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if not self._is_conv:
            return super().why_unreadable(puzzle)

        trained = self.trained_on[0]
        difference: str | None
        if trained.ring != puzzle.ring:
            difference = "only one is a ring"
        else:
            difference = difference_in_kind(trained, puzzle)

        if difference is None:
            return None
        return f"it was trained on {trained}, and {difference}"

    def prepare(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """Boards as `estimate` takes them. They are padded alike for all the training puzzles."""
        if self._settings.symmetry:
            # The canonical image depends on the codes, so use those of the training puzzle.
            training_puzzle, training_codes = self.encoder.match(puzzle)
            if training_puzzle and training_puzzle != puzzle:
                puzzle = training_puzzle
                boards = training_codes.take(boards)
            boards = _symmetries(puzzle).canonical(boards)
        return self.encoder.shown(puzzle, boards)

    def estimate(self, prepared: np.ndarray) -> torch.Tensor:
        """The network's raw output."""
        return self.network.estimate(self.encoder, prepared, self.dtype)

    def cost_to_go(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """The network's estimates, corrected to 0 at the goal and to at least 1 elsewhere."""
        count = len(boards)
        prepared = self.prepare(puzzle, boards)
        if not self._is_conv and self.dtype != torch.float32:
            # The CPU's bfloat16 kernels are compiled for each batch size, so use only a few.
            padding = -count % _BFLOAT16_BATCH_MULTIPLE
            prepared = np.pad(prepared, [(0, padding), (0, 0)])

        costs = np.empty(len(prepared), np.float32)
        batch_size = self._batch_size(puzzle)
        estimate = self._estimator_for(puzzle)
        with torch.no_grad():
            for first in range(0, count, batch_size):
                batch = slice(first, first + batch_size)
                costs[batch] = estimate(prepared[batch]).cpu().numpy()

        goal_key = np.void(puzzle.encode(puzzle.goal))
        solved = as_keys(boards) == goal_key
        return np.where(solved, 0, np.maximum(costs[:count], 1))

    def _estimator_for(self, puzzle: Puzzle) -> Callable[[np.ndarray], torch.Tensor]:
        """`estimate`, or its quicker equal for a straight row, without its padding."""
        network = self.network
        if not isinstance(network, ConvNetwork) or not self._settings.blocks or self.is_learning:
            return self.estimate

        has_no_gap_or_break = puzzle.cells == len(puzzle.start)
        is_straight_row = has_no_gap_or_break and not puzzle.ring
        is_shown_as_row = self.encoder.shape[1] == 1
        is_plain_cpu = self.device.type == "cpu" and self.dtype == torch.float32
        if is_straight_row and is_shown_as_row and is_plain_cpu:
            return lambda shown: network.estimate_whole_rows(shown[..., : puzzle.cells])
        return self.estimate

    def _batch_size(self, puzzle: Puzzle) -> int:
        """How many boards to pass through the network at once."""
        if not self._is_conv:
            return _MLP_BATCH_SIZE
        activations = _CONV_BATCH_ACTIVATIONS.get(self.device.type, _CONV_BATCH_ACTIVATIONS["cpu"])
        activations_per_board = puzzle.cells * self._settings.width
        return max(1, activations // activations_per_board)
