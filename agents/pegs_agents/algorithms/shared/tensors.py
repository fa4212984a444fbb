"""Move torch's state to and from plain arrays."""

from collections.abc import Iterable

import torch
from torch import nn

from pegs_agents.agent import Weights
from pegs_agents.algorithm import State


def to_arrays(tensors: dict[str, torch.Tensor]) -> Weights:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def to_tensors(arrays: Weights) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def layer_weights(modules: Iterable[nn.Module]) -> Weights:
    """The linear layers among `modules`, named as `NetworkAgent` reads them."""
    return to_arrays(_linear(modules).state_dict())


def load_layers(modules: Iterable[nn.Module], weights: Weights) -> None:
    """Undo `layer_weights`."""
    _linear(modules).load_state_dict(to_tensors(weights))


def _linear(modules: Iterable[nn.Module]) -> nn.ModuleList:
    return nn.ModuleList(module for module in modules if isinstance(module, nn.Linear))


def network_state(network: nn.Module, *optimisers: torch.optim.Optimizer) -> State:
    """A network's parameters and its optimisers' moments."""
    moments = [optimiser.state_dict()["state"] for optimiser in optimisers]
    return {
        "parameters": to_arrays(network.state_dict()),
        "moments": [{str(i): to_arrays(each) for i, each in some.items()} for some in moments],
    }


def restore_network(state: State, network: nn.Module, *optimisers: torch.optim.Optimizer) -> None:
    """Undo `network_state`."""
    # By their order, so that a library may rename them.
    saved = dict(zip(network.state_dict(), state["parameters"].values(), strict=True))
    network.load_state_dict(to_tensors(saved))
    for optimiser, own in zip(optimisers, state["moments"], strict=True):
        moments = {int(i): to_tensors(each) for i, each in own.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
