"""The agents that stand for somebody's function or Stable-Baselines3 model."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import create_empty_array

from jumping_pegs.env.observations import MAX_RADIUS, Encoder
from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import ObservingAgent
from pegs_agents.user_envs.classes import VALUE_KEEPING_CLASSES
from pegs_agents.user_envs.private import Seat
from pegs_agents.user_envs.sources import EnvSource, GivenEnv
from pegs_agents.user_envs.stepping import stacked
from pegs_agents.values import Values

SLOW_CELLS = 201
"""The cells of the longest default row (100-100) for an agent that is slow at every move."""


def is_model(policy: Any) -> bool:
    """Whether it looks like a Stable-Baselines3 model. Importing SB3 to ask would load torch."""
    return hasattr(policy, "predict") and hasattr(policy, "observation_space")


class CallableAgent(ObservingAgent):
    """A function of an observation and a mask. It may be random or, unless batched, keep state.

    `view` is the source of its env. Behind wrappers that matter, the function plays in a private
    copy of the env. Otherwise no env is run, and the env's encoder makes the observations. With
    no `view`, `observation` and `radius` say which encoder does.
    """

    deterministic = False
    score_name = None
    _masks_as_sb3_asks = False
    """Whether the mask always comes from the env's `action_masks()`, as in SB3's training."""

    def __init__(
        self,
        policy: Any,
        observation: str,
        radius: int,
        view: EnvSource | None = None,
        batched: bool = False,
    ) -> None:
        self.policy = policy
        self.stateful = not batched
        self._batched = batched
        self._observation = observation
        self._radius = radius
        self._encoders: dict[Puzzle, Encoder] = {}
        self._source = view

        if view:
            self._play_in(view)
        else:
            self.encoder_for(Puzzle("1-1"))  # Refuses a wrong observation at once.

    @property
    def env_source(self) -> EnvSource:
        """The source of its env. There may be none, unless `_has_wrappers` is true."""
        assert self._source
        return self._source

    def _has_wrappers(self, puzzle: Puzzle) -> bool:
        """Whether this puzzle must be played in the env itself."""
        return self._source is not None and not self._source.layout(puzzle).plain

    def options_in_training(self, puzzle: Puzzle) -> list[Mapping[str, Any]]:
        """The arguments of each of its envs that can play this puzzle."""
        if self._source is None:
            return [self.training_options]
        layout = self._source.layout(puzzle)
        indices = layout.able_to_play(puzzle) or [0]
        return [layout.tasks[index].options_for(puzzle) for index in indices]

    def has_trained_on(self, puzzle: Puzzle) -> bool:
        task = self._source.task if self._source else None
        if task and task.has_episodes_towards(puzzle):
            return True
        return super().has_trained_on(puzzle)

    def encoder_for(self, puzzle: Puzzle) -> Encoder:
        if puzzle not in self._encoders:
            self._encoders[puzzle] = self._find_encoder(puzzle)
        return self._encoders[puzzle]

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        return self._source.why_unreadable(puzzle) if self._source else None

    @property
    def is_recurrent(self) -> bool:
        return hasattr(self.policy, "reset")

    def reset(self) -> None:
        if hasattr(self.policy, "reset"):
            self.policy.reset()

    @contextmanager
    def _guarded(self, puzzle: Puzzle) -> Iterator[None]:
        """While the policy plays, keep it from the user's env, and put back what it disturbs."""
        with ExitStack() as stack:
            if is_model(self.policy):
                stack.enter_context(preserving_train_mode(self.policy))
            if self._source:
                stack.enter_context(self._source.guarded(puzzle))
            yield

    def choose_in_env(self, seats: Sequence[Seat]) -> list[Any]:
        """The policy's action for each episode in a private env."""
        observations = [seat.observation for seat in seats]
        masks = [seat.mask(self._masks_as_sb3_asks) for seat in seats]
        space = seats[0].env.stepper.action_space
        if self._batched:
            batch = stacked(observations)
            return list(self._ask_batch(batch, np.array(masks), space))

        actions = []
        for observation, mask in zip(observations, masks, strict=True):
            action = self.policy(observation, mask)
            actions.append(_checked_action(action, space))
        return actions

    def act(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        if self._has_wrappers(puzzle):
            return self._first_actions(puzzle, boards)
        observations = self.encoder_for(puzzle).encode(puzzle, boards)
        return self._ask(observations, legal)

    def scores(self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray) -> np.ndarray:
        actions = self.act(puzzle, boards, legal)
        return _one_hot(actions, legal.shape[1])

    def rate(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        actions = self._ask(observations, legal)
        return _one_hot(actions, legal.shape[1])

    def _find_encoder(self, puzzle: Puzzle) -> Encoder:
        if self._source:
            return self._source.layout(puzzle).task_for(puzzle).encoder
        return Encoder(puzzle, self._observation, self._radius)

    def _play_in(self, source: EnvSource) -> None:
        self._source = source
        self._encoders.clear()
        if source.task:
            self.encoder = source.task.encoder

        made_by_function = not source.task
        if made_by_function or self._has_wrappers(source.puzzles[0]):
            self.default_cells = SLOW_CELLS

    def _ask(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """The policy's actions for a batch of our own observations."""
        space = _plain_action_space(legal.shape[1])
        masks = legal.copy()  # The policy may write to what it is given.
        if self._batched:
            return self._ask_batch(observations, masks, space)

        actions = map(self.policy, observations, masks)
        return np.array([_checked_action(action, space) for action in actions])

    def _ask_batch(self, observations: Any, masks: np.ndarray, space: gymnasium.Space) -> Any:
        """One call of the policy for all episodes. Discrete actions are checked against `space`."""
        answer = self._call_on_batch(observations, masks)
        if not isinstance(space, gymnasium.spaces.Discrete):
            return answer

        if hasattr(answer, "cpu"):  # A torch tensor.
            answer = answer.cpu()
        actions = np.asarray(answer)
        are_integers = actions.dtype.kind in "iu"
        if actions.shape != (len(masks),) or not are_integers:
            raise PegsError(f"a batched policy must return {len(masks):,} whole-number actions")
        _checked_action(int(actions.min()), space)
        _checked_action(int(actions.max()), space)
        return actions

    def _call_on_batch(self, observations: Any, masks: np.ndarray) -> Any:
        return self.policy(observations, masks)

    def _first_actions(self, puzzle: Puzzle, boards: np.ndarray) -> np.ndarray:
        """The first action that reaches the unwrapped env, in an episode begun on each board."""
        open_env = self.env_source.opener()
        env = open_env(puzzle, 1)
        actions = []
        with self._guarded(puzzle):
            for board in boards:
                (seat,) = env.begin([board.tobytes()], [puzzle.step_limit], seed=0)
                (action,) = self.choose_in_env([seat])
                env.step({seat: action})
                if len(seat.witness.actions) != 1:
                    raise PegsError("a step of this agent's env is not one move; use evaluate")
                actions += seat.witness.actions
        return np.array(actions)


class ModelAgent(CallableAgent):
    """A masked, unmasked or recurrent model, asked through `predict`."""

    _masks_as_sb3_asks = True

    def __init__(
        self,
        model: Any,
        observation: str | None,
        radius: int,
        view: EnvSource | None,
        samples: bool = False,
    ) -> None:
        super().__init__(model, observation or "board", radius, view, batched=True)
        self._view_is_assumed = view is None and observation is None
        self._masked = "action_masks" in inspect.signature(model.predict).parameters
        self._state = None
        model_env = getattr(model, "env", None)
        self._in_models_env = isinstance(self._source, GivenEnv) and self._source.env is model_env

        # A recurrent model shows itself by returning a hidden state.
        with preserving_train_mode(model):
            blank = create_empty_array(model.observation_space, 1)
            _, state = model.predict(blank, deterministic=True)
        self.stateful = state is not None
        self.samples = samples
        self.deterministic = not (self.stateful or samples)

    @property
    def is_recurrent(self) -> bool:
        return self.stateful

    def reset(self) -> None:
        self._state = None

    def follow_model(self) -> None:
        """If it plays in the model's env, and `set_env` has replaced that, move to the new one."""
        env = getattr(self.policy, "env", None)
        source = self._source
        if not self._in_models_env or not isinstance(source, GivenEnv):
            return
        if env in (None, source.env):
            return

        self._play_in(GivenEnv(env))
        puzzles = [*self.trained_on, *self.env_source.puzzles]
        self.trained_on = list(dict.fromkeys(puzzles))

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if why := super().why_unreadable(puzzle):
            return why

        if self._source:
            observation_space, action_space = self._source.spaces(puzzle)
            hint = "give the env that it was trained in, with its wrappers"
        else:
            observation_space = self.encoder_for(puzzle).space()
            action_space = _plain_action_space(puzzle.actions)
            hint = "give its env, or its observation and radius"

        shown = _shapes(observation_space)
        expected = _shapes(self.policy.observation_space)
        if shown != expected:
            return f"it takes observations of shape {expected}, not {shown}; {hint}"
        if self.policy.action_space != action_space:
            return f"its actions are {self.policy.action_space}, and the env's are {action_space}"

        if self._view_is_assumed and _is_shape_of_a_window(expected, puzzle):
            return "its observation could be the board or a window; say which with observation="
        wrappers = self._source.layout(puzzle).wrappers if self._source else frozenset()
        if wrappers <= VALUE_KEEPING_CLASSES and _saw_changed_observations(self.policy):
            return (
                "it was trained under a wrapper such as VecNormalize; "
                "give the env that it was trained in, with that wrapper and its statistics"
            )
        return None

    def estimated_values(
        self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray
    ) -> Values | None:
        from pegs_agents.model_values import values_of_model  # Loads torch.

        layout = self._source.layout(puzzle) if self._source else None
        observations = self.encoder_for(puzzle).encode(puzzle, boards)
        with preserving_train_mode(self.policy):
            masks = legal if self._masked else None
            return values_of_model(self.policy, layout, observations, masks)

    def _call_on_batch(self, observations: Any, masks: np.ndarray) -> Any:
        options = {"action_masks": masks} if self._masked else {}
        episode_starts = np.full(len(masks), self._state is None)
        actions, self._state = self.policy.predict(
            observations, self._state, episode_starts, deterministic=not self.samples, **options
        )
        return actions


@contextmanager
def preserving_train_mode(model: Any) -> Iterator[None]:
    """Put back the training mode of each part of a model, which `predict` turns off."""
    network: Any = getattr(model, "policy", model)
    modules = list(network.modules()) if hasattr(network, "modules") else []
    modes = [module.training for module in modules]
    try:
        yield
    finally:
        for module, training in zip(modules, modes, strict=True):
            module.training = training


@cache
def _plain_action_space(actions: int) -> gymnasium.spaces.Discrete:
    return gymnasium.spaces.Discrete(actions)


def _is_shape_of_a_window(shape: object, puzzle: Puzzle) -> bool:
    radii = range(1, MAX_RADIUS + 1)
    return any(Encoder(puzzle, "window", radius).shape == shape for radius in radii)


def _saw_changed_observations(model: Any) -> bool:
    """Whether a model's record of its last step shows that ours were not what it was given.

    SB3 saves that record with the model. Loading with an env drops the observations themselves,
    but an on-policy model still has the originals, which it keeps only under `VecNormalize`.
    """
    last_observations = getattr(model, "_last_obs", None)
    if isinstance(last_observations, np.ndarray):
        return not np.isin(last_observations, (0, 1)).all()
    is_on_policy = hasattr(model, "rollout_buffer")
    return is_on_policy and getattr(model, "_last_original_obs", None) is not None


def _one_hot(actions: np.ndarray, action_count: int) -> np.ndarray:
    """`[episode, action]`: 1 for the action chosen, and 0 for the others."""
    return np.eye(action_count)[actions]


def _checked_action(action: Any, space: gymnasium.Space) -> Any:
    """An action of a discrete space as an int. A wrapper with another space checks its own."""
    if not isinstance(space, gymnasium.spaces.Discrete):
        return action
    first = int(space.start)
    last = first + int(space.n) - 1
    return whole_number("an action", action, first, last)


def _shapes(space: gymnasium.Space) -> object:
    """The space's shape or, for a dict of spaces, a dict of their shapes."""
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: _shapes(part) for key, part in space.items()}
    return space.shape
