"""The episodes that a page lets its reader step through. `replay.js` draws them."""

from dataclasses import replace
from typing import Any, NamedTuple

from jumping_pegs.errors import counted
from jumping_pegs.exact.crossings.judging import best_known_choices
from jumping_pegs.exact.crossings.rows import is_shuffled_long_row
from jumping_pegs.exact.move_analysis import first_wasted_move, optimal_choices, shortest_after
from jumping_pegs.exact.reference import distances
from jumping_pegs.exact.solver import solve
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Move, replay
from pegs_experiments.evaluation.metrics import result_of_episode
from pegs_experiments.evaluation.outcomes import KEPT_MOVES
from pegs_experiments.evaluation.results import Result
from pegs_experiments.report.pictures import picture_data
from pegs_experiments.report.reported_run import UNSOLVED, ReportedRun, outcome_of


class _Episode(NamedTuple):
    """A run's greedy play on a puzzle, from its start or from a shuffled board."""

    run: ReportedRun
    puzzle: Puzzle
    result: Result


def replays(runs: list[ReportedRun], max_moves: int) -> list[dict[str, Any]]:
    """Up to three episodes, each cut to `max_moves` moves.

    They are the smallest that went wrong from a start and from a shuffled board, and the first
    run's on its largest training puzzle.
    """
    if not runs:
        return []

    from_starts = []
    from_scrambled = []
    for run in runs:
        for puzzle, result in run.results.items():
            if outcome_of(result) in (UNSOLVED, "wasteful"):
                from_starts.append(_Episode(run, puzzle, result))
            if result.scrambled_outcomes and (flawed := result.scrambled_outcomes.flawed):
                example = replace(result_of_episode(flawed), sampled=result.sampled)
                from_scrambled.append(_Episode(run, puzzle, example))

    episodes = sorted(from_starts, key=lambda episode: episode.puzzle.cells)[:1]
    episodes += sorted(from_scrambled, key=_wasteful_then_small)[:1]
    usual = _on_largest_training_puzzle(runs[0])
    if not any(episode.result is usual.result for episode in episodes):
        episodes.append(usual)
    return [_replay(episode, min(max_moves, KEPT_MOVES)) for episode in episodes]


def lacks_scrambled_replay(runs: list[ReportedRun]) -> bool:
    """Whether episodes from shuffled boards went wrong, but the moves of none were kept."""
    results = [result for run in runs for result in run.results.values()]
    played = [episodes for result in results if (episodes := result.scrambled_outcomes)]
    has_suboptimal = any(episodes.easiest_suboptimal() is not None for episodes in played)
    return has_suboptimal and not any(episodes.flawed for episodes in played)


def _wasteful_then_small(episode: _Episode) -> tuple[bool, int, int]:
    result = episode.result
    return not result.solved, episode.puzzle.cells, result.optimum or result.best_known or 0


def _on_largest_training_puzzle(run: ReportedRun) -> _Episode:
    """If the run has no result on a training puzzle, this is the first on which it has one."""
    played = list(run.results)
    trained_on = [puzzle for puzzle in played if puzzle in run.config.training_puzzles]
    puzzle = max(trained_on, key=lambda puzzle: puzzle.cells, default=played[0])
    return _Episode(run, puzzle, run.results[puzzle])


def _replay(episode: _Episode, max_moves: int) -> dict[str, Any]:
    """The data of one replay, whose keys `replay.js` describes.

    Its first side is the agent's episode. Unless that is optimal, a second side shows a shortest
    solution, which makes the same moves up to the first wasted one.
    """
    run, whole_puzzle, result = episode
    puzzle = whole_puzzle.starting_from(result.start)
    is_long = is_shuffled_long_row(puzzle)
    table = distances(whole_puzzle) if result.start and not is_long else None

    kept_moves = result.opening
    moves = kept_moves[:max_moves]
    sides = [_agent_side(result, moves, len(kept_moves))]

    wasted_move_number = None
    if result.excess != 0:
        wasted_move_number = first_wasted_move(puzzle, moves, table)

    good_opening: list[Move] = []
    if wasted_move_number:
        good_opening = moves[: wasted_move_number - 1]  # Moves are numbered from 1.

    if is_long:
        replayed = replay(puzzle, good_opening)
        choices = best_known_choices(replayed)
        rest = solve(puzzle.starting_from(replayed.board), method="crossings").solution or []
        solution = good_opening + rest
        title = "The best known solution" if result.optimum is None else "A shortest solution"
    else:
        choices_on_each_board = list(optimal_choices(puzzle, good_opening, table))
        choices = choices_on_each_board[-1] or []
        solution = shortest_after(puzzle, good_opening, table) or []
        title = "A shortest solution"

    if solution and not result.optimal_from_start and result.over_best_known != 0:
        sides.append(_reference_side(title, solution, len(good_opening), max_moves))

    start = " from a shuffled board" if result.start else ""
    return {
        "title": f"{whole_puzzle}{start}, seed {run.config.seed}",
        **picture_data(puzzle),
        "start": list(puzzle.encode(puzzle.start)),
        "sides": sides,
        "wasted": wasted_move_number,
        "best": choices if wasted_move_number else [],
    }


def _agent_side(result: Result, shown_moves: list[Move], kept_count: int) -> dict[str, Any]:
    if result.moves is None:
        ending = f"{UNSOLVED} ({result.failure})"
    else:
        ending = counted(result.moves, "move")
    if result.optimal_from_start:
        ending += ", which is optimal"
    elif result.moves and result.best_known and result.moves < result.best_known:
        ending += ", which is shorter than the best known"
    elif result.over_best_known == 0:
        ending += ", which reaches the best known length"
    if result.illegal_actions:
        ending += f", with {result.illegal_actions:,} illegal actions"

    # An unsolved episode has no count of moves. If it fills all that is kept, it may have gone on.
    known_length = result.moves or kept_count
    may_be_longer = not result.solved and kept_count == KEPT_MOVES
    is_cut = len(shown_moves) < known_length or may_be_longer
    return _side(
        f"The agent, {'sampling' if result.sampled else 'greedy'}: {ending}", shown_moves, is_cut
    )


def _reference_side(
    name: str, solution: list[Move], moves_in_common: int, max_moves: int
) -> dict[str, Any]:
    title = f"{name}: {counted(len(solution), 'move')}"
    if moves_in_common:
        title += f", the same up to move {moves_in_common:,}"
    return _side(title, solution[:max_moves], is_cut=len(solution) > max_moves)


def _side(title: str, moves: list[Move], is_cut: bool) -> dict[str, Any]:
    if is_cut:
        title += f". Only the first {len(moves):,} moves are shown"
    return {"title": title, "moves": moves}
