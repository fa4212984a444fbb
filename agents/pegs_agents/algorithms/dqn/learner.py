"""SB3's DQN, masked in warm-up, exploration, the greedy choice and the target's maximum.

The mask travels at the end of each observation, so the stock replay buffer keeps it. The
Q-network splits it off again, which masks the stock greedy choice and the stock target.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithm import State
from pegs_agents.algorithms.dqn.agent import QNetworkAgent
from pegs_agents.algorithms.dqn.settings import DQNSettings
from pegs_agents.algorithms.shared.devices import find_device
from pegs_agents.algorithms.shared.exploration import exploration_metrics, explore
from pegs_agents.algorithms.shared.sb3 import FUSED_ADAM, SB3Learner, make_env
from pegs_agents.algorithms.shared.tensors import layer_weights, load_layers
from pegs_agents.sb3_env import PegsVecEnv

_ILLEGAL = -1e6  # Finite, because a dead end's maximum is multiplied by zero.
_ROUND = 2048
_BUFFERS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class _WithMasks(VecEnvWrapper):
    """Appends the mask to each observation, and packs both into bytes to keep the buffer small."""

    venv: PegsVecEnv

    def __init__(self, env: PegsVecEnv) -> None:
        task = env.batch.task
        super().__init__(env, spaces.Box(0, 1, (task.encoder.size + task.actions,), np.int8))

    def reset(self) -> np.ndarray:
        return _joined(self.venv.reset(), self.venv.action_masks())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for row in dones.nonzero()[0]:
            last = infos[row]["terminal_observation"], infos[row]["terminal_action_mask"]
            infos[row]["terminal_observation"] = _joined(*last)
        return _joined(observations, self.venv.action_masks()), rewards, dones, infos


def _joined(observations: Any, masks: np.ndarray) -> np.ndarray:
    flat = observations.reshape(*masks.shape[:-1], -1)
    return np.concatenate([flat, masks], axis=-1).astype(np.int8)


class _MaskedQNetwork(QNetwork):
    def forward(self, obs: Any) -> torch.Tensor:
        values = self.q_net(obs[:, : self.features_dim].float())
        return values.masked_fill(obs[:, self.features_dim :] == 0, _ILLEGAL)


class _MaskedPolicy(DQNPolicy):
    def make_q_net(self) -> QNetwork:
        arguments = self._update_features_extractor(self.net_args, features_extractor=None)
        arguments["features_dim"] -= int(arguments["action_space"].n)
        return _MaskedQNetwork(**arguments).to(self.device)


class _MaskedDQN(DQN):
    rng: np.random.Generator
    legal_actions: Any

    def _sample_action(self, *_: Any, **__: Any) -> tuple[np.ndarray, np.ndarray]:
        with torch.no_grad():
            values = self.q_net(torch.as_tensor(self._last_obs, device=self.device)).cpu().numpy()
        actions = explore(values, self.legal_actions(), self.exploration_schedule(0), self.rng)
        return actions, actions


class DQNLearner(SB3Learner):
    """Exploration falls linearly from 1 to `epsilon`, after a fully random warm-up."""

    model: _MaskedDQN

    def __init__(self, settings: DQNSettings, puzzles: Sequence[Puzzle]) -> None:
        self._settings = settings
        env = make_env(settings, puzzles, kept=2 * settings.buffer_size)
        model = _MaskedDQN(
            _MaskedPolicy,
            _WithMasks(env),
            learning_rate=settings.learning_rate,
            buffer_size=settings.buffer_size,
            learning_starts=settings.warm_up,
            batch_size=settings.batch_size,
            gamma=settings.gamma,
            train_freq=settings.n_steps,
            n_steps=settings.lookahead,
            target_update_interval=max(settings.target_every, settings.n_envs),
            policy_kwargs={"net_arch": [settings.width] * settings.layers, **FUSED_ADAM},
            seed=settings.seed,
            device=find_device(settings.device),
        )
        model.rng, model.legal_actions = np.random.default_rng(settings.seed), env.action_masks
        model.exploration_schedule = lambda _: self._epsilon()
        super().__init__(model, env)

    def _epsilon(self) -> float:
        settings = self._settings
        fallen = (self.model.num_timesteps - settings.warm_up) / settings.exploration_steps
        return 1 - (1 - settings.epsilon) * min(max(fallen, 0), 1)

    def advance(self, progress: float) -> dict[str, float]:
        logged = self._learn(_ROUND)
        metrics = exploration_metrics(self.env.action_masks(), self._epsilon())
        if "train/loss" in logged:
            metrics |= {"loss": logged["train/loss"], "value_loss": logged["train/loss"]}
        return metrics | {"learning_rate": self._settings.learning_rate}

    def agent(self) -> QNetworkAgent:
        task = self.env.batch.task
        return QNetworkAgent(task.puzzles, task.encoder, self.weights())

    def weights(self) -> Weights:
        return layer_weights(self.model.q_net.q_net)

    def load_weights(self, weights: Weights) -> None:
        for network in (self.model.q_net, self.model.q_net_target):
            load_layers(network.q_net, weights)

    def state(self) -> State:
        buffer: Any = self.model.replay_buffer
        return super().state() | {
            "replay": {name: getattr(buffer, name)[: buffer.size()] for name in _BUFFERS},
            "replay_position": [buffer.pos, buffer.full],
            "rng": self.model.rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        buffer: Any = self.model.replay_buffer
        buffer.pos, buffer.full = state["replay_position"]
        for name in _BUFFERS:
            getattr(buffer, name)[: buffer.size()] = state["replay"][name]
        self.model._n_calls = self.steps // self.model.n_envs
        self.model.rng.bit_generator.state = state["rng"]
