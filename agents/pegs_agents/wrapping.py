"""Make an agent of somebody's function or Stable-Baselines3 model."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jumping_pegs.env.observations import DEFAULT_RADIUS, Encoder
from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzles
from pegs_agents.agent import Agent
from pegs_agents.training_history import remembered
from pegs_agents.user_agents import CallableAgent, ModelAgent, is_model
from pegs_agents.user_envs.layers import ForeignEnvError, layout_of
from pegs_agents.user_envs.sources import source_of

Policy = Callable[[np.ndarray, np.ndarray], Any]
"""`(observation, mask) -> action`, or the same for a batch."""


def as_agent(
    policy: Any,
    *,
    env: Any = None,
    observation: str | None = None,
    radius: int | None = None,
    trained_on: PuzzleLike | Sequence[PuzzleLike] | None = None,
    batched: bool = False,
) -> Agent:
    """An `Agent` for a function, a Stable-Baselines3 model, an `Agent` or a class of one of them.

    Args:
        env: the environment that the policy was trained on, or a function `puzzle -> env`; by
            default a model's own. The policy plays in a private copy, wrappers and all.
        observation, radius: without an env, what the policy is shown. By default the board.
        trained_on: its training puzzles; by default its attribute of that name, or the env's.
        batched: the function takes a batch of observations and masks, and keeps no state.
    """
    if inspect.isclass(policy):
        policy = _instance(policy)
    if isinstance(policy, Agent):
        given = {"env": env, "observation": observation, "radius": radius}
        given |= {"trained_on": trained_on, "batched": batched or None}
        if unused := [key for key, value in given.items() if value is not None]:
            raise PegsError(f"{unused[0]} is for functions and models; an agent has its own")
        if isinstance(policy, ModelAgent):
            policy.follow_model()
        return policy
    if not is_model(policy) and not _takes(policy, 2):
        kind = "function of other arguments" if callable(policy) else type(policy).__name__
        raise PegsError(
            f"cannot play a {kind}: give an Agent, a Stable-Baselines3 model or a function "
            "(observation, mask) -> action"
        )

    if env is None and is_model(policy):
        env = getattr(policy, "env", None)
    source = None if env is None else source_of(env)
    if source:
        encoder = source.task.encoder if source.task else None
        require_same_view(encoder, observation, radius, "the env")
    elif radius is not None and observation is None:
        raise PegsError("radius is the reach of a window; give the observation too")
    radius = DEFAULT_RADIUS if radius is None else radius
    wrap = ModelAgent if is_model(policy) else CallableAgent
    agent = wrap(policy, observation or "board", radius, source, batched)

    own_puzzles = [*(source.puzzles if source else ()), *puzzles_of_model(policy)]
    if trained_on is None:
        trained_on = getattr(policy, "trained_on", list(dict.fromkeys(own_puzzles)))
    agent.trained_on = load_puzzles(trained_on)
    agent.trained_before = remembered(policy)
    if source and source.task:
        agent.family = source.task.family
    return agent


def puzzles_of_model(policy: Any) -> list[Puzzle]:
    """The puzzles in a model's own env, if it has one of ours that can still be read."""
    env = getattr(policy, "env", None) if is_model(policy) else None
    if env is None or vars(getattr(env, "unwrapped", env)).get("closed"):
        return []
    try:
        return layout_of(env).puzzles
    except ForeignEnvError:
        return []


def require_same_view(
    encoder: Encoder | None, observation: str | None, radius: int | None, owner: str
) -> None:
    """Refuse an `observation` or a `radius` that is not the one in effect."""
    in_effect = {"observation": encoder.kind, "radius": encoder.radius} if encoder else {}
    for name, value in (("observation", observation), ("radius", radius)):
        if value is not None and value != in_effect.get(name):
            raise PegsError(f"{owner} has its own view, so leave out {name}={quoted(value)}")


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # A compiled function may not say.
        pass
    return True


def _instance(kind: type) -> Any:
    if inspect.isabstract(kind) or not _takes(kind, 0):
        raise PegsError(f"{kind.__name__} cannot be made without arguments; name an instance")
    return kind()
