"""The network for boards of any size: convolutions over the cells, whose outputs add up.

The cells of all the boards in a batch lie in one list, so mixed sizes waste nothing on padding. A
convolution gathers each cell's neighbours, which also serves rings and boards with gaps.

A neighbour table, `[cell, k]`, says what to gather. It holds positions in the list of cells, in the
order left, self, right for a row, and up, left, self, right, down for a grid. A missing neighbour
is the position just past the end of the list. For a batch of one row of three cells, it is:

    [[3, 0, 1],
     [0, 1, 2],
     [1, 2, 3]]
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import pad

from pegs_agents.algorithms.shared.network import ADAM_BETAS, Network
from pegs_agents.algorithms.value.muon import adam_and_muon
from pegs_agents.algorithms.value.whole_rows import COUNT_CLIP, Layers, row_features, whole_rows

_TEMPERATURE = 0.3
"""Of the soft minimum over the modes, in moves."""
_COUNT_RATE_FACTOR = 10
_CPU_ACTIVATIONS = 2**17
_GPU_ACTIVATIONS = 2**26
"""The activations of one layer for one batch in play. On a CPU they should stay in cache."""

# The axes of a `[board, y, x, ...]` tensor.
_Y = 1
_X = 2


class _Sweep(NamedTuple):
    """A pass over the board that keeps running sums."""

    along: int
    pooled: int | None = None
    """An axis that is summed first, so that the sweep takes a whole column or row at a time."""


_ROW_SWEEPS = (_Sweep(_X),)
_GRID_SWEEPS = (_Sweep(_X), _Sweep(_Y), _Sweep(_X, pooled=_Y), _Sweep(_Y, pooled=_X))


class ConvNetwork(Network):
    """Residual blocks of two convolutions: over the cells a slide away, then a jump away.

    A cell's inputs are its content and its goal, one-hot, and three more for each sweep:

    - the running count of board minus goal for each colour and for the holes, clipped;
    - which (content, goal) pairs occur before the cell;
    - which occur after it.

    On the board `WW_BB` with the goal `BB_WW`, the running count of W is 1, 2, 2, 1, 0. That is
    how many W pegs must still cross the boundary to the right of each cell.

    A row has one sweep. A grid has four: along the cell's row, down its column, and the same two
    over whole columns and whole rows. The unclipped counts also reach the output through the linear
    weights `counted`, which start at zero. Without `counts`, every running count is zero.

    The estimate is the sum of one output for each cell. With `modes`, the least of several more
    such sums is added to it: see `_least_sum`.
    """

    any_size = True

    def __init__(
        self,
        shape: tuple[int, ...],
        outputs: int,
        width: int,
        blocks: int,
        counts: bool,
        modes: int,
        ring: bool,
    ) -> None:
        super().__init__()
        planes, height, _ = shape
        codes = planes // 2  # The board and the goal each have a plane for each code.
        self._code_count = codes
        self._ring = ring
        self._grid = height > 1
        self._sweeps = _GRID_SWEEPS if self._grid else _ROW_SWEEPS
        self._use_counts = counts

        inputs_per_sweep = codes + 2 * codes**2
        input_count = 2 * codes + len(self._sweeps) * inputs_per_sweep
        stencil_size = 5 if self._grid else 3
        self.first = nn.Linear(input_count, width)
        self.blocks = nn.ModuleList(
            _ConvLayer(stencil_size * width, width) for _ in range(2 * blocks)
        )
        self.last = nn.Linear(width, outputs)
        # For each sweep and code, one weight for the counts above zero and one for those below.
        self.counted = nn.Parameter(torch.zeros(len(self._sweeps) * 2 * codes))
        self.modes = nn.Linear(width, 2 * modes) if modes else None

    def batch_size(self, cells: int) -> int:
        activations = _GPU_ACTIVATIONS if self.counted.is_cuda else _CPU_ACTIVATIONS
        return max(1, activations // (cells * self.first.out_features))

    def optimisers(self, settings: Any) -> list[torch.optim.Optimizer]:
        read_out: list[nn.Module] = [self.last, self.modes] if self.modes else [self.last]
        usual = adam_and_muon(settings, hidden=[self.first, self.blocks], read_out=read_out)
        # These few weights must grow to about 1, so they learn fast and never decay.
        count_rate = _COUNT_RATE_FACTOR * settings.learning_rate
        return [*usual, torch.optim.AdamW([self.counted], count_rate, ADAM_BETAS, weight_decay=0)]

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        """Only inference mode, in which agents play, may take the fast path. It fires no hook."""
        layers = (self.first, *self.blocks)
        has_hooks = any(layer._forward_hooks or layer._forward_pre_hooks for layer in layers)
        may_be_fast = torch.is_inference_mode_enabled() and planes.is_cpu and not has_hooks
        is_straight_row = not self._grid and not self._ring
        if may_be_fast and is_straight_row and self.blocks:
            rows = whole_rows(planes.numpy())
            if rows is not None:
                return self._forward_whole_rows(rows)
        return self._forward_any_boards(planes)

    def _forward_any_boards(self, planes: torch.Tensor) -> torch.Tensor:
        exists = planes[:, -1] > 0
        cells = exists.flatten().nonzero()[:, 0]

        inputs, count_totals = self._inputs(planes, exists)
        slide_neighbours = self._neighbours(exists, cells)
        jump_neighbours = _two_steps_away(slide_neighbours)

        hidden = self.first(_list_cells(inputs, cells)).relu_()
        with torch.autocast(planes.device.type, enabled=False):  # The blocks keep `hidden`'s type.
            for slide_layer, jump_layer in zip(self.blocks[::2], self.blocks[1::2], strict=True):
                inner = slide_layer(hidden, slide_neighbours).relu_()
                hidden = jump_layer(inner, jump_neighbours) + hidden
            features = hidden.relu().float()
            on_boards = partial(_on_boards, cells=cells, exists=exists)
            return self._read_out(features, count_totals, on_boards)

    def _forward_whole_rows(self, rows: np.ndarray) -> torch.Tensor:
        """A quicker equal of `_forward_any_boards`, from what `whole_rows` gave."""
        width = self.first.out_features
        weights = np.array([_array(layer.weight) for layer in self.blocks])
        # From `[block, output, neighbour, input]` to `[block, input, neighbour, output]`.
        by_input = weights.reshape(-1, width, 3, width).transpose(0, 3, 2, 1)
        layers = Layers(
            first_weights=np.ascontiguousarray(_array(self.first.weight).T),
            first_biases=_array(self.first.bias),
            weights=np.ascontiguousarray(by_input).reshape(-1, width, 3 * width),
            biases=np.array([_array(layer.bias) for layer in self.blocks]),
        )

        features, count_totals = row_features(rows, layers, self._code_count, self._use_counts)
        one_row_high = torch.from_numpy(features[:, None])
        return self._read_out(one_row_high, torch.from_numpy(count_totals), lambda cells: cells)

    def _read_out(
        self,
        features: torch.Tensor,
        count_totals: torch.Tensor,
        on_boards: Callable[[torch.Tensor], torch.Tensor],
    ) -> torch.Tensor:
        """`[board, output]`. `on_boards` lays the cells' outputs out as `[board, y, x, k]`."""
        board_costs = on_boards(self.last(features)).flatten(_Y, _X).sum(dim=1)
        board_costs = board_costs + (count_totals @ self.counted)[:, None]
        if self.modes is not None:
            board_costs = board_costs + _least_sum(on_boards(self.modes(features)))[:, None]
        return board_costs

    def _inputs(self, planes: torch.Tensor, exists: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """`[board, y, x, input]`, and each board's sums of the counts above and below zero."""
        by_channel = planes[:, :-1].unflatten(1, (2, -1)).movedim(2, -1)  # [board, 2, y, x, k]
        by_code = by_channel.roll(1, dims=-1)  # A hole has the last channel, but the first code.
        board, goal = by_code.unbind(1)
        pairs = (board[..., None] * goal[..., None, :]).flatten(-2)  # One-hot (content, goal).
        surplus = board - goal

        inputs = [board, goal]
        count_totals = []
        for sweep in self._sweeps:
            counts = _running_counts(surplus, exists, sweep)
            if not self._use_counts:
                counts = torch.zeros_like(counts)
            clipped_counts = counts.clamp(-COUNT_CLIP, COUNT_CLIP) / COUNT_CLIP
            pairs_before, pairs_after = _pairs_before_and_after(pairs, sweep)

            for feature in (clipped_counts, pairs_before, pairs_after):
                # All the cells of a pooled column or row get the same input.
                inputs.append(feature.expand(*exists.shape, -1))
            count_totals.append(counts.relu().sum((_Y, _X)))
            count_totals.append((-counts).relu_().sum((_Y, _X)))
        return torch.cat(inputs, dim=-1), torch.cat(count_totals, dim=-1)

    def _neighbours(self, exists: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
        """The neighbour table of the cells that are one step apart."""
        missing = len(cells)
        cells_so_far = exists.flatten().cumsum(0).view_as(exists)
        position = torch.where(exists, cells_so_far - 1, missing)

        # With a frame of missing cells, each direction's neighbours are a shifted slice.
        framed = pad(position, (1, 1, 1, 1), value=missing)
        left = framed[:, 1:-1, :-2]
        right = framed[:, 1:-1, 2:]
        if self._ring:
            first = torch.where(exists, position, missing).amin(_X, keepdim=True)
            last = torch.where(exists, position, -1).amax(_X, keepdim=True)
            left = torch.where(position == first, last, left)
            right = torch.where(position == last, first, right)

        if self._grid:
            up = framed[:, :-2, 1:-1]
            down = framed[:, 2:, 1:-1]
            stencil = [up, left, position, right, down]
        else:
            stencil = [left, position, right]
        return _list_cells(torch.stack(stencil, dim=-1), cells)


def _array(parameter: Any) -> np.ndarray:
    return parameter.detach().numpy()


def _running_counts(surplus: torch.Tensor, exists: torch.Tensor, sweep: _Sweep) -> torch.Tensor:
    """`[board, y, x, code]`: board minus goal, summed up to each cell. Zero off the board."""
    on_board = exists[..., None]
    if sweep.pooled is not None:
        surplus = surplus.sum(sweep.pooled, keepdim=True)
        on_board = on_board.any(sweep.pooled, keepdim=True)
    return surplus.cumsum(sweep.along) * on_board


def _pairs_before_and_after(
    pairs: torch.Tensor, sweep: _Sweep
) -> tuple[torch.Tensor, torch.Tensor]:
    """Two of `[board, y, x, pair]`: 1 where the pair occurs before the cell, and after it."""
    if sweep.pooled is not None:
        pairs = pairs.sum(sweep.pooled, keepdim=True)
    up_to_here = pairs.cumsum(sweep.along)
    before = up_to_here - pairs
    after = pairs.sum(sweep.along, keepdim=True) - up_to_here
    return before.clamp_(max=1), after.clamp_(max=1)


def _list_cells(dense: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
    """Turn `[board, y, x, k]` into `[cell, k]`. `cells` indexes the flattened first three axes."""
    return dense.flatten(0, 2).index_select(0, cells)


def _on_boards(listed: torch.Tensor, cells: torch.Tensor, exists: torch.Tensor) -> torch.Tensor:
    """Undo `_list_cells`, with zeros where there is no cell.

    A sum over such a dense board adds in a fixed order, which `index_add` on a GPU does not.
    """
    dense = listed.new_zeros(exists.numel(), listed.shape[1]).index_copy(0, cells, listed)
    return dense.view(*exists.shape, -1)


def _least_sum(outputs: torch.Tensor) -> torch.Tensor:
    """The soft minimum of two sums for each mode, from `outputs[board, y, x, 2 * mode + k]`.

    A solution commits to a plan for the whole board, such as sweeping rightwards over the odd
    pairs of pegs or over the even ones. Each plan's cost is a sum over the cells, and the distance
    is the least of those. So along a row, a mode with the outputs a and b has the sums
    a0 + b1 + a2 + ... and b0 + a1 + b2 + ... On a grid they alternate as on a chessboard.
    """
    _, height, width, _ = outputs.shape
    y = torch.arange(height, device=outputs.device)[:, None]
    x = torch.arange(width, device=outputs.device)
    is_odd = ((y + x) % 2 == 1)[:, :, None, None]

    by_mode = outputs.unflatten(-1, (-1, 2))
    alternating = torch.where(is_odd, by_mode.flip(-1), by_mode)
    sums = alternating.sum((_Y, _X)).flatten(1)  # [board, 2 * mode + parity]
    return -_TEMPERATURE * torch.logsumexp(-sums / _TEMPERATURE, dim=1)


def _two_steps_away(neighbours: torch.Tensor) -> torch.Tensor:
    """The table of each neighbour's own neighbour in the same direction."""
    missing = len(neighbours)
    # The added row makes the neighbours of a missing cell missing too.
    with_missing_cell = pad(neighbours, (0, 0, 0, 1), value=missing)
    return with_missing_cell.gather(0, neighbours)


class _ConvLayer(nn.Linear):
    def forward(self, hidden: Any, neighbours: Any) -> Any:  # type: ignore[override]
        weight = self.weight.to(hidden.dtype)
        bias = self.bias.to(hidden.dtype)
        return _Convolution.apply(hidden, neighbours, weight, bias)


def _gathered(rows: torch.Tensor, neighbours: torch.Tensor) -> torch.Tensor:
    """`[cell, k * width]`: the rows of each cell's neighbours side by side, zeros if missing."""
    with_missing_cell = pad(rows, (0, 0, 0, 1))
    gathered = with_missing_cell.index_select(0, neighbours.flatten())
    return gathered.view(len(rows), -1)


class _Convolution(torch.autograd.Function):
    """A linear layer over each cell's gathered neighbours, with a quicker backward pass.

    Autograd would undo the gather with a scatter, which is slow. But being a neighbour is mutual: a
    cell is on the right of its left neighbour. So a cell can gather its neighbours' gradients
    instead, and apply to each the weights of the opposite direction.
    """

    @staticmethod
    def forward(ctx: Any, *arguments: torch.Tensor) -> torch.Tensor:
        hidden, neighbours, weight, bias = arguments
        gathered = _gathered(hidden, neighbours)
        ctx.save_for_backward(gathered, neighbours, weight)
        return torch.addmm(bias, gathered, weight.T)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        (gradient,) = gradients
        gathered, neighbours, weight = ctx.saved_tensors

        stencil_size = neighbours.shape[1]
        by_direction = weight.view(len(weight), stencil_size, -1)  # [output, k, input]
        opposite = by_direction.flip(1)  # Reversing the stencil reverses every direction.
        backward_weight = opposite.transpose(0, 1).flatten(0, 1)  # [k * output, input]

        hidden_gradient = _gathered(gradient, neighbours) @ backward_weight
        weight_gradient = gradient.T @ gathered
        bias_gradient = gradient.sum(0)
        return hidden_gradient, None, weight_gradient, bias_gradient
