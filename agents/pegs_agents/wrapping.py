"""Make an agent of somebody's function or Stable-Baselines3 model."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jumping_pegs.env.observations import DEFAULT_RADIUS, Encoder
from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzles
from pegs_agents.agent import Agent, ObservingAgent
from pegs_agents.env_view import EnvView

Policy = Callable[[np.ndarray, np.ndarray], Any]
"""`(observation, mask) -> action`, or the same for a batch."""


def as_agent(
    policy: Any,
    *,
    env: Any = None,
    observation: str | None = None,
    radius: int | None = None,
    trained_on: PuzzleLike | Sequence[PuzzleLike] | None = None,
    batched: bool = False,
) -> Agent:
    """An `Agent` for a function, a Stable-Baselines3 model, an `Agent` or a class of one of them.

    Args:
        env: the environment that the policy was trained on; by default a model's own. The policy
            is shown what that env shows, padding and observation wrappers included.
        observation, radius: without an env, what the policy is shown. By default the board.
        trained_on: its training puzzles; by default its attribute of that name, or the env's.
        batched: the function takes a batch of observations and masks, and keeps no state.
    """
    if inspect.isclass(policy):
        policy = _instance(policy)
    if isinstance(policy, Agent):
        given = {"env": env, "observation": observation, "radius": radius}
        given |= {"trained_on": trained_on, "batched": batched or None}
        if unused := [key for key, value in given.items() if value is not None]:
            raise PegsError(f"{unused[0]} is for functions and models; an agent has its own")
        if (own := load_puzzles(policy.trained_on or [])) != list(policy.trained_on or ()):
            policy.trained_on = own
        return policy
    is_model = hasattr(policy, "predict") and hasattr(policy, "observation_space")
    if not is_model and not _takes(policy, 2):
        kind = "function of other arguments" if callable(policy) else type(policy).__name__
        raise PegsError(
            f"cannot play a {kind}: give an Agent, a Stable-Baselines3 model or a function "
            "(observation, mask) -> action"
        )
    if env is None and is_model:
        env = getattr(policy, "env", None)
    view = None if env is None else EnvView(env)
    if view:
        encoder = view.task.encoder
        if observation not in (None, encoder.kind) or radius not in (None, encoder.radius):
            raise PegsError(f"the env shows the {encoder.kind}; leave out observation and radius")
    if trained_on is None:
        trained_on = getattr(policy, "trained_on", view.task.puzzles if view else ())
    agent = (ModelAgent if is_model else CallableAgent)(
        policy, observation or "board", DEFAULT_RADIUS if radius is None else radius, view, batched
    )
    agent.trained_on, agent.family = load_puzzles(trained_on), view.task.family if view else None
    return agent


class CallableAgent(ObservingAgent):
    """A function of an observation and a mask. It may be random or, unless batched, keep state."""

    deterministic = False
    score_name = None

    def __init__(
        self,
        policy: Any,
        observation: str,
        radius: int,
        view: EnvView | None = None,
        batched: bool = False,
    ) -> None:
        self._policy, self._view, self._batched = policy, view, batched
        self._observation, self._radius, self.stateful = observation, radius, not batched
        self._encoders: dict[Puzzle, Encoder] = {}
        if view:
            self.encoder = view.task.encoder
        else:
            self.encoder_for(Puzzle("1-1"))  # Refuses a wrong observation at once.

    def encoder_for(self, puzzle: Puzzle) -> Encoder:
        if not self._view and puzzle not in self._encoders:
            self._encoders[puzzle] = Encoder(puzzle, self._observation, self._radius)
        return self.encoder if self._view else self._encoders[puzzle]

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        return self.encoder.why_unreadable(puzzle) if self._view else None

    @property
    def remembers(self) -> bool:
        return hasattr(self._policy, "reset")

    def reset(self) -> None:
        if hasattr(self._policy, "reset"):
            self._policy.reset()

    def act(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self._checked(self.encoder_for(puzzle).encode(puzzle, boards), legal)

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return np.eye(legal.shape[1])[self._checked(observations, legal)]

    def _checked(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        shown = self._view.show(observations) if self._view else observations
        answer, highest = self._ask(shown, legal.copy()), legal.shape[1] - 1
        actions = np.asarray(answer.cpu() if hasattr(answer, "cpu") else answer)
        if actions.shape != (len(legal),) or actions.dtype.kind not in "iu":
            raise PegsError(f"a batched policy must return {len(legal):,} whole-number actions")
        for extreme in (actions.min(), actions.max()):
            whole_number("an action", int(extreme), 0, highest)
        return actions

    def _ask(self, observations: np.ndarray, legal: np.ndarray) -> Any:
        if self._batched:
            return self._policy(observations, legal)
        actions = map(self._policy, observations, legal)
        return [whole_number("an action", action, 0, legal.shape[1] - 1) for action in actions]


class ModelAgent(CallableAgent):
    """A masked, unmasked or recurrent model, asked through `predict` for its likeliest action."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._masked = "action_masks" in inspect.signature(self._policy.predict).parameters
        if (shape := self._policy.observation_space.shape) is None:
            raise PegsError("that model's observations are not arrays; wrap it in a function")
        blank = np.zeros((1, *shape), np.float32)
        self.stateful = self._policy.predict(blank, deterministic=True)[1] is not None
        self.deterministic, self._state = not self.stateful, None

    @property
    def remembers(self) -> bool:
        return self.stateful

    def reset(self) -> None:
        self._state = None

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        expected, encoder = self._policy.observation_space.shape, self.encoder_for(puzzle)
        if not self._view and encoder.shape != expected:
            return (
                f"it takes observations of shape {expected} and the {encoder.kind} has "
                f"{encoder.shape}; give its env, or its observation and radius"
            )
        if getattr(self._policy.action_space, "n", None) != puzzle.actions:
            return f"its actions are {self._policy.action_space}, and there are {puzzle.actions}"
        return super().why_unreadable(puzzle)

    def _ask(self, observations: np.ndarray, legal: np.ndarray) -> Any:
        masks = {"action_masks": legal} if self._masked else {}
        starting = np.full(len(legal), self._state is None)
        actions, self._state = self._policy.predict(
            observations, self._state, starting, deterministic=True, **masks
        )
        return actions


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # A compiled function may not say.
        pass
    return True


def _instance(kind: type) -> Any:
    if inspect.isabstract(kind) or not _takes(kind, 0):
        raise PegsError(f"{kind.__name__} cannot be made without arguments; name an instance")
    return kind()
