"""Put the networks of `ppo` and `dqn` into stock Stable-Baselines3 policies.

Our perceptron has the shape of SB3's, so its weights are copied. A user's network becomes the
policy's features extractor, and the policy's own last layer just passes its outputs on.
"""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from pegs_agents.algorithms.shared.tensors import linear_layers


class NetworkOutputs(BaseFeaturesExtractor):
    """Its features are the outputs of some networks, one after another."""

    def __init__(self, observation_space: Any, networks: Sequence[nn.Module]) -> None:
        blank = torch.ones(2, *observation_space.shape)
        copies = nn.ModuleList(copy.deepcopy(network).cpu() for network in networks)
        super().__init__(observation_space, sum(network(blank).shape[1] for network in copies))
        self.networks = copies

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return torch.cat([network(observations) for network in self.networks], dim=1)


def policy_kwargs_for(settings: Any, networks: Sequence[nn.Module]) -> dict[str, Any]:
    if settings.network == "mlp":
        return {"net_arch": [settings.width] * settings.layers}
    policy_kwargs: dict[str, Any] = {
        "net_arch": [],
        "features_extractor_class": NetworkOutputs,
        "features_extractor_kwargs": {"networks": networks},
    }
    has_critic = len(networks) > 1
    if has_critic:
        policy_kwargs["ortho_init"] = False  # It would overwrite the copied weights.
    return policy_kwargs


@torch.no_grad()
def copy_network(network: nn.Module, layers: Sequence[nn.Module], first_feature: int = 0) -> None:
    """Make a stock policy's layers give this network's outputs."""
    targets: Any = linear_layers(layers)
    if isinstance(network, nn.Sequential):  # Our perceptron.
        targets.load_state_dict(linear_layers(network).state_dict())
        return

    # The network is in the features extractor, so this layer only selects its outputs.
    (last,) = targets
    features = torch.eye(last.in_features)
    last.weight.copy_(features[first_feature : first_feature + last.out_features])
    last.bias.zero_()
