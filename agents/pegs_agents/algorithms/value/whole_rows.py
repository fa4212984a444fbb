"""The conv network's inputs and hidden layers on whole rows, compiled and without gradients.

The successors of a board follow each other in a batch, and differ in a few cells. So each board
starts from the activations of the one before it, and only the cells that a difference can have
reached are computed again. A test holds the result equal to that of the plain network.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jumping_pegs.utils.jit import compiled, compiled_with_blas
from jumping_pegs.utils.memory import usable_cores

COUNT_CLIP = 3
"""The running counts that a cell is shown are cut off at this size."""
_ZERO = np.float32(0)
_MARGIN = 2
"""The cells of zeros at each end of a row: as many as a jump reaches."""
_LEAST_BOARDS_IN_A_PART = 16
_MAX_PARTS = 8


class Layers(NamedTuple):
    """The weights and biases of the first layer, and of the blocks' layers."""

    first_weights: np.ndarray
    """`[input, output]`."""
    first_biases: np.ndarray
    weights: np.ndarray
    """`[layer, input, (k, output)]`, with k for the left neighbour, the cell and the right one."""
    biases: np.ndarray


def whole_rows(planes: np.ndarray) -> np.ndarray | None:
    """`[board, 2, cell]`: the codes of each board and of its goal, without the padding.

    None unless the planes show rows of one length with no gap.
    """
    exists = planes[:, -1, 0]
    cells = np.count_nonzero(exists[0])
    if not exists[:, :cells].all() or exists[:, cells:].any():
        return None

    one_hot = planes[:, :-1, 0, :cells].reshape(len(planes), 2, -1, cells)
    colours = one_hot[:, :, :-1]  # The last channel is that of a hole, whose code is 0.
    colour_codes = np.arange(1, one_hot.shape[2], dtype=np.float32)
    return (colour_codes @ colours).astype(np.uint8)


def row_features(
    rows: np.ndarray, layers: Layers, code_count: int, use_counts: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The last hidden layer `[board, cell, width]`, and the count totals of `ConvNetwork._inputs`.

    `rows` is `[board, 2, cell]`: the codes of each board, and those of its goal.
    """
    boards, _, cells = rows.shape
    input_count, width = layers.first_weights.shape
    inputs = np.zeros((boards, cells, input_count), np.float32)
    count_totals = np.zeros((boards, 2 * code_count), np.float32)
    counts = np.empty(code_count, np.int64)
    pairs_to_come = np.empty(code_count**2, np.int64)
    _fill_inputs(rows, code_count, use_counts, counts, pairs_to_come, inputs, count_totals)

    features = np.empty((boards, cells, width), np.float32)
    fill = partial(_fill_parts, inputs, layers, features)

    # The parts are the same on any number of cores, and so are the results.
    part_count = max(1, min(boards // _LEAST_BOARDS_IN_A_PART, _MAX_PARTS))
    ends = [boards * part // part_count for part in range(part_count + 1)]
    parts = [slice(first, end) for first, end in pairwise(ends)]
    threads = min(_cores(), part_count)
    helpers = [_pool(os.getpid()).submit(fill, parts[n::threads]) for n in range(1, threads)]
    fill(parts[::threads])
    for helper in helpers:
        helper.result()
    return features, count_totals


_cores = cache(usable_cores)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, so each process has its own."""
    return ThreadPoolExecutor(_MAX_PARTS)


def _fill_parts(
    inputs: np.ndarray, layers: Layers, features: np.ndarray, parts: list[slice]
) -> None:
    _, cells, width = features.shape
    padded_cells = cells + 2 * _MARGIN
    activations = np.zeros((len(layers.weights) + 1, padded_cells, width), np.float32)
    products = np.empty((padded_cells, 3 * width), np.float32)
    for part in parts:
        _fill_features(inputs[part], layers, activations, products, features[part])


@compiled
def _fill_inputs(
    rows: np.ndarray,
    code_count: int,
    use_counts: bool,
    counts: np.ndarray,
    pairs_to_come: np.ndarray,
    inputs: np.ndarray,
    count_totals: np.ndarray,
) -> None:
    """Each cell's content, its goal, the running counts, and the pairs before and after it."""
    boards, _, cells = rows.shape
    pair_count = code_count**2
    counts_start = 2 * code_count
    before_start = 3 * code_count
    after_start = before_start + pair_count

    for board in range(boards):
        counts[:] = 0
        pairs_to_come[:] = 0
        for cell in range(cells):
            pairs_to_come[rows[board, 0, cell] * code_count + rows[board, 1, cell]] += 1

        for cell in range(cells):
            own = inputs[board, cell]
            content = rows[board, 0, cell]
            goal = rows[board, 1, cell]
            own[content] = 1
            own[code_count + goal] = 1

            if use_counts:
                counts[content] += 1
                counts[goal] -= 1
            for code in range(code_count):
                count = counts[code]
                own[counts_start + code] = min(max(count, -COUNT_CLIP), COUNT_CLIP) / COUNT_CLIP
                count_totals[board, code] += max(count, 0)
                count_totals[board, code_count + code] += max(-count, 0)

            own_pair = content * code_count + goal
            pairs_to_come[own_pair] -= 1
            for pair in range(pair_count):
                own[after_start + pair] = pairs_to_come[pair] > 0
            if cell + 1 < cells:
                for pair in range(pair_count):
                    inputs[board, cell + 1, before_start + pair] = own[before_start + pair]
                inputs[board, cell + 1, before_start + own_pair] = 1


@compiled_with_blas
def _fill_features(
    inputs: np.ndarray,
    layers: Layers,
    activations: np.ndarray,
    products: np.ndarray,
    features: np.ndarray,
) -> None:
    """`activations[layer]` is that layer's input, with the margins."""
    boards, cells, width = features.shape
    for board in range(boards):
        first, end = _changed_cells(inputs, board)
        if first < end:
            low = _MARGIN + first
            high = _MARGIN + end
            hidden = activations[0, low:high]
            np.dot(inputs[board, first:end], layers.first_weights, hidden)
            for cell in range(len(hidden)):
                for unit in range(width):
                    hidden[cell, unit] = max(hidden[cell, unit] + layers.first_biases[unit], _ZERO)

            for layer in range(len(layers.weights)):
                reach = 1 + layer % 2  # A slide, and then a jump.
                low = max(low - reach, _MARGIN)
                high = min(high + reach, _MARGIN + cells)
                around = slice(low - reach, high + reach)
                np.dot(activations[layer, around], layers.weights[layer], products[around])
                _add_neighbours(products, layers.biases, activations, layer, low, high)

        last = activations[-1]
        for cell in range(cells):
            for unit in range(width):
                features[board, cell, unit] = max(last[_MARGIN + cell, unit], _ZERO)


@compiled
def _changed_cells(inputs: np.ndarray, board: int) -> tuple[int, int]:
    """The range of the cells whose inputs differ from those of the board before."""
    _, cells, input_count = inputs.shape
    if board == 0:
        return 0, cells

    first = cells
    end = 0
    for cell in range(cells):
        differs = False
        for index in range(input_count):
            differs |= inputs[board, cell, index] != inputs[board - 1, cell, index]
        if differs:
            first = min(first, cell)
            end = cell + 1
    return first, end


@compiled
def _add_neighbours(
    products: np.ndarray,
    biases: np.ndarray,
    activations: np.ndarray,
    layer: int,
    low: int,
    high: int,
) -> None:
    """Finish a layer. A block's first ends in a ReLU, and its second adds the block's input."""
    width = biases.shape[1]
    reach = 1 + layer % 2
    bias = biases[layer]
    for cell in range(low, high):
        left = products[cell - reach, :width]
        own = products[cell, width : 2 * width]
        right = products[cell + reach, 2 * width :]
        output = activations[layer + 1, cell]
        if reach == 1:
            for unit in range(width):
                output[unit] = max(left[unit] + own[unit] + right[unit] + bias[unit], _ZERO)
        else:
            block_input = activations[layer - 1, cell]
            for unit in range(width):
                output[unit] = left[unit] + own[unit] + right[unit] + bias[unit] + block_input[unit]
