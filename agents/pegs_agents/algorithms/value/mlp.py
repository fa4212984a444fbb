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
        use_bfloat16 = x.dtype == torch.bfloat16
        with torch.autocast(x.device.type, torch.bfloat16, enabled=use_bfloat16):
            hidden = self.first(x).relu_()
            for block in self.blocks:
                hidden = block(hidden).add_(hidden).relu_()

        outputs = self.last(hidden.float())[:, 0]
        return outputs * _OUTPUT_SCALE

    def estimate(self, encoder: Encoder, shown: np.ndarray, dtype: torch.dtype) -> torch.Tensor:
        """The cost-to-go of each board, from the codes in `shown[board, cell]`."""
        one_hot_of_code = encoder.pattern.astype(np.uint8)
        one_hot = one_hot_of_code.take(shown, axis=0).reshape(len(shown), -1)
        inputs = torch.from_numpy(one_hot).to(self.last.weight.device, dtype)
        return self(inputs)
