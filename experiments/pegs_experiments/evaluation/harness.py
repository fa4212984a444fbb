"""Compare an agent's moves with the exact answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jumping_pegs.env.observations import Encoder
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike
from pegs_agents.agent import Agent, ObservingAgent
from pegs_agents.planners.choice import choose_search
from pegs_agents.wrapping import as_agent, require_same_view
from pegs_experiments.evaluation.lookup import load_agent, names_code
from pegs_experiments.evaluation.results import Results
from pegs_experiments.evaluation.scoring import score_suite
from pegs_experiments.evaluation.suite import Suite


def evaluate(
    agent: Any,
    puzzles: PuzzleLike | Sequence[PuzzleLike] | None = None,
    *,
    observation: str | None = None,
    radius: int | None = None,
    starts: int | str | Sequence[str] | None = None,
    beam: int | None = None,
    astar: float | None = None,
    max_nodes: int | None = None,
    seed: int = 0,
    board: str | None = None,
    family: str | None = None,
    up_to: int | None = None,
    env: Any = None,
    trained_on: PuzzleLike | Sequence[PuzzleLike] | None = None,
    batched: bool = False,
) -> Results:
    """Play each puzzle and score the result.

    Args:
        agent: anything that `load_agent` or `as_agent` takes: a run, an `Agent`, a
            Stable-Baselines3 model or a function `(observation, mask) -> action`.
        puzzles: by default the paper's boards and three large ones, or the training puzzles if
            the agent was not trained on such rows or cannot read them.
        starts: also play from this many solvable boards, from `"all"`, or from a list of boards.
        beam: let a value agent or an `Estimator` search with this width.
        astar: let it search by A*, on the moves so far plus this weight times its estimate.
        max_nodes: the boards that A* may expand in one game; by default a million.
        seed: seeds the sample of starts, the env's resets and a random policy.
        board: play from this board, in place of the puzzle's start.
        family, up_to: add a family's members up to that size. The family is by default the
            agent's own, or else the m-n rows. Its results say what is `conjectured`.
        observation, radius, env, trained_on, batched: for a function or a model; see `as_agent`.
    """
    search = choose_search(beam, astar, max_nodes)
    options: dict[str, Any] = {"env": env, "trained_on": trained_on, "batched": batched}
    is_name = isinstance(agent, str | Path)
    has_own_view = isinstance(agent, Agent) or (is_name and not names_code(agent))
    if not has_own_view:
        options |= {"observation": observation, "radius": radius}
    agent = load_agent(agent, seed=seed, **options) if is_name else as_agent(agent, **options)
    if has_own_view:
        require_same_view(_encoder_of(agent), observation, radius, "that agent")

    suite = Suite.choose(
        agent, puzzles, family=family, up_to=up_to, starts=starts, board=board, seed=seed
    )
    return score_suite(agent, suite, search)


def _encoder_of(agent: Agent) -> Encoder | None:
    """A function without an env has an encoder for each puzzle, all of one kind."""
    if agent._encoding is None and isinstance(agent, ObservingAgent):
        return agent.encoder_for(Puzzle("1-1"))
    return agent._encoding
