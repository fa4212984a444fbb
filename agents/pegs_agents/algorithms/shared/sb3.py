"""What the Stable-Baselines3 learners share: rounds of `learn`, and state without pickle."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger

from jumping_pegs.env.kernels import StepResult
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.memory import require_memory
from pegs_agents.algorithm import Learner, State
from pegs_agents.algorithms.shared.adam import FusedAdam
from pegs_agents.algorithms.shared.bonus import Bonus
from pegs_agents.algorithms.shared.devices import find_device, require_device_memory
from pegs_agents.algorithms.shared.tensors import network_state, restore_network
from pegs_agents.randomness import generator_states, restore_generators
from pegs_agents.sb3_env import PegsVecEnv

FUSED_ADAM: dict[str, Any] = {"optimizer_class": FusedAdam, "optimizer_kwargs": {"eps": 1e-5}}

_FLOAT32_BYTES = 4
_WEIGHT_COPIES = 16  # Two networks, each with its gradients, moments and copies.
_ACTIVATION_COPIES = 6
_REPLAY_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")
_NEVER = 2**62


class TrainingEnv(PegsVecEnv):
    """The batched env, whose rewards include a bonus. The returns in its infos do not."""

    inform_each_step = False
    bonus: Bonus

    def _step_envs(self) -> tuple[StepResult, np.ndarray]:
        with torch.enable_grad():  # SB3 turns them off, but a bonus may train a network.
            return self.bonus.step(self.batch, self._actions)


def make_env(settings: Any, puzzles: Sequence[Puzzle]) -> TrainingEnv:
    options: dict[str, Any] = {"puzzle": puzzles, **settings.env_options()}
    env = TrainingEnv(settings.n_envs, reward_scale=settings.reward_scale, **options)
    env.bonus = Bonus(settings)
    return env


def require_room(settings: Any, puzzles: Sequence[Puzzle], bytes_per_entry: int) -> None:
    """Refuse a run of `ppo` or `dqn` whose samples or network would not fit in memory.

    `bytes_per_entry` is what the learner's buffer needs for each entry of an observation.
    """
    observation_size = settings.encoder(puzzles).size
    require_memory("the training samples", bytes_per_entry * observation_size)
    needed = _training_bytes(settings, observation_size)
    require_device_memory(find_device(settings.device), "training this network", needed)


def stock_arguments(settings: Any, model_class: type) -> dict[str, Any]:
    """The settings that this SB3 class takes under the same name."""
    names = set(inspect.signature(model_class).parameters)
    return settings.model_dump(include=names) | {"device": find_device(settings.device)}


def _training_bytes(settings: Any, observation_size: int) -> int:
    """An estimate of the memory for the networks and for the activations of one batch."""
    hidden_units = settings.width * settings.layers
    weights = settings.width * (observation_size + hidden_units)
    activations = settings.batch_size * hidden_units
    numbers = _WEIGHT_COPIES * weights + _ACTIVATION_COPIES * activations
    return _FLOAT32_BYTES * numbers


class SB3Learner(Learner):
    """A learner that trains a Stable-Baselines3 model.

    SB3 draws from NumPy's and torch's global generators, so those are part of the state.
    """

    def __init__(self, model: BaseAlgorithm, env: TrainingEnv) -> None:
        self.model = model
        self.env = env
        model.set_logger(Logger(folder=None, output_formats=[]))
        self._learn(0)  # Resets the envs, so that there is a state to save at step 0.

    def _learn(self, steps: int, **options: Any) -> dict[str, float]:
        """Train for at least `steps` more steps. Return the latest values that SB3 recorded."""
        self.model.learn(steps, log_interval=_NEVER, reset_num_timesteps=False, **options)
        self.steps = self.model.num_timesteps
        return self.model.logger.name_to_value

    def share_of_budget(self, settings: Any, progress: float) -> float:
        """The share of the budget spent now. `progress` is the share at the round's start."""
        budget = getattr(settings, "steps", None)  # A run's config has one, unless it has minutes.
        share_of_steps = self.model.num_timesteps / budget if budget else 0
        return min(1.0, max(progress, share_of_steps))

    def training_env(self) -> PegsVecEnv:
        return self.env

    def state(self) -> State:
        model = self.model
        state = {
            "steps": self.steps,
            "network": network_state(model.policy, model.policy.optimizer),
            "games": list(self.env.batch.state),
            "observations": model._last_obs,
            "episode_starts": model._last_episode_starts,
            **generator_states(),
            **self.env.bonus.state(),
        }
        if buffer := getattr(model, "replay_buffer", None):
            filled = buffer.size()
            state["replay"] = {name: getattr(buffer, name)[:filled] for name in _REPLAY_ARRAYS}
            state["replay_position"] = [buffer.pos, buffer.full]
        return state

    def restore(self, state: State) -> None:
        model: Any = self.model
        self.steps = state["steps"]
        model.num_timesteps = state["steps"]
        restore_network(state["network"], model.policy, model.policy.optimizer)

        self.env.batch.restore(state["games"])
        model._last_obs = state["observations"]
        model._last_episode_starts = state["episode_starts"]

        if buffer := getattr(model, "replay_buffer", None):
            buffer.pos, buffer.full = state["replay_position"]
            for name in _REPLAY_ARRAYS:
                getattr(buffer, name)[: buffer.size()] = state["replay"][name]
            # SB3 times the target network's updates by this count of calls to `env.step`.
            model._n_calls = self.steps // model.n_envs

        self.env.bonus.restore(state)
        restore_generators(state)
