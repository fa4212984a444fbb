"""Small networks that play on NumPy alone, so that evaluating them loads no torch."""

from collections.abc import Callable, Sequence

import numpy as np

from jumping_pegs.env.observations import Encoder
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import ObservingAgent, Weights

Activation = Callable[[np.ndarray], np.ndarray]


class Perceptron:
    """A multilayer perceptron with weights `0.weight`, `0.bias`, `1.weight` and so on."""

    def __init__(self, weights: Weights) -> None:
        depth = len(weights) // 2
        self._layers = [(weights[f"{i}.weight"].T, weights[f"{i}.bias"]) for i in range(depth)]

    def forward(self, x: np.ndarray, activation: Activation) -> np.ndarray:
        """`[observation, output]`: the outputs for a batch. The last layer has no activation."""
        hidden = x.reshape(len(x), -1)
        for weight, bias in self._layers[:-1]:
            hidden = activation(hidden @ weight + bias)

        weight, bias = self._layers[-1]
        return hidden @ weight + bias


class NetworkAgent(Perceptron, ObservingAgent):
    """An agent whose perceptron has an output for each action."""

    def __init__(self, puzzles: Sequence[Puzzle], observer: Encoder, weights: Weights) -> None:
        Perceptron.__init__(self, weights)
        ObservingAgent.__init__(self, puzzles, observer)

        blank_observation = np.zeros((1, observer.size))
        outputs = self.forward(blank_observation, np.tanh)
        if outputs.shape[1] != puzzles[0].actions:
            raise ValueError("the network has the wrong number of actions")
