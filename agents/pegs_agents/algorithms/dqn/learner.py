"""SB3's DQN, masked in warm-up, exploration, the greedy choice and the target's maximum.

The mask travels at the end of each observation, so the stock replay buffer keeps it. The
Q-network splits it off again, which masks the stock greedy choice and the stock target.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import nn

from jumping_pegs.env.task import Task
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithm import State
from pegs_agents.algorithms.dqn.agent import QNetworkAgent
from pegs_agents.algorithms.dqn.settings import DQNSettings
from pegs_agents.algorithms.shared.exploration import exploration_metrics, explore
from pegs_agents.algorithms.shared.network import UsersNetwork, export_weights, import_weights
from pegs_agents.algorithms.shared.sb3 import (
    FUSED_ADAM,
    SB3Learner,
    make_env,
    require_room,
    stock_arguments,
)
from pegs_agents.algorithms.shared.tensors import linear_layers
from pegs_agents.sb3_env import PegsVecEnv

_ILLEGAL_VALUE = -1e6  # Finite, because a dead end's maximum is multiplied by zero.
_STEPS_PER_ROUND = 2048
_BYTES_PER_ENTRY = 2  # A sample has an int8 observation and an int8 next observation.


def dqn_arguments(settings: DQNSettings) -> dict[str, Any]:
    arguments = stock_arguments(settings, DQN)
    arguments["n_steps"] = settings.lookahead
    arguments["target_update_interval"] = max(settings.target_update_interval, settings.n_envs)
    if settings.exploration_fraction is None:
        del arguments["exploration_fraction"]
    return arguments


class _WithMasks(VecEnvWrapper):
    """Appends the mask to each observation, and stores both as int8 to keep the buffer small."""

    venv: PegsVecEnv

    def __init__(self, env: PegsVecEnv) -> None:
        task = env.batch.task
        size = task.encoder.size + task.actions
        super().__init__(env, spaces.Box(0, 1, (size,), np.int8))

    def reset(self) -> np.ndarray:
        observations = self.venv.reset()
        return _append_masks(observations, self.venv.action_masks())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for env in dones.nonzero()[0]:
            info = infos[env]
            info["terminal_observation"] = _append_masks(
                info["terminal_observation"], info["terminal_action_mask"]
            )
        with_masks = _append_masks(observations, self.venv.action_masks())
        return with_masks, rewards, dones, infos


def _append_masks(observations: Any, masks: np.ndarray) -> np.ndarray:
    """Flatten one observation or each of a batch, and put its mask at the end."""
    batch_shape = masks.shape[:-1]
    flat = observations.reshape(*batch_shape, -1)
    return np.concatenate([flat, masks], axis=-1).astype(np.int8)


class _MaskedQNetwork(QNetwork):
    """Splits off the mask, and gives each illegal action a value too low ever to be chosen."""

    def forward(self, obs: Any) -> torch.Tensor:
        observations = obs[:, : self.features_dim]
        masks = obs[:, self.features_dim :]
        values = self.q_net(observations.float())
        return values.masked_fill(masks == 0, _ILLEGAL_VALUE)

    def weighted_part(self) -> nn.Module:
        """The module whose weights the agent plays with."""
        last = self.q_net[-1]
        return last if isinstance(last, UsersNetwork) else linear_layers(self.q_net)


class _MaskedPolicy(DQNPolicy):
    """`users_network`, if there is one, makes the module that replaces the stock perceptron."""

    def __init__(
        self, *arguments: Any, users_network: Callable[[], nn.Sequential] | None, **options: Any
    ) -> None:
        self._users_network = users_network
        super().__init__(*arguments, **options)

    def make_q_net(self) -> QNetwork:
        arguments = self._update_features_extractor(self.net_args, features_extractor=None)
        mask_size = int(arguments["action_space"].n)
        arguments["features_dim"] -= mask_size
        network = _MaskedQNetwork(**arguments)
        if self._users_network:
            network.q_net = self._users_network()
        return network.to(self.device)


def _users_network(settings: DQNSettings, task: Task) -> nn.Sequential:
    network = UsersNetwork(settings, task.encoder, task.actions)
    return nn.Sequential(nn.Unflatten(1, task.encoder.shape), network)


class _MaskedDQN(DQN):
    """Explores among the legal actions only. `DQNLearner` sets the two attributes."""

    q_net: _MaskedQNetwork
    q_net_target: _MaskedQNetwork
    rng: np.random.Generator
    legal_actions: Any
    """A function that returns the env's current masks."""

    def _sample_action(self, *_: Any, **__: Any) -> tuple[np.ndarray, np.ndarray]:
        """The actions to take and the actions to store, which are the same."""
        observations = torch.as_tensor(self._last_obs, device=self.device)
        with torch.no_grad():
            values = self.q_net(observations).cpu().numpy()

        epsilon = self.exploration_schedule(0)  # Our schedule ignores its argument.
        actions = explore(values, self.legal_actions(), epsilon, self.rng)
        return actions, actions

    def _on_step(self) -> None:
        """Copy all buffers to the target network too. SB3 copies only those of batch norm."""
        super()._on_step()
        calls_between_updates = max(self.target_update_interval // self.n_envs, 1)
        if self._n_calls % calls_between_updates == 0:
            buffers = zip(self.q_net.buffers(), self.q_net_target.buffers(), strict=True)
            for buffer, target_buffer in buffers:
                target_buffer.copy_(buffer)


class DQNLearner(SB3Learner):
    """Exploration falls linearly to its final rate, after a fully random warm-up."""

    model: _MaskedDQN

    def __init__(self, settings: DQNSettings, puzzles: Sequence[Puzzle]) -> None:
        self._settings = settings
        self._progress = 0.0
        require_room(settings, puzzles, _BYTES_PER_ENTRY * settings.buffer_size)
        env = make_env(settings, puzzles)
        policy_options: dict[str, Any] = {
            "net_arch": [settings.width] * settings.layers,
            "users_network": None,
        }
        if settings.network != "mlp":
            policy_options["users_network"] = partial(_users_network, settings, env.task)

        model = _MaskedDQN(
            _MaskedPolicy,
            _WithMasks(env),
            policy_kwargs=policy_options | FUSED_ADAM,
            **dqn_arguments(settings),
        )
        model.rng = np.random.default_rng(settings.seed)
        model.legal_actions = env.action_masks
        model.exploration_schedule = lambda _: self._epsilon()
        super().__init__(model, env)

    def _epsilon(self) -> float:
        settings = self._settings
        steps_since_warm_up = self.model.num_timesteps - settings.learning_starts
        if steps_since_warm_up < 0:
            return 1.0
        if settings.exploration_fraction is None:
            progress = steps_since_warm_up / settings.exploration_steps
        else:
            progress = (
                self.share_of_budget(settings, self._progress) / settings.exploration_fraction
            )

        fall = settings.exploration_initial_eps - settings.exploration_final_eps
        return settings.exploration_initial_eps - fall * min(progress, 1)

    def advance(self, progress: float) -> dict[str, float]:
        self._progress = progress
        logged = self._learn(_STEPS_PER_ROUND)

        metrics = exploration_metrics(self.env.action_masks(), self._epsilon())
        if "train/loss" in logged:  # There is none during the warm-up.
            metrics["loss"] = logged["train/loss"]
            metrics["value_loss"] = logged["train/loss"]
        metrics["learning_rate"] = self._settings.learning_rate
        return metrics | self.env.bonus.end_round()

    def agent(self) -> QNetworkAgent:
        task = self.env.batch.task
        return QNetworkAgent(self._settings, task.puzzles, self.weights(), task.encoder)

    def weights(self) -> Weights:
        return export_weights(self.model.q_net.weighted_part())

    def load_weights(self, weights: Weights) -> None:
        for network in (self.model.q_net, self.model.q_net_target):
            import_weights(network.weighted_part(), weights)

    def state(self) -> State:
        return super().state() | {"rng": self.model.rng.bit_generator.state}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.model.rng.bit_generator.state = state["rng"]
