"""Begin a run from another run's weights."""

from typing import Any

from jumping_pegs.errors import PegsError
from pegs_agents.algorithm import Learner
from pegs_agents.user_code import is_users_error
from pegs_experiments.evaluation.lookup import open_run
from pegs_experiments.runs.config import Config
from pegs_experiments.runs.layout import BEST
from pegs_experiments.runs.storage import load_tree

_NOT_INHERITED = {"seed", "device", "starts", "scramble", "max_steps"}


def inherited(keys: dict[str, Any]) -> dict[str, Any]:
    """A run's keys, with the learner's settings of its `init` wherever it has none of its own."""
    if keys.get("init") is None:
        return keys
    parent = open_run(str(keys["init"])).with_code(keys.get("algo"))
    own = parent.algorithm.settings.model_fields.keys() - _NOT_INHERITED
    settings = parent.model_dump(mode="json", include={"algo", *own})
    given = {key: value for key, value in keys.items() if value is not None}
    before = {"init": str(keys["init"]), "trained_before": parent.trained_before + parent.puzzles}
    return settings | given | before


def require_same_observation(config: Config, init: str) -> None:
    """Weights can fit another observation by their shape alone, and would then mean nothing."""
    parent = open_run(init).with_code(config.algorithm)
    theirs = parent.encoder(parent.training_puzzles)
    ours = config.encoder(config.training_puzzles)
    if ours.kind != theirs.kind:
        raise PegsError(
            f"the weights of {init} do not fit: they read the {theirs.kind} observation, and this "
            f"run has the {ours.kind}"
        )
    if ours.windowed and ours.radius != theirs.radius:
        raise PegsError(f"the weights of {init} do not fit: their radius is {theirs.radius}")


def load_initial_weights(learner: Learner, init: str) -> None:
    weights = load_tree(open_run(init).folder / BEST, "weights")["weights"]
    try:
        learner.load_weights(weights)
    except (KeyError, ValueError, RuntimeError) as error:
        if isinstance(error, PegsError) or is_users_error(error):
            raise
        raise PegsError(
            f"the weights of {init} do not fit: this run has another network or observation"
        ) from None
