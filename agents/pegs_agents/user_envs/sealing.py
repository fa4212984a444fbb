"""Keep the original env out of reach while a copy of it plays.

A policy that looked at the original's board would act on the wrong game, and be scored wrongly.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle import Puzzle
from pegs_agents.user_envs.layers import UNWRAPPED, has_workers, layers_of

_LIVE_STATE = ("_game", "_moves", "_encoded", "batch", "remotes", "parent_pipes")
"""The attributes that lead to a board: a single env's, a batch's, and the pipes to workers."""


@contextmanager
def sealed(env: Any, puzzle: Puzzle) -> Iterator[None]:
    """While this is open, any look at the env's board or masks raises `PegsError`.

    A single env's `puzzle` can still be read, and gives the puzzle that is being played.
    """
    originals = [(layer, dict(vars(layer))) for layer in layers_of(env)]
    try:
        for layer, state in originals:
            seal = _Seal(puzzle)
            for name in _names_to_seal(layer, state):
                vars(layer)[name] = seal
        yield
    finally:
        for layer, state in originals:
            vars(layer).clear()
            vars(layer).update(state)


def _names_to_seal(layer: Any, state: dict[str, Any]) -> list[str]:
    if isinstance(layer, UNWRAPPED) or has_workers(layer):
        return [name for name in _LIVE_STATE if name in state]
    if hasattr(type(layer), "action_masks"):
        return ["action_masks"]
    return []


class _Seal:
    """Stands in for an env's live state, and refuses every use."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle = puzzle

    def _refuse(self, *_: object) -> NoReturn:
        raise PegsError(
            "the policy or a wrapper reads the original env, and scoring plays in a copy; use "
            "only the observation and the mask, and in a wrapper only self.env"
        )

    __getattr__ = _refuse
    __getitem__ = _refuse
    __iter__ = _refuse
    __len__ = _refuse
    __call__ = _refuse
    __reduce_ex__ = _refuse
