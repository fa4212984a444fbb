"""The one way from a name, a folder or an object to an `Agent`."""

from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError, quoted
from jumping_pegs.utils.files import user_path
from pegs_agents.adapters import as_agent
from pegs_agents.agent import Agent
from pegs_agents.user_code import is_reference, load_reference
from pegs_experiments.evaluation.model_files import load_model, names_model_file
from pegs_experiments.runs.config import without_none
from pegs_experiments.runs.folder import Run

PRETRAINED = Path(__file__).parent.parent / "pretrained"
SHIPPED = {
    "pretrained": PRETRAINED,
    "pretrained-value": PRETRAINED.with_name("pretrained-value"),
    "pretrained-rows": PRETRAINED.with_name("pretrained-rows"),
}
BASELINES = ("random", "exact")


def open_run(run: str | Path) -> Run:
    """A run folder, or one of the shipped runs."""
    if isinstance(run, str) and run in SHIPPED:
        return Run(SHIPPED[run])
    return Run(user_path(run))


def names_code(run: object) -> bool:
    """Whether this is `MODULE:NAME`, and not a folder that happens to be called so."""
    return isinstance(run, str) and is_reference(run) and not Path(run).exists()


def names_run(agent: object) -> bool:
    """Whether this is a run's folder, or the name of a shipped run."""
    if not isinstance(agent, str | Path) or agent in BASELINES:
        return False
    return not names_code(agent) and not names_model_file(agent)


def load_agent(
    run: Any,
    *,
    weights: str = "best",
    device: str = "cpu",
    seed: int = 0,
    algo: object = None,
    network: object = None,
    **policy_options: Any,
) -> Agent:
    """Load the agent of a saved run, a baseline, or your own code.

    Args:
        run: a run folder; `"pretrained"`, `"pretrained-value"` or `"pretrained-rows"`, the runs
            that ship with the package; `"random"`, which plays any legal move; `"exact"`, which
            plays a shortest solution; the `.zip` file of an SB3 model; or anything that `as_agent`
            takes, or its `"MODULE:NAME"`.
        weights: which of a run's checkpoints to load, `"best"` or `"last"`. A baseline has none,
            and plays the same with either.
        device: where a value agent's network, or your own, runs. The other built-in agents play
            on NumPy, and a baseline ignores this argument.
        seed: seeds the random player. Every other agent ignores it.
        algo: the run's `Algorithm`, or its `MODULE:NAME`, if it is not installed. For a `.zip`
            file, the model's class or its name. Loading one runs its pickles, so this is required.
        network: the run's network, or its `MODULE:NAME`, if it is your own.
        **policy_options: for a function or a model, the arguments of `as_agent`. Any other agent
            accepts only the `observation` and the `radius` that it has.

    Returns:
        An `Agent`. `evaluate` scores it, and its `predict` acts on observations.

    Raises:
        PegsError: if the run or the code cannot be found or read; if `weights` is neither
            `"best"` nor `"last"`; if `algo` or `network` comes with a baseline or with code; if
            `policy_options` come with anything but code; or if code comes with a `weights` or
            `device` other than the default.

    Example:
        >>> from pegs_experiments import evaluate, load_agent
        >>> agent = load_agent("pretrained", weights="last")
        >>> (result,) = evaluate(agent, "3-3")
        >>> result.moves
        15
    """
    if weights not in ("best", "last"):
        raise PegsError(f"weights must be best or last, not {quoted(weights)}")
    if names_model_file(run):
        run = load_model(run, algo, device)
        algo = None
        device = "cpu"  # It has taken effect, and so is not refused below.
    run_code = without_none({"algo": algo, "network": network})
    is_name = isinstance(run, str | Path)
    what = run if is_name else "this agent"
    if run_code and not names_run(run):
        raise PegsError(f"{min(run_code)} is for a run folder, and {what} is not one")

    is_users = not is_name or names_code(run)
    if is_users and (weights != "best" or device != "cpu"):
        raise PegsError(f"weights and device are for a run folder, and {what} is not one")
    if names_code(run):
        return _agent_from_code(run, policy_options)

    if names_run(run):
        run = open_run(run).agent(weights, device, **run_code)
    elif is_name:
        run = _baseline(run, seed)
    return as_agent(run, **policy_options)


def _baseline(name: str, seed: int) -> Agent:
    from pegs_agents.baselines import ExactAgent, RandomAgent  # Loads Numba.

    if name == "random":
        return RandomAgent(seed)
    return ExactAgent()


def _agent_from_code(name: str, policy_options: dict[str, Any]) -> Agent:
    """The agent that `MODULE:NAME` names. A refusal begins with that name."""
    policy = load_reference(name)
    try:
        return as_agent(policy, **policy_options)
    except PegsError as error:
        # Changing the message in place keeps the error's class, attributes and traceback.
        error.args = (f"{name}: {error}",)
        raise
