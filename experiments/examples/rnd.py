"""Random network distillation (Burda and others, 2018) as a bonus.

A predictor learns to imitate a fixed random network. Its error is large on boards that are new.

    pegs train 4-4 --algo ppo --observation board --reward sparse \\
        --bonus experiments/examples/rnd.py:RND --bonus-scale 0.01
"""

from typing import Any

import numpy as np
import torch
from torch import nn

CODES = 4  # A hole, two colours and padding.
WIDTH = 64
RATE = 0.05


def make_network() -> nn.Module:
    return nn.Sequential(nn.Flatten(), nn.LazyLinear(WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))


class RND:
    """Training seeds torch and then makes one of these, so a seed gives the same run."""

    def __init__(self) -> None:
        self.networks = nn.ModuleDict({"target": make_network(), "predictor": make_network()})
        self.optimiser = torch.optim.SGD(self.networks["predictor"].parameters(), RATE)
        self.has_weights = False  # The lazy layers get theirs from the first boards.

    def __call__(
        self, boards: np.ndarray, actions: np.ndarray, next_boards: np.ndarray, terminated: Any
    ) -> torch.Tensor:
        one_hot = nn.functional.one_hot(torch.from_numpy(next_boards).long(), CODES).float()
        with torch.no_grad():
            target = self.networks["target"](one_hot)
        errors = (self.networks["predictor"](one_hot) - target).square().sum(dim=1)
        self.has_weights = True

        self.optimiser.zero_grad()
        errors.mean().backward()
        self.optimiser.step()
        return errors / errors.mean()

    def state(self) -> dict[str, Any]:
        """Plain SGD keeps no state, so the weights are all that a resumed run needs."""
        return self.networks.state_dict() if self.has_weights else {}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        if state:
            self.networks.load_state_dict({name: torch.tensor(state[name]) for name in state})
            self.has_weights = True
