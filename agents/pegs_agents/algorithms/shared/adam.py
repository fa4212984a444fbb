"""Torch's fused Adam, without its `Optimizer` class.

Making any `Optimizer` imports torch's compiler, which takes as long as the default training does.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adam import adam

_MOMENTS = ("exp_avg", "exp_avg_sq")


class FusedAdam:
    """As much of an optimiser as Stable-Baselines3 and our checkpoints use."""

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float, eps: float) -> None:
        self._parameters, self._eps = list(parameters), eps
        self.param_groups: list[dict[str, Any]] = [{"params": self._parameters, "lr": lr}]
        self._state: dict[int, dict[str, torch.Tensor]] = {}

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        for index, parameter in enumerate(self._parameters[len(self._state) :]):
            moments = {name: torch.zeros_like(parameter) for name in _MOMENTS}
            self._state[index] = {"step": parameter.new_zeros(()), **moments}
        gradients: list[Any] = [parameter.grad for parameter in self._parameters]
        first, second, steps = (
            [own[key] for own in self._state.values()] for key in (*_MOMENTS, "step")
        )
        adam(
            *(self._parameters, gradients, first, second, [], steps),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.param_groups[0]["lr"],
            weight_decay=0,
            eps=self._eps,
            maximize=False,
        )

    def state_dict(self) -> dict[str, Any]:
        return {"state": self._state}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        device = self._parameters[0].device
        self._state = {
            index: {name: tensor.to(device) for name, tensor in own.items()}
            for index, own in sorted(saved["state"].items())
        }
