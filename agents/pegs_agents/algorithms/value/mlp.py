"""The network for boards of one size."""

import math
from typing import Any

import torch
from torch import nn

from pegs_agents.algorithms.shared.network import Network
from pegs_agents.algorithms.value.muon import adam_and_muon

_OUTPUT_SCALE = 4.0


class ResidualMlp(Network):
    """A residual multilayer perceptron. Its last layer always runs in float32."""

    def __init__(self, shape: tuple[int, ...], outputs: int, width: int, blocks: int) -> None:
        super().__init__()
        self.first = nn.Linear(math.prod(shape), width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.ReLU(inplace=True), nn.Linear(width, width))
            for _ in range(blocks)
        )
        self.last = nn.Linear(width, outputs)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        hidden = self.first(observations.flatten(1)).relu_()
        for block in self.blocks:
            hidden = block(hidden).add_(hidden).relu_()

        with torch.autocast(observations.device.type, enabled=False):
            return self.last(hidden.float()) * _OUTPUT_SCALE

    def optimisers(self, settings: Any) -> list[torch.optim.Optimizer]:
        return adam_and_muon(settings, hidden=[self.first, self.blocks], read_out=[self.last])
