"""Train a Stable-Baselines3 class as it is."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import torch
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.type_aliases import RNNStates

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.utils.memory import require_memory
from pegs_agents.agent import Weights
from pegs_agents.algorithm import State
from pegs_agents.algorithms.shared.sb3 import SB3Learner, TrainingEnv, make_env
from pegs_agents.algorithms.stock.agent import FEED_FORWARD, StockAgent, make_model, refusing_errors
from pegs_agents.algorithms.stock.settings import StockSettings

_RESUMABLE = (*FEED_FORWARD, RecurrentPPO)
"""The classes whose whole state a checkpoint holds. A subclass may have more."""
_COUNTERS = ("_n_updates", "exploration_rate")
_OUR_TAGS = {
    "train/entropy_loss": ("train/entropy", -1),
    "train/policy_gradient_loss": ("train/policy_loss", 1),
    "rollout/exploration_rate": ("train/exploration", 1),
}
"""These are logged under the built-in learners' tags too, so that TensorBoard overlays them."""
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

        # SB3's class, with schedules that follow the run.
        name = settings.model_class.__name__
        model_class = type(name, (_ScheduledByRun, settings.model_class), {})
        model = make_model(model_class, settings, env)
        with refusing_errors(settings):
            super().__init__(model, env)
            self._agent = StockAgent(model, settings, puzzles)

    def advance(self, progress: float) -> dict[str, float]:
        self.model.budget_spent = lambda: self.share_of_budget(self._settings, progress)
        try:
            with refusing_errors(self._settings):
                logged = self._learn(_MIN_STEPS_PER_ROUND)
        except PegsError:
            parameters = self.model.policy.parameters()
            has_diverged = not all(tensor.isfinite().all() for tensor in parameters)
            if not has_diverged:
                raise
            self.steps = self.model.num_timesteps
            return {"loss": math.nan}  # The training loop says that it diverged.

        metrics: dict[str, float] = {}
        for tag, value in logged.items():
            if isinstance(value, numbers.Real) and not tag.startswith(("eval/", "time/")):
                metrics[tag] = float(value)
        for tag, (our_tag, sign) in _OUR_TAGS.items():
            if tag in metrics:
                metrics[our_tag] = sign * metrics[tag]
        return metrics | self.env.bonus.end_round()

    def agent(self) -> StockAgent:
        return self._agent

    def weights(self) -> Weights:
        return self._agent.probed_weights()

    def load_weights(self, weights: Weights) -> None:
        self._agent.load_probed(weights)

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
                "it cannot resume exactly; go on from its weights with --init or, in a sweep, "
                "delete its folder to train it again"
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

    def budget_spent(self) -> float:
        return 0.0

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        self._current_progress_remaining = 1 - self.budget_spent()


def _require_buffer_fits(settings: Any, env: TrainingEnv) -> None:
    rollout_size = settings.n_envs * getattr(settings, "n_steps", 1)
    samples = getattr(settings, "buffer_size", rollout_size)
    require_memory("the training samples", _BYTES_PER_ENTRY * samples * env.task.encoder.size)
