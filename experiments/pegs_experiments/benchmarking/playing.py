"""Let an agent play a track's boards."""

import numpy as np

from jumping_pegs.exact.references import Basis, References
from jumping_pegs.utils import activity
from pegs_agents.agent import Agent
from pegs_agents.planners.games import Games
from pegs_agents.planners.greedy import Greedy
from pegs_agents.planners.planner import Planner
from pegs_agents.planners.search import Search, Searcher
from pegs_agents.randomness import undisturbed_randomness
from pegs_experiments.benchmarking.entry import SizeScore
from pegs_experiments.benchmarking.track import BoardSet, Track
from pegs_experiments.evaluation.deriving import shorter_games
from pegs_experiments.evaluation.results import Shorter
from pegs_experiments.evaluation.scoring import outcomes_of
from pegs_experiments.evaluation.start_boards import StartBoards


def play_track(
    agent: Agent, track: Track, search: Search | None, seed: int
) -> tuple[list[SizeScore], list[Shorter]]:
    """The games on each size, and those of them that beat a best known length."""
    sizes = []
    shorter = []
    with undisturbed_randomness(seed):
        planner = Greedy(agent, seed) if search is None else Searcher(agent, search)
        for number, size in enumerate(track.sizes):
            note = f"Playing {size.name}, size {number + 1} of {len(track.sizes)}"
            activity.report(note, number / len(track.sizes), headline=True)

            reason = agent.why_unreadable(size.puzzle)
            if reason:
                sizes.append(SizeScore(size, [None] * len(size.boards), unreadable=reason))
                continue

            starts = _start_boards(size)
            games = _play(planner, starts)
            pairs = zip(games.steps.tolist(), games.solved, strict=True)
            sizes.append(SizeScore(size, [steps if solved else None for steps, solved in pairs]))
            shorter += shorter_games(outcomes_of(planner, starts, games))
    return sizes, shorter


def _play(planner: Planner, starts: StartBoards) -> Games:
    if len(starts.boards) > 1:
        return planner.play(starts.puzzle, starts.boards, starts.limits)
    # One long game is far quicker alone than as a batch of one.
    attempt = planner.attempt(starts.puzzle, starts.boards[0].tobytes(), int(starts.limits[0]))
    return Games.replaying(starts.puzzle, starts.boards, [attempt])


def _start_boards(size: BoardSet) -> StartBoards:
    """The boards with their frozen references, so that nothing is searched again."""
    lengths = np.array(size.lengths)
    if size.basis == "best known":
        unknown = np.full(len(lengths), Basis.UNKNOWN, np.int8)
        references = References(np.full(len(lengths), -1), unknown, best_known=lengths)
    else:
        basis = np.full(len(lengths), Basis[size.basis.upper()], np.int8)
        references = References(lengths, basis)
    return StartBoards(size.puzzle, "given", size.puzzle.batch(*size.boards), references)
