"""Compare an agent's moves with the exact answers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jumping_pegs._support import activity
from jumping_pegs.errors import PegsError, whole_number
from jumping_pegs.exact.reference import reference
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import PuzzleLike, deal_boards, load_puzzles, split_family
from jumping_pegs.puzzle.rules import replay
from pegs_agents.agent import Agent, Attempt
from pegs_agents.wrapping import as_agent
from pegs_experiments.evaluation.games import play, play_games
from pegs_experiments.evaluation.held_out import default_puzzles, named_puzzles, with_conjectures
from pegs_experiments.evaluation.lookup import load_agent, names_code
from pegs_experiments.evaluation.results import Beam, Result, Results

_LONG_GAME = 200_000


def evaluate(
    agent: Any,
    puzzles: PuzzleLike | Sequence[PuzzleLike] | None = None,
    *,
    observation: str | None = None,
    radius: int | None = None,
    starts: int | str | Sequence[str] | None = None,
    beam: int | None = None,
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
        beam: let a value agent search with this width.
        seed: seeds the sample of starts.
        board: play from this board, in place of the puzzle's start.
        family, up_to: add a family's members up to that size. The family is by default the
            agent's own, or else the m-n rows. Its results say what is `conjectured`.
        observation, radius, env, trained_on, batched: for a function or a model; see `as_agent`.
    """
    options: dict[str, Any] = {"env": env, "trained_on": trained_on, "batched": batched}
    is_name = isinstance(agent, str | Path)
    if names_code(agent) or not (is_name or isinstance(agent, Agent)):
        options |= {"observation": observation, "radius": radius}
    agent = load_agent(agent, seed=seed, **options) if is_name else as_agent(agent, **options)
    puzzles, family = split_family(puzzles, family)
    if up_to is not None or family is not None:
        chosen = named_puzzles(agent, puzzles, family, up_to, {})
    else:
        chosen = choose_puzzles(agent, starts, board) if puzzles is None else load_puzzles(puzzles)
    return play_and_score(agent, chosen, starts, beam, seed, board, family)


def play_and_score(
    agent: Agent,
    chosen: Sequence[Puzzle],
    starts: Any = None,
    beam: int | None = None,
    seed: int = 0,
    board: str | None = None,
    family: str | None = None,
) -> Results:
    """`evaluate`, once the agent and its puzzles are settled."""
    wanted = _starts_for_each(chosen, starts)
    require_readable(agent, chosen)
    results: dict[Puzzle, Result] = {}
    for puzzle in wanted:
        activity.report(f"Evaluating {puzzle.short_name}", len(results) / len(wanted))
        results[puzzle], _ = score_game(agent, puzzle, board, wanted[puzzle], beam, seed)
    if board is None:
        results = with_conjectures(results, family or agent.family)
    return Results(results[puzzle] for puzzle in chosen)


def choose_puzzles(
    agent: Agent, starts: Any, board: str | None, rules: Mapping[str, Any] | None = None
) -> list[Puzzle]:
    """The default puzzles under these rules. Given boards narrow them to those that they fit."""
    usual = default_puzzles(agent, starts is not None or board is not None)
    puzzles = load_puzzles(usual, **rules or {})
    if board is not None:
        return [puzzles[index] for index, _ in deal_boards(puzzles, [board])]
    wanted = _starts_for_each(puzzles, starts)
    return [puzzle for puzzle in puzzles if wanted[puzzle] != []]


def require_readable(agent: Agent, puzzles: Sequence[Puzzle]) -> None:
    for puzzle in puzzles:
        if why := agent.why_unreadable(puzzle):
            raise PegsError(f"this agent cannot play {puzzle}: {why}")


def _starts_for_each(puzzles: Sequence[Puzzle], starts: Any) -> dict[Puzzle, Any]:
    """The number of starts, or those of the given boards that fit each puzzle."""
    if starts is None or (isinstance(starts, str) and starts == "all"):
        return dict.fromkeys(puzzles, starts)
    if isinstance(starts, str) or not hasattr(starts, "__len__"):
        from pegs_experiments.evaluation.samples import MAX_STARTS  # Loads Numba.

        return dict.fromkeys(puzzles, whole_number("starts", starts, 1, MAX_STARTS))
    boards: dict[Puzzle, list[str]] = {puzzle: [] for puzzle in puzzles}
    unique = list(boards)
    for index, codes in deal_boards(unique, starts):
        boards[unique[index]].append(unique[index].decode(codes))
    return boards


def score_game(
    agent: Agent,
    puzzle: Puzzle,
    board: str | None = None,
    starts: Any = None,
    width: int | None = None,
    seed: int = 0,
) -> tuple[Result, Attempt]:
    """One puzzle's result, and the game from its start, solved or not."""
    posed, sample, scrambled, beam = puzzle.starting_from(board), None, None, None
    if starts:
        from pegs_experiments.evaluation.samples import Sample  # Loads Numba.

        sample = Sample(puzzle, starts, seed)
    if width is None:
        attempt = play(agent, puzzle, posed.start)
        if sample:
            games = play_games(agent, puzzle, sample.boards, sample.sampling == "given")
            scrambled = sample.score(games, bound=True)
    else:
        from pegs_experiments.evaluation.control import ControlledBeam  # Loads Numba.

        trial = ControlledBeam(agent, puzzle, width)
        greedy = _replayed_length(posed, play(agent, puzzle, posed.start))
        attempt, control = trial.search(puzzle.encode(posed.start))
        untrained = _replayed_length(posed, control)
        beam = Beam(width, greedy, attempt.nodes_expanded, untrained, control.nodes_expanded)
        if sample:
            scrambled, beam = trial.search_from(sample, beam)
    known, moves = reference(posed), _replayed_length(posed, attempt)
    result = Result(
        puzzle=str(puzzle),
        trained_on=None if agent.learned and not agent.trained_on else agent.has_trained_on(puzzle),
        solved=moves is not None,
        moves=moves,
        excess=None if moves is None or known.optimum is None else moves - known.optimum,
        failure=attempt.failure,
        illegal_actions=attempt.illegal_actions,
        solution=None if moves is None else attempt.moves,
        start=board and posed.start,
        scrambled=scrambled,
        beam=beam,
        **asdict(known),
    )
    return result, attempt


def _replayed_length(puzzle: Puzzle, attempt: Attempt) -> int | None:
    if attempt.failure:
        return None
    if len(attempt.moves) > _LONG_GAME:
        from jumping_pegs.puzzle.compiled_rules import solves  # Loads Numba.

        solved = solves(puzzle, attempt.moves)
    else:
        solved = replay(puzzle, attempt.moves).solved
    if not solved:
        raise AssertionError(f"a solution of {puzzle} does not reach the goal")
    return len(attempt.moves)
