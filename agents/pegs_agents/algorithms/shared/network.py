"""A torch module from a batch of observations to some numbers for each: ours, or the user's."""

from typing import Any

import numpy as np
import torch
from torch import nn

from jumping_pegs.env.observations import Encoder
from jumping_pegs.errors import PegsError, one_line
from pegs_agents.agent import Weights
from pegs_agents.algorithms.shared.devices import find_device
from pegs_agents.algorithms.shared.tensors import to_tensors, weights_of
from pegs_agents.randomness import fork_rng
from pegs_agents.user_code import OtherCodeError, require_parameters

ADAM_BETAS = (0.9, 0.99)
_BATCH_SIZE = 1024

_IS_ANOTHER = "is another network than the one that was trained"
PROBE_INPUTS = "probe.observations"
PROBE_OUTPUTS = "probe.outputs"
"""Among a user's weights: a few fixed observations, and the network's outputs for them."""
_PROBES = 16
_PROBE_TOLERANCE = 2e-3
"""How far another device may round an output, as a share of the largest."""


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
    """The module that the settings name. Each of its answers is checked before anything uses it.

    Every copy is initialised with the run's seed, and a critic with the next one. So all copies
    agree in random values that are no part of their `state_dict`, such as fixed random features.
    """

    def __init__(
        self, settings: Any, encoder: Encoder, outputs: int, is_critic: bool = False
    ) -> None:
        super().__init__()
        self._what = f"the network {settings.network}"
        self._outputs = outputs
        self._encoder = encoder
        self._device = find_device(settings.device)
        with fork_rng(settings.seed + 1 if is_critic else settings.seed):
            self._build(settings, encoder.shape)
        self._require_savable()

    def _build(self, settings: Any, shape: tuple[int, ...]) -> None:
        make = settings._code["network"]
        if isinstance(make, nn.Module):
            raise PegsError(f"{self._what} is a module already; name the class that makes it")
        require_parameters(self._what, make, ("shape", "outputs"))
        self.module = make(shape, self._outputs)
        if not isinstance(self.module, nn.Module):
            raise PegsError(f"{self._what} made a {type(self.module).__name__}, not a torch module")
        self.any_size = any(getattr(each, "any_size", False) for each in (make, self.module))

        # A first answer shows a wrong shape at once, and gives lazy layers their weights.
        device = self._device
        self.to(device).eval()
        with torch.enable_grad():
            answer = self(torch.ones(2, *shape, device=device))
        if not answer.requires_grad:
            raise PegsError(f"{self._what} gives outputs that depend on no parameter to train")
        if self.any_size and settings.env_options()["observation"] != "window":
            self(torch.ones(2, *shape[:-1], 2 * shape[-1], device=device))

    def _require_savable(self) -> None:
        for name, value in self.module.state_dict().items():
            if not isinstance(value, torch.Tensor) or value.dtype == torch.bfloat16:
                raise PegsError(
                    f"{self._what} cannot be saved: {name} in its state_dict is no tensor, or is "
                    "in bfloat16"
                )

    def probed_weights(self) -> Weights:
        """Its weights, with its outputs for a few observations, which `load_probed` checks."""
        observations = probe_observations(self._encoder)
        probe = {
            PROBE_INPUTS: observations.astype(bool),
            PROBE_OUTPUTS: self._probe(observations),
        }
        return weights_of(self) | probe

    def load_probed(self, weights: Weights) -> None:
        """Load weights, unless another network made them. Runs before format 4 have no probe."""
        state = dict(weights)
        observations = state.pop(PROBE_INPUTS, None)
        saved_outputs = state.pop(PROBE_OUTPUTS, None)
        try:
            self.load_state_dict(to_tensors(state))
        except RuntimeError:
            raise OtherCodeError(f"{self._what} {_IS_ANOTHER}: the weights do not fit it") from None
        if observations is not None and saved_outputs is not None:
            require_same_outputs(self._probe(observations), saved_outputs, self._what)

    @torch.no_grad()
    def _probe(self, observations: np.ndarray) -> np.ndarray:
        was_training = self.training
        self.eval()
        with fork_rng(0):
            outputs = self(torch.tensor(observations, dtype=torch.float32, device=self._device))
        self.train(was_training)
        return outputs.cpu().numpy()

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


def probe_observations(encoder: Encoder) -> np.ndarray:
    """Those of a few fixed boards of the largest puzzle."""
    puzzle = max(encoder.puzzles, key=lambda puzzle: puzzle.cells)
    goals = np.repeat(puzzle.batch(puzzle.goal), _PROBES, axis=0)
    boards = np.random.default_rng(0).permuted(goals, axis=1)
    return encoder.encode(puzzle, boards)


def require_same_outputs(outputs: np.ndarray, saved_outputs: np.ndarray, what: str) -> None:
    tolerance = _PROBE_TOLERANCE * np.abs(saved_outputs).max()
    if not np.allclose(outputs, saved_outputs, rtol=0, atol=tolerance):
        raise OtherCodeError(
            f"{what} {_IS_ANOTHER}: with the same weights it gives other outputs. Its code has "
            "changed, or it depends on values that are not in its state_dict"
        )


def export_weights(network: nn.Module) -> Weights:
    """What an agent needs of a network, ours or the user's."""
    if isinstance(network, UsersNetwork):
        return network.probed_weights()
    return weights_of(network)


def import_weights(network: nn.Module, weights: Weights) -> None:
    """Undo `export_weights`."""
    if isinstance(network, UsersNetwork):
        network.load_probed(weights)
    else:
        network.load_state_dict(to_tensors(weights))


class TorchFunction:
    """A torch module as a function of NumPy arrays."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module
        self.any_size = getattr(module, "any_size", False)

    @torch.no_grad()
    def __call__(self, observations: np.ndarray) -> np.ndarray:
        device = next(self.module.parameters()).device
        batches = torch.tensor(observations).split(_BATCH_SIZE)
        outputs = [self.module(batch.to(device)) for batch in batches]
        return torch.cat(outputs).cpu().numpy()
