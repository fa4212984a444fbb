"""What the two Stable-Baselines3 learners share: rounds of `learn`, and state without pickle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger

from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.memory import require_memory
from pegs_agents.algorithm import Learner, State
from pegs_agents.algorithms.shared.adam import FusedAdam
from pegs_agents.algorithms.shared.devices import find_device, require_device_memory
from pegs_agents.algorithms.shared.tensors import network_state, restore_network
from pegs_agents.sb3_env import PegsVecEnv

FUSED_ADAM: dict[str, Any] = {"optimizer_class": FusedAdam, "optimizer_kwargs": {"eps": 1e-5}}


def make_env(settings: Any, puzzles: Sequence[Puzzle], kept: int) -> PegsVecEnv:
    """The training env, if there is room to keep `kept` bytes for each number observed.

    `settings` are `EnvSettings` with `n_envs`, `reward_scale` and the network's sizes.
    """
    inputs, width = settings.encoder(puzzles).size, settings.width
    require_memory("the training samples", kept * inputs)
    # Two networks, each with its gradients, moments and copies, and the activations of a batch.
    numbers = (
        16 * width * (inputs + width * settings.layers)
        + 6 * settings.batch_size * width * settings.layers
    )
    require_device_memory(find_device(settings.device), "training this network", 4 * numbers)
    options: dict[str, Any] = {"puzzle": puzzles, **settings.env_options()}
    env = PegsVecEnv(settings.n_envs, reward_scale=settings.reward_scale, **options)
    env.inform_each_step = False
    return env


class SB3Learner(Learner):
    """SB3 draws from NumPy's and torch's global generators, so those are part of the state."""

    def __init__(self, model: BaseAlgorithm, env: PegsVecEnv) -> None:
        self.model, self.env = model, env
        model.set_logger(Logger(None, []))
        self._learn(0)  # Resets the games, so that there is a state to save at step 0.

    def _learn(self, steps: int, **options: Any) -> dict[str, float]:
        self.model.learn(steps, log_interval=2**62, reset_num_timesteps=False, **options)
        self.steps = self.model.num_timesteps
        return self.model.logger.name_to_value

    def state(self) -> State:
        model, device = self.model, self.model.device
        generators = [torch.get_rng_state()]
        if device.type == "cuda":
            generators.append(torch.cuda.get_rng_state(device))
        return {
            "steps": self.steps,
            "network": network_state(model.policy, model.policy.optimizer),
            "games": list(self.env.batch.games),
            "observations": model._last_obs,
            "episode_starts": model._last_episode_starts,
            "numpy_rng": np.random.get_state(legacy=False),
            "torch_rng": [generator.numpy() for generator in generators],
        }

    def restore(self, state: State) -> None:
        model = self.model
        self.steps = model.num_timesteps = state["steps"]
        restore_network(state["network"], model.policy, model.policy.optimizer)
        self.env.batch.restore(state["games"])
        model._last_obs, model._last_episode_starts = state["observations"], state["episode_starts"]
        np.random.set_state(state["numpy_rng"])
        on_cpu, *on_cuda = map(torch.tensor, state["torch_rng"])
        torch.set_rng_state(on_cpu)
        if on_cuda and model.device.type == "cuda":
            torch.cuda.set_rng_state(on_cuda[0], model.device)
