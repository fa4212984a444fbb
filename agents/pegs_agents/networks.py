"""The networks with which `ppo` and `dqn` play. Ours run on NumPy, so that play loads no torch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jumping_pegs.env.observations import Encoder
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import ObservingAgent, Weights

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


class NetworkAgent(ObservingAgent):
    """An agent whose network has an output for each action.

    `encoder` spares making the one that the settings describe.
    """

    activation: Activation
    """That of our own perceptron."""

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

    def _load_network(self, weights: Weights, outputs: int) -> Any:
        """A function from a batch of observations to `[observation, output]`."""
        if self._settings.network != "mlp":
            from pegs_agents.algorithms.shared.network import TrainedNetwork  # Loads torch.

            return TrainedNetwork(self._settings, self.encoder, outputs, weights)

        perceptron = Perceptron(weights, self.activation)
        blank_observation = np.zeros((1, self.encoder.size))
        if perceptron(blank_observation).shape[1] != outputs:
            raise ValueError("the network has the wrong number of outputs")
        return perceptron
