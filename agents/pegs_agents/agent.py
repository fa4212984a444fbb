"""The interface of everything that plays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from jumping_pegs.env.observations import Encoder
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import MAX_CELLS
from jumping_pegs.puzzle.loading import load_puzzles
from jumping_pegs.puzzle.rules import Game, Move

Failure = Literal["loop", "dead end", "step limit", "node limit", "ended by a wrapper"]
Weights = dict[str, np.ndarray]
Chooser = Callable[[dict[int, Move]], int]
"""Picks an action, given the legal moves by action number."""

_HOPELESS = 1e18
"""Stands in for an infinite estimate, so that a weight of 0 can multiply it."""


@dataclass(frozen=True)
class Attempt:
    """The moves of one game, and why it did not reach the goal if it did not."""

    moves: list[Move]
    failure: Failure | None
    illegal_actions: int = 0
    nodes_expanded: int = 0
    first_action_legal: bool = True

    @property
    def steps(self) -> int:
        """The actions taken. An illegal one costs a step, as in the environment."""
        return len(self.moves) + self.illegal_actions


class Agent(ABC):
    """Rates the actions on coded boards, and plays the legal one that it rates highest.

    Two facts say how it must be played: `deterministic` (it draws no random numbers) and
    `stateful` (it may remember the game so far). `repeatable` is derived from them.
    """

    deterministic = True
    """Whether one board always gets one action, so that meeting a board twice is a loop."""
    learned = True
    """False for the baselines, which have neither training puzzles nor held-out ones."""
    score_name: str | None = "score"
    """What `scores` gives, or None if the scores say nothing but the choice."""
    trained_on: Sequence[Puzzle] = ()
    trained_before: Sequence[Puzzle] = ()
    """The training puzzles of the run from whose weights it began."""
    family: str | None = None
    """The template of its training puzzles, whose larger members are its held-out ones."""
    encoder: Encoder
    """How it sees boards, if it acts on observations or can read them."""
    default_cells = MAX_CELLS
    """The largest row that it is given when no puzzle is named."""

    def __repr__(self) -> str:
        sees = f", sees {self._encoding.kind}" if self._encoding else ""
        return (
            f"<{type(self).__name__} trained on {self._training_names() or 'nothing known'}{sees}>"
        )

    @cached_property
    def stateful(self) -> bool:
        """Whether it remembers the game so far, and so must play one game at a time."""
        return type(self).reset is not Agent.reset

    @property
    def remembers(self) -> bool:
        """Whether it is known to keep state. A plain function only might."""
        return self.stateful

    @property
    def repeatable(self) -> bool:
        """Whether its action depends on the board alone."""
        return self.deterministic and not self.stateful

    def reset(self) -> None:  # noqa: B027
        """Called before each game. An agent that defines this is taken to keep state."""

    @abstractmethod
    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """`[board, action]`: higher is better. Entries for illegal actions are ignored."""

    def act(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """One action for each board."""
        return _best(self.scores(puzzle, boards, legal), legal)

    def chooser(self, game: Game) -> Chooser:
        """A function that picks each action of one game, as that game goes on."""
        return lambda moves: int(self.act(game.puzzle, *as_batch(game, moves))[0])

    def predict(
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, None]:
        """Act on one observation or a batch of them, as a Stable-Baselines3 model does.

        With `deterministic=False`, an agent that has probabilities draws from them.
        """
        if self._encoding is None:
            raise PegsError("this agent reads boards and not observations; call its act method")
        shape, actions = self.encoder.shape, self.encoder.puzzles[0].actions
        observation = np.asarray(observation, np.float32)
        batch = observation.shape[: observation.ndim - len(shape)]
        observations = observation.reshape(-1, *observation.shape[len(batch) :])
        legal = np.ones((len(observations), actions), bool)
        if action_masks is not None:
            legal = np.asarray(action_masks, bool).reshape(legal.shape)
        scores = self._rate_observations(observations, legal)
        if not deterministic and self.score_name == "probability":
            scores = scores / np.random.exponential(size=scores.shape)
        return _best(scores, legal).reshape(batch), None

    def has_trained_on(self, puzzle: Puzzle) -> bool:
        """Whether a training puzzle has this goal and these rules, whatever the colours' names."""
        return is_among(puzzle, [*training_puzzles(self), *load_puzzles(self.trained_before)])

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        """Why the agent cannot play a puzzle, or None if it can."""
        encoder = self._encoding
        if encoder and (encoder.windowed or encoder.shows_goal):
            return encoder.why_unreadable(puzzle)
        if encoder:
            twin, _ = encoder.match(puzzle)
            if twin:
                return None
        else:
            known = [*training_puzzles(self), *load_puzzles(self.trained_before)]
            if any(puzzle.identity == each.identity for each in known):
                return None
        names = self._training_names()
        if not names:
            return None
        return f"it sees whole boards, so it reads only its training puzzles ({names})"

    @property
    def _encoding(self) -> Encoder | None:
        """A subclass need not have an encoder, and may use that name for a part of its network."""
        encoder = getattr(self, "encoder", None)
        return encoder if isinstance(encoder, Encoder) else None

    def _training_names(self) -> str:
        puzzles = training_puzzles(self)
        names = ", ".join(map(str, puzzles[:3]))
        return f"{names}, ..." if len(puzzles) > 3 else names

    def _rate_observations(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        from jumping_pegs.puzzle.compiled_rules import find_moves  # Loads Numba.

        scores = np.empty(legal.shape)
        for row, (puzzle, board) in enumerate(map(self.encoder.decode, observations)):
            allowed = find_moves(puzzle, board[None]).legal
            scores[row] = np.where(allowed, self.scores(puzzle, board[None], allowed), -np.inf)[0]
        return scores


class ObservingAgent(Agent):
    """An agent whose choice depends on the observation and the mask alone. Define `rate`."""

    def __init__(self, puzzles: Sequence[Puzzle], observer: Encoder) -> None:
        self.trained_on = puzzles
        self.encoder = self.observer = observer

    @abstractmethod
    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """`[observation, action]`: higher is better."""

    def encoder_for(self, puzzle: Puzzle) -> Encoder:
        return self.encoder

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self.rate(self.encoder_for(puzzle).encode(puzzle, boards), legal)

    def _rate_observations(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        if observations.shape[1:] != self.encoder.shape:
            raise PegsError(
                f"this agent sees the {self.encoder.kind} observation of shape "
                f"{self.encoder.shape}, not {observations.shape[1:]}"
            )
        return self.rate(observations, legal)


class Estimator(Agent):
    """An agent that estimates the moves still to go. Define `cost_to_go`.

    That is enough for greedy play, which moves to the board with the lowest estimate, and for
    `evaluate(beam=...)` and `evaluate(astar=...)`.
    """

    score_name = "-cost"

    @abstractmethod
    def cost_to_go(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """One estimate for each coded board in `boards[board, cell]`. The goal's should be 0."""

    def untrained(self) -> "Estimator | None":
        """The same agent as it was before training. Without one, a search has no control."""
        return None

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        from jumping_pegs.puzzle.compiled_rules import find_moves  # Loads Numba.

        rows, actions, after = find_moves(puzzle, boards).successors()
        scores = np.zeros(legal.shape)
        scores[rows, actions] = -1 - checked_costs(self, puzzle, after)
        return scores


def checked_costs(agent: Estimator, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
    """The agent's estimates as finite floats. Anything but a number for each board is refused."""
    answer: Any = agent.cost_to_go(puzzle, boards)
    if hasattr(answer, "detach"):  # A torch tensor.
        answer = answer.detach().cpu()
    costs = np.asarray(answer)
    if costs.shape != (len(boards),) or costs.dtype.kind not in "biuf":
        raise PegsError(
            f"cost_to_go must return one number for each of {len(boards):,} boards, not "
            f"{costs.dtype} of shape {costs.shape}"
        )
    if costs.dtype != np.float32:
        costs = costs.astype(np.float64)
    if np.isnan(costs).any():
        raise PegsError(f"cost_to_go gave NaN for a board of {puzzle}")
    return costs.clip(-_HOPELESS, _HOPELESS)


def training_puzzles(agent: Agent) -> list[Puzzle]:
    """Its `trained_on`, which people may write as they name puzzles anywhere else."""
    return load_puzzles(agent.trained_on or [])


def is_among(puzzle: Puzzle, others: Sequence[Puzzle]) -> bool:
    """Whether one of the others is the same game, at most begun from another board."""
    same_size = (other for other in others if other.cells == puzzle.cells)
    return any(other.destination == puzzle.destination for other in same_size)


def as_batch(game: Game, moves: dict[int, Move]) -> tuple[np.ndarray, np.ndarray]:
    """One game's board and mask, as a batch of one."""
    legal = np.zeros((1, game.puzzle.actions), bool)
    legal[0, list(moves)] = True
    return np.array(game.codes, np.uint8)[None], legal


def _best(scores: np.ndarray, legal: np.ndarray) -> np.ndarray:
    return np.where(legal, np.nan_to_num(scores), -np.inf).argmax(axis=1)
