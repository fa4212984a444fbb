"""`diagnose`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jumping_pegs.errors import PegsError, TooSlowError
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzle
from pegs_agents.agent import Agent
from pegs_agents.randomness import fork_rng
from pegs_agents.values import NoValuesError, Values
from pegs_experiments.diagnosis.exact_values import Comparison, ExactValues
from pegs_experiments.diagnosis.policy_table import PolicyTable
from pegs_experiments.diagnosis.results import AtDistance, Diagnosis
from pegs_experiments.evaluation.lookup import load_agent
from pegs_experiments.evaluation.suite import require_readable

if TYPE_CHECKING:
    from jumping_pegs.exact.mdp.model import MDP

_TOO_SLOW = "its episodes end too rarely for an exact value on so many states"


def diagnose(
    agent: Any,
    puzzle: PuzzleLike,
    *,
    slip: float | None = None,
    observation: str | None = None,
    radius: int | None = None,
    env: Any = None,
    batched: bool = False,
) -> Diagnosis:
    """Compute an agent's exact expected return, and how far its values are from the truth.

    This is `pegs diagnose`. The agent is asked about every board of the puzzle, and no episode is
    sampled. The reward is the one that it was trained with.

    Values are in the env's units, without any `reward_scale`, and at the agent's own discount. A
    window agent is asked on the true boards, so boards that look alike to it count in its error. An
    SB3 model's values need its training env, with no wrapper that changes the rewards. An `Agent`
    that is not `deterministic` and has its own `act` is taken to sample from its probabilities. The
    step limit is that of training, a `TimeLimit` included. In JSON, a return of `-inf` is null,
    with a note.

    Args:
        agent: anything that `evaluate` takes, if its action depends on the board alone.
        puzzle: one puzzle, small enough for an `MDP`.
        slip: the chance of a slip; by default the one that the agent was trained with.
        observation: for a function or a model without an env, as for `evaluate`.
        radius: how far a window `observation` reaches.
        env: for a function or a model, the environment that it was trained on, or a function
            `puzzle -> env`.
        batched: the function takes a batch of observations and masks.

    Returns:
        A `Diagnosis`. A notebook shows it as two tables.

    Raises:
        PegsError: if the agent cannot read the puzzle, remembers earlier steps, sees the env
            through a wrapper, or acts at random without giving its probabilities.
        TooLargeError: if the puzzle's MDP would not fit in memory.

    Example:
        >>> from pegs_experiments import diagnose
        >>> found = diagnose("random", "2-2")
        >>> print(round(found.expected_return, 5), found.optimal_return)
        -122.5 -8.0
    """
    player = load_agent(agent, observation=observation, radius=radius, env=env, batched=batched)
    return diagnose_agent(player, load_puzzle(puzzle), slip)


def diagnose_agent(agent: Agent, puzzle: Puzzle, slip: float | None) -> Diagnosis:
    require_readable(agent, [puzzle])
    exact = ExactValues.of(puzzle, _env_options(agent, puzzle, slip))
    mdp = exact.mdp
    if mdp.distance[mdp.start] <= 0:
        state = "starts solved" if mdp.start == mdp.goal else "is unsolvable"
        raise PegsError(f"{puzzle} {state}, so there is nothing to diagnose")

    notes: list[str] = []
    with fork_rng(seed=0):
        policy_table = PolicyTable(agent, mdp)
        policy = policy_table.played_policy()
        values = _values(policy_table, notes)
        sampled_policy = values.policy if values else None
        if sampled_policy is None and agent.score_name == "probability":
            sampled_policy = policy_table.probabilities()

    optimal_returns = exact.optimal().v
    returns = _returns(mdp, policy, "expected_return", notes)
    sampled_returns = None
    if sampled_policy is not None:
        sampled_returns = _returns(mdp, sampled_policy, "sampled_return", notes)
    comparison = _comparison(exact, values, notes)
    bias, error = comparison.bias_and_error() if comparison else (None, None)
    solve_chances = mdp.with_reward("sparse").value_of(policy, horizon=mdp.step_limit)

    return Diagnosis(
        puzzle=str(puzzle),
        slip=mdp.slip,
        reward=mdp.reward,
        states=len(mdp),
        expected_return=_mean(returns, [mdp.start]),
        optimal_return=float(optimal_returns[mdp.start]),
        sampled_return=_mean(sampled_returns, [mdp.start]),
        solve_chance=min(1.0, float(solve_chances[mdp.start])),
        compared_with=comparison.target if comparison else None,
        gamma=values.gamma if values else None,
        value_bias=bias,
        value_error=error,
        by_distance=_by_distance(mdp, returns, optimal_returns, comparison),
        notes=notes,
    )


def _env_options(agent: Agent, puzzle: Puzzle, slip: float | None) -> Mapping[str, Any]:
    """The arguments of the env in which to diagnose it: those of its training, but for `slip`."""
    envs = agent.options_in_training(puzzle)
    if slip is not None:
        envs = [{**env, "slip": slip} for env in envs]

    for key in ("slip", "reward", "max_steps"):
        if len({env.get(key) for env in envs}) > 1:
            raise PegsError(f"the agent's envs differ in {key}; give the one to use as env")
    return envs[0]


def _values(policy_table: PolicyTable, notes: list[str]) -> Values | None:
    try:
        values = policy_table.values()
    except NoValuesError as reason:
        notes.append(f"No value_bias or value_error: {reason}.")
        return None
    if values is None:
        notes.append("No value_bias or value_error: the agent offers no values.")
    return values


def _returns(mdp: "MDP", policy: np.ndarray, name: str, notes: list[str]) -> np.ndarray | None:
    try:
        returns = mdp.value_of(policy)
    except TooSlowError:
        notes.append(f"No {name}: {_TOO_SLOW}.")
        return None
    if np.isinf(returns[mdp.start]):
        notes.append(f"The {name} is minus infinity: the episode may never end.")
    return returns


def _comparison(exact: ExactValues, values: Values | None, notes: list[str]) -> Comparison | None:
    if values is None:
        return None
    try:
        return exact.compare(values)
    except TooSlowError:
        notes.append(f"No value_bias or value_error: {_TOO_SLOW}.")
        return None


def _by_distance(
    mdp: "MDP",
    returns: np.ndarray | None,
    optimal_returns: np.ndarray,
    comparison: Comparison | None,
) -> dict[int, AtDistance]:
    """The solvable states are in order of distance, so those at one distance are a slice."""
    counts = np.bincount(mdp.distance[mdp.distance >= 0])
    ends = counts.cumsum()

    rows = {}
    for distance in range(1, len(counts)):
        states = slice(ends[distance - 1], ends[distance])
        bias, error = comparison.bias_and_error(states) if comparison else (None, None)
        rows[distance] = AtDistance(
            states=int(counts[distance]),
            expected_return=_mean(returns, states),
            optimal_return=float(optimal_returns[states].mean()),
            value_bias=bias,
            value_error=error,
        )
    return rows


def _mean(returns: np.ndarray | None, states: slice | Sequence[int]) -> float | None:
    return None if returns is None else float(returns[states].mean())
