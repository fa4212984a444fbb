"""Add a bonus to the rewards that a learner learns from. The env's own stay as they are."""

import inspect
from typing import Any

import numpy as np

from jumping_pegs.env.batch import Batch
from jumping_pegs.env.kernels import Outcome
from jumping_pegs.errors import PegsError
from pegs_agents.agent import checked_numbers
from pegs_agents.algorithm import State
from pegs_agents.algorithms.shared.bonus_state import packed, unpacked
from pegs_agents.algorithms.shared.counts import CountBonus
from pegs_agents.algorithms.shared.settings import BonusSettings
from pegs_agents.code_hash import data_hash
from pegs_agents.user_code import require_parameters

_PARAMETERS = ("boards", "actions", "next_boards", "terminated")
_AS_GOOD_AS_INFINITE = 1e18  # A loss would square it, in float32.


class Bonus:
    """Steps a learner's games, and adds the bonus that its settings name, if any."""

    def __init__(self, settings: BonusSettings) -> None:
        self._what = f"the bonus {settings.bonus}"
        self._scale = settings.bonus_scale
        self._function = _function_of(settings, self._what)
        self._of_this_round: list[np.ndarray] = []
        self._is_first_round = True
        self._takes_truncated = self._function is not None and _takes_truncated(self._function)

        self._first_data_hash: str | None = None
        """For a bonus without `state()`: the hash of what it holds, or None once that changes."""
        if self._function is not None and not hasattr(self._function, "state"):
            self._first_data_hash = data_hash(self._function)

    def step(self, batch: Batch, actions: np.ndarray) -> tuple[Outcome, np.ndarray]:
        """Take an action in each game. Return the true outcome, and the rewards to learn from."""
        if self._function is None:
            outcome = batch.step(actions)
            return outcome, outcome.reward

        boards = batch.boards()
        outcome = batch.step(actions)
        step = (boards, actions.copy(), batch.boards(), outcome.terminated.copy())
        further = {"truncated": outcome.truncated.copy()} if self._takes_truncated else {}
        answer = self._function(*step, **further)
        bonuses = self._scale * checked_numbers(self._what, answer, batch.size, "games")
        if not np.abs(bonuses).max() < _AS_GOOD_AS_INFINITE:
            raise PegsError(f"{self._what} gave NaN or infinity")

        self._of_this_round.append(bonuses)
        return outcome, outcome.reward + bonuses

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
        if hasattr(self._function, "state"):
            return {"bonus": packed(self._function.state(), self._what)}

        if self._first_data_hash and self._first_data_hash != data_hash(self._function):
            self._first_data_hash = None
        return {"bonus_data_hash": self._first_data_hash}

    def restore(self, state: State) -> None:
        """A bonus without `restore` goes on only if, newly made, it holds what it held then."""
        if "bonus" in state and hasattr(self._function, "restore"):
            self._function.restore(unpacked(state["bonus"]))
        if "bonus_data_hash" in state:
            saved_hash = state["bonus_data_hash"]
            if saved_hash is None or saved_hash != self._first_data_hash:
                raise PegsError(
                    f"{self._what} cannot be resumed: it held values that it does not hold now. "
                    "A bonus that remembers needs state() and restore(state)"
                )


def _takes_truncated(function: Any) -> bool:
    return "truncated" in inspect.signature(function).parameters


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
