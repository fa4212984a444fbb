"""The puzzles on which trackers in this process have seen an agent or a model train.

A model forgets its env at `set_env`, and one agent may be logged to several trackers. The record
is kept here, so that the user's object is left unchanged.
"""

import weakref
from collections.abc import Iterable
from contextlib import suppress

from jumping_pegs.puzzle import Puzzle

_puzzles_by_id: dict[int, list[Puzzle]] = {}


def remember(learner: object, puzzles: Iterable[Puzzle]) -> None:
    key = id(learner)
    with suppress(TypeError):  # It allows no weak reference, so its id might pass to another.
        if key not in _puzzles_by_id:
            weakref.finalize(learner, _puzzles_by_id.pop, key)
        _puzzles_by_id[key] = list(dict.fromkeys([*remembered(learner), *puzzles]))


def remembered(learner: object) -> list[Puzzle]:
    return list(_puzzles_by_id.get(id(learner), ()))
