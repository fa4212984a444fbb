"""Read the network of a Stable-Baselines3 model, and its values in the env's units."""

from typing import Any

import numpy as np
import torch

from pegs_agents.user_envs.description import EnvDescription
from pegs_agents.values import NoValuesError, Values


class _MeanOfQuantiles(torch.nn.Module):
    def forward(self, quantiles: torch.Tensor) -> torch.Tensor:
        return quantiles.mean(dim=1)


def network_of_model(model: Any) -> torch.nn.Module:
    """From observations to Q-values or logits. Of any other kind of model, its whole policy."""
    policy = model.policy
    if hasattr(policy, "q_net"):
        return policy.q_net
    if hasattr(policy, "quantile_net"):
        return torch.nn.Sequential(policy.quantile_net, _MeanOfQuantiles())
    if hasattr(policy, "mlp_extractor") and not hasattr(policy, "lstm_actor"):
        hidden_layers = policy.mlp_extractor.policy_net
        return torch.nn.Sequential(policy.pi_features_extractor, hidden_layers, policy.action_net)
    return policy


def values_of_model(
    model: Any,
    description: EnvDescription | None,
    observations: np.ndarray,
    masks: np.ndarray | None,
) -> Values | None:
    """A DQN's Q-values, or an actor-critic's values and policy. Any other model gives None.

    `description` is that of its training env. `masks` is None for a model that takes none.
    """
    policy = getattr(model, "policy", None)
    has_q_values = hasattr(policy, "q_net") or hasattr(policy, "quantile_net")
    has_critic = hasattr(policy, "predict_values")
    if policy is None or not (has_q_values or has_critic):
        return None
    if description is None:
        raise NoValuesError("the units of its values are unknown; give its training env as env=")
    if not description.reward_scale:
        raise NoValuesError("its env changes the rewards, so its values are in other units")

    policy.set_training_mode(False)
    inputs, _ = policy.obs_to_tensor(observations)
    with torch.no_grad():
        if has_q_values:
            q_values = _array(network_of_model(model)(inputs))
            return Values(
                q_values / description.reward_scale, model.gamma, masked=masks is not None
            )

        options = {} if masks is None else {"action_masks": masks}
        probabilities = _array(policy.get_distribution(inputs, **options).distribution.probs)
        state_values = _array(policy.predict_values(inputs)).ravel()
    return Values(state_values / description.reward_scale, model.gamma, probabilities)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.cpu().numpy().astype(np.float64)
