"""The interface of everything that plays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from jumping_pegs.env.observations import Encoder, difference_in_kind
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.cells import MAX_CELLS
from jumping_pegs.puzzle.loading import load_puzzles
from jumping_pegs.puzzle.rules import Game, Move
from pegs_agents.values import NoValuesError, Values

Failure = Literal[
    "loop", "dead end", "step limit", "node limit", "ended by a wrapper", "no solution"
]
Weights = dict[str, np.ndarray]
EpisodePolicy = Callable[[dict[int, Move]], int]
"""Picks an action, given the legal moves by action number."""

_LARGEST_COST = 1e18
"""Replaces an infinite estimate, which would become NaN if A* multiplied it by a weight of 0."""
_PUZZLES_NAMED = 3
"""How many training puzzles a message lists."""
_ANY_SIZE_CELLS = 101
"""The `default_cells` of a network for any size. Each move costs a pass over the whole board."""


@dataclass(frozen=True)
class Trajectory:
    """The moves of one episode, and why it did not reach the goal if it did not."""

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
    """A policy that rates the actions on coded boards, and plays the best legal one.

    Subclass it and define `scores`. A coded board is an array of uint8 with an entry for each
    cell: 0 for a hole, and the colours numbered from 1. `Puzzle.batch` makes such boards from text.

    How an agent is evaluated follows from two things that a subclass says:

    - It sets `deterministic = False` if it draws random numbers.
    - It defines `reset` if it has memory. It is then `stateful`: its episodes are played one at a
      time, with `reset` called before each. Those of other agents are played in batches.

    With neither, it `is_deterministic_markov`: one board always gets the same action. An episode
    that returns to a board then fails as a loop, and the agent's actions may be cached. Any other
    agent is asked at every step, and may revisit boards until the step limit, or until it has
    repeated one cycle for 1,000 steps or for the last quarter of that limit.

    Attributes:
        deterministic: Whether it draws no random numbers. See above.
        learned: False for the baselines, which have neither training puzzles nor held-out ones.
        score_name: What the numbers from `scores` are, such as "probability". `pegs watch` shows
            them under this heading. None means that they only mark the chosen action.
        trained_on: Its training puzzles, as `Puzzle` objects or by name. Results say for each
            puzzle whether it was one of them. It plays no others, unless `why_unreadable` allows.
        trained_before: The training puzzles of the run from whose weights its training began.
        family: The template of its training puzzles, such as "W{n}__B{n}", or None. The larger
            members of that family are its held-out puzzles.
        encoder: How boards become its observations. It is optional, but `predict` needs it.
        default_cells: The most cells of a held-out puzzle that it is given when no puzzle is named.
        gamma: The discount of its Q-values, if `score_name` is "Q-value". None stands for 1.
        training_options: The arguments of the env that it was trained in. `diagnose` reads
            `reward`, `slip` and `max_steps` from them.

    Example:
        >>> import numpy as np
        >>> from jumping_pegs import Puzzle
        >>> from pegs_agents import Agent
        >>> class LastAction(Agent):
        ...     def scores(self, puzzle, boards, legal):
        ...         return np.tile(np.arange(puzzle.actions), (len(boards), 1))
        >>> agent = LastAction()
        >>> puzzle = Puzzle("1-1")
        >>> legal = np.array([[False, True, True, False]])
        >>> agent.act(puzzle, puzzle.batch("W_B"), legal)
        array([2])
        >>> agent.deterministic, agent.stateful, agent.is_recurrent
        (True, False, False)
    """

    deterministic = True
    learned = True
    score_name: str | None = "score"
    trained_on: Sequence[Puzzle] = ()
    trained_before: Sequence[Puzzle] = ()
    family: str | None = None
    encoder: Encoder
    default_cells = MAX_CELLS
    gamma: float | None = None
    training_options: Mapping[str, Any] = MappingProxyType({})
    _any_size = False
    _checkpoint: tuple[str, int] | None = None
    """For the agent of a run: `best` or `last`, and the step at which those weights were saved."""
    _run_folder: Path | None = None

    def __repr__(self) -> str:
        names = self._training_names() or "nothing known"
        encoder = getattr(self, "encoder", None)
        sees = f", sees {encoder.kind}" if isinstance(encoder, Encoder) else ""
        return f"<{type(self).__name__} trained on {names}{sees}>"

    @cached_property
    def stateful(self) -> bool:
        """Whether it may remember earlier steps, and so must play one episode at a time.

        It is True if the subclass defines `reset`.
        """
        return type(self).reset is not Agent.reset

    @property
    def is_recurrent(self) -> bool:
        """Whether it is known to have memory. A user's function is `stateful` just in case."""
        return self.stateful

    @property
    def is_deterministic_markov(self) -> bool:
        """Whether it is `deterministic` and not `stateful`, so that the board decides."""
        return self.deterministic and not self.stateful

    def reset(self) -> None:  # noqa: B027
        """Forget the last episode. Defining this makes an agent `stateful`."""

    @abstractmethod
    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Rate every action on each board.

        Args:
            puzzle: The puzzle being played, which gives the goal and the rules.
            boards: `[board, cell]`, coded boards.
            legal: `[board, action]`, True for each legal action.

        Returns:
            `[board, action]`, where higher is better. Entries for illegal actions are ignored.
        """

    def act(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Choose the legal action with the highest score on each board.

        Args:
            puzzle: The puzzle being played.
            boards: `[board, cell]`, coded boards.
            legal: `[board, action]`, True for each legal action.

        Returns:
            `[board]`, the action numbers. A tie goes to the lowest number.
        """
        scores = self.scores(puzzle, boards, legal)
        return _best_legal_actions(scores, legal)

    def estimated_values(
        self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray
    ) -> Values | None:
        """Its estimates of its returns, which `diagnose` compares with the exact ones.

        Args:
            puzzle: The puzzle being played.
            boards: `[board, cell]`, coded boards.
            legal: `[board, action]`, True for each legal action.

        Returns:
            By default its `scores` if `score_name` is "Q-value", and otherwise None.
        """
        if self.score_name != "Q-value":
            return None
        gamma = 1.0 if self.gamma is None else self.gamma
        return Values(self.scores(puzzle, boards, legal), gamma)

    def options_in_training(self, puzzle: Puzzle) -> list[Mapping[str, Any]]:
        """The arguments of each env that it was trained in and that can play this puzzle.

        Args:
            puzzle: The puzzle being played.
        """
        return [self.training_options]

    def training_slip(self, puzzle: Puzzle) -> float:
        """The greatest chance of a slip in `options_in_training`.

        Args:
            puzzle: The puzzle being played.
        """
        return max(options.get("slip", 0.0) for options in self.options_in_training(puzzle))

    def _has_wrappers(self, puzzle: Puzzle) -> bool:
        """Whether this puzzle must be played in the user's env itself."""
        return False

    def _guarded(self) -> AbstractContextManager[None]:
        """A context for playing it, which protects the user's objects."""
        return nullcontext()

    def _plans_whole_episodes(self, puzzle: Puzzle) -> bool:
        """Whether `chooser` plays this puzzle far faster than `act`, even for many episodes."""
        return False

    def _whole_episode(self, game: Game, limit: int) -> Trajectory | None:
        """The episode that `chooser` would play from here, if there is a far quicker way to it."""
        return None

    def chooser(self, game: Game) -> EpisodePolicy:
        """Make the function that picks each action of one episode.

        Args:
            episode: The episode's board, which the caller changes in place after each action.

        Returns:
            A function that takes the legal moves by action number, and returns the action for
            the board that `game` then has.
        """

        def choose(moves: dict[int, Move]) -> int:
            boards, legal = as_batch(game, moves)
            actions = self.act(game.puzzle, boards, legal)
            return int(actions[0])

        return choose

    def predict(
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, None]:
        """Act on one observation or a batch of them, as a Stable-Baselines3 model does.

        Args:
            observation: An array of shape `encoder.shape`, or a batch of them.
            state: Ignored. Stable-Baselines3 passes it.
            episode_start: Ignored. Stable-Baselines3 passes it.
            deterministic: If False and `score_name` is "probability", each action is sampled,
                with NumPy's global generator. This argument is unrelated to the attribute.
            action_masks: True for each action that may be chosen, for each observation. By
                default all may be.

        Returns:
            The actions, in the shape of the batch, and None in place of a recurrent state.

        Raises:
            PegsError: If the agent has no `encoder`, or cannot read these observations.
        """
        if getattr(self, "encoder", None) is None:
            raise PegsError("this agent reads boards and not observations; call its act method")

        observation = np.asarray(observation, np.int64 if self.encoder.is_index else np.float32)
        batch_axes = observation.ndim - len(self.encoder.shape)
        batch_shape = observation.shape[:batch_axes]
        observation_shape = observation.shape[len(batch_shape) :]
        observations = observation.reshape(-1, *observation_shape)

        action_count = self.encoder.puzzles[0].actions
        legal = np.ones((len(observations), action_count), bool)
        if action_masks is not None:
            legal = np.asarray(action_masks, bool).reshape(legal.shape)

        scores = self._rate_observations(observations, legal)
        if not deterministic and self.score_name == "probability":
            # The Gumbel-max trick: action i has the largest p[i] / noise with probability p[i].
            scores = scores / np.random.exponential(size=scores.shape)
        actions = _best_legal_actions(scores, legal)
        return actions.reshape(batch_shape), None

    def to_sb3(self) -> Any:
        """A stock Stable-Baselines3 model that plays the same episodes, in the env of training.

        A `ppo` run gives a `MaskablePPO`, whose `predict` needs `action_masks`. A `dqn` run gives a
        `DQN`, whose policy chooses among the legal actions. The model has the run's weights and
        hyperparameters, but not its optimiser's state or its replay buffer.

        The zip file of a `dqn` run's model loads only where jumping-pegs is installed.

        Raises:
            PegsError: Unless the agent was trained by a Stable-Baselines3 algorithm.
        """
        raise PegsError("only an agent of ppo, dqn or another SB3 algorithm is an SB3 model")

    def has_trained_on(self, puzzle: Puzzle) -> bool:
        """Say whether a puzzle is in `trained_on` or `trained_before`.

        Args:
            puzzle: The puzzle to look for. Only its goal and its rules count, not its start board
                or the names of its colours.
        """
        return is_among(puzzle, self._all_training_puzzles())

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        """Say why the agent cannot play a puzzle.

        An agent that sees whole boards but not the goal can play only its training puzzles. One
        that sees a window, or the goal too, can play any puzzle that its encoder can show.

        Args:
            puzzle: The puzzle that it would play.

        Returns:
            The reason, or None if it can play the puzzle. An agent that sees whole boards and
            declares no training puzzles is taken to play any.
        """
        if self._any_size:
            return _why_of_another_kind(self.trained_on[0], puzzle)

        encoder = getattr(self, "encoder", None)
        if encoder and (encoder.windowed or encoder.shows_goal):
            return encoder.why_unreadable(puzzle)

        if encoder:
            matching_puzzle, _ = encoder.match(puzzle)
            is_known = matching_puzzle is not None
        else:
            known = self._all_training_puzzles()
            is_known = any(puzzle.identity == each.identity for each in known)
        if is_known:
            return None

        names = self._training_names()
        if not names:
            return None
        return f"it sees whole boards, so it reads only its training puzzles ({names})"

    def _read_any_size(self) -> None:
        """Play every puzzle of the training puzzles' kind, in observations that grow to fit."""
        self._any_size = True
        self.default_cells = _ANY_SIZE_CELLS

    def _all_training_puzzles(self) -> list[Puzzle]:
        return [*training_puzzles(self), *load_puzzles(self.trained_before)]

    def _training_names(self) -> str:
        puzzles = training_puzzles(self)
        names = ", ".join(map(str, puzzles[:_PUZZLES_NAMED]))
        if len(puzzles) > _PUZZLES_NAMED:
            return f"{names}, ..."
        return names

    def _rate_observations(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Decode each observation to its puzzle and board, and score the actions there."""
        from jumping_pegs.puzzle.compiled_rules import find_moves  # Loads Numba.

        scores = np.empty(legal.shape)
        for row, observation in enumerate(observations):
            puzzle, board = self.encoder.decode(observation)
            batch_of_one = board[None]
            allowed = find_moves(puzzle, batch_of_one).legal
            board_scores = self.scores(puzzle, batch_of_one, allowed)
            scores[row] = np.where(allowed, board_scores, -np.inf)[0]
        return scores


class ObservingAgent(Agent):
    """An agent whose choice depends on the observation and the action mask alone.

    Subclass it and define `rate`. It is shown what the environment would show. If that is a
    window, it can play boards of any size, and `pegs prove` can check it on every row.

    Args:
        puzzles: Its training puzzles, kept as `trained_on`.
        observer: The `Encoder` that turns boards into its observations, kept as `encoder`.

    Example:
        >>> import numpy as np
        >>> from jumping_pegs import Encoder, Puzzle
        >>> from pegs_agents import ObservingAgent
        >>> class Linear(ObservingAgent):
        ...     def rate(self, observations, legal):
        ...         weights = np.zeros((self.encoder.size, legal.shape[1]))
        ...         return observations @ weights
        >>> puzzle = Puzzle("2-2")
        >>> agent = Linear([puzzle], Encoder(puzzle, "window"))
        >>> observations = agent.encoder.encode(puzzle, puzzle.batch("_WWBB"))
        >>> agent.predict(observations, action_masks=[[False, False, True, True]])
        (array([2]), None)
    """

    def __init__(self, puzzles: Sequence[Puzzle], observer: Encoder) -> None:
        self.trained_on = puzzles
        self.encoder = observer

    @abstractmethod
    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Rate every action for each observation.

        Args:
            observations: `[observation, *encoder.shape]`, float32.
            legal: `[observation, action]`, True for each legal action.

        Returns:
            `[observation, action]`, where higher is better. Entries for illegal actions are
            ignored.
        """

    def encoder_for(self, puzzle: Puzzle) -> Encoder:
        """The encoder for this puzzle's boards. By default `encoder` serves for every puzzle."""
        return self.encoder

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Encode the boards and `rate` their observations. See `Agent.scores` for the shapes."""
        observations = self.encoder_for(puzzle).encode(puzzle, boards)
        return self.rate(observations, legal)

    def _rate_observations(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        if observations.shape[1:] != self.encoder.shape and not self._any_size:
            raise PegsError(
                f"this agent sees the {self.encoder.kind} observation of shape "
                f"{self.encoder.shape}, not {observations.shape[1:]}"
            )
        return self.rate(observations, legal)


class Estimator(Agent):
    """An agent that estimates the moves still to go: a heuristic, or a learned value function.

    Subclass it and define `cost_to_go`. That is enough for greedy play, which moves to the board
    with the lowest estimate, and for `evaluate(beam=...)` and `evaluate(astar=...)`.

    Example:
        >>> import numpy as np
        >>> from jumping_pegs import Puzzle
        >>> from pegs_agents import Estimator
        >>> class Misplaced(Estimator):
        ...     def cost_to_go(self, puzzle, boards):
        ...         is_peg = boards != 0
        ...         is_wrong = boards != puzzle.batch(puzzle.goal)
        ...         return (is_peg & is_wrong).sum(axis=1)
        >>> puzzle = Puzzle("2-2")
        >>> Misplaced().cost_to_go(puzzle, puzzle.batch("WW_BB", "BBW_W", "BB_WW"))
        array([4, 1, 0])
    """

    score_name = "-cost"

    @abstractmethod
    def cost_to_go(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """Estimate the moves from each board to the goal.

        Args:
            puzzle: The puzzle being played, which gives the goal and the rules.
            boards: `[board, cell]`, coded boards.

        Returns:
            `[board]`, as an array or a torch tensor. The goal's estimate should be 0. Infinity is
            allowed, but NaN is not.
        """

    def untrained(self) -> "Estimator | None":
        """The same agent as it was before training, or by default None.

        An evaluation with a search repeats the search with this agent as a control, to show how
        much the search achieves without learning.
        """
        return None

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Score each legal action as `-(1 + cost_to_go)` of the board that it leads to.

        See `Agent.scores` for the shapes.

        Raises:
            PegsError: If `cost_to_go` gives NaN, or anything but one number for each board.
        """
        from jumping_pegs.puzzle.compiled_rules import find_moves  # Loads Numba.

        rows, actions, next_boards = find_moves(puzzle, boards).successors()
        scores = np.zeros(legal.shape)
        scores[rows, actions] = -1 - checked_costs(self, puzzle, next_boards)
        return scores

    def estimated_values(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> Values:
        """`-cost_to_go`, as an estimate of V*. See `Agent.estimated_values` for the arguments."""
        if self.training_options.get("reward") == "sparse":
            raise NoValuesError("it estimates moves, and its env's reward is sparse")
        return Values(-checked_costs(self, puzzle, boards))


def checked_costs(agent: Estimator, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
    """The agent's estimates as finite floats. Anything but a number for each board is refused."""
    costs = checked_numbers("cost_to_go", agent.cost_to_go(puzzle, boards), len(boards), "boards")
    if np.isnan(costs).any():
        raise PegsError(f"cost_to_go gave NaN for a board of {puzzle}")
    return costs.clip(-_LARGEST_COST, _LARGEST_COST)


def checked_numbers(what: str, answer: Any, count: int, things: str) -> np.ndarray:
    """What a user's function returned, as floats. It must be a number for each of some things."""
    if hasattr(answer, "detach"):  # A torch tensor.
        answer = answer.detach().cpu()
    try:
        numbers = np.asarray(answer)
    except ValueError:  # It is ragged.
        numbers = np.asarray(answer, object)

    is_numeric = numbers.dtype.kind in "biuf"  # Bool, signed or unsigned integer, or float.
    if numbers.shape != (count,) or not is_numeric:
        raise PegsError(
            f"{what} must return one number for each of {count:,} {things}, not "
            f"{numbers.dtype} of shape {numbers.shape}"
        )
    if numbers.dtype == np.float32:
        return numbers
    return numbers.astype(np.float64, copy=False)


def training_puzzles(agent: Agent) -> list[Puzzle]:
    """The agent's `trained_on` as puzzles. A subclass may have given names, such as "3-3"."""
    return load_puzzles(agent.trained_on or [])


def is_among(puzzle: Puzzle, others: Sequence[Puzzle]) -> bool:
    """Whether one of the others has this puzzle's goal and rules. Its start board may differ."""
    same_size = (other for other in others if other.cells == puzzle.cells)
    return any(other.destination == puzzle.destination for other in same_size)


def as_batch(game: Game, moves: dict[int, Move]) -> tuple[np.ndarray, np.ndarray]:
    """One episode's board and mask, as a batch of one."""
    legal = np.zeros((1, game.puzzle.actions), bool)
    legal[0, list(moves)] = True
    boards = np.array(game.codes, np.uint8)[None]
    return boards, legal


def _why_of_another_kind(trained: Puzzle, puzzle: Puzzle) -> str | None:
    difference = difference_in_kind(trained, puzzle)
    if trained.ring != puzzle.ring:
        difference = "only one is a ring"
    if difference is None:
        return None
    return f"it was trained on {trained}, and {difference}"


def _best_legal_actions(scores: np.ndarray, legal: np.ndarray) -> np.ndarray:
    # Finite, so that even a legal action scored -inf or NaN beats every illegal one.
    finite_scores = np.nan_to_num(scores)
    return np.where(legal, finite_scores, -np.inf).argmax(axis=1)
