"""Train a Stable-Baselines3 class as it is, and play its model through `predict`."""

import math
import numbers
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from sb3_contrib import QRDQN, TRPO, MaskablePPO, RecurrentPPO
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3 import A2C, DQN, PPO

from jumping_pegs.errors import PegsError, one_line
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.memory import require_memory
from pegs_agents.agent import Weights
from pegs_agents.algorithm import State
from pegs_agents.algorithms.shared.devices import find_device
from pegs_agents.algorithms.shared.sb3 import SB3Learner, TrainingEnv, make_env
from pegs_agents.algorithms.shared.tensors import to_tensors, weights_of
from pegs_agents.algorithms.stock.settings import StockSettings
from pegs_agents.randomness import fork_rng
from pegs_agents.sb3_env import PegsVecEnv
from pegs_agents.user_agents import SLOW_AGENT_CELLS, ModelAgent
from pegs_agents.user_code import is_users_error
from pegs_agents.user_envs.factory import CopyFactory

_RESUMABLE = (A2C, DQN, MaskablePPO, PPO, QRDQN, RecurrentPPO, TRPO)
"""The classes whose whole state a checkpoint holds. A subclass may have more."""
_COUNTERS = ("_n_updates", "exploration_rate")
_MIN_STEPS_PER_ROUND = 2048
_BYTES_PER_ENTRY = 8  # A float32 observation, and a copy of it or the next one.


class StockLearner(SB3Learner):
    """A round is as many whole rollouts as make `_MIN_STEPS_PER_ROUND`."""

    model: Any

    def __init__(self, settings: StockSettings, puzzles: Sequence[Puzzle]) -> None:
        self._settings = settings
        self._is_resumable = settings.model_class in _RESUMABLE
        env = make_env(settings, puzzles)
        env.inform_each_step = not self._is_resumable  # Another class may read the infos.
        _require_buffer_fits(settings, env)

        name = settings.model_class.__name__
        model_class = type(name, (_ScheduledByRun, settings.model_class), {})
        model = _make_model(model_class, settings, env)
        with _refusing_errors(settings):
            super().__init__(model, env)
        self._agent = _agent_of(model, _plain_env(settings, puzzles))

    def advance(self, progress: float) -> dict[str, float]:
        self.model.share_of_budget = lambda: self.share_of_budget(self._settings, progress)
        try:
            with _refusing_errors(self._settings):
                logged = self._learn(_MIN_STEPS_PER_ROUND)
        except PegsError:
            if all(tensor.isfinite().all() for tensor in self.model.policy.parameters()):
                raise
            self.steps = self.model.num_timesteps
            return {"loss": math.nan}  # The training loop says that it diverged.

        metrics: dict[str, float] = {}
        for tag, value in logged.items():
            if isinstance(value, numbers.Real) and not tag.startswith(("eval/", "time/")):
                metrics[tag] = float(value)
        return metrics | self.env.bonus.end_round()

    def agent(self) -> ModelAgent:
        return self._agent

    def weights(self) -> Weights:
        return weights_of(self.model.policy)

    def load_weights(self, weights: Weights) -> None:
        self.model.policy.load_state_dict(to_tensors(weights))

    def state(self) -> State:
        if not self._is_resumable:
            return {"steps": self.steps}
        model = self.model
        state = super().state()
        state["counters"] = {name: vars(model)[name] for name in _COUNTERS if name in vars(model)}
        state["action_space_rng"] = model.action_space.np_random.bit_generator.state
        if isinstance(model, RecurrentPPO):
            lstm_states: Any = model._last_lstm_states
            state["lstm"] = [[each.cpu().numpy() for each in pair] for pair in lstm_states]
        return state

    def restore(self, state: State) -> None:
        if not self._is_resumable:
            raise PegsError(
                f"{self._settings.model_class.__name__} may hold more than a checkpoint does, so "
                "it cannot resume exactly; begin a new run from its weights with --init"
            )
        super().restore(state)
        model = self.model
        vars(model).update(state["counters"])
        model.action_space.np_random.bit_generator.state = state["action_space_rng"]
        if isinstance(model, RecurrentPPO):
            actor, critic = (
                tuple(torch.tensor(array, device=model.device) for array in pair)
                for pair in state["lstm"]
            )
            self.model._last_lstm_states = RNNStates(actor, critic)


class _ScheduledByRun:
    """SB3's schedules would start again at each call of `learn`. These follow the whole run."""

    def share_of_budget(self) -> float:
        return 0.0

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        self._current_progress_remaining = 1 - self.share_of_budget()


def load_agent(settings: StockSettings, puzzles: Sequence[Puzzle], weights: Weights) -> ModelAgent:
    env = _plain_env(settings, puzzles)
    with fork_rng():  # Making a model seeds the global generators.
        model = _make_model(settings.model_class, settings, env)
    model.policy.load_state_dict(to_tensors(weights))
    return _agent_of(model, env)


def _plain_env(settings: StockSettings, puzzles: Sequence[Puzzle]) -> PegsVecEnv:
    """The env of training, without any bonus."""
    options: dict[str, Any] = {"puzzle": puzzles, **settings.env_options()}
    return PegsVecEnv(settings.n_envs, reward_scale=settings.reward_scale, **options)


def _agent_of(model: Any, env: PegsVecEnv) -> ModelAgent:
    env_factory = CopyFactory(env)
    encoder = env_factory.task.encoder
    agent = ModelAgent(model, encoder.kind, encoder.radius, env_factory)
    agent.trained_on = env_factory.puzzles
    if agent.is_recurrent:
        agent.default_cells = SLOW_AGENT_CELLS
    return agent


def _make_model(model_class: type, settings: StockSettings, env: PegsVecEnv) -> Any:
    arguments = settings.model_arguments()
    device = find_device(settings.device)
    with _refusing_errors(settings):
        return model_class(settings.policy, env, seed=settings.seed, device=device, **arguments)


def _require_buffer_fits(settings: Any, env: TrainingEnv) -> None:
    rollout_size = settings.n_envs * getattr(settings, "n_steps", 1)
    samples = getattr(settings, "buffer_size", rollout_size)
    require_memory("the training samples", _BYTES_PER_ENTRY * samples * env.task.encoder.size)


@contextmanager
def _refusing_errors(settings: StockSettings) -> Iterator[None]:
    """SB3 and torch check the settings, and the env's spaces, with errors of many kinds."""
    try:
        yield
    except (AssertionError, TypeError, ValueError, RuntimeError) as error:
        if isinstance(error, PegsError) or is_users_error(error):
            raise
        name = settings.model_class.__name__
        raise PegsError(f"{name} cannot train here: {one_line(error)}") from None
