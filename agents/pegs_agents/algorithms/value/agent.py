"""The value agent: a network that estimates how many moves a board still needs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import nn

from jumping_pegs.env.observations import Encoder
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves
from pegs_agents.agent import Estimator, Weights
from pegs_agents.algorithms.shared.devices import find_device
from pegs_agents.algorithms.value.settings import ValueSettings
from pegs_agents.algorithms.value.symmetry import Symmetries

_BATCH = 1024
_OUTPUT_SCALE = 4.0
_symmetries = lru_cache(maxsize=256)(Symmetries)


class CostNetwork(nn.Module):
    """A residual multilayer perceptron. Its last layer always runs in float32."""

    def __init__(self, inputs: int, width: int, blocks: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.ReLU(inplace=True), nn.Linear(width, width))
            for _ in range(blocks)
        )
        self.last = nn.Linear(width, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        with torch.autocast(x.device.type, torch.bfloat16, enabled=x.dtype == torch.bfloat16):
            hidden = self.first(x).relu_()
            for block in self.blocks:
                hidden = block(hidden).add_(hidden).relu_()
        return self.last(hidden.float())[:, 0] * _OUTPUT_SCALE


class ValueAgent(Estimator):
    """Plays the move whose next board has the lowest estimate."""

    score_name = "-cost"
    encoder: Encoder

    def __init__(
        self,
        settings: ValueSettings,
        puzzles: Sequence[Puzzle],
        weights: Weights | None,
        device: str | None = None,
    ) -> None:
        self._settings, self.trained_on = settings, puzzles
        self.device = find_device(device or settings.device)
        self.encoder, self.dtype = settings.encoder(puzzles), torch.float32
        self._pattern = self.encoder.pattern.astype(np.uint8)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.network = CostNetwork(self.encoder.size, settings.width, settings.blocks)
        if weights is not None:
            self.network.load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
        self.network.to(self.device)

    def untrained(self) -> "ValueAgent":
        return ValueAgent(self._settings, self.trained_on, None, str(self.device))

    def prepare(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """Boards in the form that `estimate` takes: canonical, and all of one width."""
        twin, codes = self.encoder.match(puzzle)
        puzzle, boards = twin or puzzle, codes.take(boards)
        if self._settings.symmetry:
            boards = _symmetries(puzzle).canonical(boards)
        return self.encoder.padded(boards)[:, :-1]

    def estimate(self, prepared: np.ndarray) -> torch.Tensor:
        """The network's raw output."""
        one_hot = self._pattern.take(prepared, axis=0).reshape(len(prepared), -1)
        return self.network(torch.from_numpy(one_hot).to(self.device, self.dtype))

    def cost_to_go(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        prepared, costs = self.prepare(puzzle, boards), np.empty(len(boards), np.float32)
        if self.dtype != torch.float32:
            # The CPU's bfloat16 kernels are compiled for each batch size, so use only a few.
            prepared = np.pad(prepared, [(0, -len(boards) % 128), (0, 0)])
        with torch.no_grad():
            for first in range(0, len(boards), _BATCH):
                estimates = self.estimate(prepared[first : first + _BATCH]).cpu().numpy()
                costs[first : first + _BATCH] = estimates[: len(boards) - first]
        solved = as_keys(boards) == np.void(puzzle.encode(puzzle.goal))
        return np.where(solved, 0, np.maximum(costs, 1))

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        rows, actions, after = find_moves(puzzle, boards).successors()
        scores = np.zeros(legal.shape)
        scores[rows, actions] = -1 - self.cost_to_go(puzzle, after)
        return scores
