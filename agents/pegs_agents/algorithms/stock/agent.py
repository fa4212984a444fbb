"""Make the model of a stock algorithm's run, and play it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from sb3_contrib import QRDQN, TRPO, MaskablePPO
from stable_baselines3 import A2C, DQN, PPO

from jumping_pegs.errors import PegsError, one_line
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Weights
from pegs_agents.algorithms.shared.devices import find_device
from pegs_agents.algorithms.shared.network import (
    PROBE_INPUTS,
    PROBE_OUTPUTS,
    probe_observations,
    require_same_outputs,
)
from pegs_agents.algorithms.shared.tensors import to_tensors, weights_of
from pegs_agents.algorithms.stock.settings import StockSettings
from pegs_agents.randomness import fork_rng
from pegs_agents.sb3_env import PegsVecEnv
from pegs_agents.training_history import mark_trained
from pegs_agents.user_agents import (
    SLOW_AGENT_CELLS,
    ModelAgent,
    preserving_train_mode,
)
from pegs_agents.user_code import is_users_error
from pegs_agents.user_envs.factory import CopyFactory

FEED_FORWARD = (A2C, DQN, MaskablePPO, PPO, QRDQN, TRPO)
"""The classes whose greedy action is their network's largest output. A subclass's need not be."""


class StockAgent(ModelAgent):
    """It plays a model in the env of its training, without any bonus."""

    def __init__(self, model: Any, settings: StockSettings, puzzles: Sequence[Puzzle]) -> None:
        self._settings = settings
        self._puzzles = puzzles
        env_factory = CopyFactory(_plain_env(settings, puzzles))
        encoder = env_factory.task.encoder
        super().__init__(model, encoder.kind, encoder.radius, env_factory)
        self.trained_on = env_factory.puzzles
        if self.is_recurrent:
            self.default_cells = SLOW_AGENT_CELLS

    def to_sb3(self) -> Any:
        """A model of its own, so that training that leaves this agent as it is."""
        model = _untrained_model(self._settings, self._puzzles)
        model.policy.load_state_dict(self.policy.policy.state_dict())
        return mark_trained(model, self)

    def probed_weights(self) -> Weights:
        """The weights, with their outputs for a few observations, which `load_probed` checks."""
        observations = probe_observations(self._settings.encoder(self._puzzles))
        probe = {PROBE_INPUTS: observations.astype(bool), PROBE_OUTPUTS: self._probe(observations)}
        return weights_of(self.policy.policy) | probe

    def load_probed(self, weights: Weights) -> None:
        """Load weights, unless another network made them."""
        state = dict(weights)
        observations = state.pop(PROBE_INPUTS).astype(np.float32)
        saved_outputs = state.pop(PROBE_OUTPUTS)
        self.policy.policy.load_state_dict(to_tensors(state))
        what = f"the policy of this {self._settings.model_class.__name__}"
        require_same_outputs(self._probe(observations), saved_outputs, what)

    def _probe(self, observations: np.ndarray) -> np.ndarray:
        """Policies share no method that gives logits, so it reads the last linear layer to run."""
        outputs = [torch.zeros(1)]
        policy = self.policy.policy
        hooks = [
            layer.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output))
            for layer in policy.modules()
            if isinstance(layer, torch.nn.Linear)
        ]
        with preserving_train_mode(self.policy), fork_rng(0):
            self.policy.predict(observations, deterministic=True)
        for hook in hooks:
            hook.remove()
        return outputs[-1].cpu().numpy()

    def _call_on_batch(self, observations: Any, masks: np.ndarray) -> Any:
        """Where it can, it plays through `network`, so that a hook on that module fires."""
        if self._settings.model_class not in FEED_FORWARD:
            return super()._call_on_batch(observations, masks)

        policy = self.policy.policy
        policy.set_training_mode(False)
        with torch.no_grad():
            outputs = self.network(policy.obs_to_tensor(observations)[0]).cpu().numpy()
        if self._masked:
            outputs = np.where(masks, outputs, -np.inf)
        return outputs.argmax(axis=1)


def load_agent(settings: StockSettings, puzzles: Sequence[Puzzle], weights: Weights) -> StockAgent:
    agent = StockAgent(_untrained_model(settings, puzzles), settings, puzzles)
    agent.load_probed(weights)
    return agent


def _untrained_model(settings: StockSettings, puzzles: Sequence[Puzzle]) -> Any:
    with fork_rng():  # Making a model seeds the global generators.
        return make_model(settings.model_class, settings, _plain_env(settings, puzzles))


def _plain_env(settings: StockSettings, puzzles: Sequence[Puzzle]) -> PegsVecEnv:
    options: dict[str, Any] = {"puzzle": puzzles, **settings.env_options()}
    return PegsVecEnv(settings.n_envs, reward_scale=settings.reward_scale, **options)


def make_model(model_class: type, settings: StockSettings, env: PegsVecEnv) -> Any:
    arguments = settings.model_arguments()
    device = find_device(settings.device)
    with refusing_errors(settings):
        return model_class(settings.policy, env, seed=settings.seed, device=device, **arguments)


@contextmanager
def refusing_errors(settings: StockSettings) -> Iterator[None]:
    """SB3 and torch check the settings, and the env's spaces, with errors of many kinds."""
    try:
        yield
    except (AssertionError, TypeError, ValueError, RuntimeError) as error:
        if isinstance(error, PegsError) or is_users_error(error):
            raise
        name = settings.model_class.__name__
        raise PegsError(f"{name} cannot train here: {one_line(error)}") from None
