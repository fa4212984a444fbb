"""Any Stable-Baselines3 algorithm class, unchanged, as an `Algorithm`.

Its settings come from its signature, so making one loads torch.
"""

import pkgutil
from functools import cache
from typing import Any, NamedTuple

from pegs_agents.algorithm import Algorithm, deferred


class Named(NamedTuple):
    """An SB3 class with a short `--algo` name. configs/tuning/stock.toml has the trials."""

    location: str
    defaults: dict[str, Any]


NAMED = {
    "a2c": Named(
        "stable_baselines3:A2C",
        {
            "n_envs": 128,
            "n_steps": 16,
            "learning_rate": 2e-3,
            "gamma": 0.98,
            "gae_lambda": 0.95,
            "ent_coef": 0.15,
            "normalize_advantage": True,
            "reward_scale": 0.05,
        },
    ),
    "trpo": Named(
        "sb3_contrib:TRPO",
        {
            "n_envs": 128,
            "n_steps": 16,
            "batch_size": 1024,
            "learning_rate": 3e-3,
            "gamma": 0.95,
            "target_kl": 0.02,
            "n_critic_updates": 4,
            "reward_scale": 0.05,
        },
    ),
    "qrdqn": Named(
        "sb3_contrib:QRDQN",
        {
            "observation": "board",
            "n_envs": 64,
            "train_freq": 2,
            "n_steps": 2,
            "batch_size": 128,
            "buffer_size": 50_000,
            "learning_starts": 2048,
            "learning_rate": 2e-3,
            "gamma": 0.95,
            "target_update_interval": 2048,
            "exploration_fraction": 0.1,
            "exploration_final_eps": 0.05,
            "policy_kwargs": {"n_quantiles": 8},
            "reward_scale": 0.2,
        },
    ),
    "recurrent-ppo": Named(
        "sb3_contrib:RecurrentPPO",
        {
            "n_envs": 128,
            "n_steps": 16,
            "batch_size": 1024,
            "n_epochs": 4,
            "learning_rate": 5e-3,
            "gamma": 0.95,
            "ent_coef": 0.05,
            "policy_kwargs": {"lstm_hidden_size": 32, "net_arch": [32]},
            "reward_scale": 0.05,
        },
    ),
}
_EVAL_EVERY = 16_384


@cache
def named_algorithm(name: str) -> Algorithm:
    location, defaults = NAMED[name]
    return _adapted(name, pkgutil.resolve_name(location), defaults)


@cache
def algorithm_of_class(model_class: type) -> Algorithm:
    """Adapt an SB3 class, with its own defaults."""
    return _adapted(model_class.__name__, model_class, {})


def _adapted(name: str, model_class: type, defaults: dict[str, Any]) -> Algorithm:
    from pegs_agents.algorithms.stock.settings import settings_class  # Loads torch.

    learner = deferred(f"{__name__}.learner:StockLearner")
    agent = deferred(f"{__name__}.agent:load_agent")
    settings = settings_class(model_class, defaults)
    return Algorithm(name, settings, learner, agent, eval_every=_EVAL_EVERY)
