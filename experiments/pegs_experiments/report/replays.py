"""The games that a page lets its reader step through."""

from typing import Any

from jumping_pegs.errors import counted
from jumping_pegs.exact.reference import first_wasted_move, optimal_choices, shortest_after
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.picture import centres, extent, palette
from jumping_pegs.puzzle.rules import Move
from pegs_experiments.evaluation.outcomes import KEPT_MOVES
from pegs_experiments.report.grouping import Experiment
from pegs_experiments.report.sources import ReportedRun
from pegs_experiments.report.verdicts import UNSOLVED, outcome


def replays(experiment: Experiment, most_moves: int) -> list[dict[str, Any]]:
    """The smallest game that went wrong, and the first seed's largest training puzzle."""
    seeds = [seed for seed in experiment.seeds if seed.results]
    flawed = [(s, p) for s in seeds for p in s.results if outcome(s, p) in (UNSOLVED, "wasteful")]
    games = sorted(flawed, key=lambda game: game[1].cells)[:1]
    for seed in seeds[:1]:
        own = [puzzle for puzzle in seed.results if puzzle in seed.config.training_puzzles]
        largest = max(own, key=lambda puzzle: puzzle.cells, default=next(iter(seed.results)))
        games += [(seed, largest)] * all(game != (seed, largest) for game in games)
    return [_replay(seed, puzzle, most_moves) for seed, puzzle in games]


def _replay(seed: ReportedRun, puzzle: Puzzle, most_moves: int) -> dict[str, Any]:
    result, moves = seed.results[puzzle], seed.card.moves[puzzle][:most_moves]
    wasted = None if result.excess == 0 else first_wasted_move(puzzle, moves)
    ending = (
        f"{UNSOLVED} ({result.failure})" if result.moves is None else counted(result.moves, "move")
    )
    ending += ", which is optimal" * result.optimal_from_start
    ending += f", with {result.illegal_actions:,} illegal actions" * bool(result.illegal_actions)
    played = len(seed.card.moves[puzzle])
    cut = len(moves) < (result.moves or played) or (not result.solved and played == KEPT_MOVES)
    sides = [_side(f"The agent, greedy: {ending}", moves, cut)]
    best: list[Move] = []
    if wasted:
        *_, choices = optimal_choices(puzzle, moves[: wasted - 1])
        best = choices or []
    if not result.optimal_from_start and (
        shortest := shortest_after(puzzle, moves[: (wasted or 1) - 1])
    ):
        title = f"A shortest solution: {counted(len(shortest), 'move')}"
        title += f", the same up to move {wasted - 1:,}" if wasted and wasted > 1 else ""
        sides.append(_side(title, shortest[:most_moves], len(shortest) > most_moves))
    return {
        "title": f"{puzzle}, seed {seed.config.seed}",
        "row": puzzle.geometry.height == 1 and not puzzle.ring,
        "extent": extent(puzzle),
        "centres": centres(puzzle).round(2).tolist(),
        "start": list(puzzle.encode(puzzle.start)),
        "names": list("_" + puzzle.colours),
        "palette": palette(puzzle),
        "sides": sides,
        "wasted": wasted,
        "best": best,
    }


def _side(title: str, moves: list[Move], cut: bool) -> dict[str, Any]:
    return {
        "title": title + f". Only the first {len(moves):,} moves are shown" * cut,
        "moves": moves,
    }
