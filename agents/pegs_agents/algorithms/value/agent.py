"""The value agent: a network that estimates how many moves a board still needs."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch

from jumping_pegs.env.observations import Encoder
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import as_keys
from jumping_pegs.utils.memory import require_memory
from pegs_agents.agent import Estimator, Weights
from pegs_agents.algorithms.shared.devices import find_device, require_device_memory
from pegs_agents.algorithms.shared.network import Network, UsersNetwork, import_weights
from pegs_agents.algorithms.value.conv import ConvNetwork
from pegs_agents.algorithms.value.mlp import ResidualMlp
from pegs_agents.algorithms.value.settings import ValueSettings
from pegs_agents.algorithms.value.symmetry import Symmetries
from pegs_agents.randomness import fork_rng

MIN_COST = 1
"""The least estimate that is used for a board other than the goal."""
_BFLOAT16_BATCH_MULTIPLE = 128
_WEIGHT_COPIES_IN_TRAINING = 10
"""With gradients, moments, the optimiser's work, an agent and a checkpoint."""
_MIN_BYTES_PER_CONV_UNIT = 12
"""A layer keeps three neighbours' activations and their gradients, each in two bytes or more."""

_symmetries = lru_cache(maxsize=256)(Symmetries)


def _build_network(settings: ValueSettings, encoder: Encoder, is_learning: bool) -> Network:
    """The network that the settings name. One of ours that would not fit is refused first."""
    sizes: dict[str, Any] = {"width": settings.width, "blocks": settings.blocks}
    make: Any
    if settings.network == "mlp":
        make = partial(ResidualMlp, **sizes)
    elif settings.network == "conv":
        ring, *others = {puzzle.ring for puzzle in encoder.puzzles}
        if others:
            raise PegsError("the conv network cannot train on rings and straight rows together")
        make = partial(
            ConvNetwork, **sizes, counts=settings.counts, modes=settings.modes, ring=ring
        )
    else:
        return UsersNetwork(settings, encoder, outputs=1)

    with torch.device("meta"):  # Gives the sizes without making the weights.
        weight_bytes = sum(tensor.nbytes for tensor in make(encoder.shape, 1).parameters())
    if is_learning:
        device = find_device(settings.device)
        needed = _WEIGHT_COPIES_IN_TRAINING * weight_bytes
        require_device_memory(device, "training this network", needed)
        if settings.network == "conv":
            # A lower bound. The learner's full check runs the network, which can take minutes.
            units_per_board = encoder.cells * settings.width * 2 * settings.blocks
            at_least = _MIN_BYTES_PER_CONV_UNIT * settings.batch_size * units_per_board
            require_device_memory(device, "the convolutions alone", at_least)
    require_memory("the network", 2 * weight_bytes)
    return make(encoder.shape, 1)


class ValueAgent(Estimator):
    """Plays the move whose next board has the lowest estimate.

    Without `weights`, it has the untrained network that `settings.seed` gives. The agent of a
    learner `is_learning`: its targets then come from the same arithmetic as its gradients, with
    none of the fast paths that a network may have for inference.
    """

    in_bfloat16 = False

    def __init__(
        self,
        settings: ValueSettings,
        puzzles: Sequence[Puzzle],
        weights: Weights | None,
        is_learning: bool = False,
    ) -> None:
        self._settings = settings
        self.trained_on = puzzles
        self.is_learning = is_learning
        self.device = find_device(settings.device)
        self.encoder = settings.encoder(puzzles)

        with fork_rng(settings.seed):
            self.network = _build_network(settings, self.encoder, is_learning)
        if weights is not None:
            import_weights(self.network, weights)
        self.network.to(self.device).eval()
        if self.network.any_size:
            self._read_any_size()

    def untrained(self) -> "ValueAgent":
        return ValueAgent(self._settings, self.trained_on, None)

    def canonical(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """For each board of a training puzzle, the mirror image that the network is shown."""
        if self._settings.symmetry:
            return _symmetries(puzzle).canonical(boards)
        return boards

    def prepare(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """Boards as `estimate` takes them. They are padded alike for all the training puzzles."""
        if self._settings.symmetry:
            # The canonical image depends on the codes, so use those of the training puzzle.
            training_puzzle, training_codes = self.encoder.match(puzzle)
            if training_puzzle and training_puzzle != puzzle:
                puzzle = training_puzzle
                boards = training_codes.take(boards)
        return self.encoder.shown(puzzle, self.canonical(puzzle, boards))

    def estimate(self, prepared: np.ndarray) -> torch.Tensor:
        """The network's raw output."""
        observations = torch.from_numpy(self.encoder.one_hot(prepared)).to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16):
            return self.network(observations)[:, 0]

    def costs_of(self, prepared: np.ndarray, cells: int) -> np.ndarray:
        """The estimates of prepared boards of this many cells, raised to at least `MIN_COST`."""
        count = len(prepared)
        if self.in_bfloat16:
            # The CPU's bfloat16 kernels are compiled for each batch size, so use only a few.
            padded_count = count + -count % _BFLOAT16_BATCH_MULTIPLE
            prepared = np.resize(prepared, (padded_count, *prepared.shape[1:]))

        costs = np.empty(len(prepared), np.float32)
        batch_size = self.network.batch_size(cells)
        with torch.no_grad() if self.is_learning else torch.inference_mode():
            for first in range(0, count, batch_size):
                batch = slice(first, first + batch_size)
                costs[batch] = self.estimate(prepared[batch]).cpu().numpy()
        return np.maximum(costs[:count], MIN_COST)

    def cost_to_go(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """The network's estimates, corrected to 0 at the goal and to at least 1 elsewhere."""
        costs = self.costs_of(self.prepare(puzzle, boards), puzzle.cells)
        goal_key = np.void(puzzle.encode(puzzle.goal))
        solved = as_keys(boards) == goal_key
        return np.where(solved, 0, costs)
