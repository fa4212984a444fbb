"""A torch module from a batch of observations to some numbers for each: ours, or the user's."""

from typing import Any

import numpy as np
import torch
from torch import nn

from jumping_pegs.errors import PegsError, one_line
from pegs_agents.agent import Weights
from pegs_agents.algorithms.shared.devices import find_device
from pegs_agents.algorithms.shared.tensors import to_tensors
from pegs_agents.randomness import undisturbed_randomness
from pegs_agents.user_code import require_parameters

ADAM_BETAS = (0.9, 0.99)
_BATCH_SIZE = 1024


class Network(nn.Module):
    """Made as `f(shape, outputs)`, it maps `[observation, *shape]` to `[observation, output]`.

    Attributes:
        any_size: whether it also reads the observations of boards of other shapes.
    """

    any_size = False

    def batch_size(self, cells: int) -> int:
        """How many boards of this many cells it should be given at once in play."""
        return _BATCH_SIZE

    def optimisers(self, settings: Any) -> list[torch.optim.Optimizer]:
        """What `value` trains it with. Checkpoints rely on their order."""
        rate = settings.learning_rate
        decay = settings.weight_decay
        return [torch.optim.AdamW(self.parameters(), rate, ADAM_BETAS, weight_decay=decay)]


class UsersNetwork(Network):
    """The module that the settings name. Each of its answers is checked before anything uses it."""

    def __init__(self, settings: Any, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self._what = f"the network {settings.network}"
        self._outputs = outputs

        make = settings._code["network"]
        if isinstance(make, nn.Module):
            raise PegsError(f"{self._what} is a module already; name the class that makes it")
        require_parameters(self._what, make, ("shape", "outputs"))
        self.module = make(shape, outputs)
        if not isinstance(self.module, nn.Module):
            raise PegsError(f"{self._what} made a {type(self.module).__name__}, not a torch module")
        self.any_size = any(getattr(each, "any_size", False) for each in (make, self.module))

        # A first answer shows a wrong shape at once, and gives lazy layers their weights.
        device = find_device(settings.device)
        self.to(device).eval()
        with torch.enable_grad():
            answer = self(torch.ones(2, *shape, device=device))
        if not answer.requires_grad:
            raise PegsError(f"{self._what} gives outputs that depend on no parameter to train")
        if self.any_size and settings.env_options()["observation"] != "window":
            self(torch.ones(2, *shape[:-1], 2 * shape[-1], device=device))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        try:
            answer = self.module(observations.clone())  # It may write to its input.
        except (RuntimeError, ValueError, IndexError) as error:  # As from shapes that do not agree.
            raise PegsError(
                f"{self._what} failed on a batch of shape {tuple(observations.shape)}: "
                f"{one_line(error)}"
            ) from error

        wanted = (len(observations), self._outputs)
        if not isinstance(answer, torch.Tensor):
            raise PegsError(f"{self._what} must return a tensor, not a {type(answer).__name__}")
        if answer.ndim == 1 and self._outputs == 1:
            answer = answer[:, None]
        if answer.shape != wanted:
            raise PegsError(f"{self._what} must return shape {wanted}, not {tuple(answer.shape)}")
        if not answer.isfinite().all():
            raise PegsError(f"{self._what} gave NaN or infinity")
        return answer.float()


class TrainedNetwork:
    """The user's module with saved weights, as a function of NumPy arrays."""

    def __init__(
        self, settings: Any, shape: tuple[int, ...], outputs: int, weights: Weights
    ) -> None:
        with undisturbed_randomness(settings.seed):
            self._network = UsersNetwork(settings, shape, outputs)
        self._network.load_state_dict(to_tensors(weights))
        self._device = find_device(settings.device)
        self.any_size = self._network.any_size

    @torch.no_grad()
    def __call__(self, observations: np.ndarray) -> np.ndarray:
        batches = torch.tensor(observations).split(_BATCH_SIZE)
        outputs = [self._network(batch.to(self._device)) for batch in batches]
        return torch.cat(outputs).cpu().numpy()
