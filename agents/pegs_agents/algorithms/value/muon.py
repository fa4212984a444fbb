"""The Muon optimiser (Jordan and others, 2024): momentum, with each update orthogonalised.

`torch.optim.Muon` always works in bfloat16, which most CPUs can only emulate, slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from pegs_agents.algorithms.shared.devices import has_fast_bfloat16
from pegs_agents.algorithms.shared.network import ADAM_BETAS

_MOMENTUM = 0.9
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 3
_MIN_NORM = 1e-12


def adam_and_muon(
    settings: Any, hidden: list[nn.Module], read_out: list[nn.Module]
) -> list[torch.optim.Optimizer]:
    """Muon for the matrices of the hidden layers, and AdamW for their biases and the read-out."""
    hidden_parameters = list(nn.ModuleList(hidden).parameters())
    matrices = [parameter for parameter in hidden_parameters if parameter.ndim == 2]
    others = [parameter for parameter in hidden_parameters if parameter.ndim != 2]
    others += nn.ModuleList(read_out).parameters()

    in_bfloat16 = settings.bfloat16 and has_fast_bfloat16(matrices[0].device)
    dtype = torch.bfloat16 if in_bfloat16 else torch.float32
    rate = settings.learning_rate
    decay = settings.weight_decay
    return [
        torch.optim.AdamW(others, rate, ADAM_BETAS, weight_decay=decay, fused=True),
        Muon(matrices, settings.muon_rate, decay, dtype),
    ]


class Muon(torch.optim.Optimizer):
    """For weight matrices only. The orthogonalisation runs in `dtype`."""

    def __init__(
        self, matrices: Iterable[torch.Tensor], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        learning_rate = group["lr"]
        for matrix in group["params"]:
            state = self.state[matrix]
            if not state:
                state["momentum"] = torch.zeros_like(matrix)
            momentum = state["momentum"]
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)

            nesterov_direction = matrix.grad.lerp(momentum, _MOMENTUM)
            update = _orthogonalised(nesterov_direction, self._dtype)

            rows, columns = matrix.shape
            gain = max(1, rows / columns) ** 0.5
            matrix.mul_(1 - learning_rate * group["weight_decay"])
            matrix.add_(update.float(), alpha=-learning_rate * gain)


def _orthogonalised(matrix: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """The matrix with its singular values pushed towards 1, by Newton-Schulz iteration.

    Each step sets `X = a X + (b G + c G G) X`, where `G = X X^T` is the Gram matrix.
    """
    rows, columns = matrix.shape
    if rows > columns:  # The transpose has the smaller Gram matrix.
        return _orthogonalised(matrix.T, dtype).T

    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    normalised = matrix / (matrix.norm() + _MIN_NORM)
    x = normalised.to(dtype)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.addmm(x, polynomial, x, beta=a)
    return x
