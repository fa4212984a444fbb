"""Find the agent that a name, a folder or `MODULE:NAME` stands for."""

from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import user_path
from pegs_agents.agent import Agent
from pegs_agents.user_code import is_reference, load_reference
from pegs_agents.wrapping import as_agent
from pegs_experiments.runs.folder import Run

PRETRAINED = Path(__file__).parent.parent / "pretrained"
SHIPPED = {"pretrained": PRETRAINED, "pretrained-value": PRETRAINED.with_name("pretrained-value")}
BASELINES = ("random", "exact")


def open_run(run: str | Path) -> Run:
    """A run folder, or one of the shipped runs."""
    return Run(SHIPPED[run] if isinstance(run, str) and run in SHIPPED else user_path(run))


def names_code(run: str | Path) -> bool:
    """Whether this is `MODULE:NAME`, and not a folder that happens to be called so."""
    return isinstance(run, str) and is_reference(run) and not Path(run).exists()


def load_agent(
    run: str | Path,
    *,
    weights: str = "best",
    device: str = "cpu",
    seed: int = 0,
    algo: object = None,
    **policy_options: Any,
) -> Agent:
    """The agent of a run folder, a shipped run, `"random"`, `"exact"` or `"MODULE:NAME"`.

    Args:
        weights: `"best"` or `"last"`.
        device: where a value agent's network runs. The other built-in agents play on NumPy.
        seed: seeds the random player.
        algo: the run's `Algorithm`, or its `MODULE:NAME`, if it is not installed.
        policy_options: for a function or a model, the arguments of `as_agent`.
    """
    given = [key for key, value in policy_options.items() if value not in (None, False)]
    if given and not names_code(run):
        raise PegsError(f"{given[0]} is for a function or a model; {run} has its own")
    if (run in BASELINES or names_code(run)) and algo is not None:
        raise PegsError(f"algo is for a run folder, and {run} is none")
    if run in BASELINES:
        from pegs_agents.baselines import ExactAgent, RandomAgent  # Loads Numba.

        return RandomAgent(seed) if run == "random" else ExactAgent()
    if not names_code(run):
        return open_run(run).agent(weights, device, algo)
    if (weights, device) != ("best", "cpu"):
        raise PegsError(f"weights and device are for a run folder, and {run} is none")
    found = load_reference(str(run))
    try:
        return as_agent(found, **policy_options)
    except PegsError as error:
        error.args = (f"{run}: {error}",)
        raise
