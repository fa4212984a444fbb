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


def weights_of(network: nn.Module) -> Weights:
    return to_arrays(network.state_dict())


def linear_layers(modules: Iterable[nn.Module]) -> nn.ModuleList:
    """The linear layers among `modules`, with weights named as `Perceptron` reads them."""
    return nn.ModuleList(module for module in modules if isinstance(module, nn.Linear))


def network_state(network: nn.Module, *optimisers: torch.optim.Optimizer) -> State:
    """A network's parameters and its optimisers' moments."""
    all_moments = []
    for optimiser in optimisers:
        by_parameter = optimiser.state_dict()["state"]
        moments = {str(index): to_arrays(tensors) for index, tensors in by_parameter.items()}
        all_moments.append(moments)
    return {"parameters": weights_of(network), "moments": all_moments}


def restore_network(state: State, network: nn.Module, *optimisers: torch.optim.Optimizer) -> None:
    """Undo `network_state`."""
    # Parameters are matched by order and not by name, so that a library may rename them.
    names = network.state_dict().keys()
    parameters = dict(zip(names, state["parameters"].values(), strict=True))
    network.load_state_dict(to_tensors(parameters))

    for optimiser, moments in zip(optimisers, state["moments"], strict=True):
        trained = optimiser.param_groups[0]["params"]
        by_parameter = {
            int(index): _laid_out_like(trained[int(index)], arrays)
            for index, arrays in moments.items()
        }
        optimiser.load_state_dict(optimiser.state_dict() | {"state": by_parameter})


def _laid_out_like(parameter: torch.Tensor, moments: Weights) -> dict[str, torch.Tensor]:
    """Fused Adam pairs entries by memory order, so moments need their parameter's strides."""
    tensors = to_tensors(moments)
    for name, tensor in tensors.items():
        if name != "step" and tensor.shape == parameter.shape:
            tensors[name] = torch.empty_like(parameter).copy_(tensor)
    return tensors
