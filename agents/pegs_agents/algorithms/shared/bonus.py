"""Add a bonus to the rewards that a learner learns from. The env's own stay as they are."""

import inspect
from typing import Any

import numpy as np

from jumping_pegs.env.batch import Batch
from jumping_pegs.env.kernels import StepResult
from jumping_pegs.errors import PegsError
from pegs_agents.agent import checked_numbers
from pegs_agents.algorithm import State
from pegs_agents.algorithms.shared.bonus_state import packed, unpacked
from pegs_agents.algorithms.shared.counts import CountBonus
from pegs_agents.algorithms.shared.settings import BonusSettings
from pegs_agents.code_hash import is_constant, values_hash
from pegs_agents.user_code import require_parameters

_PARAMETERS = ("boards", "actions", "next_boards", "terminated")
_AS_GOOD_AS_INFINITE = 1e18  # A loss would square it, in float32.


class Bonus:
    """Steps a learner's envs, and adds the bonus that its settings name, if any."""

    def __init__(self, settings: BonusSettings) -> None:
        self._what = f"the bonus {settings.bonus}"
        self._scale = settings.bonus_scale
        self._function = _function_of(settings, self._what)
        self._of_this_round: list[np.ndarray] = []
        self._is_first_round = True
        self._takes_truncated = self._function is not None and _takes_truncated(self._function)

        # What it holds before training, to tell later whether that has changed.
        self._first_constants = _constant_attributes(self._function)
        self._has_changed = False
        self._first_values = None
        if self._function is not None and not hasattr(self._function, "state"):
            self._first_values = values_hash(self._function)

    def step(self, batch: Batch, actions: np.ndarray) -> tuple[StepResult, np.ndarray]:
        """Take an action in each env. Return the true result, and the rewards to learn from."""
        if self._function is None:
            result = batch.step(actions)
            return result, result.reward

        boards = batch.boards()
        result = batch.step(actions)
        step = (boards, actions.copy(), batch.boards(), result.terminated.copy())
        further = {"truncated": result.truncated.copy()} if self._takes_truncated else {}
        answer = self._function(*step, **further)
        bonuses = self._scale * checked_numbers(self._what, answer, batch.size, "envs")
        if not np.abs(bonuses).max() < _AS_GOOD_AS_INFINITE:
            raise PegsError(f"{self._what} gave NaN or infinity")

        self._of_this_round.append(bonuses)
        return result, result.reward + bonuses

    def end_round(self) -> dict[str, float]:
        """The round's metrics: the mean bonus of a step, after scaling."""
        if self._function is None:
            return {}
        if self._is_first_round:
            self.state()  # Refuses now what a checkpoint, much later, could not save.
            self._is_first_round = False

        mean = float(np.concatenate(self._of_this_round).mean())
        self._of_this_round = []
        return {"bonus": mean}

    def state(self) -> State:
        if self._function is None:
            return {}
        if not hasattr(self._function, "state"):
            if not self._has_changed:  # Hashing a large memory at each checkpoint would be slow.
                self._has_changed = values_hash(self._function) != self._first_values
            return {"bonus_is_stateful": self._has_changed}

        unchanged = _constant_attributes(self._function).items() & self._first_constants.items()
        return {
            "bonus": packed(self._function.state(), self._what),
            "bonus_settings": dict(sorted(unchanged)),
        }

    def restore(self, state: State) -> None:
        if state.get("bonus_is_stateful"):
            raise PegsError(
                f"{self._what} cannot be resumed: its values changed in training, and a stateful "
                "bonus needs state() and restore(state)"
            )
        if "bonus" in state and hasattr(self._function, "restore"):
            self._function.restore(unpacked(state["bonus"]))

        constants = _constant_attributes(self._function)
        for name, value in state.get("bonus_settings", {}).items():
            if constants.get(name, value) != value:
                raise PegsError(
                    f"{self._what} had {name} = {value} in training; give it that again"
                )


def _constant_attributes(function: Any) -> dict[str, str]:
    """An object's numbers and text, as they are printed."""
    attributes = getattr(function, "__dict__", {})
    return {name: repr(value) for name, value in attributes.items() if is_constant(value)}


def _takes_truncated(function: Any) -> bool:
    called = getattr(function, "forward", function)  # A torch module passes its arguments on.
    return "truncated" in inspect.signature(called).parameters


def _function_of(settings: BonusSettings, what: str) -> Any:
    """The bonus as a function of a step, or None. A class is made anew for each run."""
    if settings.bonus == "none":
        return None
    if settings.bonus == "count":
        return CountBonus()

    function = settings._code["bonus"]
    if inspect.isclass(function):
        require_parameters(f"{what} is a class, so it", function, ())
        function = function()
    require_parameters(what, function, _PARAMETERS, optional="truncated")
    if hasattr(function, "state") != hasattr(function, "restore"):
        raise PegsError(f"{what} must have both state() and restore(state), or neither")
    return function
