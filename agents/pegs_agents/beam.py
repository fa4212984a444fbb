"""Beam search guided by an agent's estimate of the moves still to go."""

import numpy as np

from jumping_pegs._support import activity
from jumping_pegs._support.memory import require_memory
from jumping_pegs.errors import whole_number
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.compiled_rules import as_keys, find_moves
from jumping_pegs.puzzle.rules import Move
from pegs_agents.agent import Attempt, Estimator

MAX_WIDTH = 2**16
_REMEMBERED = 500_000


class BeamSearch:
    """At each depth, keeps the `width` most promising boards that it has not kept before."""

    def __init__(self, agent: Estimator, puzzle: Puzzle, width: int) -> None:
        self._agent, self._puzzle = agent, puzzle
        self._width = whole_number("beam", width, 1, MAX_WIDTH)
        self._estimates: dict[bytes, float] = {}

    def run(self, board: bytes, depth: int) -> Attempt:
        """Search from a coded board, for at most `depth` moves."""
        goal, kept = self._puzzle.encode(self._puzzle.goal), {board}
        boards = np.frombuffer(bytearray(board), np.uint8)[None]
        trail: list[np.ndarray] = []
        expanded = 0
        while goal not in kept:
            if len(trail) == depth:
                return Attempt([], "step limit", nodes_expanded=expanded)
            expanded += len(boards)
            if expanded > _REMEMBERED // 10:
                activity.report(f"The beam is {len(trail):,} moves deep")
            if len(kept) > _REMEMBERED:
                require_memory("the beam's next step", 256 * boards.size)
            moves = find_moves(self._puzzle, boards)
            rows, actions, after = moves.successors()
            fresh = {key: i for i, key in enumerate(as_keys(after).tolist()) if key not in kept}
            if not fresh:
                return Attempt([], "dead end", nodes_expanded=expanded)
            best = np.argsort(self._costs(list(fresh)), kind="stable")[: self._width]
            chosen = np.array(list(fresh.values()))[best]
            boards, step = after[chosen], (rows[chosen], actions[chosen])
            kept.update(as_keys(boards).tolist())
            trail.append(np.stack([step[0], moves.source[step], moves.target[step]], axis=1))
        return Attempt(_retrace(trail), None, nodes_expanded=expanded)

    def _costs(self, boards: list[bytes]) -> list[float]:
        """Searches from different starts meet the same boards, so estimates are remembered."""
        known = self._estimates
        if len(known) > _REMEMBERED:
            known.clear()
        if new := [board for board in boards if board not in known]:
            batch = np.frombuffer(bytearray().join(new), np.uint8).reshape(len(new), -1)
            known.update(
                zip(new, self._agent.cost_to_go(self._puzzle, batch).tolist(), strict=True)
            )
        return [known[board] for board in boards]


def _retrace(trail: list[np.ndarray]) -> list[Move]:
    """The moves that led to the first board of the last beam: the goal, which costs least."""
    row, moves = 0, []
    for steps in reversed(trail):
        row, source, target = steps[row].tolist()
        moves.append((source, target))
    return moves[::-1]
