"""The agents that stand for somebody's function or Stable-Baselines3 model."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import create_empty_array

from jumping_pegs.env.observations import MAX_RADIUS, Encoder
from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.counting import can_list_boards
from pegs_agents.agent import ObservingAgent
from pegs_agents.training_history import mark_trained
from pegs_agents.user_envs.classes import BINARY_OBSERVATION_CLASSES, is_a
from pegs_agents.user_envs.eval_env import EvalEnv, require_statistics
from pegs_agents.user_envs.factory import CopyFactory, EnvFactory, EnvFn
from pegs_agents.user_envs.vector_api import stacked
from pegs_agents.values import Values

SLOW_AGENT_CELLS = 201
"""The cells of the longest default row (100-100) for an agent that is slow at every move."""


def is_model(policy: Any) -> bool:
    """Whether it looks like a Stable-Baselines3 model. Importing SB3 to ask would load torch."""
    return hasattr(policy, "predict") and hasattr(policy, "observation_space")


class CallableAgent(ObservingAgent):
    """A function of an observation and a mask. It may be random or, unless batched, keep state.

    If its env has wrappers that matter, the function plays in a copy of the env. Otherwise no env
    is run, and the env's encoder makes the observations. Without an env, `observation` and `radius`
    say which encoder does.
    """

    deterministic = False
    score_name = None
    _masks_as_in_sb3 = False
    """Whether the mask always comes from the env's `action_masks()`, as in SB3's training."""

    def __init__(
        self,
        policy: Any,
        observation: str,
        radius: int,
        env_factory: EnvFactory | None = None,
        batched: bool = False,
    ) -> None:
        self.policy = policy
        self.stateful = not batched
        self._batched = batched
        self._observation = observation
        self._radius = radius
        self._encoders: dict[Puzzle, Encoder] = {}
        self.env_factory = env_factory

        if observation == "index":  # One puzzle's indices mean nothing in another.
            self.default_cells = 0
        if env_factory:
            self._play_in(env_factory)
        else:
            self.encoder_for(Puzzle("1-1"))  # Refuses a wrong observation at once.

    def _has_wrappers(self, puzzle: Puzzle) -> bool:
        """Whether this puzzle must be played in the env itself."""
        return self.env_factory is not None and not self.env_factory.description(puzzle).plain

    def options_in_training(self, puzzle: Puzzle) -> list[Mapping[str, Any]]:
        """The arguments of each of its envs that can play this puzzle."""
        if self.env_factory is None:
            return [self.training_options]
        description = self.env_factory.description(puzzle)
        indices = description.indices_for(puzzle) or [0]
        return [description.tasks[index].options_for(puzzle) for index in indices]

    def has_trained_on(self, puzzle: Puzzle) -> bool:
        task = self.env_factory.task if self.env_factory else None
        if task and task.has_episodes_towards(puzzle):
            return True
        return super().has_trained_on(puzzle)

    def encoder_for(self, puzzle: Puzzle) -> Encoder:
        if puzzle not in self._encoders:
            self._encoders[puzzle] = self._find_encoder(puzzle)
        return self._encoders[puzzle]

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if self.env_factory:
            return self.env_factory.why_unreadable(puzzle)
        if self._observation != "index":
            return None
        if self.trained_on and not self.has_trained_on(puzzle):
            return f"its index numbers only the boards of {self._training_names()}"
        return None if can_list_boards([puzzle]) else "it has too many boards for an index"

    @property
    def is_recurrent(self) -> bool:
        return hasattr(self.policy, "reset")

    def reset(self) -> None:
        if hasattr(self.policy, "reset"):
            self.policy.reset()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """While the policy plays, keep it from the user's env, and put back what it disturbs."""
        with ExitStack() as stack:
            if is_model(self.policy):
                stack.enter_context(preserving_train_mode(self.policy))
            if self.env_factory:
                stack.enter_context(self.env_factory.guarded())
            yield

    def env_snapshot(self) -> EnvFn:
        """A function that makes evaluation envs, each as the policy's env is now."""
        assert self.env_factory
        return self.env_factory.snapshot()

    def act_in_envs(self, sub_envs: Sequence[tuple[EvalEnv, int]]) -> list[Any]:
        """The policy's action in each sub-env, which is given as an env and an index."""
        observations = [env.api.observation(index) for env, index in sub_envs]
        masks = [env.mask(index, self._masks_as_in_sb3) for env, index in sub_envs]
        first_env, _ = sub_envs[0]
        space = first_env.api.action_space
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
        if self.env_factory:
            return self.env_factory.description(puzzle).task_for(puzzle).encoder
        return Encoder(puzzle, self._observation, self._radius)

    def _play_in(self, env_factory: EnvFactory) -> None:
        self.env_factory = env_factory
        self._encoders.clear()
        if env_factory.task:
            self.encoder = env_factory.task.encoder

        is_made_by_function = env_factory.task is None
        if is_made_by_function or self._has_wrappers(env_factory.puzzles[0]):
            self.default_cells = SLOW_AGENT_CELLS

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
        make_env = self.env_snapshot()
        env = EvalEnv(make_env(puzzle), puzzle, max_episodes=1)
        (index,) = env.indices
        actions = []
        with self._guarded():
            for board in boards:
                env.reset([board.tobytes()], [puzzle.step_limit], seed=0)
                (action,) = self.act_in_envs([(env, index)])
                env.step({index: action})
                recorded = env.recorders[index].actions
                if len(recorded) != 1:
                    raise PegsError("a step of this agent's env is not one move; use evaluate")
                actions += recorded
        return np.array(actions)


class ModelAgent(CallableAgent):
    """A masked, unmasked or recurrent model, asked through `predict`."""

    _masks_as_in_sb3 = True

    def __init__(
        self,
        model: Any,
        observation: str | None,
        radius: int,
        env_factory: EnvFactory | None,
        samples: bool = False,
    ) -> None:
        super().__init__(model, observation or "board", radius, env_factory, batched=True)
        self._observation_is_assumed = env_factory is None and observation is None
        self._masked = "action_masks" in inspect.signature(model.predict).parameters
        self._state = None
        model_env = getattr(model, "env", None)
        self._in_models_env = (
            isinstance(self.env_factory, CopyFactory) and self.env_factory.env is model_env
        )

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

    def to_sb3(self) -> Any:
        """The model itself."""
        return mark_trained(self.policy, self)

    @cached_property
    def network(self) -> Any:
        """The model's own torch modules from observations to logits or Q-values."""
        from pegs_agents.model_values import network_of_model  # Loads torch.

        return network_of_model(self.policy)

    def env_snapshot(self) -> EnvFn:
        """A normaliser without statistics is refused, but for that of a model yet to train."""
        make_env = super().env_snapshot()
        if self._in_models_env and not getattr(self.policy, "num_timesteps", 0):
            return make_env

        def make_checked_env(puzzle: Puzzle) -> Any:
            env = make_env(puzzle)
            require_statistics(env)
            return env

        return make_checked_env

    def follow_model(self) -> None:
        """If it plays in the model's env, and `set_env` has replaced that, move to the new one."""
        env = getattr(self.policy, "env", None)
        factory = self.env_factory
        if not self._in_models_env or not isinstance(factory, CopyFactory):
            return
        if env in (None, factory.env):
            return

        factory = CopyFactory(env)
        self._play_in(factory)
        puzzles = [*self.trained_on, *factory.puzzles]
        self.trained_on = list(dict.fromkeys(puzzles))

    def why_unreadable(self, puzzle: Puzzle) -> str | None:
        if why := super().why_unreadable(puzzle):
            return why

        if self.env_factory:
            observation_space, action_space = self.env_factory.spaces(puzzle)
            hint = "give the env that it was trained in, with its wrappers"
        else:
            observation_space = self.encoder_for(puzzle).space()
            action_space = _plain_action_space(puzzle.actions)
            hint = "give its env, or its observation and radius, such as --observation window"

        shown = _shapes(observation_space)
        expected = _shapes(self.policy.observation_space)
        if shown != expected:
            return f"it takes observations of shape {expected}, not {shown}; {hint}"
        if self.policy.action_space != action_space:
            return f"its actions are {self.policy.action_space}, and the env's are {action_space}"

        if self._observation_is_assumed and _is_shape_of_a_window(expected, puzzle):
            return "its observation could be the board or a window; say which with observation="
        wrappers = (
            self.env_factory.description(puzzle).wrappers if self.env_factory else frozenset()
        )
        if wrappers <= BINARY_OBSERVATION_CLASSES and _saw_changed_observations(self.policy):
            return (
                "it was trained under a wrapper such as VecNormalize; "
                "give the env that it was trained in, with that wrapper and its statistics "
                "(for a command, load both in a module, and name the model as MODULE:NAME)"
            )
        return None

    def estimated_values(
        self, puzzle: Puzzle, boards: np.ndarray, legal: np.ndarray
    ) -> Values | None:
        from pegs_agents.model_values import values_of_model  # Loads torch.

        description = self.env_factory.description(puzzle) if self.env_factory else None
        observations = self.encoder_for(puzzle).encode(puzzle, boards)
        with preserving_train_mode(self.policy):
            masks = legal if self._masked else None
            return values_of_model(self.policy, description, observations, masks)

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
    is_index = isinstance(model.observation_space, gymnasium.spaces.Discrete)
    if is_index or not is_a(model, "BaseAlgorithm"):
        return False
    if isinstance(model._last_obs, np.ndarray):
        return not np.isin(model._last_obs, (0, 1)).all()
    return is_a(model, "OnPolicyAlgorithm") and model._last_original_obs is not None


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
    """The space's shape, or a dict of those of a dict of spaces. A `Discrete` stands for itself."""
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: _shapes(part) for key, part in space.items()}
    return space if isinstance(space, gymnasium.spaces.Discrete) else space.shape
