"""An agent's own estimates of its returns, which `diagnose` compares with the exact ones."""

from dataclasses import dataclass
from typing import Any

from jumping_pegs.errors import PegsError


@dataclass(frozen=True)
class Values:
    """What `Agent.estimated_values` returns. They are in the units of the env's rewards.

    Attributes:
        estimates: `[board, action]` for Q-values, or `[board]` for the values of states.
        gamma: the discount under which they were learned.
        policy: for a critic, `[board, action]`: the probabilities of the policy that it evaluates.
            Without it, the estimates are of the optimal values, Q* or V*.
        masked: whether those optimal values are of a choice among the legal actions only.

    Example:
        >>> import numpy as np
        >>> Values(np.array([-1.9, -1.0]), gamma=0.9).policy is None
        True
    """

    estimates: Any
    gamma: float = 1.0
    policy: Any = None
    masked: bool = True


class NoValuesError(PegsError):
    """An agent has values, but they cannot be read in the env's units. The message says why."""
