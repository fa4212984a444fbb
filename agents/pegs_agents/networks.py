"""The networks with which `ppo` and `dqn` play. Ours run on NumPy, so that play loads no torch."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jumping_pegs.env.observations import Encoder
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import ObservingAgent, Weights
from pegs_agents.randomness import fork_rng
from pegs_agents.training_history import mark_trained

if TYPE_CHECKING:
    from torch import nn

    from pegs_agents.sb3_env import PegsVecEnv

Activation = Callable[[np.ndarray], np.ndarray]


class Perceptron:
    """A multilayer perceptron with weights `0.weight`, `0.bias`, `1.weight` and so on."""

    any_size = False

    def __init__(self, weights: Weights, activation: Activation) -> None:
        depth = len(weights) // 2
        self._layers = [(weights[f"{i}.weight"].T, weights[f"{i}.bias"]) for i in range(depth)]
        self._activation = activation

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """`[observation, output]`: the outputs for a batch. The last layer has no activation."""
        hidden = x.reshape(len(x), -1)
        for weight, bias in self._layers[:-1]:
            hidden = self._activation(hidden @ weight + bias)

        weight, bias = self._layers[-1]
        return hidden @ weight + bias

    def as_module(self, activation: str) -> "nn.Module":
        """The same network in torch. `activation` names a class of `torch.nn`."""
        import torch

        layers: list[Any] = [torch.nn.Flatten()]
        for weight, bias in self._layers:
            linear = torch.nn.utils.skip_init(torch.nn.Linear, *weight.shape)
            linear.load_state_dict({"weight": torch.tensor(weight.T), "bias": torch.tensor(bias)})
            layers += [linear, getattr(torch.nn, activation)()]
        return torch.nn.Sequential(*layers[:-1]).eval()


class NetworkAgent(ObservingAgent):
    """An agent whose network has an output for each action.

    `encoder` spares making the one that the settings describe.
    """

    activation: Activation
    torch_activation: str
    """That of our own perceptron, as a function and as the name of a class of `torch.nn`."""

    def __init__(
        self,
        settings: Any,
        puzzles: Sequence[Puzzle],
        weights: Weights,
        encoder: Encoder | None = None,
    ) -> None:
        super().__init__(puzzles, encoder or settings.encoder(puzzles))
        self._settings = settings
        self._network = self._load_network(weights, puzzles[0].actions)
        if self._network.any_size and not self.encoder.windowed:
            self._read_any_size()

    @cached_property
    def network(self) -> "nn.Module":
        """The torch module from observations to logits, or to Q-values times `reward_scale`.

        From now on the agent plays through it, so hooks on it fire and changes to it count.
        """
        from pegs_agents.algorithms.shared.network import TorchFunction  # Loads torch.

        module = self._as_module(self._network)
        self._network = TorchFunction(module)
        return module

    def to_sb3(self) -> Any:
        from pegs_agents.sb3_env import PegsVecEnv  # Loads torch.

        settings = self._settings
        options = {"puzzle": self.encoder.puzzles, **settings.env_options()}
        env = PegsVecEnv(settings.n_envs, reward_scale=settings.reward_scale, **options)
        with fork_rng():  # Making a model seeds the global generators.
            return mark_trained(self._stock_model(env), self)

    def _stock_model(self, env: "PegsVecEnv") -> Any:
        raise NotImplementedError

    def _as_module(self, network: Any) -> "nn.Module":
        if isinstance(network, Perceptron):
            return network.as_module(self.torch_activation)
        return network.module

    def _load_network(self, weights: Weights, outputs: int) -> Any:
        """A function from a batch of observations to `[observation, output]`."""
        if self._settings.network != "mlp":
            from pegs_agents.algorithms.shared.network import TorchFunction, UsersNetwork

            network = UsersNetwork(self._settings, self.encoder, outputs, is_critic=outputs == 1)
            network.load_probed(weights)
            return TorchFunction(network)

        perceptron = Perceptron(weights, self.activation)
        blank_observation = np.zeros((1, self.encoder.size))
        if perceptron(blank_observation).shape[1] != outputs:
            raise ValueError("the network has the wrong number of outputs")
        return perceptron
