"""A network for rows of any length, which enters the benchmark's track `size`.

NETWORK=experiments/examples/any_size.py:RowNetwork
pegs train --algo value --up-to 8 --network $NETWORK --out runs/mine
pegs benchmark runs/mine --track size --network $NETWORK
"""

import torch
from torch import nn

WIDTH = 32
BLOCKS = 3


class RowNetwork(nn.Module):
    """Convolutions along the row, and an output that is a sum over the cells."""

    any_size = True

    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        planes, _height, _width = shape
        codes = planes // 2  # The board's planes come first, then the goal's, then the cells'.
        self.first = nn.Conv1d(planes + codes, WIDTH, kernel_size=1)
        self.blocks = nn.ModuleList(
            nn.Conv1d(WIDTH, WIDTH, kernel_size=5, padding=2) for _ in range(BLOCKS)
        )
        self.last = nn.Conv1d(WIDTH + codes, outputs, kernel_size=1)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        row = observations[:, :, 0]  # [board, plane, cell]
        board, goal = row[:, :-1].chunk(2, dim=1)
        exists = row[:, -1:]  # Short rows are padded to the longest in training.

        # How many pegs of each colour must still pass each cell. No convolution sees that far.
        surplus = (board - goal).cumsum(dim=2)

        hidden = self.first(torch.cat([row, surplus.clamp(-1, 1)], dim=1)) * exists
        for block in self.blocks:
            hidden = hidden + block(hidden.relu()) * exists
        by_cell = self.last(torch.cat([hidden.relu(), surplus.abs()], dim=1))
        return (by_cell * exists).sum(dim=2)
