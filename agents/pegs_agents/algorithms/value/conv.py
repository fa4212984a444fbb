"""The network for boards of any size: convolutions over the cells, whose outputs add up.

The cells of all the boards in a batch lie in one list, so mixed sizes waste nothing on padding. A
convolution gathers each cell's neighbours, which also serves rings and boards with gaps.
"""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import pad

from jumping_pegs.env.observations import Encoder

_CLIP = 3
_ALONG, _DOWN = 2, 1
"""The axes of a `[board, y, x, ...]` tensor."""


class ConvNetwork(nn.Module):
    """Residual blocks of two convolutions: over the cells a slide away, then a jump away.

    A cell's inputs are its content and its goal, and for each sweep of the board: the running count
    of board minus goal for each colour, clipped, and which (content, goal) pairs occur before it
    and after it. A row has one sweep. A grid has four: along the cell's row, down its column, and
    the same two over whole columns and whole rows. The unclipped counts also reach the output
    through linear weights, which start at zero.
    """

    def __init__(self, encoder: Encoder, width: int, blocks: int, counts: bool) -> None:
        super().__init__()
        self._codes, self._ring, self._counts = encoder.channels, encoder.puzzles[0].ring, counts
        self._grid = encoder.shape[1] > 1
        stencil = 5 if self._grid else 3
        self.first = nn.Linear(input_count(encoder), width)
        self.blocks = nn.ModuleList(nn.Linear(stencil * width, width) for _ in range(2 * blocks))
        self.last = nn.Linear(width, 1)
        self.counted = nn.Parameter(torch.zeros(_sweeps(encoder) * 2 * encoder.channels))

    def estimate(self, encoder: Encoder, shown: np.ndarray, dtype: torch.dtype) -> torch.Tensor:
        codes = torch.from_numpy(shown).to(self.last.weight.device)
        exists = codes[:, 1] < self._codes
        cells = exists.flatten().nonzero()[:, 0]
        inputs, totals = self._inputs(codes, exists)
        around = self._neighbours(exists, cells)
        beyond = pad(around, (0, 0, 0, 1), value=len(around)).gather(0, around)
        with torch.autocast(codes.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            hidden = self.first(inputs.flatten(0, 2).index_select(0, cells)).relu_()
        for first, second in zip(self.blocks[::2], self.blocks[1::2], strict=True):
            hidden = _convolved(second, _convolved(first, hidden, around).relu_(), beyond) + hidden
        shares = self.last(hidden.relu().float())[:, 0]
        # A sum over a dense board adds in a fixed order, which `index_add` on a GPU does not.
        spread = shares.new_zeros(exists.numel()).index_copy(0, cells, shares)
        return spread.view(len(codes), -1).sum(dim=1) + totals @ self.counted

    def _inputs(self, codes: torch.Tensor, exists: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """`[board, y, x, input]`, and each board's sums of the counts above and below zero."""
        kinds = torch.arange(self._codes, device=codes.device)
        board, goal = ((codes[:, half, ..., None] == kinds).float() for half in (0, 1))
        pairs, surplus = (board[..., None] * goal[..., None, :]).flatten(-2), board - goal
        inputs, totals = [board, goal], []
        sweeps = [(_ALONG, None), (_DOWN, None), (_ALONG, _DOWN), (_DOWN, _ALONG)]
        for axis, across in sweeps if self._grid else sweeps[:1]:
            own, gained, there = pairs, surplus, exists[..., None]
            if across:
                own, gained, there = (
                    own.sum(across, True),
                    gained.sum(across, True),
                    there.any(across, True),
                )
            running, so_far = gained.cumsum(axis) * there * self._counts, own.cumsum(axis)
            before, after = so_far - own, own.sum(axis, True) - so_far
            sweep = [
                running.clamp(-_CLIP, _CLIP) / _CLIP,
                before.clamp_(max=1),
                after.clamp_(max=1),
            ]
            inputs += [each.expand(*exists.shape, -1) for each in sweep]
            totals += [running.relu().sum((1, 2)), (-running).relu_().sum((1, 2))]
        return torch.cat(inputs, dim=-1), torch.cat(totals, dim=-1)

    def _neighbours(self, exists: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
        """`[cell, k]`: numbers in the list of cells, with one past its end for no cell."""
        absent = len(cells)
        number = torch.where(exists, exists.flatten().cumsum(0).view_as(exists) - 1, absent)
        framed = pad(number, (1, 1, 1, 1), value=absent)
        left, right = framed[:, 1:-1, :-2], framed[:, 1:-1, 2:]
        if self._ring:
            first = torch.where(exists, number, absent).amin(_ALONG, True)
            last = torch.where(exists, number, -1).amax(_ALONG, True)
            left, right = left.where(number != first, last), right.where(number != last, first)
        stencil = [left, number, right]
        if self._grid:
            stencil = [framed[:, :-2, 1:-1], *stencil, framed[:, 2:, 1:-1]]
        return torch.stack(stencil, dim=-1).flatten(0, 2).index_select(0, cells)


def input_count(encoder: Encoder) -> int:
    codes = encoder.channels
    return 2 * codes + _sweeps(encoder) * (codes + 2 * codes**2)


def _sweeps(encoder: Encoder) -> int:
    return 4 if encoder.shape[1] > 1 else 1


def _convolved(layer: Any, hidden: torch.Tensor, around: torch.Tensor) -> torch.Tensor:
    weight, bias = layer.weight.to(hidden.dtype), layer.bias.to(hidden.dtype)
    return _Convolution.apply(hidden, around, weight, bias)


def _gathered(rows: torch.Tensor, around: torch.Tensor) -> torch.Tensor:
    return pad(rows, (0, 0, 0, 1)).index_select(0, around.flatten()).view(len(rows), -1)


class _Convolution(torch.autograd.Function):
    """Being a neighbour is mutual, so the gradient is a gather too, which beats a scatter."""

    @staticmethod
    def forward(ctx: Any, *arguments: torch.Tensor) -> torch.Tensor:
        hidden, around, weight, bias = arguments
        gathered = _gathered(hidden, around)
        ctx.save_for_backward(gathered, around, weight)
        return torch.addmm(bias, gathered, weight.T)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        (gradient,), (gathered, around, weight) = gradients, ctx.saved_tensors
        mirrored = weight.view(len(weight), around.shape[1], -1).flip(1).transpose(0, 1)
        back = _gathered(gradient, around) @ mirrored.flatten(0, 1)
        return back, None, gradient.T @ gathered, gradient.sum(0)
