"""Begin a run from another run's weights."""

from typing import Any

from jumping_pegs.env.observations import Encoder
from jumping_pegs.errors import PegsError
from jumping_pegs.utils.run_layout import BEST
from pegs_agents.algorithm import Learner
from pegs_agents.user_code import is_users_error
from pegs_experiments.evaluation.lookup import open_run
from pegs_experiments.runs.config import Config, without_none
from pegs_experiments.runs.own_code import TO_PLAY
from pegs_experiments.runs.storage import load_tree

_NOT_INHERITED = {
    "seed",
    "device",
    "starts",
    "scramble",
    "max_steps",
    "bonus",
    "bonus_scale",
    "value_steps",
}


def inherited(keys: dict[str, Any]) -> dict[str, Any]:
    """A new run's keys, with the learner's settings of its `init` run as their defaults."""
    if keys.get("init") is None:
        return keys

    init = str(keys["init"])
    parent = open_run(init).with_code({key: keys.get(key) for key in TO_PLAY})
    learner_keys = parent.algorithm.settings.model_fields.keys() - _NOT_INHERITED
    defaults = parent.model_dump(mode="json", include={"algo", *learner_keys})
    ancestry = {"init": init, "trained_before": parent.trained_before + parent.puzzles}
    return defaults | without_none(keys) | ancestry


def require_same_observation(config: Config, init: str) -> None:
    """Refuse an observation other than the one that the `init` run was trained on.

    Its weights might have the right shape for another, and would then load but mean nothing.
    """
    theirs = _encoder_of_parent(config, init)
    ours = config.encoder(config.training_puzzles)

    if ours.kind != theirs.kind:
        raise PegsError(
            f"the weights of {init} do not fit: they read the {theirs.kind} observation, and this "
            f"run has the {ours.kind}"
        )
    if ours.windowed and ours.radius != theirs.radius:
        raise PegsError(f"the weights of {init} do not fit: their radius is {theirs.radius}")


def _encoder_of_parent(config: Config, init: str) -> Encoder:
    parent = open_run(init).with_code({"algo": config.algorithm}, needed=())
    return parent.encoder(parent.training_puzzles)


def load_initial_weights(learner: Learner, config: Config, init: str) -> None:
    """Give the learner the best weights of the `init` run."""
    path = open_run(init).folder / BEST
    weights = load_tree(path, "weights")["weights"]
    try:
        learner.load_weights(weights)
    except (KeyError, ValueError, RuntimeError) as error:
        if is_users_error(error):
            raise
        shape = config.encoder(config.training_puzzles).shape
        if isinstance(error, PegsError) and shape == _encoder_of_parent(config, init).shape:
            raise
        raise PegsError(
            f"the weights of {init} do not fit: this run has another network or observation"
        ) from None
