"""Compare an agent's moves with the exact answers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.exact.formulas import formula
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, load_puzzles
from jumping_pegs.puzzle.rules import Move, replay
from pegs_agents.agent import Agent, Attempt
from pegs_agents.policies import CallableAgent, Policy
from pegs_experiments.evaluation.games import play
from pegs_experiments.evaluation.lookup import load_agent
from pegs_experiments.evaluation.reference import reference
from pegs_experiments.paper import PAPER_SIZES

LARGE_SIZES = ("10-10", "100-100", "1000-1000")


@dataclass(frozen=True)
class Result:
    """How an agent did on one puzzle. docs/evaluation.md describes the fields."""

    puzzle: str
    trained_on: bool
    solved: bool
    moves: int | None
    bfs: int | None
    formula: int | None
    excess: int | None
    failure: str | None
    lower_bound: int | None
    solvable: bool | None
    illegal_actions: int
    solution: list[Move] | None = field(repr=False)
    details: dict[str, Any] = field(repr=False)
    """The fields that `starts` and `beam` add."""

    @property
    def optimal(self) -> bool:
        """Whether every game played is known to have taken the fewest moves."""
        every_start = self.details.get("optimal_rate", 1) == 1
        from_start = self.excess == 0 and not self.illegal_actions
        return bool(from_start and every_start)

    def to_dict(self, solutions: bool = False) -> dict[str, Any]:
        """The result as `pegs evaluate --json` gives it."""
        fields = vars(self) | self.details
        return {
            k: v for k, v in fields.items() if k != "details" and (solutions or k != "solution")
        }


def evaluate(
    agent: Agent | Policy | str | Path,
    puzzles: PuzzleLike | Sequence[PuzzleLike] | None = None,
    *,
    observation: str = "board",
    radius: int = 3,
    starts: int | Literal["all"] | None = None,
    beam: int | None = None,
    seed: int = 0,
) -> list[Result]:
    """Play each puzzle and score the result.

    Args:
        agent: an `Agent`, anything that `load_agent` takes, or a function
            `(observation, mask) -> action`.
        puzzles: by default the paper's boards and three large ones, or the training puzzles if
            the agent was not trained on such rows or cannot read them.
        observation, radius: what a function is shown, as in the environment.
        starts: also play from this many solvable boards, or from `"all"`.
        beam: let a value agent search with this width.
        seed: seeds the sample of starts.
    """
    if isinstance(agent, str | Path):
        agent = load_agent(agent, seed=seed)
    elif not isinstance(agent, Agent):
        agent = CallableAgent(agent, observation, radius)
    chosen = default_puzzles(agent, bool(starts)) if puzzles is None else load_puzzles(puzzles)
    require_readable(agent, chosen)
    if starts is not None and starts != "all":
        from pegs_experiments.evaluation.samples import MAX_STARTS  # Loads Numba.

        whole_number("starts", starts, 1, MAX_STARTS)
    return [_evaluate(agent, puzzle, starts, beam, seed) for puzzle in chosen]


def default_puzzles(agent: Agent, small: bool = False) -> list[Puzzle]:
    """The puzzles to play when none are named. With `small`, only those trained on, if any."""
    if (small and agent.trained_on) or not plays_any_row(agent, agent.trained_on):
        return list(agent.trained_on)
    return load_puzzles([*PAPER_SIZES, *(() if small else LARGE_SIZES)])


def plays_any_row(agent: Agent, usual: Sequence[Puzzle]) -> bool:
    """Whether the agent's usual puzzles are classic rows, and it can read other sizes too."""
    sizes = load_puzzles([*PAPER_SIZES, *LARGE_SIZES])
    return all(map(formula, usual)) and not any(map(agent.why_unreadable, sizes))


def require_readable(agent: Agent, puzzles: Sequence[Puzzle]) -> None:
    for puzzle in puzzles:
        if why := agent.why_unreadable(puzzle):
            raise PegsError(f"this agent cannot play {puzzle}: {why}")


def _evaluate(
    agent: Agent, puzzle: Puzzle, starts: int | str | None, beam: int | None, seed: int
) -> Result:
    details: dict[str, Any] = {}
    if beam is not None:
        from pegs_experiments.evaluation.control import BeamTrial  # Loads Numba.

        trial = BeamTrial(agent, puzzle, beam)
    if starts is not None:
        from pegs_experiments.evaluation.samples import Starts

        sample = Starts(puzzle, None if starts == "all" else int(starts), seed)
    attempt = play(agent, puzzle)
    if beam is not None:
        details["greedy_moves"] = _replayed_length(puzzle, attempt)
        attempt, untrained = trial.search(puzzle.encode(puzzle.start))
        details |= {
            "beam": beam,
            "nodes_expanded": attempt.nodes_expanded,
            "untrained_moves": _replayed_length(puzzle, untrained),
            "untrained_nodes_expanded": untrained.nodes_expanded,
        }
    if starts is not None:
        details |= sample.rates(sample.play(agent)) if beam is None else trial.rates(sample)
    known, moves = reference(puzzle), _replayed_length(puzzle, attempt)
    return Result(
        puzzle=str(puzzle),
        trained_on=agent.has_trained_on(puzzle),
        solved=moves is not None,
        moves=moves,
        excess=None if moves is None or known.optimum is None else moves - known.optimum,
        failure=attempt.failure,
        illegal_actions=attempt.illegal_actions,
        solution=None if moves is None else attempt.moves,
        details=details,
        **asdict(known),
    )


def _replayed_length(puzzle: Puzzle, attempt: Attempt) -> int | None:
    if attempt.failure:
        return None
    if not replay(puzzle, attempt.moves).solved:
        raise AssertionError(f"a solution of {puzzle} does not reach the goal")
    return len(attempt.moves)
