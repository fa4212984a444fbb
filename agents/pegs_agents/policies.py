"""Agents that act on observations. They run on NumPy alone, so playing loads no torch."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np

from jumping_pegs.env.observations import Observer, difference_in_kind
from jumping_pegs.errors import whole_number
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move
from pegs_agents.agent import Agent, Chooser, Weights

Policy = Callable[[np.ndarray, np.ndarray], int]
"""`(observation, mask) -> action`."""


class ObservingAgent(Agent):
    """An agent whose choice depends on the observation and the mask alone."""

    def __init__(self, puzzles: Sequence[Puzzle], observer: Observer) -> None:
        self.trained_on, self.observer = puzzles, observer
        self._choices: dict[tuple[object, ...], int] = {}

    @abstractmethod
    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """The scores for a batch of observations."""

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self.rate(self.observer.observe(puzzle, boards), legal)

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if not self.observer.windowed:
            return super().why_unreadable(puzzle)
        why = difference_in_kind(self.trained_on[0], puzzle)
        return why and f"it was trained on {self.trained_on[0]}, and {why}"

    def chooser(self, game: Game) -> Chooser:
        """Ask once for each window and mask, which makes a million moves take seconds."""
        ask = super().chooser(game)
        if not self.observer.windowed:
            return ask
        windows = self.observer.windows(game.puzzle).tolist()
        cells = [itemgetter(*[cell for cell in window if cell >= 0] or [0]) for window in windows]
        edges = [bytes(cell < 0 for cell in window) for window in windows]
        known = self._choices

        def choose(moves: dict[int, Move]) -> int:
            seen: tuple[object, ...] = tuple(moves)
            for hole in game.holes:
                seen += (edges[hole], cells[hole](game.codes))
            action = known.get(seen)
            if action is None:
                action = known[seen] = ask(moves)
            return action

        return choose


class NetworkAgent(ObservingAgent):
    """A multilayer perceptron with weights `0.weight`, `0.bias`, `1.weight` and so on."""

    def __init__(self, puzzles: Sequence[Puzzle], observer: Observer, weights: Weights) -> None:
        super().__init__(puzzles, observer)
        depth = len(weights) // 2
        self._layers = [(weights[f"{i}.weight"].T, weights[f"{i}.bias"]) for i in range(depth)]
        if self.forward(np.zeros(observer.size), np.tanh).shape != (puzzles[0].actions,):
            raise ValueError("the network has the wrong number of actions")

    def forward(self, x: np.ndarray, activation: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        for weight, bias in self._layers[:-1]:
            x = activation(x @ weight + bias)
        return x @ self._layers[-1][0] + self._layers[-1][1]


class ActorAgent(NetworkAgent):
    """The actor that PPO learns."""

    score_name = "probability"

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        logits = np.where(legal, self.forward(observations, np.tanh), -1e8)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class QNetworkAgent(NetworkAgent):
    """The action values that DQN learns."""

    score_name = "Q-value"

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self.forward(observations, lambda x: np.maximum(x, 0))


class TableAgent(ObservingAgent):
    """A table with a row of action values for each observation met. Others count as all zeros."""

    score_name = "Q-value"

    def __init__(
        self,
        puzzles: Sequence[Puzzle],
        observer: Observer,
        rows: dict[bytes, int],
        values: np.ndarray,
    ) -> None:
        super().__init__(puzzles, observer)
        self._rows, self._values = rows, values

    @classmethod
    def load(cls, puzzles: Sequence[Puzzle], observer: Observer, weights: Weights) -> "TableAgent":
        keys, values = weights["keys"], weights["values"]
        if (keys.shape[1], values.shape) != (
            (observer.size + 7) // 8,
            (len(keys), puzzles[0].actions),
        ):
            raise ValueError("the table has the wrong shape")
        return cls(puzzles, observer, table_rows(keys), values)

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        rows = np.array([self._rows.get(key, -1) for key in table_keys(observations)])
        return np.where(rows[:, None] < 0, 0.0, self._values[rows])


def table_rows(keys: np.ndarray) -> dict[bytes, int]:
    """The row of each saved key."""
    return {key.tobytes(): row for row, key in enumerate(keys)}


def table_keys(observations: np.ndarray) -> list[bytes]:
    """One-hot observations, packed into hashable bits."""
    packed = np.packbits(observations > 0, axis=1)
    return list(packed.view(f"V{packed.shape[1]}").ravel().tolist())


class CallableAgent(Agent):
    """Any function of an observation and a mask. It may be random or keep state."""

    deterministic = False

    def __init__(self, policy: Policy, observation: str, radius: int) -> None:
        self._policy, self._observation, self._radius = policy, observation, radius
        self._observers: dict[Puzzle, Observer] = {}

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return np.eye(puzzle.actions)[self.act(puzzle, boards, legal)]

    def act(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        if puzzle not in self._observers:
            self._observers[puzzle] = Observer([puzzle], self._observation, self._radius)
        observations = self._observers[puzzle].observe(puzzle, boards)
        actions = map(self._policy, observations, legal.copy())
        return np.array([whole_number("an action", a, 0, puzzle.actions - 1) for a in actions])
