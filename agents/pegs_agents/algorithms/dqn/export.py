"""A stock `DQN` that plays as a `dqn` run does.

The run never learned the values of illegal actions, and `DQN.predict` takes no mask. So the policy
works out from each observation which actions are legal.
"""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy

from jumping_pegs.env.observations import Encoder
from jumping_pegs.errors import PegsError
from pegs_agents.algorithms.dqn.learner import dqn_arguments
from pegs_agents.algorithms.dqn.settings import DQNSettings
from pegs_agents.algorithms.shared.export import copy_network, policy_kwargs_for
from pegs_agents.sb3_env import PegsVecEnv


class LegalDQNPolicy(DQNPolicy):
    """Its greedy action is the best legal one."""

    def __init__(self, *arguments: Any, encoder: Encoder, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._encoder = encoder

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"encoder": self._encoder}

    def _predict(self, obs: Any, deterministic: bool = True) -> torch.Tensor:
        values = self.q_net(obs)
        legal = np.array([self._legal_actions(each) for each in obs.cpu().numpy()])
        illegal = torch.as_tensor(~legal, device=values.device)
        return values.masked_fill(illegal, -torch.inf).argmax(dim=1)

    def _legal_actions(self, observation: np.ndarray) -> np.ndarray:
        try:
            return self._encoder.legal_actions(observation)
        except PegsError:  # Not a real board, such as `observation_space.sample()`.
            return np.ones(self._encoder.puzzles[0].actions, bool)


def stock_model(settings: DQNSettings, env: PegsVecEnv, q_network: torch.nn.Module) -> DQN:
    encoder = env.task.encoder
    encoder.legal_actions(env.reset()[0])  # Refuses a window that is too small for that.

    policy_kwargs = policy_kwargs_for(settings, [q_network]) | {"encoder": encoder}
    model = DQN(LegalDQNPolicy, env, policy_kwargs=policy_kwargs, **dqn_arguments(settings))
    for network in (model.q_net, model.q_net_target):
        copy_network(q_network, list(network.q_net))
    return model
