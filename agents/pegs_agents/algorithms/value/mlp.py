"""The network for boards of one size."""

import numpy as np
import torch
from torch import nn

from jumping_pegs.env.observations import Encoder

_OUTPUT_SCALE = 4.0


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

    def estimate(self, encoder: Encoder, shown: np.ndarray, dtype: torch.dtype) -> torch.Tensor:
        one_hot = encoder.pattern.astype(np.uint8).take(shown, axis=0).reshape(len(shown), -1)
        return self(torch.from_numpy(one_hot).to(self.last.weight.device, dtype))
