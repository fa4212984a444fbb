"""Torch's fused Adam, without its `Optimizer` class.

Making any `Optimizer` imports torch's compiler, which takes as long as the default training does.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adam import adam


class FusedAdam:
    """The part of an optimiser's interface that Stable-Baselines3 and our checkpoints use."""

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float, eps: float) -> None:
        self._parameters = list(parameters)
        self._eps = eps
        self.param_groups: list[dict[str, Any]] = [{"params": self._parameters, "lr": lr}]
        # By parameter index, under torch's own names. It is empty until the first step.
        self._state: dict[int, dict[str, torch.Tensor]] = {}

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        if not self._state:
            self._initialise_state()

        # A user's network may have parameters that are frozen or unused.
        trained = [i for i, parameter in enumerate(self._parameters) if parameter.grad is not None]
        parameters = [self._parameters[i] for i in trained]
        gradients: list[Any] = [parameter.grad for parameter in parameters]
        states = [self._state[i] for i in trained]
        adam(
            params=parameters,
            grads=gradients,
            exp_avgs=[state["exp_avg"] for state in states],
            exp_avg_sqs=[state["exp_avg_sq"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["step"] for state in states],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.param_groups[0]["lr"],
            weight_decay=0,
            eps=self._eps,
            maximize=False,
        )

    def _initialise_state(self) -> None:
        for index, parameter in enumerate(self._parameters):
            self._state[index] = {
                "step": parameter.new_zeros(()),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }

    def state_dict(self) -> dict[str, Any]:
        return {"state": self._state}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        device = self._parameters[0].device
        self._state = {}
        for index, state in sorted(saved["state"].items()):
            self._state[index] = {name: tensor.to(device) for name, tensor in state.items()}
