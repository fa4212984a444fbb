"""The curves of the episodes that are played in training: return, regret and coverage."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jumping_pegs.env.batch import Batch
from jumping_pegs.env.single import JumpingPegsEnv
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.algorithm import State
from pegs_agents.user_envs.classes import BASE_ENVS, has_workers, nested_envs
from pegs_agents.user_envs.description import describe
from pegs_experiments.diagnosis.exact_values import ExactValues
from pegs_experiments.runs.metrics import Row
from pegs_experiments.training.statistics_hooks import (
    BatchStatisticsHook,
    EpisodeTotals,
    SingleStatisticsHook,
    StatisticsHook,
)


class EpisodeStatistics:
    """Adds up the episodes of the envs that it is attached to.

    Args:
        exact_values: those of the training puzzles. Without them, it has no regret and no visits.
    """

    def __init__(self, exact_values: Mapping[Puzzle, ExactValues]) -> None:
        self.totals = EpisodeTotals(exact_values)
        self._hooks: list[StatisticsHook] = []
        self._has_seen_all = True

    def attach(self, env: Any) -> None:
        """Follow all of our envs within this one, in place of any others, unless it has workers."""
        self.detach()
        if isinstance(env, Batch):
            self._hooks = [BatchStatisticsHook(self.totals, env, env.task)]
            return

        nested = list(nested_envs(env))
        if any(map(has_workers, nested)):
            return
        ours = [each for each in nested if isinstance(each, BASE_ENVS)]
        if not ours:
            raise PegsError(f"training_env must return one of our envs, not a {type(env).__name__}")
        for inner, task in zip(ours, describe(env).tasks, strict=True):
            if isinstance(inner, JumpingPegsEnv):
                self._hooks.append(SingleStatisticsHook(self.totals, inner, task))
            else:
                self._hooks.append(BatchStatisticsHook(self.totals, inner.batch, task))

    def detach(self) -> None:
        for hook in self._hooks:
            hook.detach()
        self._hooks = []

    def take_curves(self) -> Row:
        """The curves now. The next mean return will be of the episodes that end from now on."""
        self._flush()
        totals = self.totals
        curves = {}
        if totals.episodes:
            curves["episodes/return"] = totals.total_return / totals.episodes
        totals.episodes = 0
        totals.total_return = 0.0

        if totals.exact_values:
            curves["episodes/regret"] = totals.regret
            curves["episodes/visited"] = float(np.concatenate([*totals.visited.values()]).mean())
        if totals.first_success is not None and self._has_seen_all:
            curves["episodes/first_success"] = totals.first_success
        return curves

    def state(self) -> State:
        self._flush()
        totals = self.totals
        state = {
            "episodes": totals.episodes,
            "total_return": totals.total_return,
            "regret": totals.regret,
            "visited": list(totals.visited.values()),
            "start_boards": self._hooks[0].start_boards if self._hooks else None,
            "all_standard": totals.all_standard,
            "all_default_limits": totals.all_default_limits,
            "resets": totals.resets,
        }
        if self._has_seen_all:
            state |= {"steps": totals.steps, "first_success": totals.first_success}
        return state

    def restore(self, state: State | None) -> None:
        """Go on in a learner's one env. What an earlier release did not save gets no curve."""
        totals = self.totals
        self._has_seen_all = state is not None and "first_success" in state
        if state is None or not state["visited"]:
            totals.drop_exact_values()
        if state is None:
            return

        totals.episodes = state["episodes"]
        totals.total_return = state["total_return"]
        totals.steps = state.get("steps", 0)
        totals.resets = state.get("resets", 0)
        totals.first_success = state.get("first_success")
        totals.all_standard = state.get("all_standard", True)
        totals.all_default_limits = state.get("all_default_limits", True)
        if totals.exact_values:
            totals.regret = state["regret"]
            totals.visited = dict(zip(totals.exact_values, state["visited"], strict=True))
            self._hooks[0].start_boards = state["start_boards"]

    def _flush(self) -> None:
        for hook in self._hooks:
            hook.flush()
