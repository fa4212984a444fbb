"""The puzzles on which trackers in this process have seen an agent or a model train.

A model forgets its env at `set_env`, and one agent may be logged to several trackers. The record
is kept here, so that the user's object is left unchanged.
"""

import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from jumping_pegs.puzzle import Puzzle
from pegs_agents.agent import Agent

_puzzles_by_id: dict[int, list[Puzzle]] = {}


def record_training(learner: object, puzzles: Iterable[Puzzle]) -> None:
    """Add to the puzzles that this agent or model has trained on, for as long as it lives."""
    key = id(learner)
    # `finalize` raises TypeError for an object that allows no weak reference. Such an object gets
    # no entry, because the entry would outlive it and pass to the next object with its id.
    with suppress(TypeError):
        if key not in _puzzles_by_id:
            weakref.finalize(learner, _puzzles_by_id.pop, key)
        all_puzzles = [*recorded_training(learner), *puzzles]
        _puzzles_by_id[key] = list(dict.fromkeys(all_puzzles))


def mark_trained(model: Any, agent: Agent) -> Any:
    """Let a model that was given a run's weights show that it has trained, and on what."""
    if agent._checkpoint:
        _, model.num_timesteps = agent._checkpoint
        model._n_updates = max(model._n_updates, int(model.num_timesteps > 0))
    record_training(model, agent._all_training_puzzles())
    return model


def recorded_training(learner: object) -> list[Puzzle]:
    """The puzzles recorded for this agent or model, earliest first."""
    return list(_puzzles_by_id.get(id(learner), ()))
