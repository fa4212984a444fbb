"""The Muon optimiser (Jordan and others, 2024): momentum, with each update orthogonalised.

`torch.optim.Muon` always works in bfloat16, which most CPUs can only emulate, slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 3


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
        for matrix in group["params"]:
            if not self.state[matrix]:
                self.state[matrix]["momentum"] = torch.zeros_like(matrix)
            momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM), self._dtype)
            gain = max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.add_(update.float(), alpha=-group["lr"] * gain)


def _orthogonalised(matrix: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T, dtype).T
    a, b, c = _NEWTON_SCHULZ
    x = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
