"""Find the agent that a name or a folder stands for."""

from pathlib import Path

from pegs_agents.agent import Agent
from pegs_experiments.runs.folder import Run

PRETRAINED = Path(__file__).parent.parent / "pretrained"
BASELINES = ("random", "exact")


def open_run(run: str | Path) -> Run:
    """A run folder, or the run shipped as `pretrained`."""
    return Run(PRETRAINED if run == "pretrained" else Path(run).expanduser())


def load_agent(
    run: str | Path, *, weights: str = "best", device: str = "cpu", seed: int = 0
) -> Agent:
    """The agent of a run folder, or one of `"pretrained"`, `"random"` and `"exact"`.

    Args:
        weights: `"best"` or `"last"`.
        device: where a value agent's network runs. The other agents play on NumPy.
        seed: seeds the random player.
    """
    if run in BASELINES:
        from pegs_agents.baselines import ExactAgent, RandomAgent  # Loads Numba.

        return RandomAgent(seed) if run == "random" else ExactAgent()
    return open_run(run).agent(weights, device)
