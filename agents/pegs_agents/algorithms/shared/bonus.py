"""Add a bonus to the rewards that a learner learns from. The env's own stay as they are."""

import inspect
from typing import Any

import numpy as np

from jumping_pegs.env.batch import Batch
from jumping_pegs.env.kernels import Outcome
from jumping_pegs.errors import PegsError, quoted
from pegs_agents.agent import checked_numbers
from pegs_agents.algorithm import State
from pegs_agents.algorithms.shared.counts import CountBonus
from pegs_agents.algorithms.shared.settings import BonusSettings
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

    def step(self, batch: Batch, actions: np.ndarray) -> tuple[Outcome, np.ndarray]:
        """Take an action in each game. Return the true outcome, and the rewards to learn from."""
        if self._function is None:
            outcome = batch.step(actions)
            return outcome, outcome.reward

        boards = batch.boards()
        outcome = batch.step(actions)
        answer = self._function(boards, actions.copy(), batch.boards(), outcome.terminated.copy())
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
        if not hasattr(self._function, "state"):
            return {}
        return {"bonus": self._as_plain_data(self._function.state())}

    def restore(self, state: State) -> None:
        if "bonus" in state and hasattr(self._function, "restore"):
            self._function.restore(state["bonus"])

    def _as_plain_data(self, value: Any) -> Any:
        """A state with arrays for its tensors. What would not come back as it was is refused."""
        if hasattr(value, "detach"):
            return value.detach().cpu().numpy()
        if isinstance(value, list | tuple):
            return [self._as_plain_data(item) for item in value]
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {key: self._as_plain_data(item) for key, item in value.items()}

        is_array = isinstance(value, np.ndarray) and value.dtype != object
        if is_array or isinstance(value, str | int | float | np.number | np.bool_ | None):
            return value
        raise PegsError(
            f"the state of {self._what} may hold arrays, numbers, text, lists, and dicts with text "
            f"for keys, but not {quoted(value)}"
        )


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
    require_parameters(what, function, _PARAMETERS)
    if hasattr(function, "state") != hasattr(function, "restore"):
        raise PegsError(f"{what} must have both state() and restore(state), or neither")
    return function
