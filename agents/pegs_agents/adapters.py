"""Make an agent of somebody's function or Stable-Baselines3 model."""

import inspect
from collections.abc import Sequence
from typing import Any

from jumping_pegs.env.observations import DEFAULT_RADIUS, Encoder
from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzles
from pegs_agents.agent import Agent
from pegs_agents.training_history import recorded_training
from pegs_agents.user_agents import CallableAgent, ModelAgent, is_model
from pegs_agents.user_envs.classes import ForeignEnvError
from pegs_agents.user_envs.description import describe
from pegs_agents.user_envs.factory import EnvFactory, env_factory


def as_agent(
    policy: Any,
    *,
    env: Any = None,
    observation: str | None = None,
    radius: int | None = None,
    trained_on: PuzzleLike | Sequence[PuzzleLike] | None = None,
    batched: bool = False,
    deterministic: bool = True,
) -> Agent:
    """Make an `Agent` of a function or a Stable-Baselines3 model.

    The agent knows what the policy sees and what it was trained on, so `evaluate` and the `pegs`
    commands need no further arguments to play it.

    A function plays one episode after another, because it may keep state. Its `reset()`, if it has
    one, is called before each. A model plays through `predict`, in batches unless it is recurrent.

    Args:
        policy: a function `(observation, mask) -> action`, in which `mask[action]` says whether
            an action is legal; a Stable-Baselines3 model; an `Agent`, which is returned itself;
            or a class that makes one of these when called without arguments.
        env: the environment that the policy was trained on, or a function `puzzle -> env`; by
            default a model's own. The policy plays in a copy, wrappers and all.
        observation: without an env, what the policy is shown: `board` (the default), `window`,
            `planes` or `index`. With an env, it may only repeat the env's own.
        radius: how far the window reaches, by default 3. Without an env, it needs `observation`.
        trained_on: its training puzzles; by default its attribute of that name, or the env's.
        batched: whether the function takes `observations[episode, ...]` and `masks[episode,
            action]`, and returns `actions[episode]`. Such a function must keep no state.
        deterministic: whether a model takes its likeliest action, or else samples one.

    Returns:
        An agent that asks the policy for each action.

    Raises:
        PegsError: if `policy` is none of these, if the env cannot be run, if `observation` or
            `radius` contradicts the env or the `Agent`, or if an `Agent` has any other argument.

    Notes:
        **The env is copied**, with all its wrappers, and the actions that reach the unwrapped env
        are scored. In the copy, evaluation sets the start boards and the step limit, normalisation
        statistics are frozen, and monitors write nothing. The mask is the one that the wrappers
        give, and episode i is reset with `seed + i`. Behind wrappers that change what is seen, the
        default rows end at 100-100.

        An env in worker processes is made again from its options, and wrappers around the vector
        env, such as `VecNormalize`, are copied. If the workers have wrappers that change
        observations or actions, give an evaluation env as `env`: the same env and wrappers in this
        process, with the `obs_rms` of any normaliser.

        Give a function as `env` to play other puzzles behind a wrapper of your own, or if a wrapper
        cannot be pickled or shares a variable with the policy. It is called several times, so it
        must not open a file that you mean to keep, such as a `Monitor`'s.

        These are refused: a policy that reads the env that you gave, a wrapper that moves pegs by
        itself, and a loaded model whose file shows that it lacks its `VecNormalize`.

        A model forgets its earlier training puzzles at `set_env`, but a model or an `Agent` keeps
        those of every `Tracker` that it was logged to in this process.

    Example:
        >>> def first_legal(observation, mask):
        ...     return mask.argmax()
        >>> agent = as_agent(first_legal, observation="window", trained_on="2-2")
        >>> agent.has_trained_on(Puzzle("2-2")), agent.has_trained_on(Puzzle("3-3"))
        (True, False)
    """
    if inspect.isclass(policy):
        policy = _instance_of(policy)

    if not deterministic and (isinstance(policy, Agent) or not is_model(policy)):
        raise PegsError("deterministic is for a Stable-Baselines3 model; leave it out")
    if isinstance(policy, Agent):
        _require_left_out(env=env, trained_on=trained_on, batched=batched or None)
        require_same_observation(_encoder_of(policy), observation, radius, "that agent")
        if isinstance(policy, ModelAgent):
            policy.follow_model()
        return policy

    _require_function_or_model(policy)
    if env is None and is_model(policy):
        env = getattr(policy, "env", None)
    factory = None if env is None else env_factory(env)

    if factory:
        encoder = factory.task.encoder if factory.task else None
        require_same_observation(encoder, observation, radius, "the env")
    elif radius is not None and observation is None:
        raise PegsError("radius is the reach of a window; give the observation too")
    if radius is None:
        radius = DEFAULT_RADIUS

    agent: CallableAgent
    if is_model(policy):  # Its `predict` always takes a batch.
        agent = ModelAgent(policy, observation, radius, factory, samples=not deterministic)
    else:
        agent = CallableAgent(policy, observation or "board", radius, factory, batched)
    _declare_training(agent, factory, trained_on)
    return agent


def puzzles_of_model(policy: Any) -> list[Puzzle]:
    """The puzzles in a model's own env, if that is one of ours and has not been closed."""
    if not is_model(policy):
        return []
    env = getattr(policy, "env", None)
    if env is None:
        return []
    unwrapped = getattr(env, "unwrapped", env)
    if vars(unwrapped).get("closed"):
        return []

    try:
        return describe(env).puzzles
    except ForeignEnvError:
        return []


def require_same_observation(
    encoder: Encoder | None, observation: str | None, radius: int | None, owner: str
) -> None:
    """Refuse an `observation` or a `radius` that is given and is not the encoder's.

    `owner` says whose encoder it is, for the message. Without an encoder, any value is refused.
    """
    given = {"observation": observation, "radius": radius}
    in_effect = {"observation": encoder.kind, "radius": encoder.radius} if encoder else {}
    for name, value in given.items():
        if value is not None and value != in_effect.get(name):
            raise PegsError(f"{owner} has its own observation, so leave out {name}={quoted(value)}")


def _encoder_of(agent: Agent) -> Encoder | None:
    """An encoder that tells the agent's kind of observation and its radius, if it has one."""
    if isinstance(agent, CallableAgent) and not agent.env_factory:
        # It has an encoder for each puzzle. They are all of one kind, so any puzzle's will do.
        return agent.encoder_for(Puzzle("1-1"))
    encoder = getattr(agent, "encoder", None)
    if encoder is not None and not isinstance(encoder, Encoder):
        raise PegsError("an Agent's encoder must be an Encoder; give your attribute another name")
    return encoder


def _require_left_out(**arguments: Any) -> None:
    """Refuse the first of these arguments that was given beside a ready-made agent."""
    for name, value in arguments.items():
        if value is not None:
            raise PegsError(f"{name} is for functions and models; an agent has its own")


def _require_function_or_model(policy: Any) -> None:
    if is_model(policy) or _takes_arguments(policy, 2):
        return
    kind = "function of other arguments" if callable(policy) else type(policy).__name__
    raise PegsError(
        f"cannot play a {kind}: give an Agent, a Stable-Baselines3 model or a function "
        "(observation, mask) -> action"
    )


def _declare_training(agent: CallableAgent, factory: EnvFactory | None, trained_on: Any) -> None:
    """Tell the agent which puzzles its policy was trained on, and their family."""
    policy = agent.policy
    if trained_on is None and hasattr(policy, "trained_on"):
        trained_on = policy.trained_on
    elif trained_on is None:
        given_puzzles = factory.puzzles if factory else []
        trained_on = list(dict.fromkeys([*given_puzzles, *puzzles_of_model(policy)]))

    agent.trained_on = load_puzzles(trained_on)
    agent.trained_before = recorded_training(policy)
    if factory and factory.task:
        agent.family = factory.task.family


def _takes_arguments(function: Any, count: int) -> bool:
    """Whether it can be called with this many positional arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # A compiled function may have no signature to check.
        pass
    return True


def _instance_of(kind: type) -> Any:
    if inspect.isabstract(kind) or not _takes_arguments(kind, 0):
        raise PegsError(f"{kind.__name__} cannot be made without arguments; name an instance")
    return kind()
