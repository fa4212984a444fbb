"""A stock `MaskablePPO` that plays as a `ppo` run does."""

from sb3_contrib import MaskablePPO
from torch import nn

from pegs_agents.algorithms.ppo.learner import ppo_arguments
from pegs_agents.algorithms.ppo.settings import PPOSettings
from pegs_agents.algorithms.shared.export import copy_network, policy_kwargs_for
from pegs_agents.sb3_env import PegsVecEnv


def stock_model(
    settings: PPOSettings, env: PegsVecEnv, actor: nn.Module, critic: nn.Module | None
) -> MaskablePPO:
    """Without a `critic`, which runs before format 3 lack, the model gets an untrained one."""
    networks = [actor] if critic is None else [actor, critic]
    policy_kwargs = policy_kwargs_for(settings, networks)
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=policy_kwargs, **ppo_arguments(settings))

    policy = model.policy
    copy_network(actor, [*policy.mlp_extractor.policy_net, policy.action_net])
    if critic is not None:
        layers = [*policy.mlp_extractor.value_net, policy.value_net]
        copy_network(critic, layers, first_feature=env.task.actions)
    return model
